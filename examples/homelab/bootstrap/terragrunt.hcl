include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}

include "proxmox" {
  path = find_in_parent_folders("includes/proxmox.hcl")
}

terraform {
  source = "../modules//vms"
}

inputs = {
  proxmox  = include.root.locals.site.proxmox
  lan      = include.root.locals.site.lan
  nodes    = include.root.locals.site.nodes
  ssh_keys = include.root.locals.site.ssh_keys
  iso      = include.root.locals.site.boot_from_iso ? include.root.locals.site.iso : null
}
