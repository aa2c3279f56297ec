"""Making a plan: move, build the graph, validate, walk, and check that the result can be ordered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from madang._base.diagnostics import error, failure
from madang._base.records import dataclass, replace
from madang._engine.graph.analyses import upstream_blocks
from madang._engine.graph.building import build_graph
from madang._engine.graph.model import Graph, Node, NodeKind, resource_node
from madang._engine.graph.targeting import Targeting, apply_targets
from madang._engine.plan.blocked_moves import refuse_blocked_moves
from madang._engine.plan.deferred_replacements import with_requested_replacements
from madang._engine.plan.draft import Draft
from madang._engine.plan.modes import PlanScope
from madang._engine.plan.moves import apply_moves, check_vacated
from madang._engine.plan.option_checks import refuse_doubtful_stars, warn_of_options
from madang._engine.plan.pending_creates import follow_moves, with_pending_creates
from madang._engine.plan.planner import Planner
from madang._engine.plan.provider_review import review_plan
from madang._engine.plan.relevance import relevant_attributes
from madang._engine.plan.validate import validate
from madang._engine.walk.outputs import output_change, store_output
from madang._engine.walk.provider_prompts import ask_for_provider_arguments
from madang._engine.walk.removals import check_removed_blocks, orphan_providers
from madang._engine.walk.run import Run
from madang._engine.walk.walker import Phase, Walk, WalkSettings
from madang._language.addresses import InstanceAddress, Mode, ObjectAddress
from madang._language.config.inputs import Input
from madang._language.config.model import ModuleTree
from madang._language.config.sources import ConfigSources
from madang._language.values.model import NULL, UNKNOWN, is_wholly_known
from madang._plans.borrowed_secrets import with_plan_secrets_recorded
from madang._plans.model import (
    Action,
    ActionInvocation,
    Change,
    LikelyMoves,
    ObjectWarning,
    OutputChange,
    Plan,
    PlanMode,
    PlanOptions,
    Round,
    StateLocation,
)
from madang._state.model import Snapshot, State


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanInputs:
    root: ModuleTree
    options: PlanOptions
    inputs: Mapping[str, Input]
    previous: Snapshot
    earlier: Plan | None = None  # the round before, which has been applied
    missing_are_unknown: bool = False  # in a refresh-only plan, instances that do not exist can still be named
    # Only carried into the plan.
    sources: ConfigSources
    provider_versions: Mapping[str, str]
    location: StateLocation


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


async def make_plan(run: Run, request: PlanInputs) -> tuple[Plan, Graph]:
    """Make a plan, and give it with its graph. The run keeps the values, and no longer has an apply under way.

    Raises if planning cannot start. Later errors go to the run, and the plan says that it is errored.
    """
    root, options, state = request.root, request.options, request.previous.state
    run.applying = None
    check_removed_blocks(root)
    moved = apply_moves(root, state.objects, run.diagnostics)
    draft = Draft(moved, state.outputs)
    stored = {address.instance for address in draft.objects}
    draft.pending_creates = follow_moves(root, state.pending_creates)
    graph = build_graph(root, run.providers.schemas, orphan_providers(root, draft.objects).values(), run.diagnostics)
    ask_for_provider_arguments(run, graph)
    await validate(run, graph, ask_about_providers=False)
    run.diagnostics.raise_errors()
    upstream = upstream_blocks(graph)
    targeting = apply_targets(graph, upstream, options.targets, options.excludes, draft.objects)
    _check_moves_are_selected(draft, targeting)
    refuse_doubtful_stars(options, stored)

    settings = WalkSettings(Phase.PLAN, request.inputs, now(), lenient=options.mode is not PlanMode.NORMAL)
    walk, finished = Walk(run, graph, settings), True
    run.root_values = walk.root
    planner = Planner(
        walk, draft, PlanScope(options, upstream, targeting, request.earlier, request.missing_are_unknown)
    )
    # A destroy starts with an ordinary walk, only to learn what exists.
    if options.mode is not PlanMode.DESTROY or (options.refresh and draft.objects):
        finished = await _plan_changes(walk, planner, draft, request, targeting)
    if options.mode is PlanMode.DESTROY:
        from madang._engine.plan.destroy import plan_destroy

        draft.discard_changes()
        walk = Walk(run, graph, replace(settings, from_state=True))
        run.root_values = walk.root
        finished = finished and await plan_destroy(walk, draft, options, upstream)
    if finished and not run.diagnostics.has_errors:
        refuse_blocked_moves(root, draft, options.mode)
        if options.targets or options.excludes:
            from madang._engine.plan.partial_plans import keep_what_others_use, refuse_idle_excludes

            keep_what_others_use(graph, upstream, draft, targeting, planner.declared, options, run.diagnostics)
            if not request.earlier:
                refuse_idle_excludes(options.excludes, planner.declared | stored, graph, draft)
        await review_plan(walk, _in_order(draft.changes), draft.objects)
    if run.stopping.is_set() and not run.diagnostics.has_errors:
        raise failure("Interrupted", "Planning was stopped before it finished. Nothing was changed.")
    if finished:
        # -exclude also leaves out dependents, which would be stored as one type with the attributes of another.
        _refuse_partial_moves(draft.unconverted())

    likely_moves = LikelyMoves()
    if _may_hold_moves(draft) and not (run.is_test or request.earlier or run.stopping.is_set()):
        from madang._engine.plan.likely_moves.advice import find_likely_moves

        unplanned = _unplanned_types(graph, planner, draft, targeting)
        likely_moves = await find_likely_moves(walk, draft, moved, state.objects, options, unplanned)

    outputs = [(module, name) for module, namespace in walk.namespaces.items() if module for name in namespace.outputs]
    outputs += [((), name) for name, change in draft.output_changes.items() if change.action is not Action.NO_OP]
    ephemeral = {name for name in request.inputs if root.module.variables[name].ephemeral}
    round_ = planner.deferrals.summary()
    plan = Plan(
        options=options,
        changes=_in_order(draft.changes),
        opened=_in_order(draft.opened),
        invocations=_invocations(draft, round_),
        outputs=tuple(draft.output_changes[name] for name in sorted(draft.output_changes)),
        drift=_in_order(draft.drift),
        relevant_attributes=relevant_attributes(graph, draft.changes.values(), outputs),
        checks=walk.checks.results(state.checks if request.earlier else ()),
        previous=request.previous,
        prior=State(draft.objects, draft.outputs, state.checks),
        module_instances=tuple(walk.namespaces),
        variables={name: given.value for name, given in request.inputs.items() if name not in ephemeral},
        ephemeral_variables=frozenset(ephemeral),
        sources=request.sources,
        provider_versions=request.provider_versions,
        location=request.location,
        timestamp=settings.timestamp or "",
        round=round_,
        likely_moves=likely_moves,
        warnings=_warnings(run),
        provider_configs=run.providers.configurations(),
        errored=run.diagnostics.has_errors or not finished,
    )
    plan = with_pending_creates(root, plan, draft.pending_creates, planner.expanded, planner.declared)
    if plan.round.remaining and options.replace and not request.earlier:
        plan = replace(plan, prior=with_requested_replacements(plan))
    if not plan.errored and (plan.invocations or any(change.action.removes for change in plan.changes)):
        from madang._engine.order.task_graph import build_task_graph

        # Only deletes and actions can close a cycle, and that must show now, not half way through an apply.
        build_task_graph(graph, plan, run.diagnostics)
    return with_plan_secrets_recorded(plan, run.redactor), graph


def _warnings(run: Run) -> tuple[ObjectWarning, ...]:
    found = ((item.address, item) for item in run.diagnostics if not item.is_error)
    return tuple(ObjectWarning(at, *map(run.redactor.text, (it.summary, it.detail))) for at, it in found if at)


def _may_hold_moves(draft: Draft) -> bool:
    """Whether an object is deleted, and another of its type created or imported."""
    changes = draft.changes.items()
    deleted = {at.instance.resource.type for at, change in changes if change.action is Action.DELETE}
    return bool(deleted) and any(
        at.instance.resource.type in deleted for at, it in changes if it.action is Action.CREATE or it.importing
    )


def _unplanned_types(graph: Graph, planner: Planner, draft: Draft, targeting: Targeting) -> set[str]:
    """The types of the managed objects that an error or a deferral has kept out of the plan."""
    blocks = {graph.resources[node].address for node in targeting.planned} - planner.expanded
    instances = planner.declared.union(at.instance for at in draft.objects) - {at.instance for at in draft.changes}
    names = [*(at.resource for at in blocks), *(at.resource for at in instances if targeting.includes_undeclared(at))]
    return {name.type for name in names if name.mode is Mode.MANAGED}


def _invocations(draft: Draft, round_: Round) -> tuple[ActionInvocation, ...]:
    """The invocations by caller, less those of a step that has left the plan. Each caller's keep their order."""

    def is_due(item: ActionInvocation) -> bool:
        if not (item.triggering and item.event):
            return True
        change = draft.changes.get(item.triggering.address)
        return change is not None and not (item.event.is_destroy and round_.keeps(change))

    kept = filter(is_due, draft.invocations)
    return tuple(sorted(kept, key=lambda item: item.triggering.caller.order() if item.triggering else ()))


