"""The steps of a server's run. Each covers all units of a workspace."""
