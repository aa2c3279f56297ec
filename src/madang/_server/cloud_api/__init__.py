"""The part of HCP Terraform's API that the cloud block and the remote backend use with local execution."""
