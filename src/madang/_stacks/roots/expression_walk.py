"""Visiting the expressions of a block, with no schema and each in the scope that it would have."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from madang._language.config.overrides import layers
from madang._language.eval.references import calls
from madang._language.hcl.body import Attribute, Body
from madang._language.hcl.expressions import Expression, For, FunctionCall, Traversal
from madang._language.hcl.native_body import NativeBody
from madang._language.hcl.walk import children
from madang._language.values.model import UNKNOWN
from madang._stacks.roots.module_folders import argument
from madang._stacks.roots.static_scope import StaticScope


def written_arguments(body: Body) -> Iterator[Attribute]:
    """The arguments of a body and of the blocks in it. In JSON, a block counts as an argument."""
    for layer in layers(body):
        if isinstance(layer, NativeBody):
            yield from layer.own_attributes.values()
            for block in layer.own_blocks:
                yield from written_arguments(block.body)
        else:
            yield from layer.attributes().values()


def arguments_in_scope(
    body: Body, scope: StaticScope, wanted: Callable[[Attribute], bool]
) -> Iterator[tuple[Attribute, StaticScope]]:
    """The wanted arguments. One in a dynamic block comes once for each block that this makes."""
    if not isinstance(body, NativeBody):
        yield from ((item, scope) for item in written_arguments(body) if wanted(item))
        return
    yield from ((item, scope) for item in body.own_attributes.values() if wanted(item))
    for block in body.own_blocks:
        scopes = [scope]
        if block.type == "dynamic" and block.labels and any(map(wanted, written_arguments(block.body))):
            iterator = argument(block.body, "iterator")
            name = iterator.root if isinstance(iterator, Traversal) else block.labels[0]
            pairs = scope.pairs(argument(block.body, "for_each")) or [(UNKNOWN, UNKNOWN)]
            scopes = [scope.with_names({name: {"key": key, "value": value}}) for key, value in pairs]
        for inner in scopes:
            yield from arguments_in_scope(block.body, inner, wanted)


def calls_in_scope(
    expression: Expression, scope: StaticScope, wanted: Callable[[FunctionCall], bool]
) -> Iterator[tuple[FunctionCall, StaticScope]]:
    """The wanted calls. One in a loop comes once for each turn."""
    if isinstance(expression, For):
        yield from calls_in_scope(expression.collection, scope, wanted)
        parts = [part for part in children(expression)[1:] if any(map(wanted, calls(part)))]
        for key, value in scope.pairs(expression.collection) if parts else ():
            inner = scope.with_names({expression.key_name or "": key, expression.value_name: value})
            for part in parts:
                yield from calls_in_scope(part, inner, wanted)
        return
    if isinstance(expression, FunctionCall) and wanted(expression):
        yield expression, scope
    for part in children(expression):
        yield from calls_in_scope(part, scope, wanted)
