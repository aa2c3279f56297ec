"""Work whose time grows with the square if each thing is compared with each other."""

from benchmarks.workloads import APPLY, INIT, PLAN, Workload

DESTROY = "$TF destroy -auto-approve -input=false -no-color"
GENERATION = 'variable "generation" { default = 1 }\n'


def repeated(size, block):
    """The block so many times, with its number in place of each @."""
    return "".join(block.replace("@", str(number)) + "\n" for number in range(size))


def refactored(before, after, summary):
    return Workload({"main.tf": before, "after": after}, f"{APPLY} && mv after main.tf", PLAN, summary)


def moved(size):
    new = 'resource "terraform_data" "new@" {}\nmoved {\n from = terraform_data.old@\n to = terraform_data.new@\n}'
    return refactored(repeated(size, 'resource "terraform_data" "old@" {}'), repeated(size, new), "0 to destroy")


def removed(size):
    gone = "removed {\n from = terraform_data.old@\n lifecycle { destroy = false }\n}"
    return refactored(repeated(size, 'resource "terraform_data" "old@" {}'), repeated(size, gone), f"{size} to forget")


def triggered(size):
    text = f"""
    resource "terraform_data" "image" {{ count = {size} }}
    resource "terraform_data" "vm" {{
      count = {size}
      lifecycle {{ replace_triggered_by = [terraform_data.image] }}
    }}
    """
    return Workload({"main.tf": text}, APPLY, PLAN, "No changes.")


def targeted(size):
    """Replacing half of a fleet."""
    text = f"""
    resource "terraform_data" "disk" {{
      count            = {size}
      triggers_replace = var.generation
    }}
    resource "terraform_data" "vm" {{
      count = {size}
      input = terraform_data.disk[count.index].id
    }}
    """
    flags = repeated(size // 2, "-target=terraform_data.disk[@] -target=terraform_data.vm[@]")
    files = {"main.tf": GENERATION + text, "flags": flags}
    return Workload(files, APPLY, f"{PLAN} -var=generation=2 $(cat flags)", f"{size // 2} to destroy")


def destroyed_modules(size):
    files = {
        "main.tf": f'module "m" {{\n source = "./m"\n count = {size * 2}\n}}',
        "m/main.tf": 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }',
        "flags": repeated(size, "-target=module.m[@].terraform_data.a"),
    }
    return Workload(files, f"{INIT} && {APPLY}", f"{PLAN} -destroy $(cat flags)", f"{size * 2} to destroy")


def outputs(size):
    text = repeated(size, 'resource "terraform_data" "r@" {}\noutput "o@" { value = local.ids[@] }')
    text += f"locals {{\n ids = [\n{repeated(size, 'terraform_data.r@.id,')}]\n}}"
    return Workload({"main.tf": text}, APPLY, DESTROY, f"{size} destroyed")


def borrowed_secrets(size):
    secrets = f'output "all" {{\n sensitive = true\n value = [\n{repeated(size, "sha1(@),")}]\n}}'
    text = f"""
    data "terraform_remote_state" "vault" {{
      backend = "local"
      config  = {{ path = "vault/terraform.tfstate" }}
    }}
    resource "terraform_data" "user" {{
      count = {size}
      input = data.terraform_remote_state.vault.outputs.all[count.index]
    }}
    """
    return Workload({"main.tf": text, "vault/main.tf": secrets}, f"cd vault && {APPLY}", APPLY, f"{size} added")


def typos(size):
    text = repeated(size, 'resource "terraform_data" "server@" { input = terraform_data.sever@.id }')
    return Workload({"main.tf": text}, "true", "! $TF validate -no-color", "Did you mean", size)


def chain(size):
    """The state lists, for each block, all that come before it."""
    inputs = ["0", *(f"terraform_data.r{number}.id" for number in range(size - 1))]
    text = "".join(f'resource "terraform_data" "r{at}" {{ input = {value} }}\n' for at, value in enumerate(inputs))
    return Workload({"main.tf": text}, APPLY, DESTROY, f"{size} destroyed")
