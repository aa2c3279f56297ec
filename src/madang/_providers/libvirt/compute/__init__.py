"""What a VM takes of its host: CPUs, memory and GPUs."""
