"""The commands that need Temporal's SDK."""

from madang._state.backends.extras import needing_extra

with needing_extra("workers", "Running on workers", "Extra not installed"):
    import temporalio  # noqa: F401
