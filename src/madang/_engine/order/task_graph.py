"""The tasks of an apply, each with those that it waits for. Deletes get their order in `delete_order`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from madang._base.diagnostics import Diagnostics, failure, warning
from madang._base.records import dataclass, field
from madang._engine.graph.analyses import Upstream, created_before_destroyed, needs_from_state, upstream_blocks
from madang._engine.graph.model import Graph, Node, NodeKind, provider_node, resource_node
from madang._engine.graph.ordering import find_cycle, reach
from madang._engine.graph.targeting import apply_targets
from madang._engine.order.action_order import ActionStep, order_actions
from madang._engine.order.delete_order import ChangeStep, OrderedStep, order_deletes
from madang._engine.walk.provider_changes import is_managed
from madang._language.addresses import Mode, ModuleInstance, ModulePath, format_module, module_path
from madang._plans.model import Action, ActionInvocation, Change, Plan, PlanMode


class TaskKind(StrEnum):
    NODE = "node"  # evaluate a node in one module instance; for a resource, all of its instances are done
    OPEN = "open"  # a resource's instances can start
    GATHER = "gather"  # a node is done in every instance of a called module
    ALL_CHANGED = "settled"  # every change is made, so checks can look again


class Task(NamedTuple):
    kind: TaskKind
    node: Node | None = None
    module: ModuleInstance = ()

    def __str__(self) -> str:
        return f"{self.node} in {format_module(self.module)}" if self.module else str(self.node or "all changes")


@dataclass(slots=True)
class TaskGraph:
    """The vertices of an apply, with what each waits for: Tasks, ChangeSteps, and the hubs that join those."""

    upstream: Upstream
    live: set[Node]  # the resources that were planned; the others give their stored values
    providers: set[Node]  # those that some task calls
    create_before_destroy: set[Node]
    needs: dict[Hashable, dict[Hashable, None]] = field(default_factory=dict)

    def link(self, waiter: Hashable, others: Iterable[Hashable] = ()) -> None:
        self.needs.setdefault(waiter, {}).update(dict.fromkeys(others))


def build_task_graph(graph: Graph, plan: Plan, diagnostics: Diagnostics) -> TaskGraph:
    """Order a plan's changes. Raises if they form a cycle."""
    options, upstream = plan.options, upstream_blocks(graph)
    changes = [change for change in plan.changes if change.action is not Action.NO_OP]
    providers = {provider_node(change.provider) for change in changes if _calls_provider(change)}
    providers |= {provider_node(item.provider) for item in plan.invocations}
    ephemeral = set(filter(graph.is_ephemeral, graph.resources))
    if options.mode is PlanMode.DESTROY:
        static = needs_from_state(graph, providers, ephemeral)
        live: set[Node] = set()
        create_before_destroy: set[Node] = set()
    else:
        stored = [*plan.prior.objects, *(change.address for change in plan.drift)]
        whole = apply_targets(graph, upstream, options.targets, options.excludes, stored)
        targeting, create_before_destroy = (
            whole.without(plan.round.unevaluated),
            created_before_destroyed(graph, whole.planned),
        )
        walked = reach(graph.needs, [*targeting.walked, *providers])
        live = targeting.planned
        outdated = (
            at for at in _outdated_outputs(graph, upstream, changes, walked) if at.address not in plan.round.unevaluated
        )
        static = needs_from_state(graph, [*walked, *outdated], live | ephemeral)
    ephemeral &= static.keys()
    providers |= {provider_node(graph.resources[node].binding.address) for node in ephemeral}
    tasks = TaskGraph(upstream, live | ephemeral, providers, create_before_destroy)
    _add_nodes(tasks, static, plan.module_instances)
    steps = [step for change in plan.changes for step in _add_change(tasks, graph, plan, change)]
    _add_final_checks(tasks, graph, steps)

    for waiter, other in order_deletes(tasks.needs, steps):
        detail = f'"{waiter}" should wait for "{other}", but cannot without a cycle. They run in the other order.'
        diagnostics.add(warning("Order of changes relaxed", detail))
    if plan.invocations:
        order_actions(tasks.needs, [(item, _action_needs(item)) for item in plan.invocations])
    if cycle := find_cycle(tasks.needs):
        listed = "\n  ".join(str(vertex) for vertex in cycle if isinstance(vertex, ChangeStep | ActionStep | Task))
        advice = "Make the change in two steps, such as with -target."
        if any(isinstance(vertex, ActionStep) for vertex in cycle):
            advice = "An action that runs before a change cannot refer to its result. It can use caller."
        detail = f"Each of these waits for the next:\n  {listed}\n{advice}"
        raise failure("Changes cannot be ordered", detail)
    return tasks


