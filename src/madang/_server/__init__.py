"""`madang serve`: state, runs, approvals and self-service for a team. Only that command imports it."""
