"""What a reader has before a section's samples, where the section does not show it all.

Each function gets madang in the section's folder, and an ExitStack for the servers that it starts.
"""

import json
import shutil

from tests.docs.sections import samples_under, write_files
from tests.support.engines import Engine
from tests.support.manual import ROOT
from tests.support.proxmox.server import Simulator
from tests.support.python_providers import requiring
from tests.support.registry import Registry
from tests.support.roots import Tree
from tests.support.two_roots import dies
from tests.support.web_server import write_certificate

_CONFIGURATION = 'resource "random_pet" "name" {}\n'
_FAKE_AWS = """
from madang import sdk

class Instance(sdk.Resource):
    id: str = sdk.computed()

    def create(self, ctx):
        self.id = "i-new"

    def read(self, ctx):
        return self

    def delete(self, ctx):
        pass

    def import_id(self, ctx, id):
        self.id = id
"""


def initialized(madang, _):
    madang.write(_CONFIGURATION).init()


def applied(madang, _):
    madang.write(_CONFIGURATION).init().apply()


def blocks_gone_to_another_root(madang, _):
    blocks = 'module "vpc" { source = "../vpc" }\nresource "random_id" "%s" { byte_length = 2 }\n'
    madang.write(_CONFIGURATION, "../vpc/main.tf").write(blocks % "net").init().apply()
    madang.write("").write(blocks % "suffix", "../network/main.tf").run("-chdir=../network", "init")


def killed_move(madang, stack):
    blocks_gone_to_another_root(madang, stack)
    assert dies(madang, "writes", 3, "state", "mv", "-to=../network", "module.vpc")
    (madang.folder / "../network").rename(madang.folder.with_name("renamed"))


def checkout(madang, stack):
    """Only what git would keep."""
    initialized(madang, stack)
    shutil.rmtree(madang.folder / ".terraform")


def applied_by_opentofu(madang, _):
    Engine("tofu", madang.folder, madang.environment).write(_CONFIGURATION).init().apply()


def tree(madang, _):
    write_files(samples_under("docs/terragrunt.md", "Terragrunt"), madang)


def roots(madang, _):
    write_files(samples_under("docs/roots.md", "A repository of root modules"), madang)


def roots_in_git(madang, stack):
    roots(madang, stack)
    Tree(madang.program, madang.folder, madang.environment).commit().commit({"cluster/more.tf": ""})


def applied_by_terragrunt(madang, stack):
    tree(madang, stack)
    Engine("terragrunt", madang.folder, madang.environment).run("run", "--all", "--non-interactive", "--", "apply")


def three_units(madang, _):
    for name in ("dev", "old", "prod"):
        madang.write("", f"{name}/terragrunt.hcl").write("", f"{name}/main.tf")


def clone(madang, stack):
    """It is also the reader's Terraform folder, and their Terragrunt tree."""
    made = shutil.ignore_patterns("seeds", "*.tfstate*", ".terraform*")
    shutil.copytree(ROOT / "examples/quickstart", madang.folder / "examples/quickstart", ignore=made)
    tree(madang.write(_CONFIGURATION), stack)


def pending_create(madang, _):
    """A small provider in Python stands in for AWS."""
    madang.write(_FAKE_AWS, "providers/aws.py").write(requiring("aws"), "versions.tf")
    madang.write('resource "aws_instance" "web" { count = 2 }').init().apply()
    record = {"version": 1, "pending_creates": [{"address": "aws_instance.web[2]", "run": "killed"}]}
    madang.write(json.dumps(madang.state() | {"madang": record}), "terraform.tfstate")
    madang.write('resource "aws_instance" "web" { count = 3 }')
    assert "Acknowledgement needed" in madang.refused("apply", "-auto-approve")


def unencrypted_state(madang, _):
    madang.write('resource "terraform_data" "a" {}', "more.tf").apply()
    madang.environment["TF_VAR_passphrase"] = "init needs some passphrase too"


def deploy_key(madang, _):
    madang.write("a key", "deploy_key")


def first_provider(madang, _):
    write_files(samples_under("docs/providers.md", "Providers in Python"), madang)


def python_module(madang, _):
    write_files(samples_under("docs/python.md", "The Python library"), madang)


