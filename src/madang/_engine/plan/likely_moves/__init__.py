"""Noticing that a plan deletes an object only to create the same one at another address."""
