"""A Terragrunt unit as either end of `state mv -to`."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest

import madang as library
from madang._base.diagnostics import DiagnosticError
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.locking import acquire
from madang._state.backends.protocol import LockHeld
from tests.support.engines import Engine
from tests.support.two_roots import CALL, MOVE, MOVED, OWN, STAYS, dies, ids_in, record_in

pytestmark = pytest.mark.wide
UNIT = """
terraform { source = "../modules//%s" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}
"""
# Each unit waits until both are under way, and notes each time that it is made ready.
MEETING = """terraform {
  before_hook "meet" {
    commands    = ["plan", "state"]
    working_dir = get_terragrunt_dir()
    execute     = ["sh", "-c", "echo >> seen; until test -e ../old/seen -a -e ../new/seen; do sleep 0.05; done"]
  }
"""


def make_unit(root, text, more=""):
    """The root keeps its state, and its configuration becomes a module that runs in a working copy."""
    name = root.folder.name
    root.write(root.read("../app/main.tf"), "../modules/app/main.tf").write(text, f"../modules/{name}/main.tf")
    root.write(None).write(None, "backend.tf").write(UNIT % name + more, "terragrunt.hcl")


@pytest.mark.parametrize("units", ["old", "new", "old new"])
def test_a_move_and_its_recovery(roots, units):
    old, new = roots
    if "old" in units:
        make_unit(old, STAYS)
    if "new" in units:
        make_unit(new, CALL + OWN, 'dependencies { paths = ["../old"] }' * ("old" in units))
    old.run(*MOVE)
    assert ids_in(new.state()).keys() > MOVED
    assert dies(new, "writes", 2, "state", "mv", "-to=../old", "terraform_data.own")
    assert record_in(old.state())["source"]["folder"] == "../new"
    assert "1 to destroy" in old.run("plan", "-no-color").stdout
    assert new.objects().keys() == MOVED and not record_in(new.state())


def test_the_inputs_of_one_unit_do_not_reach_the_other_root(roots):
    old, new = roots
    make_unit(old, STAYS, 'inputs = { app = "../missing" }')
    new.write('variable "app" { default = "../app" }\nmodule "app" { source = var.app }\n' + OWN)
    old.run(*MOVE)
    assert new.objects().keys() > MOVED


@pytest.mark.parametrize("kind", ["units in order", "units at once", "plain roots"])
def test_a_run_over_the_tree_finishes_a_move(roots, kind):
    old, new = roots
    if kind != "plain roots":
        make_unit(old, STAYS, 'dependencies { paths = ["../new"] }' * ("order" in kind)), make_unit(new, CALL + OWN)
    assert dies(old, "writes", 2, *MOVE)
    for root in roots if kind == "units at once" else ():
        root.write(
            root.read("terragrunt.hcl").replace("terraform {", MEETING).replace('" }', '"\n}', 1), "terragrunt.hcl"
        )
    Engine("madang", old.folder.parent, old.environment).run("run", "--all", "--", "plan", "-detailed-exitcode")
    if kind == "units at once":
        # Only a unit that has already ended may be made ready a second time.
        assert "\n" in [root.read("seen") for root in roots]
    assert len(old.objects()) == 1 and new.objects().keys() > MOVED


@pytest.mark.parametrize(
    ("operation", "is_ours"), [("state-mv", True), ("state-mv", False), ("OperationTypePlan", True)]
)
def test_a_unit_waits_only_for_a_move_that_its_own_run_is_finishing(operation, is_ours):
    holder = LockInfo.for_operation(operation, "state", {"USER": "me" if is_ours else "another"})
    store = Mock(**{"lock.side_effect": [LockHeld(holder), None]})
    waits = is_ours and operation == "state-mv"
    with nullcontext() if waits else pytest.raises(DiagnosticError, match="acquiring the state lock"):
        acquire(store, LockInfo.for_operation("OperationTypePlan", "state", {"USER": "me"}), 0, print)
    assert store.lock.call_count == 1 + waits


def test_the_library_refuses_to_plan_if_the_other_root_is_a_unit(roots):
    old, new = roots
    make_unit(new, CALL + OWN)
    assert dies(old, "writes", 2, *MOVE)
    with pytest.raises(library.Error, match="only the command line"):
        library.Project(old.folder, environment=old.environment).plan()
