"""-minimal-refresh reads only what would change."""

import json

import pytest

import madang
from tests.support.roots import LOCAL
from tests.support.shelf import item

MINIMAL = ("plan", "-minimal-refresh")
NOTE = "did not look for drift elsewhere"


def chain(first):
    return item("a", f'"{first}"') + item("b", "shelf_item.a.text") + item("other")


@pytest.fixture
def shelf(shelf):
    shelf.set_up(chain("one")).apply()
    return shelf.write("drift", "other.item")


def test_with_no_edit_nothing_is_read(shelf):
    assert shelf.reads(*MINIMAL, "-detailed-exitcode") == []
    assert "No changes." in shelf.said and NOTE in shelf.said
    assert "other" in shelf.reads("plan") and NOTE not in shelf.said


def test_an_edit_is_planned_against_what_exists(shelf):
    assert shelf.write(chain("two")).write("two", "a.item").write(None, "b.item").reads(*MINIMAL, "-out=p") == [
        "a",
        "b",
    ]
    assert "1 to add, 0 to change" in shelf.said and NOTE in shelf.said
    assert all(
        NOTE in " ".join(shelf.run("show", *form, "p").stdout.split()) for form in ([], ["-markdown"], ["-html"])
    )
    assert json.loads(shelf.run("show", "-json", "p").stdout)["minimal_refresh"] is True
    assert NOTE in shelf.run(*MINIMAL, "-json").stdout
    shelf.run("apply", "p")
    assert (shelf.read("b.item"), shelf.read("other.item")) == ("two", "drift")


def test_a_change_that_a_read_reveals_is_followed(shelf):
    ignoring = "lifecycle { ignore_changes = [text] }"
    shelf.write(item("a", '"one"', f"seconds = 0.001\n{ignoring}") + item("b", "shelf_item.a.text") + item("other"))
    assert shelf.write("outside", "a.item").reads(*MINIMAL) == ["a", "b"]
    assert '"one" -> "outside"' in shelf.said


def test_a_warning_counts_only_if_its_plan_does(shelf):
    shelf.write(item("a", '"precious"')).apply()
    assert shelf.reads(*MINIMAL) == [] and "Handle with care" in shelf.said
    assert shelf.write(item("a", '"new"')).write("cheap", "a.item").reads(*MINIMAL) == ["a"]
    assert "Handle with care" not in shelf.said


def test_what_is_to_go_is_read(shelf):
    assert shelf.reads(*MINIMAL, "-replace=shelf_item.other") == ["other"]
    assert sorted(shelf.reads(*MINIMAL, "-destroy")) == ["a", "b", "other"] and NOTE not in shelf.said
    assert shelf.write(item("a", '"one"') + item("other")).write(None, "b.item").reads(*MINIMAL) == ["b"]
    assert "to destroy" not in shelf.said


@pytest.mark.parametrize("flag", ["-refresh=false", "-refresh-only"])
def test_flags_that_contradict_it(shelf, flag):
    assert "-minimal-refresh cannot be used" in shelf.refused(*MINIMAL, flag)


def test_in_the_library_and_in_a_stack(shelf):
    project = madang.Project(shelf.folder, environment=shelf.environment)
    assert not project.plan(minimal_refresh=True).has_changes and project.plan().has_changes
    stack = madang.Stack(shelf.write(LOCAL, "backend.tf").folder, environment=shelf.environment)
    assert not stack.plan(minimal_refresh=True)["."].plan.has_changes
    stack.apply(minimal_refresh=True)
    assert shelf.read("other.item") == "drift"
