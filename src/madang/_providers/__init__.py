"""Providers written in Python."""
