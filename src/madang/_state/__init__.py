"""The state model and its version 4 file format."""
