variable "cluster" {
  type = string
}

resource "terraform_data" "ingress" {
  input = { host = "ingress.${var.cluster}", cpus = 1 }
}
