"""What protocol 6.11 adds to a plan: nested blocks that the provider computes, and planned private data."""

import json

import pytest

pytestmark = pytest.mark.wide

THING = 'resource "scripted_thing" "a" {\n name = "a"\n%s\n}\n'
KEY = 'output "key" { value = scripted_thing.a.list_block[0].key }\n'


@pytest.fixture
def folder(scripted, madang):
    scripted.steer("computed_blocks")
    return madang.write(THING % "" + KEY).init()


def test_blocks_that_are_not_written_are_the_providers_choice(folder):
    assert folder.actions() == {"scripted_thing.a": "create"}
    (change,) = json.loads(folder.run("show", "-json", "p.plan").stdout)["resource_changes"]
    assert all(change["change"]["after_unknown"][f"{kind}_block"] is True for kind in ("single", "list", "set"))
    assert "list_block (known after apply)" in folder.run("show", "-no-color", "p.plan").stdout
    folder.run("apply", "p.plan")
    assert folder.outputs() == {"key": "chosen"} and folder.actions() == {"scripted_thing.a": "no-op"}
    shown = folder.write(THING % 'value = "new"' + KEY).apply().stdout + folder.run("show").stdout
    assert "1 changed" in shown and "hidden-in-block" not in shown and folder.outputs() == {"key": "chosen"}
    assert "hidden-in-block" not in folder.apply("-replace=scripted_thing.a").stdout


def test_a_written_block_wins_and_stays_once_it_is_removed(folder):
    folder.write(THING % 'list_block { key = "mine" }' + KEY).apply()
    assert folder.outputs() == {"key": "mine"}
    assert folder.write(THING % "" + KEY).actions() == {"scripted_thing.a": "no-op"}


def test_a_mock_can_give_them(folder):
    thing = 'mock_resource "scripted_thing" {\n defaults = { list_block = [{ key = "k" }] }\n}'
    mock = f'mock_provider "scripted" {{\n{thing}\n}}'
    check = 'assert {\n condition = output.key == "k"\n error_message = "no"\n}'
    assert "1 passed" in folder.write(f'{mock}\nrun "r" {{\n{check}\n}}', "a.tftest.hcl").run("test").stdout


def test_planned_private_data_comes_back_when_the_apply_plans_again(scripted, madang):
    madang.write(THING % "").init()
    for body in ("", 'value = "updated"', 'replace = "replaced"'):
        madang.write(THING % body).run("plan", "-out=p.plan")
        assert not any(entry.get("planned_private") for entry in scripted.log())
        madang.run("apply", "p.plan")
        assert [entry["planned_private"] for entry in scripted.log() if entry["call"] == "plan"][-1] == "planned"
        (scripted.folder / "calls").write_text("")
