"""Refusing units whose state a worker would lose, or would not find and so make everything again."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Final

from madang._base.diagnostics import DiagnosticError, failure
from madang._language.values.json_codec import parse_json
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._stacks.roots.repository_roots import roots_of
from madang._stacks.run.recorded_backend import rests_on_record
from madang._stacks.terragrunt.model import Outline, Unit
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.unit_names import is_root, unit_name
from madang._stacks.workdir.state_checks import has_objects
from madang._stacks.workdir.working_copy import local_module, locate, prepare
from madang._state.backends.protocol import DEFAULT_WORKSPACE

_LISTED: Final = 10
_REMOTE_BACKEND: Final = re.compile(r'backend"?[\s:{]+"?(?!local\b)\w|\bcloud"?[\s:]*\{')
_CHOOSES_WORKSPACE: Final = re.compile(rb"TF_WORKSPACE|workspace\W+select")
_LOCAL, _NOT_MOVED, _TYPED = "Units have local state", "States have not been moved", "Backends are set by init alone"
_SELECTED: Final = "Workspaces are selected on this machine alone"
_ADVICE: Final = {
    _SELECTED: (
        'In these, "workspace select" has chosen another workspace than the default one, which a worker would use. '
        "Name the one that you mean in TF_WORKSPACE."
    ),
    _LOCAL: "A worker keeps no files, so these states would be lost. Give each a backend that the workers can reach.",
    _NOT_MOVED: (
        "These have a backend, but their objects are still in a file on this disk, and a worker would make them "
        'again. Run "madang init -migrate-state" in each, or delete the file if that has been done.'
    ),
    _TYPED: (
        "In these, init has recorded another state than their files name, and a worker has only the files. "
        "Run init again, or put the settings in the backend block or under backend_config in the roots file."
    ),
}


def refuse_local_state(reader: TerragruntReader, configs: Collection[Path]) -> None:
    """What cannot be told here, as of a backend that rests on outputs, the worker refuses before it plans."""
    found: dict[str, list[str]] = {}
    for config in configs:
        with suppress(DiagnosticError):  # The unit's own run reports it.
            if fault := (_of_root if is_root(config) else _of_unit)(reader, config):
                found.setdefault(fault, []).append(unit_name(config, reader.context.folder))
    if found:
        raise DiagnosticError(*(it for fault, names in found.items() for it in _refusal(fault, names).diagnostics))


def _refusal(fault: str, names: list[str]) -> DiagnosticError:
    more = [f"and {len(names) - _LISTED} more"] if names[_LISTED:] else []
    return failure(fault, "\n  ".join([_ADVICE[fault], *sorted(names)[:_LISTED], *more]))


def _of_root(reader: TerragruntReader, config: Path) -> str | None:
    root = roots_of(reader).all[config]
    if root.state.kind == "local":
        return _LOCAL
    settings = root.settings()
    if not _has_backend_record(settings.data_dir):
        return _NOT_MOVED if _has_state_file(config.parent) else None
    configuration = Configuration.of_folder(OperationContext(settings), quiet=True).accept_invalid_inputs()
    return _TYPED if rests_on_record(configuration, root.init_settings) else None


def _of_unit(reader: TerragruntReader, config: Path) -> str | None:
    if (unit := reader.state_outline(config)) is None:
        return None
    if not (unit.remote_state.backend != "local" if unit.remote_state else _has_backend_block(reader, unit)):
        return _LOCAL
    copy = locate(reader.context, unit)
    if _rests_on_selection(reader, config, copy.module_dir):
        return _SELECTED
    if _has_backend_record(copy.module_dir / ".terraform"):
        return None
    is_left = _has_state_file(unit.folder) or any(map(has_objects, copy.cache_dir.parent.glob("**/terraform.tfstate")))
    return _NOT_MOVED if is_left else None


def _rests_on_selection(reader: TerragruntReader, config: Path, folder: Path) -> bool:
    """Whether the unit's workspace was selected by hand, and not by a hook that a worker runs too."""
    settings = OperationSettings(folder=folder, launch_folder=folder, environment=reader.context.environment)
    if settings.environment.get("TF_WORKSPACE") or settings.selected_workspace == DEFAULT_WORKSPACE:
        return False
    files = filter(None, (config, *reader.outline(config).includes.values()))
    return not any(_CHOOSES_WORKSPACE.search(file.read_bytes()) for file in files)


def _has_backend_record(data_dir: Path) -> bool:
    """Whether init has set up a remote backend here. It has then copied the state, or been told not to."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(parse_json((data_dir / "terraform.tfstate").read_bytes())["backend"]["type"] != "local")
    return False


def _has_backend_block(reader: TerragruntReader, unit: Unit) -> bool:
    if any(_REMOTE_BACKEND.search(block.contents) for block in unit.generate if not block.disable):
        return True
    source = unit.terraform.source
    module = local_module(Outline(config=unit.config, source=source))
    if source and module is None:
        module = prepare(reader.context, unit).module_dir
    blocks = (roots_of(reader).folders.at(folder).backend for folder in filter(None, (module, unit.folder)))
    return any(block and block.labels[:1] != ("local",) for block in blocks)


def _has_state_file(folder: Path) -> bool:
    return any(
        map(has_objects, (folder / "terraform.tfstate", *folder.glob("terraform.tfstate.d/*/terraform.tfstate")))
    )
