resource "terraform_data" "cluster" {
  input = { host = "cluster.example.com", cpus = 4 }
}

output "host" {
  value = terraform_data.cluster.input.host
}
