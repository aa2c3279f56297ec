"""No state records a replacement that -converge has put off, so the user must be told of it."""

import re
import shlex
import signal

import pytest

from tests.support.python_providers import InProcess

TEXT = """
variable "size" { default = 2 }
variable "fails" { default = false }
resource "terraform_data" "seed" { input = var.size }
resource "terraform_data" "image" {
  count = 2
  input = count.index == 0 ? var.size : "0"
}
resource "terraform_data" "asked" {
  for_each = terraform_data.seed.output > 0 ? { "a b" = 1, c = 2 } : {}
}
resource "terraform_data" "gate" {
  input = [terraform_data.seed.output, timestamp()]
  lifecycle {
    postcondition {
      condition     = !var.fails || self.output == null
      error_message = "Closed."
    }
  }
  depends_on = [terraform_data.asked]
}
resource "terraform_data" "vm" {
  count = min(terraform_data.seed.output, 2)
  lifecycle {
    replace_triggered_by  = [terraform_data.image[count.index]]
    create_before_destroy = true
  }
  depends_on = [terraform_data.gate]
}
"""
ASKED, TRIGGERED = '-replace=terraform_data.asked["a b"]', "-replace=terraform_data.vm[0]"
CHANGE = ("-converge", "-no-color", "-var=size=3", ASKED)


@pytest.fixture
def project(tmp_path):
    project = InProcess("madang", tmp_path / "project", {"HOME": str(tmp_path)})
    project.write(TEXT).apply("-converge")
    return project


def owed(done):
    said = (done.stdout + done.stderr).partition("still owed")[2]
    return shlex.split(" ".join(re.findall(r"^  ('?-replace=.*)", said, re.M)))


def test_nothing_is_owed_after_the_last_round(project):
    done = project.apply(*CHANGE)
    assert "2 added" in done.stdout and "still owed" not in done.stdout + done.stderr


def test_a_kill_in_round_two_loses_no_object_and_they_were_named_before(madang, scripted):
    text = """
        variable "size" { default = "1" }
        resource "terraform_data" "seed" { input = var.size }
        resource "scripted_thing" "made" {
          count = terraform_data.seed.output
          name  = "made${count.index}"
        }
        resource "scripted_thing" "vm" {
          name  = "vm"
          value = scripted_thing.made[0].id
          lifecycle { replace_triggered_by = [terraform_data.seed] }
        }
        resource "scripted_thing" "slow" {
          name  = "slow"
          value = scripted_thing.made[var.size - 1].id
        }
    """
    madang.write(text).init().apply("-converge")
    scripted.steer("sleep_update:slow", "sleep_delete:vm")
    with madang.start("apply", "-converge", "-auto-approve", "-var=size=2") as process:
        next(line for line in process.stdout if "-replace=scripted_thing.vm" in line)
        scripted.wait_for("delete vm")
        process.send_signal(signal.SIGKILL)
    scripted.steer()
    madang.apply("-var=size=2", "-replace=scripted_thing.vm")
    assert sorted(scripted.objects()) == ["made0-1", "made1-1", "slow-1", "vm-2"]
    assert len(madang.objects()) == 5


def test_after_a_round_that_is_declined(project, madang):
    madang.write(TEXT).write(project.read("terraform.tfstate"), "terraform.tfstate")
    assert owed(madang.run("apply", *CHANGE, stdin="yes\nno\n", status=1)) == [ASKED, TRIGGERED]


def test_after_a_saved_round(project):
    project.run("plan", *CHANGE, "-out=saved")
    assert owed(project.apply("saved")) == [ASKED, TRIGGERED]


def test_a_round_that_fails_owes_only_what_it_did_not_make(project):
    assert owed(project.apply(*CHANGE, "-var=fails=true", status=1)) == [TRIGGERED]
    before = project.attributes("terraform_data.vm[0]")
    project.apply("-var=size=3", TRIGGERED)
    assert project.attributes("terraform_data.vm[0]") != before
