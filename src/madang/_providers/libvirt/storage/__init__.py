"""Pools, their volumes, and snapshots."""
