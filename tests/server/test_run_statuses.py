"""The table of the steps that a run may take."""

import pytest

from madang._server.runs.statuses import STEPS, is_allowed

COMMON = {"queued", "planning", "discarded", "no changes", "blocked by policy", "cancelled", "failed"}
CHANGING = COMMON | {"awaiting approval", "applying", "applied", "stale", "interrupted"}


def reached(kind, start, without=None):
    following = (it for it in STEPS.get(start, ()) if is_allowed(kind, start, it) and it != without)
    return {start}.union(*(reached(kind, it, without) for it in following))  # A cycle would never end.


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("apply", CHANGING), ("destroy", CHANGING), ("plan", COMMON | {"planned"}), ("drift", COMMON | {"drifted"})],
)
def test_each_kind_reaches_its_own_statuses(kind, expected):
    assert reached(kind, "queued") == expected


def test_nothing_is_applied_without_a_plan_and_nothing_follows_an_end():
    assert reached("apply", "queued", without="planning") == {"queued", "discarded"}
    assert not {"applied", "interrupted"} & reached("apply", "queued", without="applying")
    assert STEPS.keys() == {"queued", "planning", "awaiting approval", "applying"}
    assert not is_allowed("apply", "applying", "discarded")
