"""Who holds a state lock, in the form that Terraform and OpenTofu write and read."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime

from madang._base.records import dataclass
from madang._base.version import OPENTOFU_LEVEL, VERSION

_FIELDS = ("ID", "Operation", "Info", "Who", "Version", "Created", "Path")
# A worker sets these: the step that runs, and the earlier ones whose workers were given up, with spaces between.
STEP_VARIABLE, LOST_STEPS_VARIABLE = "MADANG_STEP", "MADANG_LOST_STEPS"
_STEP = ", step "


def new_id() -> str:
    """A random identifier in the shape of a UUID."""
    digits = os.urandom(16).hex()
    return "-".join(digits[start:end] for start, end in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))


@dataclass(frozen=True, slots=True)
class LockInfo:
    id: str
    operation: str
    note: str
    who: str
    version: str
    created: str
    path: str

    @classmethod
    def for_operation(cls, operation: str, path: str, environment: Mapping[str, str]) -> LockInfo:
        who = f"{environment.get('USER') or os.getuid()}@{os.uname().nodename}"
        step = environment.get(STEP_VARIABLE)
        created = datetime.now(UTC).isoformat().replace("+00:00", "Z")
        return cls(
            new_id(),
            operation,
            f"madang {VERSION}, process {os.getpid()}" + (f"{_STEP}{step}" if step else ""),
            who,
            OPENTOFU_LEVEL,
            created,
            path,
        )

    @classmethod
    def decode(cls, data: bytes) -> LockInfo | None:
        """Read a lock's record. None if that fails: it only serves to word a refusal."""
        try:
            record = json.loads(data)
            return cls(*(str(record.get(name, "")) for name in _FIELDS))
        except (ValueError, AttributeError):
            return None

    @property
    def step(self) -> str:
        """The step of a run on workers that holds it, if one does."""
        return self.note.partition(_STEP)[2]

    def _record(self) -> dict[str, str]:
        texts = (self.id, self.operation, self.note, self.who, self.version, self.created, self.path)
        return dict(zip(_FIELDS, texts, strict=True))

    def encode(self) -> bytes:
        return json.dumps(self._record(), separators=(",", ":")).encode()

    def describe(self) -> str:
        return "\n".join(f"  {name + ':':<11}{text}" for name, text in self._record().items() if text)
