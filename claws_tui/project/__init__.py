"""What kind of project a folder holds, how it is installed and tested, and how a checkout gets its environment."""
