variable "cpus" {
  type    = number
  default = 64
}

resource "terraform_data" "primary" {
  input = { host = "db.example.com", cpus = var.cpus }
}
