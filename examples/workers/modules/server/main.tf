variable "name" {
  type = string
}

variable "network" {
  type    = string
  default = null
}

# It stands in for a server, and says which worker has made it.
resource "terraform_data" "server" {
  input = { name = var.name, network = var.network }

  provisioner "local-exec" {
    command = "echo Made in the pool $MADANG_POOL."
  }
}

output "name" {
  value = var.name
}
