"""A Python provider's actions and list resources."""

import json

import pytest

import madang as library

CODE = """
class Note(sdk.Resource):
    name: str
    text: str
    token: str | None = sdk.computed(sensitive=True)

    def create(self, ctx):
        raise AssertionError("it exists")

    def read(self, ctx):
        self.text, self.token = (ctx.folder / "notes" / self.name).read_text(), "hunter2hunter2"
        return self

    def delete(self, ctx): ...

    def import_id(self, ctx, id):
        self.name = id


class Notes(sdk.ListResource, of=Note):
    prefix: str = ""

    def find(self, ctx):
        for path in sorted((ctx.folder / "notes").glob(self.prefix + "*")):
            yield sdk.Found(path.name, path.name.upper())


class Greet(sdk.Action):
    who: str

    def invoke(self, ctx):
        ctx.progress(f"hello {self.who}")
        if self.who == "nobody":
            raise sdk.Error("Nobody to greet")
        (ctx.folder / "greeted").write_text(f"{self.who}")
"""


@pytest.fixture
def folder(project):
    engine = project.provider(CODE)
    for name in ("a1", "a2", "b1"):
        engine.write(f"text of {name} ${{x}}", f"notes/{name}")
    return engine


def listing(*bodies):
    return "".join(f'list "demo_note" "l{at}" {{\n provider = demo\n{body}\n}}\n' for at, body in enumerate(bodies))


def test_an_action_reports_progress_and_failure(folder):
    folder.write('variable "who" {}\naction "demo_greet" "g" {\n config { who = var.who }\n}')
    assert "(triggered by CLI): hello you" in folder.apply("-invoke=action.demo_greet.g", "-var=who=you").stdout
    assert folder.read("greeted") == "you"
    assert "Nobody to greet" in folder.apply("-invoke=action.demo_greet.g", "-var=who=nobody", status=1).stderr


def test_a_query_adopts_each_object_once(folder):
    folder.write(listing('config { prefix = "a" }', ""), "all.tfquery.hcl")
    said = folder.run("query", "-generate-config-out=found.tf").stdout
    assert "list.demo_note.l1   id=b1   B1" in said and "Left out 2" in said
    assert "3 imported, 0 added, 0 changed" in folder.apply().stdout
    assert "is there already" in folder.refused("query", "-generate-config-out=found.tf")
    folder.write("new", "notes/a3").run("query", "-generate-config-out=more.tf")
    assert "1 imported, 0 added, 0 changed" in folder.apply().stdout
    assert sorted(item["attributes"]["name"] for item in folder.objects().values()) == ["a1", "a2", "a3", "b1"]


def test_a_query_leaves_out_what_an_import_block_is_about_to_adopt(folder):
    folder.write(listing(""), "all.tfquery.hcl").run("query", "-generate-config-out=found.tf")
    folder.write("new", "notes/a3").run("query", "-generate-config-out=more.tf")
    assert "4 imported, 0 added, 0 changed" in folder.apply().stdout


def test_a_query_writes_no_secret_of_another_state_and_no_json_file(folder):
    outputs = {"word": {"value": "quince-jelly", "type": "string", "sensitive": True}}
    folder.write(json.dumps({"version": 4, "lineage": "a", "serial": 1, "outputs": outputs}), "other.json")
    folder.write(
        'data "terraform_remote_state" "s" {\n backend = "local"\n config = { path = "other.json" }\n}'
    ).apply()
    folder.write("quince-jelly", "notes/a1").write(listing(""), "all.tfquery.hcl")
    assert "neither JSON" in folder.refused("query", "-generate-config-out=found.tf.json")
    folder.run("query", "-generate-config-out=found.tf")
    assert "quince" not in folder.read("found.tf") and "text of a2" in folder.read("found.tf")


def test_validate_checks_query_files_on_request(folder):
    folder.write(listing('config { prefix = "a" }'), "all.tfquery.hcl").run("validate", "-query")
    folder.write(listing("config { prefix = [] }"), "all.tfquery.hcl").run("validate")
    assert "all.tfquery.hcl" in folder.refused("validate", "-query")


def test_an_object_is_not_adopted_again_through_an_alias(folder):
    aliased = 'provider "demo" { alias = "b" }\nlist "demo_note" "again" { provider = demo.b }\n'
    folder.write(listing("") + aliased, "all.tfquery.hcl")
    assert "Wrote blocks for 3 objects" in folder.run("query", "-generate-config-out=found.tf").stdout


def test_a_limit_that_cuts_a_list_short_is_reported(folder):
    folder.write('variable "most" {}\n' + listing("limit = var.most"), "all.tfquery.hcl")
    assert "List cut short" in folder.run("query", "-var=most=2").stdout
    assert "List cut short" not in folder.run("query", "-var=most=3").stdout
    assert "whole number from 1" in folder.refused("query", "-var=most=0")


def test_one_list_feeds_another_and_json_holds_no_secret(folder):
    second = "for_each = toset([for it in list.demo_note.l0.data : it.state.name])\n config { prefix = each.key }"
    folder.write(listing('include_resource = true\n config { prefix = "b" }', second), "all.tfquery.hcl")
    output = folder.run("query", "-json").stdout
    found = [it["list_resource_found"] for it in map(json.loads, output.splitlines()) if "list_resource_found" in it]
    assert [item["address"] for item in found] == ["list.demo_note.l0", 'list.demo_note.l1["b1"]']
    assert found[0]["resource_object"]["name"] == "b1" and "hunter2" not in output


def test_the_library_queries_and_invokes(folder):
    folder.write(listing(""), "all.tfquery.hcl").write('action "demo_greet" "g" {\n config { who = "me" }\n}')
    events = []
    project = library.Project(folder.folder, environment=folder.environment, on_event=events.append)
    assert [(item.name, item.identity) for item in project.query()][-1] == ("B1", {"id": "b1"})
    plan = project.plan(invoke="action.demo_greet.g")
    assert [item.config["who"] for item in plan.invocations] == ["me"]
    project.apply(plan)
    assert [event.stage for event in events if event.action == "invoke"] == ["started", "running", "finished"]


def test_list_blocks_belong_in_query_files(folder):
    assert "no .tfquery.hcl file" in folder.refused("query")
    assert "No list blocks" in folder.write("", "empty.tfquery.hcl").run("query").stdout
    assert "belongs in a .tfquery.hcl" in folder.write(listing("")).refused("validate")