def _in_order(changes: Mapping[ObjectAddress, Change]) -> tuple[Change, ...]:
    return tuple(changes[address] for address in sorted(changes, key=ObjectAddress.order))


async def _plan_changes(walk: Walk, planner: Planner, draft: Draft, request: PlanInputs, targeting: Targeting) -> bool:
    root, diagnostics, options = walk.graph.root, walk.run.diagnostics, request.options
    stored = {address.instance for address in draft.objects}
    finished = await planner.walk()
    held = {name: UNKNOWN for name in root.module.outputs if planner.deferrals.is_held(Node((), NodeKind.OUTPUT, name))}
    for name, value in (walk.root.outputs | held).items():
        output = root.module.outputs[name]
        draft.output_changes[name] = output_change(output, value, draft.outputs.get(name))
        if is_wholly_known(value):
            with diagnostics.collecting():
                store_output(draft.outputs, output, value)
    if not finished:
        return False
    if not options.targets and not options.excludes:
        for name in draft.outputs.keys() - root.module.outputs.keys():
            gone = draft.outputs[name]
            draft.output_changes[name] = OutputChange(name, Action.DELETE, gone.value, NULL, gone.sensitive)
    check_vacated(root, planner.declared, set(walk.namespaces), diagnostics)
    for address, asked in planner.imports.by_address.items():
        is_held = planner.deferrals.is_held(resource_node(*address.block))
        if address not in planner.declared and targeting.includes_undeclared(address) and not is_held:
            detail = f"There is no block for {address}. Write one, or plan with -generate-config-out=FILE."
            diagnostics.add(error("Import target not declared", detail, asked.where))
    if not request.earlier and not options.invoke:
        warn_of_options(options, planner.declared | stored, planner.expanded, walk.graph, diagnostics)
    return True


def _check_moves_are_selected(draft: Draft, targeting: Targeting) -> None:
    _refuse_partial_moves(at for move in draft.origins.items() for at in move if not targeting.includes_undeclared(at))


def _refuse_partial_moves(addresses: Iterable[InstanceAddress | ObjectAddress]) -> None:
    if left_out := sorted(map(str, addresses)):
        detail = "A move cannot be made in part. The plan must also cover:\n  " + "\n  ".join(left_out)
        raise failure("Moved objects left out of the plan", detail)
