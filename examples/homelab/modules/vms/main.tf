variable "proxmox" {
  type = object({ node = string, template = string, storage = string, bridge = string })
}

variable "lan" {
  type = object({ prefix = number, gateway = string, nameserver = string })
}

variable "ssh_keys" {
  type = list(string)
}

variable "iso" {
  description = "An installer to boot from, in place of a clone of the template."
  type        = object({ url = string, filename = string, storage = string, checksum = optional(string) })
  default     = null
}

variable "nodes" {
  type = map(object({
    vmid      = number
    ip        = string
    role      = string
    cores     = number
    memory    = number
    disk      = optional(number, 40)
    data_disk = optional(number)
  }))

  validation {
    condition     = alltrue([for node in var.nodes : contains(["controlplane", "worker"], node.role)])
    error_message = "A role is controlplane or worker."
  }
}

resource "proxmox_storage_iso" "installer" {
  count = var.iso == null ? 0 : 1

  pve_node = var.proxmox.node
  storage  = var.iso.storage
  filename = var.iso.filename
  url      = var.iso.url
  checksum = var.iso.checksum

  # The VMs must have the next release in their drives before this one can go.
  lifecycle {
    create_before_destroy = true
  }
}

resource "proxmox_vm_qemu" "node" {
  for_each = var.nodes

  name        = each.key
  vmid        = each.value.vmid
  tags        = "k8s;${each.value.role}"
  target_node = var.proxmox.node
  clone       = var.iso == null ? var.proxmox.template : null
  onboot      = true

  cores  = each.value.cores
  memory = each.value.memory
  scsihw = "virtio-scsi-single"

  # The disk comes first, so the installer runs only while it is blank.
  boot = var.iso == null ? "order=scsi0" : "order=scsi0;ide0"

  network {
    id     = 0
    model  = "virtio"
    bridge = var.proxmox.bridge
  }

  disks {
    ide {
      dynamic "ide0" {
        for_each = proxmox_storage_iso.installer[*].id
        content {
          cdrom {
            iso = ide0.value
          }
        }
      }
      ide2 {
        cloudinit {
          storage = var.proxmox.storage
        }
      }
    }
    scsi {
      scsi0 {
        disk {
          storage = var.proxmox.storage
          size    = each.value.disk
        }
      }
    }
    # As the only virtio disk it is always vda, while SCSI disks may swap names at a boot.
    dynamic "virtio" {
      for_each = each.value.data_disk[*]
      content {
        virtio0 {
          disk {
            storage = var.proxmox.storage
            size    = virtio.value
          }
        }
      }
    }
  }

  ipconfig0  = "ip=${each.value.ip}/${var.lan.prefix},gw=${var.lan.gateway}"
  nameserver = var.lan.nameserver
  sshkeys    = join("\n", var.ssh_keys)
}

output "nodes" {
  value = { for name, vm in proxmox_vm_qemu.node : name => { ip = vm.default_ipv4_address, role = var.nodes[name].role } }
}

output "data_disks" {
  value = { for name, node in var.nodes : name => "vda" if node.data_disk != null }
}
