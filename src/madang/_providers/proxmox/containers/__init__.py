"""LXC containers: the resources proxmox_lxc and proxmox_lxc_disk."""
