"""The kinds of backend. Each is a module under `kinds`, with a SCHEMA and an `open_backend(settings, context)`."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from madang._backends.context import BackendContext
from madang._backends.protocol import Backend
from madang._diagnostics import Range, failure, suggestion
from madang._schema.model import BlockSchema

_OF_THE_PEERS = ("azurerm", "consul", "cos", "gcs", "http", "kubernetes", "local", "oci", "oss", "pg", "remote", "s3")


def backend_schema(kind: str, where: Range | None = None) -> BlockSchema:
    schema: BlockSchema = _module(kind, where).SCHEMA
    return schema


def open_backend(kind: str, settings: Mapping[str, Any], context: BackendContext) -> Backend:
    """`settings` is JSON data that fits the kind's schema."""
    backend: Backend = _module(kind, None).open_backend(settings, context)
    return backend


def _module(kind: str, where: Range | None) -> ModuleType:
    if kind not in _OF_THE_PEERS:
        raise failure("Unknown backend", f'There is no backend "{kind}".{suggestion(kind, _OF_THE_PEERS)}', where)
    name = f"{__package__}.kinds.{kind}"
    if find_spec(name) is None:
        raise failure("Unsupported backend", f'madang does not have the "{kind}" backend yet.', where)
    return import_module(name)
