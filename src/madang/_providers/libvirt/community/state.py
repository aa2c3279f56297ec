"""Converting the objects that dmacvicar/libvirt 0.8 stored. A refresh then fills in the rest."""

from collections.abc import Callable
from typing import Any, Final, TypeAlias

from madang import sdk

Stored: TypeAlias = dict[str, Any]
# Arguments of volumes and networks whose empty values stay, since a configuration may have them too.
_MAY_BE_BLANK: Final = ("base_volume_id", "base_volume_name", "base_volume_pool", "source", "domain")


def converted(kind: str, stored: Stored) -> Stored:
    """The object as this provider stores one. `kind` is the resource type without its prefix."""
    if "uuid" in stored or "key" in stored or ("path" in stored and "pool" not in stored and kind != "pool"):
        detail = (
            "Version 0.9 of the community provider stored this object, and only the state of 0.8 can be taken over. "
            "Remove it with `madang state rm`, and import it."
        )
        raise sdk.Error("State of another provider", detail)
    if kind == "domain":
        return _domain(stored)
    blanks = {name: stored[name] for name in _MAY_BE_BLANK if stored.get(name) == ""}
    return _CONVERTERS[kind](_without_blanks(stored)) | blanks


def _without_blanks(value: Any) -> Any:
    """Its SDK stores an empty string for one that is not set."""
    if isinstance(value, dict):
        return {name: _without_blanks(item) for name, item in value.items() if item != ""}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _single(stored: Stored, name: str) -> Stored:
    """A block of which there is at most one."""
    return next(iter(stored.get(name) or ()), None) or {}


def _pool(stored: Stored) -> Stored:
    path = _single(stored, "target").get("path") or stored.get("path")
    return stored | {"path": path, "target": {"path": path} if path else None, "active": True}


def _volume(stored: Stored) -> Stored:
    return stored | {"path": stored["id"], "capacity": stored.get("size"), "imported": False}


def _file(stored: Stored) -> Stored:
    """A cloud-init disk or an Ignition file. Its id is the volume's key, a semicolon and a random UUID."""
    return stored | {"path": stored["id"].rpartition(";")[0] or stored["id"]}


def _network(stored: Stored) -> Stored:
    for record in _single(stored, "dns").get("srvs") or ():
        record.update({name: int(record[name]) for name in ("port", "weight", "priority") if record.get(name)})
    return stored | {"active": True, "taken_over": True}


def _domain(stored: Stored) -> Stored:
    """Its empty strings stay, since a configuration may have them too."""
    consoles = [_without_blanks(item) for item in stored.get("console") or ()]
    for console in consoles:
        console["target_port"] = int(port) if str(port := console.get("target_port")).isdecimal() else None
    return stored | {"console": consoles, "persistent": True, "origin": "dmacvicar"}


_CONVERTERS: Final[dict[str, Callable[[Stored], Stored]]] = {
    "pool": _pool,
    "volume": _volume,
    "file": _file,
    "network": _network,
}
