"""The state that a root owns, and those that it reads with terraform_remote_state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

from madang._base.diagnostics import Range
from madang._language.eval.references import traversals
from madang._language.hcl.body import Body
from madang._language.hcl.expressions import (
    AttrStep,
    Expression,
    FunctionCall,
    GetAttr,
    Index,
    JsonObject,
    Literal,
    ObjectConstructor,
    Traversal,
)
from madang._language.hcl.files import parse_file, read_source
from madang._language.hcl.native_body import NativeBody
from madang._language.hcl.walk import children
from madang._language.values.conversion import convert
from madang._language.values.model import Null, Unknown, Value, mapping_items
from madang._language.values.paths import PathError
from madang._language.values.types import STRING
from madang._operations.backend_record import read_record
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._stacks.roots.expression_walk import written_arguments
from madang._stacks.roots.module_folders import REMOTE_STATE, ModuleFolder, argument
from madang._stacks.roots.static_scope import StaticRoot, StaticScope
from madang._state.backends.kinds import without_nulls
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.backends.settings import unquoted_settings
from madang._state.backends.state_address import ANY, StateAddress, state_address

_TOLERANT: Final = ("try", "can", "core::try", "core::can")


class RemoteStateRead(NamedTuple):
    address: StateAddress
    where: Range


def states_read(root: StaticRoot) -> list[RemoteStateRead]:
    """Each instance of terraform_remote_state in a configuration, modules included."""
    found = []
    for module in root.module.walk(_may_read_states):
        for block in module.folder.remote_states:
            for scope in module.scope.instances(block):
                kind, config, workspace = (argument(block.body, name) for name in ("backend", "config", "workspace"))
                address = state_address(
                    scope.text(kind),
                    _settings(config, scope) if config else {},
                    (scope.text(workspace) if workspace else "") or DEFAULT_WORKSPACE,
                    root.folder,
                    root.environment,
                )
                found.append(RemoteStateRead(address, block.range))
    return found


def own_state(root: StaticRoot, backend_config: Sequence[str]) -> StateAddress:
    """The root's own state. `backend_config` has the values of -backend-config that its init would get."""
    block, scope = root.module.folder.backend, root.module.scope
    kind = "local" if block is None else block.labels[0] if block.labels else block.type
    settings: dict[str, Any] = {}
    if block:
        recorded = read_record(
            OperationContext(
                OperationSettings(folder=root.folder, launch_folder=root.folder, environment=root.environment)
            )
        )
        # What an earlier init was given still holds, unless this one is given something.
        if recorded and recorded.type == kind and not backend_config:
            settings = without_nulls(recorded.settings)
        with unquoted_settings():
            settings |= _arguments(block.body, scope)
        for given in filter(None, backend_config):
            name, is_assignment, text = given.partition("=")
            with unquoted_settings(conceal=True):
                file = None if is_assignment else parse_file(read_source(root.folder / given, given))
            settings |= _arguments(file, scope) if file else {name.strip(): text}
    return state_address(kind, settings, root.workspace, root.folder, root.environment)


def _may_read_states(folder: ModuleFolder) -> bool:
    return bool(folder.calls or folder.remote_states)


def _arguments(body: Body, scope: StaticScope) -> dict[str, Any]:
    written = body.own_attributes if isinstance(body, NativeBody) else body.attributes()
    return {name: _setting(item.expression, scope) for name, item in written.items()}


def _setting(expression: Expression, scope: StaticScope) -> Any:
    value = scope.value(expression)
    return scope.text(expression) if isinstance(value, Unknown) else settings_data(value)


def _settings(expression: Expression, scope: StaticScope) -> dict[str, Any] | None:
    """The settings in an object. Of one that is written out, a text is told as far as it can be."""
    inner, own = scope.followed(expression)
    if isinstance(inner, ObjectConstructor | JsonObject):
        found = {own.text(key): _setting(item, own) for key, item in inner.items}
        return None if any(ANY in name for name in found) else found
    data = settings_data(scope.value(expression))
    return data if isinstance(data, dict) else {} if data is None else None


def settings_data(value: Value) -> Any:
    """A backend's settings as texts, with ANY for what is unknown."""
    if (items := mapping_items(value)) is not None:
        return {name: settings_data(item) for name, item in items.items()}
    with suppress(PathError):
        if isinstance(text := convert(value, STRING), str):
            return text
    return None if isinstance(value, Null) else ANY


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