def registry(madang, stack):
    """`providers lock` and `providers mirror` ask a provider's registry, whatever mirrors are configured."""
    certificate = write_certificate(madang.folder.with_name("registry.pem"))
    server = stack.enter_context(Registry(certificate))
    server.add_provider("acme/thing", "1.0.0", other="darwin_arm64")
    madang.write(server.host_block("registry.test"), "cli.tfrc")
    madang.environment |= {"SSL_CERT_FILE": str(certificate), "TF_CLI_CONFIG_FILE": str(madang.folder / "cli.tfrc")}
    madang.write('terraform {\n required_providers {\n thing = { source = "registry.test/acme/thing" }\n}\n}')


def proxmox(madang, stack):
    """The simulator. The section's resources are applied to it afterwards."""
    pve = stack.enter_context(Simulator())
    madang.environment |= pve.environment
    stack.callback(lambda: madang.init().apply())
    return pve


def proxmox_with_template(madang, stack):
    pve = proxmox(madang, stack)
    pve.add_template()
    return pve


def proxmox_with_gpu(madang, stack):
    proxmox_with_template(madang.write(requiring("proxmox")), stack).mappings["rtx3090"] = ["pve"]


def proxmox_with_iso(madang, stack):
    proxmox(madang.write(requiring("proxmox")), stack).volumes.add("local:iso/talos.iso")


def proxmox_with_downloads(madang, stack):
    pve = proxmox(madang.write(requiring("proxmox")), stack)
    pve.volumes.add("local:vztmpl/debian-13.tar.zst")
    pve.images |= dict.fromkeys(("https://images.example.com/noble.img", "https://images.example.com/a.iso"), b"image")


def proxmox_with_image(madang, stack):
    proxmox(madang.write(requiring("proxmox")), stack).images["https://images.example.com/noble.img"] = b"image"


def telmate_state(madang, stack):
    """The configuration already names our provider, and the state still has Telmate's address."""
    proxmox_with_template(madang, stack)
    write_files(samples_under("docs/proxmox.md", "Proxmox VE"), madang)
    madang.init().apply()
    state = madang.read("terraform.tfstate")
    madang.write(state.replace("madang.local/python/", "registry.terraform.io/telmate/"), "terraform.tfstate")


FOLDERS = {
    ("README.md", "madang"): clone,
    ("docs/backends.md", "Moving a state to another backend"): applied,
    ("docs/first-hour.md", "Switch an existing folder over"): applied_by_opentofu,
    ("docs/first-hour.md", "Run it in CI"): checkout,
    ("docs/installation.md", "The lock file"): registry,
    ("docs/installation.md", "Making a mirror"): registry,
    ("docs/plans.md", "Reviewing plans and following an apply"): initialized,
    ("docs/plans.md", "The plans of a Terragrunt tree"): tree,
    ("docs/providers.md", "Running it in OpenTofu or Terraform"): first_provider,
    ("docs/provisioners.md", "Provisioners"): deploy_key,
    ("docs/proxmox.md", "Proxmox VE"): proxmox_with_template,
    ("docs/proxmox.md", "Switching from Telmate's provider"): telmate_state,
    ("docs/proxmox.md", "Installing from an ISO or the network"): proxmox_with_iso,
    ("docs/proxmox.md", "GPU passthrough"): proxmox_with_gpu,
    ("docs/proxmox.md", "Templates"): proxmox_with_image,
    ("docs/proxmox-containers.md", "Containers"): proxmox_with_downloads,
    ("docs/proxmox-containers.md", "ISOs and cloud images"): proxmox_with_downloads,
    ("docs/python.md", "Terragrunt trees"): python_module,
    ("docs/roots.md", "Which folders are roots"): roots,
    ("docs/roots.md", "Planning before the first apply"): roots,
    ("docs/roots.md", "The roots file"): roots,
    ("docs/roots.md", "Only what a change affects"): roots_in_git,
    ("docs/roots.md", "One drift report"): roots,
    ("docs/watch.md", "Watching a tree"): roots,
    ("docs/speed.md", "Where the time goes"): applied,
    ("docs/speed.md", "Reading only what would change"): applied,
    ("docs/state.md", "If the object exists"): pending_create,
    ("docs/state.md", "If the object does not exist"): pending_create,
    ("docs/state.md", "Moving objects to another root"): blocks_gone_to_another_root,
    ("docs/state.md", "When a move is killed"): killed_move,
    ("docs/state.md", "Encryption"): unencrypted_state,
    ("docs/terragrunt.md", "Switching a tree over"): applied_by_terragrunt,
    ("docs/terragrunt.md", "Stacks"): tree,
    ("docs/terragrunt.md", "Filters"): three_units,
    ("docs/terragrunt.md", "When a dependency's outputs are about to change"): tree,
    ("docs/watch.md", "Checking for drift"): initialized,
}
