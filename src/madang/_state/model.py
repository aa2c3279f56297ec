"""What is remembered between runs: objects, root outputs and the results of checks."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from madang._addresses import BlockAddress, Mode, ObjectAddress, ProviderAddress
from madang._records import dataclass, field
from madang._values.model import Value
from madang._values.paths import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class StateObject:
    """One object. Its attributes stay JSON data, because only its provider can read an older schema."""

    provider: ProviderAddress
    attributes: Any = field(repr=False)  # None only beside `flat_attributes`
    schema_version: int = 0
    flat_attributes: Mapping[str, str] | None = field(default=None, repr=False)
    sensitive_paths: frozenset[Path] = frozenset()
    private: bytes = field(default=b"", repr=False)
    identity: Any = None
    identity_version: int = 0
    dependencies: frozenset[BlockAddress] = frozenset()
    create_before_destroy: bool = False
    tainted: bool = False
    # Fields that a newer peer wrote, kept so that taking turns loses nothing.
    foreign: Mapping[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class StateOutput:
    value: Value = field(repr=False)  # known and unmarked
    sensitive: bool = False
    deprecated: str = ""


class CheckKind(StrEnum):
    RESOURCE = "resource"
    OUTPUT = "output"
    CHECK = "check"
    VARIABLE = "var"


class CheckStatus(StrEnum):
    """Ordered so that the status of a group is the last one that any member has."""

    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class CheckedObject:
    address: str
    status: CheckStatus
    messages: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The conditions of one block, over all of its instances."""

    kind: CheckKind
    address: str
    status: CheckStatus
    objects: tuple[CheckedObject, ...] = ()


@dataclass(frozen=True, slots=True)
class State:
    objects: Mapping[ObjectAddress, StateObject] = field(default_factory=dict)
    outputs: Mapping[str, StateOutput] = field(default_factory=dict)
    checks: tuple[CheckResult, ...] = ()

    @property
    def has_managed_objects(self) -> bool:
        return any(address.instance.resource.mode is Mode.MANAGED for address in self.objects)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A state at one point of its history. The lineage is empty until it is first stored."""

    state: State = field(default_factory=State)
    lineage: str = ""
    serial: int = 0
    written_by: str = ""  # the language level of the engine that stored it
