resource "libvirt_pool" "lab" {
  name = "lab"
  type = "dir"
  target {
    path = "/var/lib/libvirt/images/lab"
  }
}

resource "libvirt_volume" "base" {
  name   = "base.qcow2"
  pool   = libvirt_pool.lab.name
  source = "https://images.example.com/base.qcow2"
  format = "qcow2"
}

resource "libvirt_volume" "root" {
  name           = "root.qcow2"
  pool           = libvirt_pool.lab.name
  base_volume_id = libvirt_volume.base.id
  size           = 16777216
}

resource "libvirt_volume" "data" {
  name = "data.qcow2"
  pool = libvirt_pool.lab.name
  size = 8388608
}

resource "libvirt_cloudinit_disk" "seed" {
  name      = "seed.iso"
  pool      = libvirt_pool.lab.name
  user_data = "#cloud-config\nhostname: web\n"
}

resource "libvirt_ignition" "core" {
  name    = "core.ign"
  pool    = libvirt_pool.lab.name
  content = jsonencode({ ignition = { version = "3.4.0" } })
}

resource "libvirt_network" "lab" {
  name      = "lab"
  mode      = "none"
  domain    = "lab.test"
  addresses = ["192.0.2.0/24"]
}

resource "libvirt_network" "named" {
  name      = "named"
  mode      = "none"
  addresses = ["198.51.100.0/24"]
  autostart = true
  dhcp {
    enabled = false
  }
  dns {
    enabled = true
    hosts {
      hostname = "b"
      ip       = "198.51.100.3"
    }
    hosts {
      hostname = "a"
      ip       = "198.51.100.2"
    }
    srvs {
      service  = "etcd"
      protocol = "tcp"
      target   = "a"
      port     = 2380
    }
  }
}

variable "memory" {
  default = 128
}

resource "libvirt_domain" "web" {
  name      = "web"
  type      = "qemu"
  memory    = var.memory
  cloudinit = libvirt_cloudinit_disk.seed.id

  network_interface {
    network_name = "lab"
  }
  console {
    type        = "pty"
    target_port = "0"
    target_type = "serial"
  }
  console {
    type        = "pty"
    target_type = "virtio"
    target_port = "1"
  }
  disk {
    volume_id = libvirt_volume.root.id
  }
  graphics {
    type        = "spice"
    listen_type = "address"
    autoport    = true
  }
}

resource "libvirt_domain" "core" {
  name            = "core"
  type            = "qemu"
  machine         = "q35"
  memory          = 128
  firmware        = "/usr/share/OVMF/OVMF_CODE.fd"
  coreos_ignition = libvirt_ignition.core.id

  cpu {
    mode = "maximum"
  }
  network_interface {
    network_id = libvirt_network.lab.id
    hostname   = "core"
    addresses  = ["192.0.2.20"]
    mac        = "52:54:00:ab:00:02"
  }
  disk {
    volume_id = libvirt_volume.data.id
    scsi      = true
  }
}
