"""The built-in provisioners."""
