"""Users, their passwords and tokens, and the audit log's pages."""
