"""What every part of the server uses: its settings, its database, its key, the audit log and outgoing calls."""
