"""A VM's devices and boot settings, to and from its XML."""
