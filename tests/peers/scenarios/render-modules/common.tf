terraform {
  required_providers {
    random = { source = "hashicorp/random", version = ">= 3.0, < 9" }
    time = { source = "hashicorp/time" }
  }
}
provider "random" { alias = "other" }

variable "sizes" {
  type        = map(object({ cpus = number, disk = optional(number, 10) }))
  default     = { a = { cpus = 1 }, "b c" = { cpus = 2 } }
  description = "Sizes by name."
  validation {
    condition     = length(var.sizes) > 0
    error_message = "Give a size."
  }
}
variable "token" { sensitive = true }
variable "nothing" { default = null }

module "each" {
  source    = "./child"
  for_each  = var.sizes
  size      = each.value.cpus
  providers = { random = random.other, random.extra = random }
}
module "single" {
  source     = "./child"
  size       = 3
  providers  = { random = random, random.extra = random.other }
  depends_on = [terraform_data.counted[0], module.each]
}
resource "terraform_data" "references" {
  input = [
    module.each["a"].size, module.single.size, keys(module.each), var.sizes["a"].cpus, path.module,
    terraform_data.counted[0].input, terraform_data.counted[*].input, terraform.workspace,
    [for name, size in var.sizes : "${name}${size.disk}"], terraform_data.keyed["a"].input,
  ]
  triggers_replace = { constant = [1 + 1, "a${"b"}", null] }
  provisioner "local-exec" { command = "echo Made ${length(self.input)}" }
  lifecycle {
    postcondition {
      condition     = self.id != ""
      error_message = "No id."
    }
  }
}
check "sizes" {
  assert {
    condition     = length(var.sizes) > 5
    error_message = "Too few sizes."
  }
}
output "size" {
  value       = module.single.size
  description = "A size."
  depends_on  = [module.single.size]
  precondition {
    condition     = module.single.size > 0
    error_message = "No size."
  }
}
