"""The record that both states hold while objects move from one root's state to another's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._base.records import dataclass
from madang._language.addresses import OPENTOFU_REGISTRY, InstanceAddress, ProviderAddress
from madang._language.eval.address_syntax import parse_instance, parse_provider_address


@dataclass(frozen=True, slots=True)
class TransferEnd:
    """One of the two states, as the move found it. It has no setting of a backend, since those can be credentials."""

    folder: str  # relative to the folder of the other end
    workspace: str
    name: str
    lineage: str
    serial: int
    is_encrypted: bool


@dataclass(frozen=True, slots=True)
class Arrival:
    """What an instance becomes in the destination."""

    address: InstanceAddress
    provider: ProviderAddress


@dataclass(frozen=True, slots=True)
class Transfer:
    id: str
    source: TransferEnd
    destination: TransferEnd
    instances: Mapping[InstanceAddress, Arrival]  # by their addresses in the source
    is_outgoing: bool  # whether the state that holds this record is the source

    @property
    def there(self) -> TransferEnd:
        return self.destination if self.is_outgoing else self.source


def encode_transfer(transfer: Transfer) -> dict[str, Any]:
    return {
        "id": transfer.id,
        "outgoing": transfer.is_outgoing,
        "source": _encode_end(transfer.source),
        "destination": _encode_end(transfer.destination),
        "instances": sorted([str(old), str(new.address), str(new.provider)] for old, new in transfer.instances.items()),
    }


def decode_transfer(written: Any) -> Transfer:
    """Read a record. Raises ValueError."""
    match written:
        case {"id": str(id_), "outgoing": bool(is_outgoing), "source": old, "destination": new, "instances": [*rows]}:
            if rows:
                return Transfer(id_, _decode_end(old), _decode_end(new), dict(map(_decode_row, rows)), is_outgoing)
    raise _damaged()


def _encode_end(end: TransferEnd) -> dict[str, Any]:
    return {
        "folder": end.folder,
        "workspace": end.workspace,
        "name": end.name,
        "lineage": end.lineage,
        "serial": end.serial,
        "encrypted": end.is_encrypted,
    }


def _decode_end(written: Any) -> TransferEnd:
    match written:
        case {
            "folder": str(folder),
            "workspace": str(workspace),
            "name": str(name),
            "lineage": str(lineage),
            "serial": int(serial),
            "encrypted": bool(is_encrypted),
        } if "\0" not in folder:
            return TransferEnd(folder, workspace, name, lineage, serial, is_encrypted)
    raise _damaged()


def _decode_row(written: Any) -> tuple[InstanceAddress, Arrival]:
    match written:
        case [str(old), str(new), str(provider)]:
            return parse_instance(old), Arrival(
                parse_instance(new), parse_provider_address(provider, OPENTOFU_REGISTRY)
            )
    raise _damaged()


def _damaged() -> ValueError:
    return ValueError("its record of a move between two roots is damaged")
