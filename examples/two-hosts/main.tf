terraform {
  required_providers {
    libvirt = { source = "madang.local/python/libvirt" }
  }
}

provider "libvirt" {
  alias    = "on"
  for_each = var.hosts
  uri      = each.value.uri

  # Without this, a VM whose host changes in the map is refused.
  migrate_from   = [for host in var.hosts : host.uri]
  live_migration = each.value.live_migration
}

locals {
  # A host's provider must outlast its objects, so they go first: set retired, apply, and then remove the host.
  hosts = { for name, host in var.hosts : name => host if !host.retired }
}

resource "libvirt_pool" "fleet" {
  for_each = local.hosts
  provider = libvirt.on[each.key]
  name     = "fleet"
  path     = each.value.pool_path
}

resource "libvirt_volume" "base" {
  for_each = local.hosts
  provider = libvirt.on[each.key]
  name     = "base.qcow2"
  pool     = libvirt_pool.fleet[each.key].name
  source   = var.image.source
  checksum = var.image.checksum
}

resource "libvirt_volume" "root" {
  for_each       = var.vms
  provider       = libvirt.on[each.value.host]
  name           = "${each.key}-root.qcow2"
  pool           = libvirt_pool.fleet[each.value.host].name
  base_volume_id = libvirt_volume.base[each.value.host].id
  size           = each.value.disk_gib * 1024 * 1024 * 1024
}

resource "libvirt_cloudinit_disk" "seed" {
  for_each  = var.vms
  provider  = libvirt.on[each.value.host]
  name      = "${each.key}-seed.iso"
  pool      = libvirt_pool.fleet[each.value.host].name
  meta_data = yamlencode({ instance-id = each.key, local-hostname = each.key })

  user_data = "#cloud-config\n${yamlencode({
    users = [{
      name                = var.admin_user
      shell               = "/bin/bash"
      sudo                = "ALL=(ALL) NOPASSWD:ALL"
      ssh_authorized_keys = [trimspace(var.ssh_public_key)]
    }]
  })}"

  network_config = yamlencode({
    version = 2
    ethernets = {
      lan = {
        match       = { name = "e*" }
        addresses   = ["${each.value.ip}/${split("/", var.subnet)[1]}"]
        routes      = [{ to = "0.0.0.0/0", via = cidrhost(var.subnet, 1) }]
        nameservers = { addresses = [cidrhost(var.subnet, 1)] }
      }
    }
  })
}

resource "libvirt_domain" "vm" {
  for_each  = var.vms
  provider  = libvirt.on[each.value.host]
  name      = each.key
  type      = var.emulate ? "qemu" : "kvm"
  firmware  = "efi"
  memory    = each.value.memory
  vcpu      = each.value.vcpu
  autostart = true
  cloudinit = libvirt_cloudinit_disk.seed[each.key].id

  cpu {
    mode = var.emulate ? "maximum" : "host-model"
  }

  disk {
    volume_id = libvirt_volume.root[each.key].id
  }

  network_interface {
    bridge = var.bridge
  }
}

output "ansible_inventory" {
  description = "One group for each host. Save it with `madang output -json ansible_inventory > inventory.json`."
  value = {
    all = {
      vars = { ansible_user = var.admin_user }
      children = { for host in keys(local.hosts) : "on_${replace(host, "/\\W/", "_")}" => {
        hosts = { for name, vm in var.vms : name => { ansible_host = vm.ip } if vm.host == host }
      } }
    }
  }
}
