"""The kinds of work that run as tasks. Each is a pure function of plain data."""
