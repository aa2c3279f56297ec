"""Starting a run on workers, following it, and deciding on it."""
