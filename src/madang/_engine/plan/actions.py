"""Planning actions: those that a resource's changes trigger, and the one that -invoke names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Final

from madang._base.diagnostics import DiagnosticError, failure, suggestion
from madang._base.records import replace
from madang._engine.graph.model import Graph, Node, ResourceInfo, resource_node, trigger_node
from madang._engine.plan.draft import Draft
from madang._engine.walk.actions import ActionInstances, config_to_keep
from madang._engine.walk.expansion import expand
from madang._engine.walk.from_state import StoredValues
from madang._engine.walk.instances import Instance, working_on
from madang._engine.walk.namespaces import InstanceScope, Namespace
from madang._engine.walk.stored_objects import stored_value
from madang._engine.walk.walker import Walk
from madang._language.addresses import (
    InstanceAddress,
    InstanceKey,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ResourceAddress,
    Target,
)
from madang._language.config.model import ActionTrigger, ActionUse, OnFailure, TriggerEvent
from madang._language.eval.address_syntax import AddressError, instance_key
from madang._language.eval.evaluator import evaluate
from madang._language.eval.references import traversals
from madang._language.eval.scope import Scope
from madang._language.eval.selector_index import SelectorIndex
from madang._language.eval.target_patterns import Selector
from madang._language.hcl.expressions import AttrStep, Expression
from madang._language.schema.objects import with_schema_marks
from madang._language.values.conversion import convert
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark, unmark_deep
from madang._language.values.model import UNKNOWN, Mark, Value, is_wholly_known
from madang._language.values.paths import PathError
from madang._language.values.types import BOOL, NUMBER, STRING
from madang._plans.model import Action, ActionInvocation, Change, Triggering

_CREATE: Final = (TriggerEvent.BEFORE_CREATE, TriggerEvent.AFTER_CREATE)
_DESTROY: Final = (TriggerEvent.BEFORE_DESTROY, TriggerEvent.AFTER_DESTROY)
_EVENTS: Final[Mapping[Action, tuple[TriggerEvent, ...]]] = {
    Action.CREATE: _CREATE,
    Action.UPDATE: (TriggerEvent.BEFORE_UPDATE, TriggerEvent.AFTER_UPDATE),
    Action.DELETE: _DESTROY,
    Action.DELETE_THEN_CREATE: (*_DESTROY, *_CREATE),
    Action.CREATE_THEN_DELETE: (*_CREATE, *_DESTROY),
    Action.FORGET_THEN_CREATE: _CREATE,
}


def triggers_for(graph: Graph, change: Change) -> Iterator[tuple[TriggerEvent, int, ActionTrigger]]:
    """Each event of a change with each trigger that listens for it, and that one's index. They run in this order."""
    info = graph.resources.get(resource_node(*change.address.instance.block))
    if info:
        for event in _EVENTS.get(change.action, ()):
            listening = enumerate(info.block.lifecycle.action_triggers)
            yield from ((event, index, trigger) for index, trigger in listening if event in trigger.events)


