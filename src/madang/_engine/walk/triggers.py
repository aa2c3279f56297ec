"""replace_triggered_by: whether the changes of other resources call for an object's replacement."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from madang._base.diagnostics import DiagnosticError, failure, warning
from madang._engine.walk.instances import Instance
from madang._language.addresses import InstanceAddress, InstanceKey, Mode, ModuleInstance, ObjectAddress, ResourceName
from madang._language.config.model import Lifecycle
from madang._language.eval.evaluator import evaluate
from madang._language.eval.scope import Scope, VariableScope
from madang._language.hcl.expressions import AttrStep, Expression, GetAttr, Index, Traversal
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark_deep
from madang._language.values.model import NULL, Null, Unknown, Value, type_of
from madang._language.values.paths import Key, Path, Step, value_at
from madang._language.values.types import ListType, MapType, ObjectType, TupleType
from madang._plans.model import Action, Change


class ReplaceTriggers:
    """Answers from a plan's changes. The graph has those of a resource complete before any instance asks for them."""

    def __init__(self, changes: Mapping[ObjectAddress, Change]) -> None:
        self._changes = changes
        self._of_whole: dict[tuple[ModuleInstance, Expression, Path], bool] = {}

    def call_for_replacing(self, instance: Instance) -> bool:
        return any(self._has_fired(instance, it) for it in instance.info.block.lifecycle.replace_triggered_by)

    def _has_fired(self, instance: Instance, trigger: Expression) -> bool:
        resource, key, path = _subject(trigger, instance.scope)
        keys: Collection[InstanceKey] = instance.namespace.resources[resource].expansion.instances
        if key is not None:
            # One that this plan deletes is no trigger, but no mistake either.
            if key not in keys and _sibling(instance.address, resource, key) not in self._changes:
                raise _invalid(trigger, f"{resource} has no such instance.")
            return self._any_alters(instance, trigger, resource, [key], path)
        # Every instance that names the whole resource gets the same answer.
        if (asked := (instance.namespace.instance, trigger, path)) not in self._of_whole:
            self._of_whole[asked] = self._any_alters(instance, trigger, resource, keys, path)
        return self._of_whole[asked]

    def _any_alters(
        self, instance: Instance, trigger: Expression, resource: ResourceName, keys: Iterable[InstanceKey], path: Path
    ) -> bool:
        for key in keys:
            if change := self._changes.get(_sibling(instance.address, resource, key)):
                if _alters(change, path):
                    return True
                if path and _is_misspelt(change, path):
                    detail = 'Here a key of a map must be written as ["key"], and an attribute of an object as .name.'
                    instance.walk.run.diagnostics.add(warning("Trigger has no effect", detail, trigger.range))
        return False


def triggering_changes(
    lifecycle: Lifecycle, address: InstanceAddress, changes: Mapping[ResourceName, Iterable[Change]]
) -> Iterator[Change]:
    """Those of the changes in its module instance that trigger a stored object whose block was not evaluated."""
    own = NULL if address.key is None else address.key
    scope = VariableScope({"count": {"index": own}, "each": {"key": own}})
    for trigger in lifecycle.replace_triggered_by:
        try:
            resource, key, path = _subject(trigger, scope)
        except DiagnosticError:
            continue  # Its key is of a kind that the block no longer has, so it is not replaced but deleted.
        yield from (
            it for it in changes.get(resource, ()) if key in (None, it.address.instance.key) and _alters(it, path)
        )


def _subject(trigger: Expression, scope: Scope) -> tuple[ResourceName, InstanceKey, Path]:
    """The resource, key and attribute path that a trigger names. No key stands for every instance."""
    steps = list(_steps(trigger, scope))
    type_name, name, *rest = steps[1:] if steps[0] == "resource" else steps
    resource = ResourceName(Mode.MANAGED, str(type_name), str(name))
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


def _sibling(address: InstanceAddress, resource: ResourceName, key: InstanceKey) -> ObjectAddress:
    return ObjectAddress(InstanceAddress(address.module, resource, key))


def _alters(change: Change, path: Path) -> bool:
    if change.action is not Action.UPDATE and not change.action.is_replace:
        return False
    if not path:
        return True
    before, after = (_follow(unmark_deep(side)[0], path) for side in (change.before, change.after))
    return before is not after if before is None or after is None else not raw_equal(before, after)


def _is_misspelt(change: Change, path: Path) -> bool:
    before = unmark_deep(change.before)[0]
    return change.action is not Action.NO_OP and _follow(before, path) is None and value_at(before, path) is not None


def _follow(value: Value, path: Path) -> Value | None:
    """The value at a path, or None if the path leads nowhere.

    As with Terraform and OpenTofu, a dot finds no key of a map, and brackets no attribute.
    """
    for step in path:
        found = _step_into(value, step)
        if found is None:
            return None
        value = found
    return value


def _step_into(value: Value, step: Step) -> Value | None:
    if isinstance(value, Null):
        return None
    match type_of(value), step:
        case ObjectType(attributes), str(name) if name in attributes:
            inner = attributes[name]
        case TupleType(elements), Key(int(index)) if 0 <= index < len(elements):
            inner = elements[index]
        case (MapType(element), Key(str())) | (ListType(element), Key(int())):
            inner = element
        case _:
            return None
    return Unknown(inner) if isinstance(value, Unknown) else value_at(value, (step,))


def _invalid(trigger: Expression, detail: str) -> DiagnosticError:
    return failure("Invalid replace_triggered_by argument", detail, trigger.range)
