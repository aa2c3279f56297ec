"""The provider that needs no installing: terraform_data, terraform_remote_state and three functions."""
