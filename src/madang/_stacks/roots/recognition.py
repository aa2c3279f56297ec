"""Whether a folder is a root, going by what is in it and where it lies."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import Final, NamedTuple

from madang._base.diagnostics import DiagnosticError
from madang._language.config.sources import is_configuration
from madang._language.eval.evaluator import evaluate
from madang._language.hcl.body import Block, BodySchema
from madang._language.hcl.expressions import JsonObject, ObjectConstructor
from madang._language.hcl.static import as_list
from madang._stacks.roots.expression_walk import written_arguments
from madang._stacks.roots.module_folders import REMOTE_STATE, ModuleFolder

_STATES: Final = ("terraform.tfstate", "terraform.tfstate.d")
_OF_MODULES: Final = ("modules", "module", "_modules", "terraform-modules", "tf-modules", "vendor")
_OF_EXAMPLES: Final = ("examples", "example", "samples", "tests", "fixtures", "testdata")
_ENVIRONMENTS: Final = (
    *("dev", "develop", "development", "sandbox", "qa", "uat", "acc", "int"),
    *("stage", "staging", "stg", "preprod", "prod", "production", "prd"),
)


class RootVerdict(NamedTuple):
    is_root: bool
    reason: str  # which goes on from "because"


NO_SIGN: Final = RootVerdict(False, "it has no backend, provider block, state or terraform_remote_state")


def by_content(folder: ModuleFolder, names: Collection[str]) -> RootVerdict:
    """What a folder's files say. `names` is all that is in it. Raises DiagnosticError."""
    if any(map(_expects_providers, folder.blocks("terraform", "configuration_aliases"))):
        return RootVerdict(False, "it expects its providers from a caller")
    if folder.backend:
        return RootVerdict(True, "it has a backend")
    if not has_state(names) and not {"examples", "example"}.isdisjoint(names):
        return RootVerdict(False, "it has examples as a module does, and no backend or state")
    if folder.remote_states:
        return RootVerdict(True, f"it has a {REMOTE_STATE}")
    if not all(map(_is_proxy, folder.blocks("provider"))):
        return RootVerdict(True, "it configures a provider")
    return RootVerdict(True, "it has a state") if has_state(names) else NO_SIGN


def has_state(names: Collection[str]) -> bool:
    return any(name in names for name in _STATES)


def by_place(module: ModuleFolder, working_folder: Path, top: Path) -> RootVerdict | None:
    """A verdict against a folder that lies among modules, examples or tests. `top` is that of the repository.

    To work in a folder of examples is to ask for them, so for those only the way down from the working folder counts.
    """
    folder = module.path
    start = Path(os.path.commonpath([folder, working_folder]))
    for at in (folder, *folder.parents):
        name, is_below = at.name.lower(), start in at.parents
        if is_below and (name in _OF_EXAMPLES or (name == "test" and not _is_environment(at, module))):
            return RootVerdict(False, f'it lies in "{at.name}", with examples or tests')
        if name in _OF_MODULES and not _names_its_state(module):
            return RootVerdict(False, f'it lies in "{at.name}", and has no backend settings of its own')
        if at in (top, at.parent):
            break
    return None


def _is_environment(test: Path, module: ModuleFolder) -> bool:
    """Whether a folder named "test" is one like "prod"."""
    beside = [name.lower() for name in os.listdir(test.parent)] if os.path.isdir(test.parent) else []
    if any(name in _ENVIRONMENTS for name in beside):
        return True
    return not any(map(is_configuration, beside)) and _names_its_state(module)


def _names_its_state(module: ModuleFolder) -> bool:
    """Whether its backend block has settings. Modules for Terragrunt have an empty one."""
    try:
        return bool(module.backend and any(written_arguments(module.backend.body)))
    except DiagnosticError:
        return False


def _is_proxy(provider: Block) -> bool:
    """Whether it is the older way for a module to say that its caller must pass a provider."""
    return [item.name for item in written_arguments(provider.body)] == ["alias"]


def _expects_providers(settings: Block) -> bool:
    required = settings.body.partial_content(BodySchema(blocks={"required_providers": ()}))[0].blocks
    entries = (item.expression for block in required for item in block.body.attributes().values())
    pairs = (pair for entry in entries if isinstance(entry, ObjectConstructor | JsonObject) for pair in entry.items)
    return any(evaluate(key, None) == "configuration_aliases" and as_list(value) for key, value in pairs)