def _outdated_outputs(graph: Graph, upstream: Upstream, changes: Sequence[Change], walked: set[Node]) -> Iterator[Node]:
    """Root outputs that a partial plan leaves out, though it changes something that they come from."""
    changed = {change.address.instance.block for change in changes}
    for node in (Node((), NodeKind.OUTPUT, name) for name in graph.root.module.outputs):
        if node not in walked and not changed.isdisjoint(upstream[node]):
            # The plan does not say which instances a module has that it never reached.
            more = needs_from_state(graph, [node], ()).keys() - walked
            if not any(other.kind is NodeKind.EXPAND or graph.is_ephemeral(other) for other in more):
                yield node


def _action_needs(item: ActionInvocation) -> list[Hashable]:
    needed: list[Hashable] = [Task(TaskKind.NODE, provider_node(item.provider))]
    # Around a destroy an action is not evaluated again.
    if not (item.event and item.event.is_destroy):
        needed.append(Task(TaskKind.NODE, resource_node(*item.action.block), item.action.module))
    return needed


def _calls_provider(change: Change) -> bool:
    return change.action.writes or (is_managed(change) and change.action is Action.DELETE)


def _add_nodes(tasks: TaskGraph, static: Mapping[Node, list[Node]], modules: Iterable[ModuleInstance]) -> None:
    by_path: dict[ModulePath, list[ModuleInstance]] = {}
    for module in modules:
        by_path.setdefault(module_path(module), []).append(module)
    for node, others in static.items():
        instances = by_path.get(node.module, [])
        if node.kind is NodeKind.PROVIDER:
            # There is one, even if its module has no instance left: its objects still have to be deleted.
            needed = [_task_for(tasks, other, module) for module in instances for other in others]
            tasks.link(Task(TaskKind.NODE, node), needed)
            continue
        for module in instances:
            task = first = Task(TaskKind.NODE, node, module)
            if node.kind is NodeKind.RESOURCE:
                first = Task(TaskKind.OPEN, node, module)
                tasks.link(task, [first])
            tasks.link(first, [_task_for(tasks, other, module) for other in others])
            if module:
                tasks.link(Task(TaskKind.GATHER, node, module[:-1]), [task])


def _task_for(tasks: TaskGraph, node: Node, seen_from: ModuleInstance) -> Task:
    """The task that stands for a node, as one module instance sees it.

    A node is needed from its own module or one below; or else from its caller, or a module beside it.
    """
    if node.kind is NodeKind.PROVIDER:
        return Task(TaskKind.NODE, node)
    if node.module == module_path(seen_from[: len(node.module)]):
        return Task(TaskKind.NODE, node, seen_from[: len(node.module)])
    gather = Task(TaskKind.GATHER, node, seen_from[: len(node.module) - 1])
    tasks.link(gather)
    return gather


def _add_change(tasks: TaskGraph, graph: Graph, plan: Plan, change: Change) -> Iterator[OrderedStep]:
    address, action, module = change.address, change.action, change.address.instance.module
    node, stored = resource_node(*address.instance.block), plan.prior.objects.get(address)
    configured = tasks.upstream.get(node, frozenset())
    dependencies = stored.dependencies if stored else configured
    before = plan.previous.state.objects.get(address._replace(instance=change.moved_from or address.instance))
    # A write is surely tied to what it needs now, and a delete to what its object needed.
    former = before.dependencies if before else frozenset()
    if action.writes or (action is Action.NO_OP and graph.resources[node].block.lifecycle.has_conditions):
        write = ChangeStep(address, deletes=False)
        tasks.link(write, [Task(TaskKind.OPEN, node, module)])
        tasks.link(Task(TaskKind.NODE, node, module), [write])
        if action.writes:
            yield OrderedStep(write, change.provider.block, dependencies, dependencies - configured)
    if action.removes and stored and not plan.round.keeps(change):
        delete = ChangeStep(address, deletes=True)
        tasks.link(delete, [Task(TaskKind.NODE, provider_node(change.provider))] if _calls_provider(change) else [])
        create_before_destroy = action is Action.CREATE_THEN_DELETE or (
            not action.is_replace and (stored.create_before_destroy or address.deposed is not None)
        )
        uncertain = (dependencies & configured) - former
        yield OrderedStep(
            delete,
            change.provider.block,
            dependencies,
            uncertain,
            create_before_destroy,
            is_unreplaced=not action.is_replace,
        )


def _add_final_checks(tasks: TaskGraph, graph: Graph, steps: Sequence[OrderedStep]) -> None:
    all_changed, others = Task(TaskKind.ALL_CHANGED), []
    for item in steps:
        info = graph.resources.get(resource_node(*item.step.address.instance.block))
        if info and info.block.check and not item.step.deletes:
            tasks.link(item.step, [all_changed])
        elif item.step.address.instance.resource.mode is Mode.MANAGED:
            others.append(item.step)
    tasks.link(all_changed, others)
