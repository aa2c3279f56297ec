"""What one policy's code comes to, with no engine."""

import contextlib
import json
import runpy

import pytest

from madang import policy
from madang.policy import UNKNOWN, Change, Plan
from tests.support.manual import ROOT

CHANGE = Change("aws_instance.web", "create", after={"size": UNKNOWN, "tags": {"a": [UNKNOWN]}}, file="main.tf", line=7)
USES = """
bool(x); not x; x == 1; 1 != x; x in ("a", "b"); x in {"a"}; "a" in x; list(x); len(x); x["a"]; x.lower(); x.get("a")
f"{x}"; f"{x!r}"; "%s" % x; str(x); str(after); after == {"size": 1, "tags": {}}; x > 1; 1 + x; sum([x]); -x; int(x)
float(x); round(x); isinstance(x, str); json.dumps(after); sorted([x, 1]); "a" in after["tags"]["a"]; {}.get(x)
"""


def result_of(rule):
    return policy.hard_mandatory(rule).check(Plan([CHANGE]))


@pytest.mark.parametrize("use", USES.strip().replace("\n", "; ").split("; "))
def test_any_use_of_an_unknown_value_is_undecided_even_if_caught(use):
    def rule(plan):
        (change,) = plan.changes
        with contextlib.suppress(BaseException):
            eval(use, {"x": change.after["size"], "after": change.after, "json": json})

    result = result_of(rule)
    assert (result.status, result.blocks) == ("undecided", True)
    assert (result.violations[0].address, result.violations[0].line) == ("aws_instance.web", 7)


def test_asking_is_no_use():
    def rule(plan):
        after = plan.changes[0].after
        assert after["size"] is UNKNOWN and not policy.known(after["tags"]) and "a" in after["tags"]

    assert result_of(rule).passed


def crashes_later(plan):
    yield "First."
    raise SystemExit(0)


async def is_async(plan):
    yield "Never seen."


@pytest.mark.parametrize(
    ("rule", "status", "said"),
    [
        (lambda plan: None, "passed", []),
        (lambda plan: [], "passed", []),
        (lambda plan: "No.", "failed", ["No."]),
        (lambda plan: (plan.changes[0], "No."), "failed", ["aws_instance.web (main.tf line 7): No."]),
        (lambda plan: ("One.", "Two."), "failed", ["One.", "Two."]),
        (lambda plan: False, "error", ["returned a bool"]),
        (lambda plan: plan.changes, "error", ["gave a Change"]),
        (lambda: None, "error", ["TypeError"]),
        (is_async, "error", ["async_generator"]),
        (crashes_later, "error", ["First.", "crashed, at test_results.py line"]),
    ],
)
def test_answers(rule, status, said):
    result = result_of(rule)
    assert result.status == status
    assert all(text in str(violation) for text, violation in zip(said, result.violations, strict=True))


EXAMPLES = runpy.run_path(str(ROOT / "examples/policies/test_policies.py"))


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name.startswith("test_")])
def test_the_examples_own_tests(name):
    EXAMPLES[name]()


def test_the_examples_judge_a_plan_of_a_stand_in_for_aws(workdir):
    stand_in = """
        class Instance(sdk.Resource):
            ami: str
            instance_type: str
            tags: dict[str, str] | None = None

            def create(self, ctx): ...
            def update(self, ctx, prior): ...
            def delete(self, ctx): ...
    """
    workdir.provider(stand_in, "aws").write("""
        resource "aws_instance" "big" {
          ami           = "ami-1"
          instance_type = "m5.4xlarge"
          tags          = { owner = "web" }
        }
    """)
    shown = workdir.run("plan", f"-policy={ROOT}/examples/policies", status=1).stdout
    assert shown.partition("Policies:\n")[2].splitlines() == [
        "  allowed_sizes (soft-mandatory): failed",
        "    aws_instance.big (main.tf line 2): m5.4xlarge is not one of t3.micro, t3.small, t3.medium.",
        "  memory_budget (soft-mandatory): passed",
        "  monthly_cost (soft-mandatory): failed",
        "    The total is 560.00 a month, and the ceiling is 500.",
        "  no_deletes_in_production (hard-mandatory): passed",
        "  required_tags (hard-mandatory): failed",
        "    aws_instance.big (main.tf line 2): It lacks these tags: cost-center.",
        "  no_restart_in_working_hours (soft-mandatory): passed",
    ]