class ActionPlanner:
    """Adds invocations to the draft, once the changes that trigger them are planned."""

    def __init__(self, walk: Walk, draft: Draft) -> None:
        self._walk = walk
        self._draft = draft
        self._instances = ActionInstances(walk)
        self._stored = StoredValues(draft.objects)
        self._expansions: dict[ResourceAddress, Mapping[InstanceKey, Value]] = {}

    async def plan_triggered(self, is_held: Callable[[Node], bool] = lambda _: False) -> None:
        """Plan the actions of every change. `is_held` tells the nodes that -converge leaves to a later round."""
        changes = [change for change in self._draft.changes.values() if any(triggers_for(self._walk.graph, change))]
        for change in changes:
            if is_held(trigger_node(resource_node(*change.address.instance.block))):
                detail = f"{change.address} changes now, but its actions need something that is deferred."
                raise failure("Actions cannot be planned yet", f"{detail} Make the resource depend on that too.")
        await self._walk.run.run_all([partial(self._plan_for, change) for change in changes])

    async def plan_invoked(self, target: Target, callers: Sequence[Selector]) -> None:
        """Plan -invoke. An action that uses `caller` runs once for each existing object with a trigger for it."""
        walk, found = self._walk, list[Instance]()
        for node, info in walk.graph.actions.items():
            for namespace in walk.namespaces_at(node.module) if target.overlaps(info.address) else ():
                found += (
                    it for it in self._instances.of_block(node, namespace).values() if target.contains(it.address)
                )
        if not found:
            hint = suggestion(str(target), {str(info.address) for info in walk.graph.actions.values()} - {str(target)})
            raise failure("Action not found", f"-invoke names {target}, which the configuration does not have.{hint}")
        chosen, callers_in = SelectorIndex(callers), cache(self._callers_in)
        for action in found:
            if not callers and action.node not in walk.graph.uses_caller:
                await self._add(action, None)
                continue
            triggering = callers_in(action.node, action.namespace.instance).get(action.address, {})
            objects = [it for it in triggering.items() if not chosen or chosen.containing(it[0])]
            if not objects:
                detail = f"No existing object{' among the targets' * bool(callers)} has a trigger for {action.address}."
                raise failure("Action has no caller", detail, action.info.block.range)
            for address, value in objects:
                await self._add(replace(action, caller=value), Triggering(address))

    def _callers_in(self, action: Node, module: ModuleInstance) -> dict[InstanceAddress, dict[InstanceAddress, Value]]:
        """For each instance of an action block, the stored objects that have a trigger for it."""
        graph, namespace = self._walk.graph, self._walk.namespaces[module]
        found: dict[InstanceAddress, dict[InstanceAddress, Value]] = {}
        for info in (graph.resources[node] for node in graph.callers_of(action)):
            if info.block.resource not in namespace.resources:
                continue  # -target has left it out
            uses = [use for trigger in info.block.lifecycle.action_triggers for use in trigger.actions]
            uses = [use for use in uses if use.action == graph.actions[action].address.resource]
            for key in namespace.resources[info.block.resource].expansion.instances:
                address = InstanceAddress(namespace.instance, info.block.resource, key)
                stored, scope = self._draft.objects.get(ObjectAddress(address)), self._scope_of(address, namespace)
                if stored:
                    for use in uses:
                        found.setdefault(_address_of(use, scope), {})[address] = stored_value(stored, info.schema)
        return found

    async def _plan_for(self, change: Change) -> None:
        walk, address = self._walk, change.address.instance
        node = resource_node(*address.block)
        info, namespace = walk.graph.resources[node], walk.namespace_for(address.module, [trigger_node(node)])
        if address.module not in walk.namespaces:
            # The module instance is going, and its objects are as the state has them.
            for resource in namespace.tree.module.resources:
                if resource.mode is not Mode.EPHEMERAL:
                    self._stored.publish(walk.graph.resources[resource_node(node.module, resource)], namespace)
        scope = self._scope_of(address, namespace)
        with working_on(address, info.block.range):
            for event, trigger_index, trigger in triggers_for(walk.graph, change):
                if trigger.condition and not _holds(trigger.condition, scope):
                    continue
                is_old = event.is_destroy or event is TriggerEvent.BEFORE_UPDATE
                caller = with_schema_marks(info.schema.block, change.before if is_old else change.after)
                for action_index, use in enumerate(trigger.actions):
                    named = _address_of(use, scope)
                    if change.action is Action.DELETE and use.key and named.key == address.key:
                        action = self._instances.leaving(named, namespace)
                    else:
                        action = self._instances.find(named, namespace, use.range)
                    if event is TriggerEvent.BEFORE_CREATE:
                        _check_caller_is_known(action, info, change.after)
                    triggering = Triggering(address, event, trigger_index, action_index, change.address.deposed)
                    await self._add(replace(action, caller=caller), triggering, trigger.on_failure)

    def _scope_of(self, address: InstanceAddress, namespace: Namespace) -> InstanceScope:
        """The scope of an object's triggers. One whose key has left for_each has no each.value."""
        if address.containing not in self._expansions:
            self._expansions[address.containing] = self._each_values(address, namespace)
        return InstanceScope(namespace, address.key, self._expansions[address.containing].get(address.key, UNKNOWN))

    def _each_values(self, address: InstanceAddress, namespace: Namespace) -> Mapping[InstanceKey, Value]:
        graph, node = self._walk.graph, resource_node(*address.block)
        if trigger_node(node) in graph.uses_each_value:
            # A destroy takes the block's instances from the state, which has only their keys.
            with suppress(DiagnosticError):
                return expand(graph.resources[node].block.repetition, namespace, allow_unknown=True).instances
        return {}

    async def _add(self, action: Instance, why: Triggering | None, on_failure: OnFailure = OnFailure.HALT) -> None:
        with working_on(action.address, action.info.block.range):
            client, config = action.client(), action.config()
            kept = config_to_keep(client.schema.block, config)
            if why is None or why.event is None or why.event.is_destroy:
                _check_complete(config, kept, is_fixed=why is not None and why.event is not None)
            await client.validate(config)
            client.report(await client.provider_in_context().plan_action(client.type_name, client.split(config)[0]))
        self._draft.invocations.append(ActionInvocation(action.address, client.provider_address, kept, why, on_failure))


