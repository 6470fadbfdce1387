"""One module for each command. `overread_cli.main` imports only the one that is called."""
