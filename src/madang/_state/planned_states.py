"""What a stack knows of the states that a unit reads with terraform_remote_state."""

from __future__ import annotations

from typing import TYPE_CHECKING

from madang._base.records import dataclass, field
from madang._language.values.model import Value

if TYPE_CHECKING:
    from madang._state.backends.state_address import StateAddress


@dataclass(frozen=True, slots=True)
class PlannedState:
    """The outputs that another unit's state will have once its plan is applied."""

    address: StateAddress
    unit: str
    outputs: Value = field(repr=False)  # which may be, or hold, unknown values
    stored: Value = field(repr=False)  # the outputs that it has now
    only_adds: bool = False  # they are outputs that the stored state lacks, and its own and the defaults still count


@dataclass(frozen=True, slots=True)
class KnownStates:
    planned: tuple[PlannedState, ...] = ()
    rechecks: bool = False  # a saved plan is applied only if every state that it read still has the same outputs
    used_outputs: frozenset[str] | None = None  # the names of those that count; None for all
