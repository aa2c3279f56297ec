"""The state that a root owns, and those that it reads with terraform_remote_state."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

from madang._base.diagnostics import Range
from madang._language.hcl.body import Body, BodySchema
from madang._language.hcl.expressions import (
    Expression,
    JsonObject,
    ObjectConstructor,
)
from madang._language.hcl.files import parse_file, read_source
from madang._language.hcl.native_body import NativeBody
from madang._language.values.conversion import convert
from madang._language.values.model import Null, Unknown, Value, mapping_items
from madang._language.values.paths import PathError
from madang._language.values.types import STRING
from madang._operations.backend_record import read_record
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._stacks.roots.module_folders import ModuleFolder, argument
from madang._stacks.roots.static_scope import StaticRoot, StaticScope
from madang._state.backends.kinds import without_nulls
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.backends.settings import unquoted_settings
from madang._state.backends.state_address import ANY, StateAddress, state_address

_WORKSPACES: Final = BodySchema(blocks={"workspaces": ()})  # of the cloud block and the remote backend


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
    nested, rest = body.partial_content(_WORKSPACES)
    written = body.own_attributes if isinstance(body, NativeBody) else rest.attributes()
    blocks = {block.type: _arguments(block.body, scope) for block in nested.blocks}
    return {name: _setting(item.expression, scope) for name, item in written.items()} | blocks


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
