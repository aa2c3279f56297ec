"""Moving a VM with its volumes to the host of another provider configuration."""
