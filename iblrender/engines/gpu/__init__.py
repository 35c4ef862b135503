"""A GPU proves itself in a child process before it serves: its failures abort the process."""
