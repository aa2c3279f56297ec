"""What the plans of a workspace's units add up to, as plain data that holds no secret but in `address`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from madang._base.records import replace
from madang._engine.plan.pending_creates import blocking_creates, outlasting_destroy
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.redaction import Redactor
from madang._plans.model import PlanMode
from madang._plans.policy_results import PolicyResult
from madang._render.drift_report import Cause, findings_of
from madang._render.report.markdown import render_markdown
from madang._render.report.model import headline
from madang._render.report.page import render_page
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.run.unit_reports import unit_reports
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._state.borrowed_secrets import hidden_in
from madang._state.model import PendingCreate, State
from madang._state.pending_creates import describe_pending_create

_LOCAL: Final = ("Backend", ["local"])


def for_later(results: Sequence[UnitRunResult], needs: Mapping[Path, Collection[Path]]) -> set[Path]:
    """The units whose plans rest on outputs that do not exist yet, and all that come after those."""
    later, unfinished = set[Path](), set[Path]()
    for result in (result for result in results if result.outcome is not UnitStatus.EXCLUDED):
        plan = result.planned and result.planned.plan
        is_void = plan and plan.options.mode is PlanMode.DESTROY and not plan.has_changes
        if not plan or (plan.presumed.mocked_inputs and not is_void) or unfinished & {*needs[result.config]}:
            later.add(result.config)
        if result.config in later or (plan and plan.round.deferred):
            unfinished.add(result.config)
    return later


def pending_entries(
    unit: str, creates: Iterable[PendingCreate], state: State, redactor: Redactor
) -> list[dict[str, str]]:
    hidden = BorrowedSecrets(hidden_in(state))
    texts = {item: redactor.text(hidden.hide(describe_pending_create(item, state))) for item in creates}
    return [{"unit": unit, "address": str(it.address), "apply": it.run, "text": text} for it, text in texts.items()]


def in_the_way(unit: str, result: UnitRunResult, redactor: Redactor) -> list[dict[str, str]]:
    """The objects that may exist, and that someone must acknowledge before the plan is applied."""
    assert result.planned
    plan = result.planned.plan
    return pending_entries(unit, [*blocking_creates(plan), *outlasting_destroy(plan)], plan.prior, redactor)


def policy_entries(unit: str, results: Iterable[PolicyResult], *, is_servers: bool) -> Iterator[dict[str, Any]]:
    for it in results:
        entry = {"unit": unit, "name": it.name, "level": it.level, "status": it.status, "blocks": it.blocks}
        yield entry | {"violations": list(map(str, it.violations)), "source": "server" if is_servers else "repository"}


def drift_entries(unit: str, result: UnitRunResult) -> list[dict[str, Any]]:
    """What has changed outside, unless the plan leaves all as it is."""
    found = findings_of(result.planned.plan, None) if result.planned and result.planned.plan.has_changes else ()
    return [
        {"unit": unit, "address": it.address, "deleted": it.is_deleted, "attributes": list(it.attributes)}
        for it in found
        if it.cause is Cause.OUTSIDE
    ]


def documents(
    reader: TerragruntReader,
    results: Sequence[UnitRunResult],
    policies: Mapping[str, Sequence[PolicyResult]],
    name: str,
    *,
    is_stack: bool,
) -> dict[str, str]:
    units = [
        replace(
            unit,
            name=unit.name * is_stack,
            policies=(*policies.get(unit.name, ()), *unit.policies),
            facts={label: ["server"] if (label, [*it]) == _LOCAL else it for label, it in unit.facts.items()},
        )
        for unit in unit_reports(reader, results)
    ]
    return {"summary": headline(units), "page": render_page(units, name), "markdown": render_markdown(units)}
