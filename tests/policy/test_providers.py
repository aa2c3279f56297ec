"""What a policy sees of a change's provider: its configuration and its warnings."""

import zipfile

import pytest

from tests.support.python_providers import InProcess

PROVIDER = """
class Lab(sdk.Provider):
    uri: str
    key: str = ""

class Vm(sdk.Resource):
    memory: int
    password: str = sdk.field(default="hunter22", sensitive=True)

    def plan(self, ctx, prior):
        if prior and ctx.changed("memory"):
            ctx.warn("Restart needed", f"Sign in with {self.password}.")

    def create(self, ctx): ...
    def update(self, ctx, prior): ...
    def delete(self, ctx): ...
"""
CONFIG = """
variable "memory" { default = 1 }
resource "terraform_data" "site" { input = "west" }
provider "demo" {
  alias    = "on"
  for_each = toset(["a", "b"])
  uri      = "${each.key}.${terraform_data.site.input}"
  key      = file("key.txt")
}
resource "demo_vm" "vm" {
  for_each = { a = var.memory, b = 1 }
  provider = demo.on[each.key]
  memory   = each.value
}
"""
POLICY = """
from madang import policy

@policy.advisory
def seen(plan):
    for item in plan.resources:
        if item.type == "demo_vm":
            yield item, f"on {item.provider.config['uri']} by {item.provider.address} {item.provider!r}"
    for change in plan.changes:
        for warning in change.warnings:
            yield change, f"warned: {warning.summary}: {warning.detail} {change.provider.config}"
"""


@pytest.fixture
def lab(tmp_path):
    project = InProcess("madang", tmp_path / "project", {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)})
    return project.provider(PROVIDER).write(CONFIG).write("unmarked-credential", "key.txt").write(POLICY, "seen.py")


def test_a_policy_that_first_meets_a_saved_plan_sees_what_one_at_planning_does(lab):
    expected = ['on a.west by provider["madang.local/python/demo"].on["a"]', "on b.west by"]
    for memory in (1, 2):
        at_planning = lab.run("plan", f"-var=memory={memory}", "-policy=seen.py").stdout
        lab.run("plan", f"-var=memory={memory}", "-out=p.plan")
        for shown in (at_planning, lab.run("apply", "-policy=seen.py", "p.plan").stdout):
            assert all(text in shown for text in expected)
            assert shown.count("warned: Restart needed: Sign in with") == memory - 1
            assert "hunter22" not in shown
            assert "unmarked-credential" not in shown


def test_a_saved_plan_holds_no_provider_configuration(lab):
    lab.run("plan", "-out=p.plan", "-policy=seen.py")
    with zipfile.ZipFile(lab.folder / "p.plan") as archive:
        assert b"unmarked-credential" not in archive.read("madang-plan.json")
