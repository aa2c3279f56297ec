"""Self-service: the modules that administrators offer, and the requests for them."""
