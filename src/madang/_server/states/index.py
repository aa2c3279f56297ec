"""The index of the objects in all current states, and searching it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from madang._language.addresses import InstanceAddress, Mode
from madang._language.values.borrowed import BorrowedSecrets
from madang._operations.state_history import marked_texts
from madang._server.core.rights import Caller, Right, having
from madang._server.tables.states import state_objects, states
from madang._server.tables.workspaces import workspaces
from madang._state.borrowed_secrets import hidden_in, with_keys_hidden
from madang._state.model import State

_LONGEST: Final = 500  # PostgreSQL cannot index a text of more than about 2,700 bytes.
_MOST_WORDS: Final = 8


class Indexed(NamedTuple):
    address: str
    type: str
    object_id: str
    status: str


_COLUMNS: Final = [state_objects.c[name] for name in Indexed._fields]


def indexed(state: State) -> Iterator[Indexed]:
    """An id is left out if it holds what the state calls sensitive anywhere, and so is that of a data source."""
    borrowed = BorrowedSecrets(hidden := hidden_in(state))
    secrets = BorrowedSecrets(hidden.union(marked_texts(state)))

    def entry(address: InstanceAddress, id_: str, status: str) -> Indexed:
        texts = (str(with_keys_hidden(address, borrowed)), address.resource.type, id_, status)
        return Indexed(*(storable(text) for text in texts))

    for at, stored in state.objects.items():
        id_ = (stored.attributes or stored.flat_attributes or {}).get("id")
        if at.instance.resource.mode is Mode.DATA:
            yield entry(at.instance, "", "data")
            continue
        is_marked = any(path[:1] in ((), ("id",)) for path in stored.sensitive_paths)
        is_shown = type(id_) in (str, int) and not is_marked and not secrets.found_in(id_)
        yield entry(at.instance, str(id_) if is_shown else "", "deposed" if at.deposed else "tainted" * stored.tainted)
    yield from (entry(item.address, "", "may exist") for item in state.pending_creates if not item.is_action)


def storable(text: str) -> str:
    return text[:_LONGEST].replace("\0", "\ufffd")


def replace_index(connection: Connection, state_id: int, wanted: list[Indexed]) -> None:
    """Write only the rows that differ, since an apply stores a snapshot each second."""
    present: dict[tuple[str, ...], list[int]] = {}
    query = select(state_objects.c.id, *_COLUMNS).where(state_objects.c.state_id == state_id)
    for row in connection.execute(query):
        present.setdefault(tuple(row[1:]), []).append(row.id)
    added = []
    for item in wanted:
        if present.get(item):
            present[item].pop()
        else:
            added.append(item._asdict() | {"state_id": state_id, "words": "\n".join(item).lower()})
    if gone := [{"gone": id_} for ids in present.values() for id_ in ids]:
        connection.execute(delete(state_objects).where(state_objects.c.id == bindparam("gone")), gone)
    if added:
        connection.execute(insert(state_objects), added)


def search(
    connection: Connection, within: Caller | int, text: str, *, type_: str = "", skip: int = 0, limit: int
) -> list[Row[Any]]:
    """The objects that have each word in their address or id: in one workspace, or in all that a caller may read."""
    own = states.c.workspace_id
    query = (
        select(workspaces.c.name.label("workspace"), states.c.unit, *_COLUMNS)
        .select_from(state_objects.join(states).join(workspaces))
        .where(own == within if isinstance(within, int) else having(within, Right.READ, own))
        .where(*(state_objects.c.words.contains(word, autoescape=True) for word in text.lower().split()[:_MOST_WORDS]))
    )
    if type_:
        query = query.where(state_objects.c.type == type_)
    order = (workspaces.c.name, states.c.unit, state_objects.c.address, state_objects.c.id)
    return list(connection.execute(query.order_by(*order).offset(skip).limit(limit)))
