variable "hosts" {
  description = "By name. With live_migration, a VM moves to that host without stopping."
  type = map(object({
    uri            = string
    pool_path      = optional(string, "/var/lib/libvirt/images/fleet")
    live_migration = optional(object({ address = string, tls = optional(bool, true) }))
    retired        = optional(bool, false)
  }))
}

variable "vms" {
  description = "By name. host is a key of hosts, and memory is in MiB."
  type = map(object({
    host     = string
    ip       = string
    memory   = optional(number, 4096)
    vcpu     = optional(number, 2)
    disk_gib = optional(number, 20)
  }))
}

variable "bridge" {
  description = "A bridge that every host has on the same LAN, so that a VM keeps its address when it moves."
  type        = string
  default     = "br0"
}

variable "subnet" {
  description = "That LAN. Its first address is the gateway."
  type        = string
  default     = "192.0.2.0/24"
}

variable "image" {
  description = "A URL or a file. A VM moves only between hosts that have the same bytes, so pin one build."
  type        = object({ source = string, checksum = optional(string) })
}

variable "ssh_public_key" {
  description = "The key that may log in as admin_user: the text of a .pub file."
  type        = string
}

variable "admin_user" {
  type    = string
  default = "ops"
}

variable "emulate" {
  description = "For a trial on machines without KVM."
  type        = bool
  default     = false
}
