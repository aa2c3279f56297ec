"""Which outputs of other states a configuration uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from madang._language.eval.references import traversals
from madang._language.hcl.expressions import (
    AttrStep,
    Expression,
    FunctionCall,
    GetAttr,
    Index,
    Literal,
    Traversal,
)
from madang._language.hcl.walk import children
from madang._stacks.roots.expression_walk import written_arguments
from madang._stacks.roots.module_folders import REMOTE_STATE
from madang._stacks.roots.static_scope import StaticRoot

_TOLERANT: Final = ("try", "can", "core::try", "core::can")


class OutputUses(NamedTuple):
    """What a configuration's text shows of the outputs that it takes from other states."""

    required: frozenset[str]  # every name that is looked up in anything, outside try and can
    exact: frozenset[str] | None  # the outputs that it uses. None if it also passes them on as a whole


def output_uses(parts: Sequence[StaticRoot]) -> OutputUses:
    required, exact = set[str](), set[str]()
    modules = [module for part in parts for module in part.module.walk()]
    # A module that is not downloaded yet may use any.
    is_open = any(not module.child(call, module.scope) for module in modules for call in module.folder.calls.values())
    for folder in {module.folder for module in modules}:
        blocks = (block for source in folder.sources for block in folder.blocks_in(source))
        for item in (item for block in blocks for item in written_arguments(block.body) if item.name != "depends_on"):
            required.update(_looked_up(item.expression))
            for traversal in traversals(item.expression):
                match traversal.root, _names_in(traversal):
                    case "data", [kind, _, *rest] if kind == REMOTE_STATE:
                        after = rest[rest.index("outputs") + 1 :] if "outputs" in rest else []
                        exact.update(after[:1])
                        is_open |= not after
    return OutputUses(frozenset(required), None if is_open else frozenset(exact))


def _names_in(traversal: Traversal) -> list[str]:
    return [step.name if isinstance(step, AttrStep) else str(step.key) for step in traversal.steps]


def _looked_up(expression: Expression) -> Iterator[str]:
    match expression:
        case FunctionCall(name) if name in _TOLERANT:
            return
        case Traversal():
            yield from _names_in(expression)
        case GetAttr(_, name) | Index(_, Literal(str(name))):
            yield name
    for part in children(expression):
        yield from _looked_up(part)
