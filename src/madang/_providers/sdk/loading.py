"""Finding a provider's code and running it: a file beside the root module, or else an entry point."""

from __future__ import annotations

import hashlib
import sys
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from secrets import token_hex
from types import ModuleType
from typing import TYPE_CHECKING, Final

from madang._base.diagnostics import failure, suggestion
from madang._base.extras import install_command
from madang._base.versions import Constraints
from madang._providers.sdk.definition import ProviderDefinition, define
from madang._providers.sdk.errors import DefinitionError, describe

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

FOLDER: Final = "providers"
GROUP: Final = "madang.providers"


@dataclass(frozen=True, slots=True)
class ProviderCode:
    """A provider's loaded module. One of `text` and `entry_point` is set."""

    name: str
    place: str  # where it was found, for messages
    definition: ProviderDefinition
    module: ModuleType
    text: bytes | None = None
    entry_point: EntryPoint | None = None

    @property
    def fingerprint(self) -> str:
        """A digest of the code: the file, or the source files in the folder of an installed package."""
        texts = [self.text or b""]
        if self.entry_point and self.module.__file__:
            file = Path(self.module.__file__)
            texts = [
                item.read_bytes() for item in (sorted(file.parent.rglob("*.py")) if self.module.__package__ else [file])
            ]
        return hashlib.sha256(b"\0".join(texts)).hexdigest()

    @property
    def is_bundled(self) -> bool:
        """Whether it comes with madang, and so changes with each upgrade."""
        return self.module.__name__.startswith("madang.")

    def explain_import(self, problem: ImportError) -> str:
        return _install_advice(self.name, self.entry_point, problem)

    def check_version(self, constraints: Constraints) -> None:
        version = self.definition.version
        if version and constraints and not constraints.allows(version):
            detail = f'The Python provider "{self.name}" is version {version}, and "{constraints}" is asked for.'
            raise failure("No suitable provider version", detail)

    def release(self) -> None:
        """Remove the module from `sys.modules`, if it was loaded from a file."""
        if self.text is not None:
            sys.modules.pop(self.module.__name__, None)


def load(name: str, folder: Path) -> ProviderCode:
    """Find a Python provider, and run its module. Call `release` on the result when done with it."""
    path = folder / FOLDER / f"{name}.py"
    entry_point = None if path.exists() else _entry_point(name, path)
    text = None if entry_point else path.read_bytes()
    # A name of its own, so that projects in one process never share a module. Dataclasses look it up there.
    module = ModuleType(f"_madang_provider_{token_hex(8)}")
    private_name, refuse = module.__name__, partial(failure, "Invalid Python provider")
    place = entry_point.value if entry_point else f"{FOLDER}/{path.name}"
    try:
        if entry_point:
            module = import_module(entry_point.module)
        else:
            module.__file__, sys.modules[private_name] = str(path), module
            # Not imported, which would write __pycache__ into the user's folder.
            exec(compile(text or b"", path, "exec", dont_inherit=True), vars(module))
        return ProviderCode(name, place, define(name, module), module, text, entry_point)
    except (Exception, SystemExit) as problem:
        sys.modules.pop(private_name, None)
        if isinstance(problem, DefinitionError):
            raise refuse(f"In {place}, {problem}.") from None
        if isinstance(problem, ImportError) and (advice := _install_advice(name, entry_point, problem)):
            raise failure("Provider's package not installed", advice) from None
        raise refuse(f"{place} could not be loaded. {describe(problem, folder)}") from None


def _entry_point(name: str, path: Path) -> EntryPoint:
    from importlib.metadata import entry_points

    installed = entry_points(group=GROUP)
    if name in installed.names:
        return installed[name]
    hint = suggestion(name, {*installed.names, *(item.stem for item in path.parent.glob("*.py"))})
    detail = (
        f"There is no {FOLDER}/{path.name} beside the root module, and no installed package offers a provider "
        f'named "{name}". Python providers are never downloaded.{hint}'
    )
    raise failure("Provider not found", detail)


def _install_advice(name: str, entry_point: EntryPoint | None, problem: ImportError) -> str:
    """How to install a missing package, if the provider's distribution has an extra of the provider's name."""
    command = install_command(entry_point.dist.requires if entry_point and entry_point.dist else None, name)
    if not command:
        return ""
    return f'The provider "{name}" needs {problem.name or "a package"}, from the extra of that name:\n  {command}'
