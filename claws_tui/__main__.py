from claws_tui.cli.main import main

main()
