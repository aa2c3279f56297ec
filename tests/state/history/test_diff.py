"""`state diff` shows what changed, and no secret."""

import json

from tests.support.python_providers import InProcess

PROVIDER = """
class Key(sdk.Resource):
    name: str
    token: str = sdk.computed(sensitive=True, stable=False)

    def create(self, ctx):
        self.token = "quince-" + self.name

    def read(self, ctx):
        return self

    def update(self, ctx, prior):
        self.create(ctx)

    def delete(self, ctx): ...
"""


def test_each_kind_of_difference(folder):
    first = folder.applied(changed="old", gone=1, renamed=2, replaced=3, same=4)
    folder.run("state", "mv", "terraform_data.renamed", "terraform_data.moved")
    folder.write('output "o" { value = "shown" }', "outputs.tf")
    second = folder.applied("-replace=terraform_data.replaced", changed="new", come=5, moved=2, replaced=3, same=4)
    text = folder.diff(first, second)
    for part in ('"old" -> "new"', "gone was removed", "come was added", "moved from terraform_data.renamed"):
        assert part in text
    assert "same" not in text and '+ o = "shown"' in text
    assert "1 added, 1 changed, 1 replaced, 1 moved, 1 removed." in text
    assert folder.diff(first).splitlines()[1:] == text.splitlines()[1:] and "no difference" in folder.diff(second)
    document = json.loads(folder.diff("-json", second, first))
    assert [item["change"] for item in document["objects"]] == ["changed", "removed", "added", "moved", "replaced"]
    assert document["outputs"] == [{"name": "o", "change": "removed"}] and '"old"' not in json.dumps(document)
    assert "A serial is a number" in folder.refused("state", "diff", "latest")


def test_what_was_marked_only_later_is_hidden_too(folder):
    text = 'resource "terraform_data" "a" { input = %s }\noutput "o" {\n value = %s\n sensitive = %s\n}'
    serials = []
    for value, is_marked in (('"quince1"', "false"), ('"quince2"', "false"), ('sensitive("quince3")', "true")):
        folder.write(text % (value, value, is_marked)).apply()
        serials.append(folder.state()["serial"])
    for pair in (serials[:2], serials[1:], serials[:1]):
        assert "quince" not in (shown := folder.diff(*pair)) and "(sensitive value)" in shown
    assert "quince1" in folder.diff("-show-sensitive", serials[0])


def test_a_marked_secret_is_hidden_in_what_was_renamed_or_removed(folder):
    folder.write('output "url" { value = "db://ada:quince-jelly@host" }', "outputs.tf")
    first = folder.applied(old="quince-jelly", plain="shown")
    folder.write(None, "outputs.tf").write('resource "terraform_data" "new" { input = sensitive("quince-jelly") }')
    folder.apply()
    assert "quince" not in (shown := folder.diff(first)) and '"shown"' in shown
    assert "ada:quince" in folder.diff("-show-sensitive", first)


def test_what_only_the_schema_knows_is_hidden_even_without_the_schema(folder):
    folder.provider(PROVIDER).write('resource "demo_key" "a" { name = "one" }').init().apply()
    for resource in (state := folder.state())["resources"]:
        resource["instances"][0]["sensitive_attributes"] = []  # as older engines wrote it
    folder.edit_state(resources=state["resources"], serial=10)
    folder.write('resource "demo_key" "a" { name = "two" }').apply()
    folder.run("state", "rm", "demo_key.a")
    pairs = [(10,), (10, folder.history()[1]["serial"])]
    for pair in pairs:
        assert "quince" not in (shown := folder.diff(*pair)) and '"one"' in shown
    folder.write(None, "providers/demo.py").write(None, "demo.tf").write("")
    for pair in pairs:
        assert "quince" not in (shown := folder.diff(*pair)) and "its values are hidden" in shown
    assert "these differ: name, token" in shown


def test_another_states_secret_is_hidden_in_values_and_addresses(folder):
    source = InProcess("madang", folder.folder.with_name("source"), folder.environment)
    source.write('output "word" {\n value = "quince-jelly"\n sensitive = true\n}').apply()
    first = folder.applied(a=1)
    folder.write("""
        data "terraform_remote_state" "s" {
          backend = "local"
          config  = { path = "../source/terraform.tfstate" }
        }
        resource "terraform_data" "a" { input = "x ${data.terraform_remote_state.s.outputs.word}" }
        resource "terraform_data" "b" { for_each = toset([data.terraform_remote_state.s.outputs.word]) }
        output "o" { value = terraform_data.a.output }
    """).apply()
    assert "quince" in folder.read("terraform.tfstate")
    shown = folder.diff(first) + folder.diff("-json", first)
    folder.edit_state(madang=None)  # as another engine leaves it
    shown += folder.diff(first) + folder.restore(first)
    assert "terraform_data.b[" in shown and "quince" not in shown
