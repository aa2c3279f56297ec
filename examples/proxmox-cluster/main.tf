terraform {
  required_providers {
    proxmox = { source = "madang.local/python/proxmox" }
  }
}

provider "proxmox" {
  pm_api_url          = var.api_url
  pm_api_token_id     = var.api_token_id
  pm_api_token_secret = var.api_token_secret
  pm_tls_insecure     = var.tls_insecure
}

resource "proxmox_vm_qemu" "node" {
  for_each = var.vms

  name        = each.key
  vmid        = each.value.vmid
  description = "Kubernetes ${each.value.role}"
  tags        = "k8s;${each.value.role}"
  target_node = var.node
  clone       = var.template
  full_clone  = false
  onboot      = true

  agent  = 1
  cores  = var.sizes[each.value.role].cores
  memory = var.sizes[each.value.role].memory
  scsihw = "virtio-scsi-single"
  boot   = "order=scsi0"

  network {
    id      = 0
    model   = "virtio"
    bridge  = var.network.bridge
    tag     = var.network.vlan
    macaddr = each.value.mac
  }

  disks {
    ide {
      ide2 {
        cloudinit {
          storage = var.storage
        }
      }
    }
    scsi {
      scsi0 {
        disk {
          storage  = var.storage
          size     = var.sizes[each.value.role].disk
          iothread = true
        }
      }
    }
  }

  ipconfig0  = "ip=${each.value.ip}/${var.network.prefix},gw=${var.network.gateway}"
  nameserver = var.network.nameserver
  ciuser     = var.user
  cipassword = var.password
  sshkeys    = join("\n", var.ssh_keys)
}

output "addresses" {
  value = { for name, vm in proxmox_vm_qemu.node : name => vm.default_ipv4_address }
}

output "ansible_inventory" {
  description = "One group for each role. Save it with `madang output -json ansible_inventory > inventory.json`."
  value = {
    all = {
      vars = { ansible_user = var.user }
      children = { for role in keys(var.sizes) : replace(role, "/\\W/", "_") => {
        hosts = { for name, vm in var.vms : name => { ansible_host = vm.ip } if vm.role == role }
      } }
    }
  }
}
