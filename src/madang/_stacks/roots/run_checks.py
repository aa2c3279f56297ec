"""What is refused, or warned of, before roots run: a shared state or data folder, and an order that is a guess."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from madang._base.diagnostics import Diagnostic, DiagnosticError, error, failure, warning
from madang._stacks.roots.repository_roots import Roots
from madang._stacks.roots.roots_file import ROOTS_FILE
from madang._stacks.unit_names import is_root
from madang._state.backends.state_address import StateAddress

_LISTED: Final = 5
_WITHOUT_STATE: Final = ("validate", "fmt", "version", "get", "output", "show")  # or they only read it


def guess_warnings(roots: Roots, configs: Collection[Path]) -> Iterator[Diagnostic]:
    """A warning for each state that these units read, and whose owner could be any of several."""
    for guess in roots.guesses:
        if guess.reader in configs and len(guess.owners) > 1:
            names = [roots.name(owner) for owner in guess.owners]
            listed = ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if names[_LISTED:] else "")
            detail = (
                f"{roots.name(guess.reader)} reads a state that could be that of {listed}. It runs after all of "
                f'them that do not need it. To say which it is, give it "after" in {ROOTS_FILE}.'
            )
            yield warning("Cannot tell whose state this is", detail, guess.where).without_excerpt()


def refuse_guessed_order(roots: Roots, configs: Collection[Path]) -> None:
    """Refuse to destroy two units of which either may need the other."""
    for reader, (owner,), where in roots.undecided:
        if reader in configs and owner in configs:
            detail = (
                f"{roots.name(reader)} and {roots.name(owner)} may each need the other's state, so the wrong one "
                f'could be destroyed first. Say what each needs with "after" in {ROOTS_FILE}.'
            )
            raise DiagnosticError(error("Cannot tell the order of the destroy", detail, where).without_excerpt())


def refuse_sharing(roots: Roots, configs: Collection[Path]) -> None:
    """Refuse to run these units if one lacks a data folder or a state of its own."""
    _refuse_shared_data_dirs(roots, configs)
    if roots.context.command not in _WITHOUT_STATE:
        _refuse_shared_states(roots, configs)


def _refuse_shared_states(roots: Roots, configs: Collection[Path]) -> None:
    """Refuse to run a unit whose state is also another's, whether or not that one runs too."""
    owners: dict[StateAddress | None, list[Path]] = {}
    for config, address in roots.states.items():
        if address.is_known:
            owners.setdefault(address, []).append(config)
    for config in configs:
        for other in owners.get(roots.state_of(config), ()):
            plain = [roots.all[at] for at in (config, other) if is_root(at)]
            if other != config and plain and (other in configs or _has_state_in_files(roots, other)):
                detail = (
                    f"{roots.name(config)} and {roots.name(other)} have the same state, so each would destroy what "
                    f"the other makes. Give each its own in its backend block, or exclude one in {ROOTS_FILE}."
                )
                where = backend.range if (backend := plain[0].module.backend) else None
                raise DiagnosticError(error("Roots share a state", detail, where).without_excerpt())


def _has_state_in_files(roots: Roots, config: Path) -> bool:
    with suppress(DiagnosticError):
        return not is_root(config) or roots.all[config].written_state == roots.state_of(config)
    return False


def _refuse_shared_data_dirs(roots: Roots, configs: Collection[Path]) -> None:
    """Refuse roots that would overwrite each other's modules and record of the backend."""
    users: dict[str, Path] = {}
    for config in filter(is_root, configs):
        data_dir = os.path.realpath(roots.all[config].settings().data_dir)
        if (other := users.setdefault(data_dir, config)).parent != config.parent:
            detail = (
                f"TF_DATA_DIR gives {roots.name(other)} and {roots.name(config)} the same folder, so one could end "
                "up with the other's modules or state. Unset it, or give a path inside each root, such as .data."
            )
            raise failure("Roots share a data folder", detail)
