"""What a user can do, from Python or through the command."""
