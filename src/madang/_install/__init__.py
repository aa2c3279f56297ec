"""Finding and installing providers and modules; the dependency lock file."""
