"""Coming from the community provider, dmacvicar/libvirt."""