def _check_complete(config: Value, kept: Value, *, is_fixed: bool) -> None:
    """Refuse a configuration that the apply could not complete. With `is_fixed` the apply has only `kept` to go by."""
    cause = (
        "What it refers to may be gone by then, so an action around a destroy" if is_fixed else "With -invoke an action"
    )
    if not is_wholly_known(config):
        raise failure("Action's configuration not known", f"{cause} can use only values that are known while planning.")
    if is_fixed and not raw_equal(unmark_deep(config)[0], unmark_deep(kept)[0]):
        raise failure("Write-only argument not allowed", f"{cause} can use only values that a plan can hold.")


def _check_caller_is_known(action: Instance, caller: ResourceInfo, planned: Value) -> None:
    """Refuse an action before a create that needs its result. A replacement would have destroyed the old object."""
    attributes, values = caller.schema.block.attributes, unmark_deep(planned)[0]
    assert isinstance(values, dict)
    unset = (name for name, item in attributes.items() if item.computed and name not in caller.body.attributes)
    results = {name for name in unset if not is_wholly_known(values[name])}
    for expression, iterators in action.info.body.expressions():
        for found in traversals(expression):
            first = found.steps[0] if found.steps else None
            used = results & {first.name} if isinstance(first, AttrStep) else results
            if found.root == "caller" and "caller" not in iterators and used:
                detail = f"It runs before the object is created, and only the create can tell caller.{min(used)}."
                raise failure("Action's configuration not known", detail, found.range)


def _holds(condition: Expression, scope: Scope) -> bool:
    value, marks = unmark(evaluate(condition, scope))
    with suppress(PathError):
        if isinstance(holds := convert(value, BOOL), bool) and Mark.EPHEMERAL not in marks:
            return holds
    detail = "It must be true or false while planning, so it cannot be unknown, null or ephemeral."
    raise failure("Invalid condition argument", detail, condition.range)


def _address_of(use: ActionUse, scope: InstanceScope) -> InstanceAddress:
    key: InstanceKey = None
    if use.key:
        has_count = scope.namespace.tree.module.actions[use.action].repetition.count is not None
        try:
            key = instance_key(convert(evaluate(use.key, scope), NUMBER if has_count else STRING))
        except (AddressError, PathError):
            detail = f"It must be a {'whole number' if has_count else 'string'} that is known and not sensitive."
            raise failure("Invalid action key", detail, use.key.range) from None
    return InstanceAddress(scope.namespace.instance, use.action, key)
