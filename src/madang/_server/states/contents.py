"""What the server can tell from a state's bytes."""

from __future__ import annotations

from typing import Any, Final

from madang._base.records import dataclass, field, replace
from madang._language.addresses import Mode
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.json_codec import format_json, parse_json
from madang._language.values.paths import PathError
from madang._server.core.errors import Invalid
from madang._server.core.fields import MAX_ID
from madang._state.borrowed_secrets import hidden_in, with_state_secrets
from madang._state.cipher import ENVELOPE_FIELD
from madang._state.decoding import snapshot_from_json
from madang._state.extension import FIELD, encode_extension
from madang._state.history.record import ChangeRecord, record_in
from madang._state.model import State

ENCRYPTED: Final = "It is encrypted with a key that the server does not have."
UNREADABLE: Final = "It has a form that this version of madang cannot read."
_LONGEST_LINEAGE: Final = 200


@dataclass(frozen=True, slots=True, repr=False)
class Contents:
    data: bytes
    document: dict[str, Any]
    serial: int
    lineage: str
    state: State = field(default_factory=State)  # empty if there is a problem
    record: ChangeRecord | None = None
    problem: str = ""

    @property
    def pending_count(self) -> int:
        return sum(not item.is_action for item in self.state.pending_creates)

    @property
    def object_count(self) -> int:
        """Its managed objects and those that may exist. Where that cannot be told, it is not 0."""
        managed = sum(at.instance.resource.mode is Mode.MANAGED for at in self.state.objects)
        return managed + self.pending_count or int(bool(self.problem or self.state.transfer))

    @property
    def is_blank(self) -> bool:
        return not (self.object_count or self.state.outputs)


def read_contents(data: bytes) -> Contents:
    """Raises Invalid for what is no state. One that a later engine wrote is taken, since to refuse it would lose it."""
    try:
        document = parse_json(data)
    except ValueError:
        raise Invalid("A state is JSON in UTF-8, and this is not.") from None
    if not isinstance(document, dict) or not ("version" in document or ENVELOPE_FIELD in document):
        raise Invalid("This JSON is no state, since it has no version.")
    serial, lineage = document.get("serial"), document.get("lineage", "")
    if type(serial) is not int or not 0 <= serial <= MAX_ID:
        raise Invalid("A state's serial is a whole number.")
    if not isinstance(lineage, str) or not lineage.isprintable() or len(lineage) > _LONGEST_LINEAGE:
        raise Invalid("A state's lineage is a short text.")
    if ENVELOPE_FIELD in document:
        return Contents(data, document, serial, lineage, problem=ENCRYPTED)
    try:
        return Contents(data, document, serial, lineage, snapshot_from_json(document).state, record_in(document))
    except (ValueError, PathError):
        return Contents(data, document, serial, lineage, problem=UNREADABLE)


def with_dropped_facts(new: Contents, previous: State) -> Contents:
    """A state that Terraform or OpenTofu wrote, with the pending creates and hidden secrets that they dropped."""
    state = new.state.inheriting(previous.pending_creates)
    state = replace(state, interrupted_runs=tuple(dict.fromkeys((*previous.interrupted_runs, *state.interrupted_runs))))
    if hidden := hidden_in(previous):
        state = with_state_secrets(state, BorrowedSecrets(hidden | hidden_in(state)))
    if (extension := encode_extension(state)).get(FIELD) == new.document.get(FIELD):
        return new
    document = new.document | extension
    return replace(new, data=(format_json(document, indent=2) + "\n").encode(), document=document, state=state)
