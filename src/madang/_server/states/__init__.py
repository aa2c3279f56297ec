"""States: their versions, locks, outputs and index, and the routes of the http backend."""
