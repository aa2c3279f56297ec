"""Applying a plan: running its task graph, and saving state whatever happens."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from secrets import token_hex

from madang._base.diagnostics import DiagnosticError, Diagnostics, error, failure
from madang._base.records import replace
from madang._engine.apply.action_runner import ActionRunner
from madang._engine.apply.announcer import Announcer, Label
from madang._engine.apply.durations import Durations
from madang._engine.apply.forecast import Forecast
from madang._engine.apply.object_applier import ObjectApplier, leaves_objects
from madang._engine.apply.stale_outputs import StaleOutputs
from madang._engine.apply.state_writer import StateWriter
from madang._engine.apply.triggered_replacements import TriggeredReplacements
from madang._engine.graph.model import Graph, Node, NodeKind, resource_node
from madang._engine.order.action_order import ActionStep
from madang._engine.order.delete_order import ChangeStep
from madang._engine.order.task_graph import Task, TaskGraph, TaskKind, build_task_graph
from madang._engine.walk.ephemerals import Ephemerals
from madang._engine.walk.events import Step
from madang._engine.walk.from_state import StoredValues
from madang._engine.walk.instances import Instance, instances_of, working_on
from madang._engine.walk.namespaces import Namespace
from madang._engine.walk.outputs import store_output
from madang._engine.walk.progress import Reporting, identifying_label
from madang._engine.walk.provider_changes import changes_for
from madang._engine.walk.provider_setup import ProviderSetup
from madang._engine.walk.run import Job, Run
from madang._engine.walk.stored_objects import stored_value
from madang._engine.walk.walker import Phase, Walk, WalkSettings
from madang._language.addresses import InstanceAddress, Mode, ObjectAddress
from madang._language.config.inputs import Input
from madang._language.schema.objects import with_schema_marks
from madang._language.values.model import is_wholly_known
from madang._plans.model import Action, AppliedPlan, Change, Plan, PlanMode
from madang._state.manager import StateManager
from madang._state.model import State, StateOutput


async def apply_plan(
    run: Run,
    graph: Graph,
    plan: Plan,
    inputs: Mapping[str, Input],
    state_manager: StateManager,
    save_finally: Callable[[State, bool], None],
    durations: Durations | None = None,
) -> AppliedPlan:
    """Carry out the plan's changes in dependency order, journaling each.

    Errors go to the run. `save_finally` is called once, even if this is cancelled, and is told whether all went well.
    """
    mode = plan.options.mode
    # Its warnings were given with the plan.
    tasks = build_task_graph(graph, plan, Diagnostics())
    settings = WalkSettings(
        Phase.APPLY,
        inputs,
        plan.timestamp,
        lenient=mode is not PlanMode.NORMAL,
        from_state=mode is not PlanMode.NORMAL,
    )
    walk = Walk(run, graph, settings)
    run.root_values = walk.root
    run.applying = cache(lambda provider: changes_for(provider, plan.changes))
    await walk.start_function_providers()
    evaluated = (at.node.name for at in tasks.needs if isinstance(at, Task) and at.node and _is_root_output(at.node))
    stale, run_id = StaleOutputs(plan, tasks.upstream, set(evaluated)), token_hex(8)
    if plan.invocations or any(change.action is not Action.NO_OP for change in plan.changes):
        # Outputs keep their old values until the changes behind them are made.
        state_manager.begin_changes(replace(plan.prior, outputs=stale.before_changes()), run_id)
    forecast, emit = Forecast(tasks.needs, plan, durations, run.parallelism), run.emit
    announcer = _announcer(run, run_id, graph, plan, forecast)
    start = replace(plan.prior, outputs=stale.during_changes(plan.prior.outputs))
    state, ephemerals = StateWriter(run, start, state_manager, announcer), Ephemerals(run)
    applier, finished = _Applier(walk, plan, tasks, state, ephemerals, announcer, stale, forecast), False
    try:
        _report_imports(run, plan)
        if forecast.tells_time:
            run.emit = lambda event: emit(forecast.with_time_left(event))
        finished = await run.run_graph(tasks.needs, applier.visit, run.parallelism, forecast.path)
    finally:
        run.emit = emit
        state.close()
        for output in plan.outputs:
            if output.action is Action.DELETE and (finished or mode is not PlanMode.DESTROY):
                state.outputs.pop(output.name, None)
        state.checks = walk.checks.results(() if mode is PlanMode.DESTROY else plan.checks)
        save_finally(state.state(), finished and not run.diagnostics.has_errors)
        await ephemerals.close_all()
    if not finished and not run.diagnostics.has_errors:
        run.diagnostics.add(
            error("Interrupted", "Some changes were not started. Those that were made are in the state.")
        )
    made = tuple(change for change in plan.changes if change.address not in applier.object_applier.no_op_updates)
    return AppliedPlan(replace(plan, changes=made), state.state())


def _is_root_output(node: Node) -> bool:
    return node.kind is NodeKind.OUTPUT and not node.module


def _announcer(run: Run, run_id: str, graph: Graph, plan: Plan, forecast: Forecast) -> Announcer:
    creates = {item.address: item for item in plan.changes if item.action.creates and leaves_objects(item.provider)}
    rank = {graph.resources[node].address: place for place, node in enumerate(graph.order) if node in graph.resources}

    def label_of(address: ObjectAddress) -> Label:
        schema = graph.resources[resource_node(*address.instance.block)].schema
        return identifying_label(
            run.redactor.borrowed.marked_for_display(with_schema_marks(schema.block, creates[address].after))
        )

    def urgency(address: ObjectAddress) -> float:
        return forecast.path[ChangeStep(address, deletes=False)]

    return Announcer(run_id, sorted(creates, key=lambda at: (-urgency(at), rank[at.instance.block])), label_of, urgency)


def _report_imports(run: Run, plan: Plan) -> None:
    """Send the events of the plan's imports, whose objects are in the prior state already."""
    for change in plan.changes:
        if change.importing:
            with Reporting(run.emit, Step.IMPORT, change.address, {"id": change.importing.id or ""}):
                pass


