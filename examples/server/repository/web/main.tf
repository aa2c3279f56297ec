variable "servers" {
  type    = number
  default = 2
}

resource "terraform_data" "server" {
  count = var.servers
  input = { host = "web-${count.index}.example.com", cpus = 2 }
}

output "hosts" {
  value = terraform_data.server[*].output.host
}
