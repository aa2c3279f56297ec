"""What a unit that has run leaves for the units after it, when those run in another process."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._base.records import dataclass, field
from madang._language.values.model import Value
from madang._plans.plan_file import decode_value, encode_value
from madang._state.model import StateOutput


@dataclass(frozen=True, slots=True, repr=False)
class Handover:
    stored: Mapping[str, StateOutput] | None = None  # None if its state has to be read
    planned: Mapping[str, StateOutput] = field(default_factory=dict)  # which tells the secrets among `after`
    after: Value | None = None  # its outputs once its plan is applied; unknown if it was deferred whole
    has_state: bool = True

    def to_data(self) -> dict[str, Any]:
        return {
            "stored": None if self.stored is None else _encode(self.stored),
            "planned": _encode(self.planned),
            "after": None if self.after is None else encode_value(self.after),
            "has_state": self.has_state,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Handover:
        stored, after = data["stored"], data["after"]
        return cls(
            stored and _decode(stored), _decode(data["planned"]), after and decode_value(after), data["has_state"]
        )


def _encode(outputs: Mapping[str, StateOutput]) -> dict[str, Any]:
    return {
        name: [encode_value(it.value), it.sensitive, it.deprecated, sorted(it.hidden)] for name, it in outputs.items()
    }


def _decode(data: Mapping[str, Any]) -> dict[str, StateOutput]:
    return {
        name: StateOutput(decode_value(value), sensitive, deprecated, frozenset(hidden))
        for name, (value, sensitive, deprecated, hidden) in data.items()
    }
