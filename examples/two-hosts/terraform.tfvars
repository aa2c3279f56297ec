hosts = {
  left  = { uri = "qemu+ssh://admin@left.example.com/system" }
  right = { uri = "qemu+ssh://admin@right.example.com/system" }
}

vms = {
  web   = { host = "left", ip = "192.0.2.11" }
  queue = { host = "left", ip = "192.0.2.12" }
  db    = { host = "right", ip = "192.0.2.13", memory = 16384, disk_gib = 200 }
}

image = { source = "debian-12-genericcloud-amd64.qcow2" }
