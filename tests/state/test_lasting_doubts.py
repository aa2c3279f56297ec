"""An object that may exist stays in doubt until the user has seen to it."""

import pytest

from tests.support.engines import Engine


@pytest.fixture
def project(madang, scripted):
    return madang.write('resource "scripted_thing" "a" { name = "a" }').init()


def test_a_peer_that_creates_it_again_does_not_settle_the_doubt(project, scripted):
    scripted.steer("sleep_create")
    with project.start("apply", "-auto-approve") as process:
        scripted.wait_for("create a")
        process.kill()
    scripted.steer()
    Engine("tofu", project.folder, project.environment).apply()
    assert "scripted_thing.a may exist" in project.run("plan").stdout
    assert "may exist" not in project.apply("-acknowledge=all").stdout.partition("Apply complete")[2]
    assert not (project.folder / "terraform.tfstate.journal").exists()


def test_a_workspace_with_a_doubt_is_not_empty(project, scripted):
    project.run("workspace", "new", "trial")
    scripted.steer("crash_create")
    project.apply(status=1)
    project.run("workspace", "select", "default")
    assert "scripted_thing.a (may exist)" in project.refused("workspace", "delete", "trial")
