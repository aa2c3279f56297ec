"""Plans, state, events and diagnostics as text and JSON."""
