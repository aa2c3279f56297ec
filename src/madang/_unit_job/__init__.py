"""The process in which a worker runs one step. It gives both the command line's output and the library's events."""
