"""The cloud block and the remote backend: states in HCP Terraform, or in a server that has its API."""
