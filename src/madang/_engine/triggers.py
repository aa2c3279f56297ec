"""replace_triggered_by: whether the changes of other resources call for an object's replacement."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from madang._addresses import InstanceAddress, InstanceKey, Mode, ObjectAddress, Resource
from madang._config.model import Lifecycle
from madang._diagnostics import DiagnosticError, failure
from madang._engine.instances import Instance
from madang._hcl.expressions import AttrStep, Expression, GetAttr, Index, Traversal
from madang._lang.evaluator import evaluate
from madang._lang.scope import Scope, VariableScope
from madang._plans.model import Action, Change
from madang._values.equality import raw_equal
from madang._values.marks import unmark_deep
from madang._values.model import NULL, Value
from madang._values.paths import Key, Path, value_at


def is_triggered(instance: Instance, changes: Mapping[ObjectAddress, Change]) -> bool:
    for trigger in instance.info.block.lifecycle.replace_triggered_by:
        resource, key, path = _subject(trigger, instance.scope)
        keys: Collection[InstanceKey] = instance.namespace.resources[resource].expansion.instances
        # One that this plan deletes is no trigger, but no mistake either.
        if key is not None and key not in keys and _sibling(instance.address, resource, key) not in changes:
            raise _invalid(trigger, f"{resource} has no such instance.")
        found = (changes.get(_sibling(instance.address, resource, at)) for at in (keys if key is None else [key]))
        if any(_alters(change, path) for change in found if change):
            return True
    return False


def would_be_triggered(
    lifecycle: Lifecycle, address: InstanceAddress, changes: Mapping[Resource, Iterable[Change]]
) -> bool:
    """For a stored object whose block was not evaluated. `changes` are those in its module instance."""
    own = NULL if address.key is None else address.key
    scope = VariableScope({"count": {"index": own}, "each": {"key": own}})
    for trigger in lifecycle.replace_triggered_by:
        try:
            resource, key, path = _subject(trigger, scope)
        except DiagnosticError:
            continue  # Its key is of a kind that the block no longer has, so it is not replaced but deleted.
        if any(key in (None, it.address.instance.key) and _alters(it, path) for it in changes.get(resource, ())):
            return True
    return False


def _subject(trigger: Expression, scope: Scope) -> tuple[Resource, InstanceKey, Path]:
    """No key stands for every instance."""
    type_name, name, *rest = _steps(trigger, scope)
    resource = Resource(Mode.MANAGED, str(type_name), str(name))
    if rest and isinstance(first := rest[0], Key):
        return resource, first.key, tuple(rest[1:])
    return resource, None, tuple(rest)


def _steps(trigger: Expression, scope: Scope) -> Iterator[str | Key]:
    def key_step(key: Value) -> Key:
        if not isinstance(key, str | int):
            raise _invalid(trigger, "A key is a string or a whole number.")
        return Key(key)

    if isinstance(trigger, Traversal):
        yield trigger.root
        yield from (step.name if isinstance(step, AttrStep) else key_step(step.key) for step in trigger.steps)
    elif isinstance(trigger, GetAttr):
        yield from (*_steps(trigger.target, scope), trigger.name)
    elif isinstance(trigger, Index):
        yield from (*_steps(trigger.collection, scope), key_step(evaluate(trigger.key, scope)))


def _sibling(address: InstanceAddress, resource: Resource, key: InstanceKey) -> ObjectAddress:
    return ObjectAddress(InstanceAddress(address.module, resource, key))


def _alters(change: Change, path: Path) -> bool:
    if change.action is not Action.UPDATE and not change.action.is_replace:
        return False
    before, after = (value_at(unmark_deep(side)[0], path) for side in (change.before, change.after))
    return not path or not raw_equal(NULL if before is None else before, NULL if after is None else after)


def _invalid(trigger: Expression, detail: str) -> DiagnosticError:
    return failure("Invalid replace_triggered_by argument", detail, trigger.range)
