"""What a report says, as text that holds no sensitive value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Final

from madang._base.records import dataclass, field
from madang._engine.graph.analyses import upstream_blocks
from madang._engine.graph.model import Graph
from madang._language.addresses import BlockAddress
from madang._language.values.marks import unmark_paths
from madang._language.values.paths import format_path
from madang._plans.model import Action, ActionInvocation, Change, Deferral, Plan, PlanMode, Reason
from madang._plans.policy_results import PolicyResult
from madang._render.report.facts import Facts, facts_of
from madang._render.resource_values import Schemas, displayed_values
from madang._render.style import Style
from madang._render.summary import kind_of, reported_changes, reported_drift
from madang._render.text.headings import cause_of
from madang._render.text.no_changes import MINIMAL_REFRESH_NOTE
from madang._render.text.plan import PlanWriter
from madang._state.pending_creates import describe_pending_create

# The most destructive first.
KINDS: Final = ("delete", "replace", "forget", "update", "create", "invoke", "import", "move", "read", "drift")
DESTRUCTIVE: Final = KINDS[:2]
PENDING_TITLE: Final = "Objects that may exist: import or acknowledge each"
_REPLACED_FOR: Final[Mapping[Reason | None, str]] = {
    Reason.TAINTED: "it is tainted",
    Reason.REQUESTED: "-replace asks for it",
    Reason.TRIGGERED: "replace_triggered_by fired",
}


@dataclass(frozen=True, slots=True)
class ChangeEntry:
    """One change, as a report lists it."""

    address: str
    block: str
    kind: str
    why: str
    diff: str


@dataclass(frozen=True, slots=True)
class Block:
    """A block that has an instance, or will."""

    address: BlockAddress
    needs: frozenset[str]  # however indirectly
    unchanged: int  # the number of its objects that the plan leaves alone


@dataclass(frozen=True, slots=True, kw_only=True)
class UnitReport:
    """What a report says of one plan."""

    name: str = ""  # empty for a plan by itself
    entries: Sequence[ChangeEntry] = ()
    outputs: str = ""
    notes: Sequence[str] = ()  # why it cannot be applied as it is
    deferred: Sequence[Deferral] = ()
    pending_creates: Sequence[str] = ()  # a sentence for each
    policies: Sequence[PolicyResult] = ()
    blocks: Mapping[str, Block] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)  # none for a unit that has no plan
    needs: frozenset[str] = frozenset()  # other units


def report_of(plan: Plan, schemas: Schemas, graph: Graph, name: str = "", needs: Iterable[str] = ()) -> UnitReport:
    writer = PlanWriter(plan, schemas, Style(), show_sensitive=False)
    changes = reported_changes(plan)
    drift = reported_drift(plan) if plan.options.mode is PlanMode.REFRESH_ONLY else []
    entries = [_entry(item, kind_of(item), _why(item, writer), writer) for item in changes]
    entries += [_entry(item, "drift", "", writer) for item in drift]
    entries += [_invocation_entry(item, writer) for item in plan.invocations]
    notes = ["Planning failed part way, so this plan is incomplete."] if plan.errored else []
    notes += [
        f"It rests on {reason}, and cannot be applied." for reason in sorted({*plan.presumed.mocked_inputs.values()})
    ]
    notes += ["It covers only part of the configuration."] if plan.options.targets or plan.options.excludes else []
    notes += [MINIMAL_REFRESH_NOTE] if plan.options.refreshes_minimally else []
    pending = {
        it: writer.borrowed.hide_keys(describe_pending_create(it, plan.prior)) for it in plan.prior.pending_creates
    }
    notes += [f"{text}." for item, text in pending.items() if item.is_action]
    return UnitReport(
        name=name,
        entries=entries,
        outputs="\n".join(writer.outputs()),
        notes=notes,
        deferred=[Deferral(*map(writer.borrowed.hide_keys, item)) for item in plan.round.deferred],
        pending_creates=[text for item, text in pending.items() if not item.is_action],
        policies=plan.policies,
        blocks=_blocks(plan, graph, [*changes, *drift]),
        facts=facts_of(plan, writer.borrowed.hide_keys),
        needs=frozenset(needs),
    )


def destructive_first(units: Iterable[UnitReport]) -> list[tuple[UnitReport, ChangeEntry]]:
    return sorted(((unit, entry) for unit in units for entry in unit.entries), key=lambda at: KINDS.index(at[1].kind))


def policies_worst_first(units: Iterable[UnitReport]) -> list[tuple[UnitReport, PolicyResult]]:
    results = ((unit, result) for unit in units for result in unit.policies)
    return sorted(results, key=lambda pair: (pair[1].passed, not pair[1].blocks))


def totals(units: Iterable[UnitReport]) -> dict[str, int]:
    """The number of changes of each kind."""
    counts = Counter(entry.kind for unit in units for entry in unit.entries)
    return {kind: counts[kind] for kind in KINDS if counts[kind]}


def counted(kind: str, count: int) -> str:
    return f"{count:,} {'changed outside' if kind == 'drift' else f'to {kind}'}"


def headline(units: Sequence[UnitReport], worded: Callable[[str, int], str] = counted) -> str:
    parts = [worded(kind, count) for kind, count in totals(units).items()]
    if pending := sum(len(unit.pending_creates) for unit in units):
        parts.append(f"{pending:,} may exist outside the state")
    if parts:
        return ", ".join(parts)
    if any(unit.notes or unit.deferred for unit in units):
        return "No change planned so far"
    return "Only outputs change" if any(unit.outputs for unit in units) else "No changes"


def _entry(change: Change, kind: str, why: str, writer: PlanWriter) -> ChangeEntry:
    address, why = map(writer.borrowed.hide_keys, (str(change.address), why))
    return ChangeEntry(
        address, str(change.address.instance.block), kind, why, writer.change(change, is_drift=kind == "drift")
    )


def _invocation_entry(item: ActionInvocation, writer: PlanWriter) -> ChangeEntry:
    why = f"{item.event} of {item.cause}" if item.event else "-invoke asks for it"
    address, why = map(writer.borrowed.hide_keys, (str(item.action), why))
    return ChangeEntry(address, str(item.action.block), "invoke", why, writer.invocation(item))


def _why(change: Change, writer: PlanWriter) -> str:
    if not change.action.is_replace:
        return cause_of(change) or (f"moved from {change.moved_from}" if change.moved_from else "")
    forcing = ", ".join(dict.fromkeys(_forcing(change, writer)))
    causes = [f"forced by {forcing}" * bool(forcing), _REPLACED_FOR.get(change.reason, "")]
    causes += ["the new one is made first"] if change.action is Action.CREATE_THEN_DELETE else []
    causes += ["the old one is forgotten, not destroyed"] if change.action is Action.FORGET_THEN_CREATE else []
    return "; ".join(filter(None, causes))


def _forcing(change: Change, writer: PlanWriter) -> Iterator[str]:
    """The paths that force a replacement. Each stops at what is sensitive, since the keys inside are secret too."""
    sides = displayed_values(change, writer.schemas, writer.borrowed)[1]
    secret = {path for side in sides for path in unmark_paths(side)[1]}
    for path in change.replace_paths:
        shown = next((path[:size] for size in range(1, len(path)) if path[:size] in secret), path)
        yield format_path(shown).removeprefix(".")


def _blocks(plan: Plan, graph: Graph, changes: Iterable[Change]) -> dict[str, Block]:
    """The blocks that have an instance, or will. A module may declare dozens more, whose count is 0."""
    changed = {change.address for change in changes}
    unchanged = Counter(address.instance.block for address in plan.prior.objects if address not in changed)
    needs: dict[BlockAddress, frozenset[BlockAddress]] = dict.fromkeys(
        [*(address.instance.block for address in changed), *(item.action.block for item in plan.invocations)],
        frozenset(),
    )
    needs |= {address.instance.block: stored.dependencies for address, stored in plan.prior.objects.items()}
    upstream = upstream_blocks(graph)
    needs |= {info.address: upstream[node] for node, info in graph.resources.items() if info.address in needs}
    names = {block: str(block) for block in needs}
    return {
        names[block]: Block(block, frozenset(names[at] for at in others if at in names), unchanged[block])
        for block, others in needs.items()
    }
