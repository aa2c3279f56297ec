"""What differs between two versions of a state. Values are only for those who may read the raw state."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Final

from sqlalchemy import Row

from madang._language.addresses import ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.json_codec import format_json, to_json
from madang._language.values.model import type_of
from madang._operations.state_history import marked_texts, with_marks_of
from madang._server.core.errors import Conflict
from madang._server.core.rights import Right
from madang._server.core.server import Server
from madang._server.states.contents import read_contents
from madang._server.states.versions import current_data, current_version, data_of
from madang._server.web.guards import WorkspaceCall
from madang._state.borrowed_secrets import hidden_in, with_keys_hidden
from madang._state.history.differences import ObjectDifference, OutputDifference, object_differences, output_differences
from madang._state.model import State

SENSITIVE: Final = "(sensitive value)"
_LONGEST_VALUE: Final = 2000


def diff_of(call: WorkspaceCall, before: Row[Any] | None, after: Row[Any]) -> dict[str, Any]:
    """As `state diff -json` gives it. With the raw-state right, what changed also has its `values`, as JSON texts."""
    if problem := after.problem or (before and before.problem):
        raise Conflict(f"The server cannot look inside one of the two versions. {problem}")
    with call.server.database.reading() as connection:
        current = current_version(connection, after.workspace_id, after.unit)
    return _compared(call.server, before, after, current and current.id, Right.READ_STATE in call.rights)


@lru_cache(maxsize=32)
def _compared(
    server: Server, before: Row[Any] | None, after: Row[Any], current_id: object, shows_values: bool
) -> dict[str, Any]:
    """Versions never change, but what is hidden depends on which one is current."""
    with server.database.reading() as connection:
        data = {row.id: data_of(server, connection, row) for row in (before, after) if row}
        if current := current_data(server, connection, after.workspace_id, after.unit):
            data[current[0].id] = current[1]
    states = {id_: read_contents(item).state for id_, item in data.items()}
    old, new = states[before.id] if before else State(), states[after.id]
    view = _View(list(states.values()), shows_values=shows_values)
    return {
        "objects": [view.of_object(item) for item in object_differences(old, new)],
        "outputs": [view.of_output(item) for item in output_differences(old, new)],
    }


class _View:
    """Hides what any of the states calls sensitive, since a secret is often marked only once it has leaked."""

    def __init__(self, states: list[State], *, shows_values: bool) -> None:
        self._states, self._shows_values = states, shows_values
        self._hidden = frozenset[str]().union(*map(hidden_in, states))
        self._borrowed = BorrowedSecrets(self._hidden)

    @cached_property
    def _secrets(self) -> BorrowedSecrets:
        marked = (marked_texts(with_marks_of(state, self._states)) for state in self._states)
        return BorrowedSecrets(self._hidden.union(*marked))

    def of_object(self, item: ObjectDifference) -> dict[str, Any]:
        shown = {
            "address": self._address(item.address),
            "change": item.kind,
            "previous_address": self._address(item.moved_from) if item.moved_from else None,
            "attributes": (names := item.attributes),
        }
        return shown | ({"values": dict(self._attributes(item, names))} if self._shows_values else {})

    def of_output(self, item: OutputDifference) -> dict[str, Any]:
        shown: dict[str, Any] = {"name": item.name, "change": item.kind}
        if self._shows_values:
            is_marked = any(state.outputs[item.name].is_secret for state in self._states if item.name in state.outputs)
            values = (side and to_json(side.value, type_of(side.value)) for side in (item.before, item.after))
            shown["values"] = [self._text(value, is_marked) for value in values]
        return shown

    def _address(self, address: ObjectAddress) -> str:
        return str(address._replace(instance=with_keys_hidden(address.instance, self._borrowed)))

    def _attributes(self, item: ObjectDifference, names: list[str]) -> Iterator[tuple[str, list[str]]]:
        # The flat format has no marks.
        if item.before and item.after and None not in (item.before.attributes, item.after.attributes):
            versions = (state.objects.get(item.address) for state in self._states)
            marked = {path[:1] for stored in versions if stored for path in stored.sensitive_paths}
            for name in names:
                is_marked = not marked.isdisjoint([(), (name,)])
                yield name, [self._text(side.attributes.get(name), is_marked) for side in (item.before, item.after)]

    def _text(self, data: Any, is_marked: bool) -> str:
        if data is not None and (is_marked or self._secrets.found_in(data)):
            return SENSITIVE
        text = json.dumps(json.loads(format_json(data)), ensure_ascii=False)
        return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