class _Applier:
    """Turns each vertex of the task graph into work."""

    def __init__(
        self,
        walk: Walk,
        plan: Plan,
        tasks: TaskGraph,
        state: StateWriter,
        ephemerals: Ephemerals,
        announcer: Announcer,
        stale: StaleOutputs,
        forecast: Forecast,
    ) -> None:
        self._forecast = forecast
        self._walk = walk
        self._plan = plan
        self._tasks = tasks
        self._state = state
        self._ephemerals = ephemerals
        self._announcer = announcer
        self._stale = stale
        self._triggered = TriggeredReplacements(walk.graph.root, plan, state)
        self._changes = {change.address: change for change in plan.changes}
        self._refreshed_outputs = {item.name for item in plan.outputs if plan.options.mode is PlanMode.REFRESH_ONLY}
        self._instances: dict[InstanceAddress, Instance] = {}
        self._setup = ProviderSetup(walk)
        self._stored_values = StoredValues(plan.prior.objects)
        self.object_applier = ObjectApplier(walk, state, tasks.upstream, tasks.create_before_destroy)
        self._actions = ActionRunner(walk, plan, state, self.object_applier, self._instances)

    def visit(self, vertex: Hashable) -> Job | None:
        if isinstance(vertex, ChangeStep):
            if not vertex.deletes:
                self._announcer.ready(vertex.address)
            return partial(self._run_step, vertex)
        if isinstance(vertex, ActionStep):
            return partial(self._actions.run, vertex.position)
        if not isinstance(vertex, Task) or vertex.node is None or vertex.kind is TaskKind.GATHER:
            return None
        node = vertex.node
        if node.kind is NodeKind.PROVIDER:
            return partial(self._setup.configure, node) if node in self._tasks.providers else None
        namespace = self._walk.namespaces.get(vertex.module)
        if namespace is None:
            raise _changed_since_plan(str(vertex))
        if vertex.kind is TaskKind.OPEN:
            return self._open(node, namespace)
        self._walk.evaluate(node, namespace)
        # After a partial plan an output can stay unknown, and is then better left as it was.
        # After a refresh it is unknown because its object does not exist, so its old value is false.
        if _is_root_output(node) and (
            node.name in self._refreshed_outputs or is_wholly_known(namespace.outputs[node.name])
        ):
            stored: dict[str, StateOutput] = {}
            store_output(stored, namespace.tree.module.outputs[node.name], namespace.outputs[node.name])
            self._state.record_outputs({node.name: stored.get(node.name)})
            self._stale.note_new_value(node.name)
        return None

    def _open(self, node: Node, namespace: Namespace) -> Job | None:
        info = self._walk.graph.resources[node]
        if node not in self._tasks.live:
            self._stored_values.publish(info, namespace)
            return None
        instances = instances_of(self._walk, node, namespace)
        if info.address.resource.mode is Mode.EPHEMERAL:
            return partial(self._walk.run.run_all, [partial(self._open_ephemeral, instance) for instance in instances])
        for instance in instances:
            address = ObjectAddress(instance.address)
            change, stored = self._changes.get(address), self._plan.prior.objects.get(address)
            self._instances[instance.address] = instance
            if change and change.action is Action.NO_OP:
                instance.publish(with_schema_marks(info.schema.block, change.after))
            elif stored and not change:
                instance.publish(stored_value(stored, info.schema))
        return None

    async def _open_ephemeral(self, instance: Instance) -> None:
        with working_on(instance.address, instance.info.block.range):
            await self._ephemerals.open(instance)

    async def _run_step(self, step: ChangeStep) -> None:
        address, change = step.address, self._changes[step.address]
        info = self._walk.graph.resources.get(resource_node(*address.instance.block))
        with working_on(address, info.block.range if info else None), self._forecast.running(step):
            async with self._triggered.changing(address), self._actions.owing(step):
                await (self._delete(change) if step.deletes else self._write(change))

    async def _delete(self, change: Change) -> None:
        if change.action is Action.FORGET:
            return await self.object_applier.delete(change)
        async with self._stale.deleting(self.object_applier.address_to_delete(change), self._state):
            return await self.object_applier.delete(change)

    async def _write(self, change: Change) -> None:
        if change.address.instance not in self._instances:
            raise _changed_since_plan(str(change.address))
        with self._announcer.starting(change.address):
            await self.object_applier.write(self._instances[change.address.instance], change)


def _changed_since_plan(what: str) -> DiagnosticError:
    detail = f"The plan has {what}, but count or for_each now gives other instances. Plan again."
    return failure("Instances changed since the plan", detail)
