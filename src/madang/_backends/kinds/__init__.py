"""One module for each kind of backend. A vendor's client is imported only when its backend is opened."""
