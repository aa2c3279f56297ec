"""Plain root modules as units: which folders are roots, what they read, and their order."""
