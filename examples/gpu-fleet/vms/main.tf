terraform {
  required_providers {
    libvirt = { source = "madang.local/python/libvirt" }
  }
}

data "terraform_remote_state" "host" {
  backend = "local"
  config  = { path = "${path.module}/../host/terraform.tfstate" }
}

provider "libvirt" {
  uri = local.host.uri
}

data "libvirt_gpus" "host" {
  count = var.gpu_passthrough ? 1 : 0
}

locals {
  host = data.terraform_remote_state.host.outputs
  gpus = [for gpu in flatten(data.libvirt_gpus.host[*].gpus) : gpu if gpu.vendor_id == var.gpu_vendor_id]

  vms = { for name, vm in var.vms : name => merge(vm, {
    memory   = coalesce(vm.memory, var.defaults.memory)
    vcpu     = coalesce(vm.vcpu, var.defaults.vcpu)
    disk_gib = coalesce(vm.disk_gib, var.defaults.disk_gib)
    gpus     = var.gpu_passthrough ? vm.gpus : []
    # The guest finds its interface by the MAC, so a VM that is made again must get the same one.
    mac = format("52:54:00:%02x:%02x:%02x", [for part in slice(split(".", vm.ip), 1, 4) : tonumber(part)]...)
  }) }
}

resource "libvirt_volume" "root" {
  for_each       = local.vms
  name           = "${each.key}-root.qcow2"
  pool           = local.host.pool
  base_volume_id = local.host.base_images[each.value.os]
  size           = each.value.disk_gib * 1024 * 1024 * 1024
}

resource "libvirt_domain" "vm" {
  for_each   = local.vms
  name       = each.key
  type       = var.emulate ? "qemu" : "kvm"
  firmware   = "efi"
  memory     = each.value.memory
  vcpu       = each.value.vcpu
  running    = each.value.running
  autostart  = each.value.running
  cloudinit  = libvirt_cloudinit_disk.seed[each.key].id
  qemu_agent = true

  # Each GPU comes with the rest of its IOMMU group, such as its sound function.
  hostdevs = distinct(flatten([for place in each.value.gpus : local.gpus[place].hostdevs]))

  # The first boot installs the agent that reports the address.
  wait_timeout = 900

  cpu {
    mode = var.emulate ? "maximum" : "host-passthrough"
  }

  disk {
    volume_id = libvirt_volume.root[each.key].id
  }

  network_interface {
    network_name   = local.host.network.name
    bridge         = local.host.network.bridge
    mac            = each.value.mac
    wait_for_lease = var.wait_for_address
  }

  lifecycle {
    precondition {
      condition     = alltrue([for place in each.value.gpus : contains(range(length(local.gpus)), place)])
      error_message = "${each.key} asks for GPUs ${jsonencode(each.value.gpus)}, and the host has ${length(local.gpus)}, counted from 0. Choose others, or set gpu_passthrough = false."
    }
  }
}

output "logins" {
  value = { for name, vm in local.vms : name => "ssh ${var.admin_user}@${vm.ip}" }
}

output "host_gpus" {
  value = [for gpu in local.gpus : "${gpu.address} ${gpu.model}"]
}

output "ansible_inventory" {
  description = "A group for each OS, and gpu. Save it with `madang output -json ansible_inventory > inventory.json`."
  value = {
    all = {
      vars  = { ansible_user = var.admin_user }
      hosts = { for name, vm in local.vms : name => { ansible_host = vm.ip, gpu_count = length(vm.gpus) } }
      children = merge(
        { for os in keys(local.systems) : os => { hosts = { for name, vm in local.vms : name => {} if vm.os == os } } },
        { gpu = { hosts = { for name, vm in local.vms : name => {} if length(vm.gpus) > 0 } } },
      )
    }
  }
}
