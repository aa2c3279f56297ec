"""Project: the one way from the layers above to the engine."""
