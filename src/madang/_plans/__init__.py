"""The plan model and its saved form."""
