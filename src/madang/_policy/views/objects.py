"""A change, a resource, and the part of a plan that policies see. All can be made by hand, for a test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from madang._language.addresses import InstanceAddress, format_module
from madang._language.eval.address_syntax import parse_instance


class Action(StrEnum):
    """What a plan does to one instance."""

    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    READ = "read"
    FORGET = "forget"
    IMPORT = "import"  # and nothing else
    MOVE = "move"  # and nothing else

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class ProviderConfig:
    """The provider block that an object belongs to. `config` has its arguments, with None for those it does not set."""

    address: str
    config: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class ChangeWarning:
    """A warning that planning gave about a change, such as a provider's "Restart needed"."""

    summary: str
    detail: str = ""


@dataclass(frozen=True)
class _Addressed:
    address: str
    _: KW_ONLY
    file: str | None = field(default=None, repr=False)  # None if its block is gone
    line: int | None = field(default=None, repr=False)

    @cached_property
    def _instance(self) -> InstanceAddress:
        is_deposed = self.address.endswith(")")
        return parse_instance(self.address.rpartition(" (deposed ")[0] if is_deposed else self.address)

    @property
    def type(self) -> str:
        return self._instance.resource.type

    @property
    def name(self) -> str:
        return self._instance.resource.name

    @property
    def module(self) -> str:
        """Such as `module.network["a"]`, and empty for the root module."""
        return format_module(self._instance.module)


@dataclass(frozen=True)
class Resource(_Addressed):
    """One instance of a resource, with its attributes."""

    values: dict[str, Any]
    _: KW_ONLY
    provider: ProviderConfig = field(default=ProviderConfig(""), repr=False, compare=False)


@dataclass(frozen=True)
class Change(_Addressed):
    """What happens to one instance. `before` and `after` are dicts, or None where there is no object."""

    action: Action | str  # always an Action, once made
    before: Any = None
    after: Any = None
    _: KW_ONLY
    moved_from: str | None = field(default=None, repr=False)
    importing: bool = field(default=False, repr=False)
    provider: ProviderConfig = field(default=ProviderConfig(""), repr=False, compare=False)
    warnings: Sequence[ChangeWarning] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "action", Action(self.action))


@dataclass(frozen=True)
class ActionInvocation(_Addressed):
    """One run of an action block. `caller` and `event` say what triggers it; with -invoke there is no event."""

    config: Any = None
    caller: str | None = None
    event: str | None = None


class Plan:
    """What a policy is given."""

    def __init__(
        self,
        changes: Iterable[Change] = (),
        *,
        unchanged: Iterable[Resource] = (),
        invocations: Iterable[ActionInvocation] = (),
        variables: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        workspace: str = "default",
    ) -> None:
        self.changes: list[Change] = list(changes)
        self.invocations: list[ActionInvocation] = list(invocations)
        self.variables: Mapping[str, Any] = variables or {}
        self.outputs: Mapping[str, Any] = outputs or {}
        self.workspace: str = workspace
        self._unchanged = unchanged

    @cached_property
    def resources(self) -> list[Resource]:
        """Every managed resource as it will be after the apply, changed or not."""
        staying = (it for it in self.changes if it.action not in (Action.DELETE, Action.FORGET, Action.READ))
        changed = [Resource(it.address, it.after, file=it.file, line=it.line, provider=it.provider) for it in staying]
        return sorted([*changed, *self._unchanged], key=lambda resource: resource._instance.order())

    def __repr__(self) -> str:
        return f"Plan({self.changes!r}, workspace={self.workspace!r})"
