"""Backing the server up, restoring it, and telling monitors how it is."""
