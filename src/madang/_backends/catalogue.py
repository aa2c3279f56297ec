"""The kinds of backend, and the settings that each takes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from madang._backends.local import LocalBackend, StatePaths
from madang._backends.protocol import Backend
from madang._diagnostics import Range, failure, suggestion
from madang._schema.model import AttributeSchema, BlockSchema
from madang._values.types import STRING

_SCHEMAS = {
    "local": BlockSchema({name: AttributeSchema(STRING, optional=True) for name in ("path", "workspace_dir")}),
}
_OF_THE_PEERS = ("azurerm", "consul", "cos", "gcs", "http", "kubernetes", "oci", "oss", "pg", "remote", "s3")


def backend_schema(kind: str, where: Range | None = None) -> BlockSchema:
    if kind in _OF_THE_PEERS:
        raise failure("Unsupported backend", f'madang does not have the "{kind}" backend yet.', where)
    if kind not in _SCHEMAS:
        detail = f'There is no backend "{kind}".{suggestion(kind, [*_SCHEMAS, *_OF_THE_PEERS])}'
        raise failure("Unknown backend", detail, where)
    return _SCHEMAS[kind]


def open_backend(kind: str, settings: Mapping[str, Any], folder: Path, paths: StatePaths) -> Backend:
    """`settings` is JSON data that fits the kind's schema."""
    backend_schema(kind)
    return LocalBackend(folder, settings.get("path"), settings.get("workspace_dir"), paths)
