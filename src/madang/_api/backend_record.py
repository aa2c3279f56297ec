"""The backend that `init` settled on, kept as the peers keep it in DATA_DIR/terraform.tfstate."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

from madang._api.configuration import Configuration
from madang._api.project import Project
from madang._backends.catalogue import backend_schema
from madang._backends.lock_info import new_id
from madang._config.model import BackendBlock
from madang._diagnostics import failure
from madang._files import write_atomically
from madang._hcl.body import Body
from madang._plans.model import StateLocation
from madang._schema.bodies import shape_body
from madang._schema.decoding import decode_body
from madang._values.json_form import format_json, parse_json, to_json
from madang._values.marks import contains_marks
from madang._values.sets import fingerprint

_RECORD_FILE = "terraform.tfstate"
_RECORD_VERSION = 3


@dataclass(frozen=True, slots=True)
class BackendRecord:
    type: str
    settings: dict[str, Any]  # JSON data, with what -backend-config added
    block_hash: int  # of the block alone, to notice an edit

    def same_place(self, other: BackendRecord) -> bool:
        return (self.type, self.settings) == (other.type, other.settings)


IMPLIED = BackendRecord("local", {}, 0)


def read_record(project: Project) -> BackendRecord | None:
    path = project.data_dir / _RECORD_FILE
    try:
        match parse_json(path.read_bytes() or b"{}"):
            case {"backend": {"type": str(kind), "config": dict(settings), "hash": int(block_hash)}} if kind:
                return BackendRecord(kind, settings, block_hash)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError):
        raise failure("Unreadable backend record", f'{path} is damaged. Run "madang init -reconfigure".') from None
    return None


def write_record(project: Project, record: BackendRecord | None) -> None:
    path = project.data_dir / _RECORD_FILE
    if record is None:
        path.unlink(missing_ok=True)
        return
    backend = {"type": record.type, "config": record.settings, "hash": record.block_hash}
    document = {"version": _RECORD_VERSION, "serial": 1, "lineage": new_id(), "backend": backend}
    project.data_dir.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (format_json(document, 4) + "\n").encode())


def record_of(block: BackendBlock, configuration: Configuration, extended: Body | None = None) -> BackendRecord:
    """`extended` is the block's body with -backend-config laid over it."""
    schema, scope = backend_schema(block.type, block.range), configuration.early_scope()
    own, whole = (
        decode_body(shape_body(body, schema), scope, configuration.project.diagnostics)
        for body in (block.body, extended or block.body)
    )
    if contains_marks(whole):
        detail = "Its settings are stored in the data folder and in plans, so they cannot be sensitive or ephemeral."
        raise failure("Invalid backend block", detail, block.range)
    return BackendRecord(block.type, to_json(whole, schema.type), zlib.crc32(fingerprint((block.type, own)).encode()))


def state_location(configuration: Configuration) -> StateLocation:
    """Where the state is. Refuses if the configuration has moved on from what `init` recorded."""
    project, block = configuration.project, configuration.root.module.backend
    recorded = read_record(project)
    wanted = record_of(block, configuration) if block else None
    if wanted and recorded:
        is_current = wanted.same_place(recorded) or (wanted.type, wanted.block_hash) == (
            recorded.type,
            recorded.block_hash,
        )
    else:
        is_current = wanted is recorded
    if not is_current:
        what = "has changed since the last init" if recorded else "has not been set up yet"
        raise failure(
            "Backend initialization required",
            f'The backend {what}. Run "madang init".',
            block.range if block else None,
        )
    recorded = recorded or IMPLIED
    return StateLocation(recorded.type, recorded.settings, project.workspace)
