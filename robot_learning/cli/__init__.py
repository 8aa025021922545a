"""The `robot-learning` command, one subcommand a file."""
