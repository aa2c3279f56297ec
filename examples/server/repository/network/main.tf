# The sample's objects are only records in the state, so that it runs anywhere.

variable "subnets" {
  type    = set(string)
  default = ["public", "private"]
}

resource "terraform_data" "subnet" {
  for_each = var.subnets
  input    = { name = each.key, range = cidrsubnet("10.0.0.0/16", 8, index(sort(var.subnets), each.key)) }
}

output "ranges" {
  value = { for name, subnet in terraform_data.subnet : name => subnet.output.range }
}
