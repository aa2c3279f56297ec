"""Workspaces, with their settings, variables, roles and policies."""
