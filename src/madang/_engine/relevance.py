"""Which attributes of other resources the planned changes were computed from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import cast

from madang._addresses import InstanceAddress, InstanceKey
from madang._config.references import Kind, named_output
from madang._engine.namespaces import Namespace
from madang._engine.walk import Walk
from madang._graph.model import ResourceInfo, resource_node
from madang._hcl.expressions import AttrStep, Expression, IndexStep, Traversal
from madang._lang.references import traversals
from madang._plans.model import Action, Change, OutputChange
from madang._values.paths import Key, Path, format_path

# An expression's place, and the names that dynamic blocks hide there.
_Use = tuple[Namespace, Expression, frozenset[str]]
_NONE: frozenset[str] = frozenset()


def relevant_attributes(
    walk: Walk, changes: Iterable[Change], outputs: Iterable[OutputChange]
) -> tuple[tuple[InstanceAddress, Path], ...]:
    changed = {change.address.instance.containing for change in changes if change.action is not Action.NO_OP}
    pending: list[_Use] = []
    for module, resource in changed:
        if (namespace := walk.namespaces.get(module)) and resource in namespace.tree.module.resources:
            pending += _of_resource(namespace, walk.graph.resources[resource_node(namespace.tree.path, resource)], ())
    declared = walk.graph.root.module.outputs
    pending += [
        (walk.root, declared[item.name].value, _NONE)
        for item in outputs
        if item.action is not Action.NO_OP and item.name in declared
    ]
    seen: set[tuple[Namespace, Expression]] = set()
    found: set[tuple[InstanceAddress, Path]] = set()
    while pending:
        namespace, expression, hidden = pending.pop()
        if (namespace, expression) not in seen:
            seen.add((namespace, expression))
            for traversal in traversals(expression):
                if traversal.root not in hidden:
                    pending += _follow(walk, namespace, traversal, found)
    return tuple(sorted(found, key=lambda item: (item[0].order(), format_path(item[1]))))


def _follow(
    walk: Walk, namespace: Namespace, traversal: Traversal, found: set[tuple[InstanceAddress, Path]]
) -> Iterator[_Use]:
    kind, name, length, resource = namespace.reference(traversal)
    tree = namespace.tree
    if resource:
        key, path = _key_and_path(traversal.steps[length:])
        found.add((InstanceAddress(namespace.instance, resource, key), path))
        yield from _of_resource(namespace, walk.graph.resources[resource_node(tree.path, resource)], path)
    elif kind is Kind.LOCAL:
        yield namespace, tree.module.locals[name].expression, _NONE
    elif kind is Kind.VARIABLE and tree.call and namespace.caller:
        argument = tree.call.arguments.get(name)
        for expression in filter(None, (argument.expression if argument else None, tree.call.repetition.expression)):
            yield namespace.caller.namespace, expression, _NONE
    elif kind is Kind.MODULE and name in namespace.calls:
        named = named_output(traversal, tree.children[name])
        for key, inner in namespace.calls[name].namespaces.items():
            for output in inner.tree.module.outputs.values():
                if named is None or (key, output.name) == named[:2]:
                    yield inner, output.value, _NONE


def _of_resource(namespace: Namespace, info: ResourceInfo, path: Path) -> Iterator[_Use]:
    if repeats := info.block.repetition.expression:
        yield namespace, repeats, _NONE
    body = info.body
    if path:
        body = replace(
            body,
            attributes={name: item for name, item in body.attributes.items() if name == path[0]},
            blocks={name: item for name, item in body.blocks.items() if name == path[0]},
        )
    yield from ((namespace, expression, hidden) for expression, hidden in body.expressions())


def _key_and_path(steps: tuple[AttrStep | IndexStep, ...]) -> tuple[InstanceKey, Path]:
    usable = takewhile(lambda step: isinstance(step, AttrStep) or isinstance(step.key, str | int), steps)
    path = tuple(step.name if isinstance(step, AttrStep) else Key(cast(int | str, step.key)) for step in usable)
    return (path[0].key, path[1:]) if path and isinstance(path[0], Key) else (None, path)
