"""The modal screens of the terminal UI."""
