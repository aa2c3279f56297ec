"""Other ways to write an argument, advice on forms that a provider refuses, and generated blocks."""

import json

import pytest

PROVIDER = """
class Cpu(sdk.Object):
    cores: int = 1

class Target(sdk.Object, unsupported={"mode": "Use chmod.", "path": "Write a string."}):
    path: str

class Vm(sdk.Resource, unsupported={"devices": "Write disk { }.", "gpu": "Write gpu { }.", "size": "In GB."}):
    cpu_type: str = sdk.field(default="kvm64", alias="cpu")
    cpu: Cpu | None = sdk.field(default=None, block=True)
    gpu: Cpu | None = sdk.field(default=None, block=True)
    target: Target | None = sdk.field(default=None, also_block=True)
    notes: str = "none"
    settings: str = ""
    size: int = sdk.computed(optional=True)
    capacity: int = sdk.computed(optional=True)
    password: str | None = sdk.field(default=None, sensitive=True)

    def create(self, ctx): ...
    def delete(self, ctx): ...

    def plan(self, ctx, prior):
        if prior and self.notes == "keep":
            self.gpu = prior.gpu

    def import_id(self, ctx, id):
        self.notes, self.settings, self.size, self.capacity, self.gpu = "", '{"b": 1,  "a": 2}', 5, 5, Cpu()

    def generate_config(self, ctx):
        self.capacity = None
"""


@pytest.fixture
def demo(project):
    return project.provider(PROVIDER)


def written(demo, body):
    if isinstance(body, dict):
        return demo.write(json.dumps({"resource": {"demo_vm": {"a": body}}}), "main.tf.json")
    return demo.write(f'resource "demo_vm" "a" {{\n{body}\n}}\n')


@pytest.mark.parametrize(
    ("body", "stored"),
    [
        ('cpu = "host"', {"cpu_type": "host", "cpu": None}),
        ({"cpu": "host"}, {"cpu_type": "host", "cpu": None}),
        ("cpu { cores = 2 }", {"cpu_type": "kvm64", "cpu": {"cores": 2}}),
        ({"cpu": {"cores": 2}, "gpu": [{"cores": 3}]}, {"cpu": {"cores": 2}, "gpu": {"cores": 3}}),
        ('target { path = "/a" }', {"target": {"path": "/a"}}),
        ('target = { path = "/a" }', {"target": {"path": "/a"}}),
        ('dynamic "target" {\nfor_each = []\ncontent { path = "/a" }\n}', {"target": None}),
    ],
)
def test_each_form_sets_its_attribute(demo, body, stored):
    written(demo, body).apply()
    assert stored.items() <= demo.attributes("demo_vm.a").items()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('cpu = "host"\ncpu_type = "max"', '"cpu" is another name for "cpu_type"'),
        ("devices = {}", "Write disk { }."),
        ("devices {}", "Write disk { }."),
        ({"devices": {}}, "Write disk { }."),
        ('dynamic "devices" {\nfor_each = []\ncontent {}\n}', "Write disk { }."),
        ("gpu = { cores = 1 }", "Write gpu { }."),
        ("size = { gb = 1 }", "In GB."),
        ("target = { path = {} }", "Write a string."),
        ('target = { path = "/a", mode = 1 }', "Use chmod."),
        ('target {\npath = "/a"\nmode = 1\n}', "Use chmod."),
    ],
)
def test_a_refused_form_gives_one_error_with_the_advice(demo, body, message):
    (found,) = json.loads(written(demo, body).attempt("validate", "-json").stdout)["diagnostics"]
    assert message in found["detail"]


def test_a_generated_block_has_only_what_is_needed_and_plans_no_change(demo):
    demo.write('import {\nto = demo_vm.a\nid = "a"\n}\n').run("plan", "-generate-config-out=made.tf")
    block = (demo.folder / "made.tf").read_text().partition("resource")[2]
    assert [line.split()[0] for line in block.splitlines()[1:]] == ["notes", "settings", "size", "gpu", "}", "}"]
    assert "1 to import, 0 to add, 0 to change" in demo.run("plan").stdout


def test_a_plan_may_keep_a_block_that_the_configuration_lacks(demo):
    written(demo, 'notes = "keep"\ngpu { cores = 2 }').apply()
    assert "No changes." in written(demo, 'notes = "keep"').run("plan").stdout
