"""A request is plain data: it goes through JSON, and runs in another process."""

import json
import subprocess
import sys
from fractions import Fraction

import pytest

from madang._base.diagnostics import DiagnosticError
from madang._base.records import replace
from madang._flags.requests import request_for, settings_with
from madang._flags.tables import SYNTAX
from madang._language.config.inputs import Assignment
from madang._language.eval.address_syntax import parse_target
from madang._language.values.model import NULL, UNKNOWN
from madang._operations.perform import perform
from madang._operations.request_json import request_from_json, request_to_json
from madang._operations.requests import ApplyRequest, OperationSettings, PlanRequest, UnitSettings
from madang._operations.services import AutoApprover, Services
from madang._plans.model import PlanOptions

TEXT = """
variable "names" {}
resource "terraform_data" "a" { for_each = toset(var.names) }
resource "terraform_data" "left_out" {}
"""
WORKER = """
import json, sys
from madang._operations.perform import perform
from madang._operations.request_json import request_from_json
from madang._operations.services import Services

result = perform(request_from_json(sys.stdin.read()), Services())
print(json.dumps([result.succeeded, [f"{it.action} {it.address}" for it in result.planned.plan.changes]]))
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "main.tf").write_text(TEXT)
    names = Assignment("names", ("x", "한글"), parsed=True)
    return OperationSettings(
        folder=tmp_path, launch_folder=tmp_path, environment={"HOME": str(tmp_path)}, input_sources=(names,)
    )


def elsewhere(request):
    done = subprocess.run(
        [sys.executable, "-c", WORKER], input=request_to_json(request), capture_output=True, text=True
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


def test_a_plan_and_its_apply_run_in_another_process(settings):
    request = PlanRequest(settings=settings, options=PlanOptions(targets=(parse_target("terraform_data.a"),)))
    expected = [True, ['create terraform_data.a["x"]', 'create terraform_data.a["한글"]']]
    assert elsewhere(request) == expected
    assert elsewhere(ApplyRequest(settings=settings, saved=perform(request, Services()).planned.plan)) == expected
    assert not perform(request, Services()).planned.plan.has_changes


@pytest.mark.parametrize(
    "line",
    [
        'plan -target=module.*[*].t.n[~"a*"] -generate-moves-out=m.tf',
        "init -backend-config=a=b -upgrade -plugin-dir=p -migrate-state",
        'plan -out=p -var=a=1 -var-file=f -replace=module.m["k"].a.b[0] -policy=p -override-policy=n -lock-timeout=3s',
        "apply -acknowledge=all -acknowledge=a.b -converge -state=s -deprecation=module:none saved",
        "destroy -exclude=module.m",
        "refresh -lock=false",
    ],
)
def test_every_request_comes_back_the_same(settings, line):
    name, *words = line.split()
    options = SYNTAX[name].parse(name, words, {}, anywhere=False)
    unit = UnitSettings(unknown_inputs={"a": {"b": UNKNOWN, "c": (NULL, Fraction(1, 4), True)}})
    request = request_for(name, options, settings_with(options, replace(settings, unit=unit)))
    assert request_from_json(request_to_json(request)) == request


@pytest.mark.parametrize(
    ("text", "reason"),
    [("{", "damaged"), ('{"format": 2}', "format 2"), ('{"format": 1, "request": {"Popen": {}}}', "damaged")],
)
def test_what_is_no_request_is_refused(text, reason):
    with pytest.raises(DiagnosticError, match=reason):
        request_from_json(text)


def test_events_come_in_order_and_only_the_approver_decides(settings):
    class Declining(AutoApprover):
        def approves(self, plan):
            return False

    def milestones(**services):
        events = []
        result = perform(ApplyRequest(settings=settings), Services(emit=events.append, **services))
        return result.succeeded, [type(event).__name__ for event in events if type(event).__name__ != "Progress"]

    assert milestones(approver=Declining()) == (False, ["PlanReady", "ApplyDeclined"])
    assert not (settings.folder / "terraform.tfstate").exists()
    assert milestones() == (True, ["PlanReady", "ApplyStarted", "ApplyFinished"])


def test_a_cancelled_operation_changes_nothing(settings):
    services = Services()
    services.cancellation.cancel()
    result = perform(ApplyRequest(settings=settings), services)
    assert [item.summary for item in result.diagnostics] == ["Interrupted"] and result.state is None
    assert not (settings.folder / "terraform.tfstate").exists()
