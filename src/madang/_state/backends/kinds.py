"""The kinds of backend. Each is a package whose `backend` module has a SCHEMA and `open_backend(settings, context)`.

A module may also list the settings that one engine lacks, as TERRAFORM_ONLY and OPENTOFU_ONLY, with a dot for a nested
one, and may set HAS_WORKSPACES to False. The cloud block counts as a kind, and shares its package with "remote".
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from madang._base.diagnostics import Range, failure, suggestion
from madang._language.schema.model import BlockSchema
from madang._language.values.json_codec import from_json, to_json
from madang._language.values.paths import PathError
from madang._state.backends.context import BackendContext
from madang._state.backends.protocol import Backend

_UNSUPPORTED_KINDS = ("cos", "oci", "oss")
CLOUD_KINDS = ("cloud", "remote")
_KNOWN_KINDS = (
    "azurerm",
    "consul",
    "gcs",
    "http",
    "kubernetes",
    "local",
    "pg",
    "s3",
    *CLOUD_KINDS,
    *_UNSUPPORTED_KINDS,
)
# A process that runs a server's workspace adds one, which gives another backend for the states that the server keeps.
REDIRECTS: list[Callable[[str, Mapping[str, Any], BackendContext], Backend | None]] = []


def backend_schema(kind: str, where: Range | None = None) -> BlockSchema:
    schema: BlockSchema = _module(kind, where).SCHEMA
    return schema


def one_sided_settings(kind: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The settings that OpenTofu lacks, and those that Terraform lacks."""
    module = _module(kind, None)
    return getattr(module, "TERRAFORM_ONLY", ()), getattr(module, "OPENTOFU_ONLY", ())


def single_in_terraform(kind: str) -> tuple[str, ...]:
    """The blocks that Terraform records as an object or null, and OpenTofu as a list of at most one."""
    return getattr(_module(kind, None), "SINGLE_IN_TERRAFORM", ())


def as_recorded(kind: str, settings: Mapping[str, Any], *, by_terraform: bool) -> dict[str, Any]:
    """The settings in one engine's form, where the two give a setting different types. Ours are Terraform's."""
    return _module(kind, None).as_recorded(settings, by_terraform=by_terraform) if kind == "cloud" else dict(settings)


def has_workspaces(kind: str) -> bool:
    return getattr(_module(kind, None), "HAS_WORKSPACES", True)


def without_nulls(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {name: without_nulls(item) for name, item in data.items() if item is not None}
    return [without_nulls(item) for item in data] if isinstance(data, list) else data


def open_backend(kind: str, settings: Mapping[str, Any], context: BackendContext) -> Backend:
    """Open a backend of that kind.

    `settings` is JSON data, perhaps by another engine's schema. The module gets each setting of its own.
    """
    for redirect in REDIRECTS:
        if other := redirect(kind, settings, context):
            return other
    module, paths = _module(kind, None), context.paths
    if kind != "local" and (paths.state or paths.state_out or paths.backup not in (None, "-")):
        detail = f'-state, -state-out and -backup name local files, and this folder uses the "{kind}" backend.'
        raise failure("Option needs the local backend", f'{detail} "madang state pull" prints its state.')
    type_, settings = module.SCHEMA.type, as_recorded(kind, settings, by_terraform=True)
    listed = {name: [settings[name]] for name in single_in_terraform(kind) if isinstance(settings.get(name), Mapping)}
    try:
        whole = to_json(from_json(without_nulls({**settings, **listed}), type_), type_)
    except PathError as problem:
        detail = f'The recorded settings do not fit madang\'s "{kind}" backend: {problem}.'
        raise failure("Unsupported backend setting", detail) from None
    backend: Backend = module.open_backend(whole, context)
    return backend


def _module(kind: str, where: Range | None) -> ModuleType:
    if kind not in _KNOWN_KINDS:
        raise failure("Unknown backend", f'There is no backend "{kind}".{suggestion(kind, _KNOWN_KINDS)}', where)
    if kind in _UNSUPPORTED_KINDS:
        raise failure("Unsupported backend", f'madang does not have the "{kind}" backend yet.', where)
    return import_module(f"{__package__}.cloud.remote_backend" if kind == "remote" else f"{__package__}.{kind}.backend")
