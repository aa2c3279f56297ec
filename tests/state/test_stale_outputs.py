"""However an apply ends, no output names an object that it destroyed."""

import pytest

from tests.support.crashes import kill_at, lose_journal

TEXT = """
    variable "v" { default = 1 }
    resource "scripted_thing" "kept" { name = "kept" }
    resource "scripted_thing" "a" {
      name    = "a"
      replace = var.v
      value   = scripted_thing.kept.id
    }
    resource "scripted_thing" "last" {
      name  = "last"
      value = scripted_thing.a.id
    }
    output "kept" { value = scripted_thing.kept.id }
    output "a" { value = upper(scripted_thing.a.id) }
"""


@pytest.fixture
def project(madang, scripted):
    madang.write(TEXT).init().apply()
    return madang


@pytest.mark.parametrize("call", ["delete a", "create a"])
@pytest.mark.parametrize("has_journal", [True, False])
def test_after_a_kill_in_mid_replacement(project, scripted, call, has_journal):
    kill_at(project, scripted, call, "-var=v=2")
    if not has_journal:
        lose_journal(project)
    assert project.outputs() == {"kept": "kept-1"}


def test_the_journal_has_the_new_value(project, scripted):
    kill_at(project, scripted, "update last", "-var=v=2")
    assert project.outputs() == {"kept": "kept-1", "a": "A-2"}


def test_after_a_killed_destroy(project, scripted):
    kill_at(project, scripted, "delete kept", command="destroy")
    assert "a" not in project.outputs()


@pytest.mark.parametrize(("failure", "left"), [("fail_delete:a", {"a": "A-1"}), ("fail_create:a", {})])
def test_after_a_failure(project, scripted, failure, left):
    scripted.steer(failure)
    project.apply("-var=v=2", status=1)
    assert project.outputs() == {"kept": "kept-1", **left}


def test_when_nobody_knows_whether_a_deposed_object_is_gone(madang, scripted):
    text = TEXT.replace("replace = var.v", "replace = var.v\n lifecycle { create_before_destroy = true }")
    text += """
        resource "scripted_thing" "other" {
          name  = "other"
          value = var.v
        }
        output "both" { value = [scripted_thing.a.id, scripted_thing.other.result] }
    """
    madang.write(text).init().apply()
    scripted.steer("fail_update:other", "crash_delete:a")
    madang.apply("-var=v=2", status=1)
    assert "delete a" in scripted.calls() and madang.outputs() == {"kept": "kept-1", "a": "A-2"}


def test_when_the_refresh_finds_it_gone(project, scripted):
    scripted.object_file("a-1").unlink()
    scripted.steer("fail_create")
    project.apply(status=1)
    assert project.outputs() == {"kept": "kept-1"}


def test_outputs_from_the_same_objects_come_back_together(madang, scripted):
    madang.write(TEXT + 'output "b" { value = scripted_thing.a.id }').init().apply()
    scripted.steer("fail_delete:a")
    madang.apply("-var=v=2", status=1)
    assert madang.outputs() == {"kept": "kept-1", "a": "A-1", "b": "a-1"}
    scripted.steer("fail_create:a")
    madang.apply("-var=v=2", status=1)
    assert madang.outputs() == {"kept": "kept-1"}
