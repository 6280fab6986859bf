"""One module for each ecosystem, holding all that claws knows about it. `registry` lists them."""
