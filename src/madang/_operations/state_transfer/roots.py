"""The two ends of a move: opening the other root, telling one state from another, and locking both."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import dataclass
from madang._operations.context import OperationContext
from madang._operations.requests import Locking, OperationSettings
from madang._operations.state_lock import locked_as_found
from madang._state.backends.local.backend import LocalStore
from madang._state.backends.protocol import StateStore
from madang._state.manager import StateManager

T = TypeVar("T")

_UNIT_FILES = ("terragrunt.hcl", "terragrunt.hcl.json")


@dataclass(frozen=True, slots=True)
class Root:
    """A root module with the state of one of its workspaces."""

    context: OperationContext
    store: StateStore

    @property
    def home(self) -> Path:
        return home_of(self.context)

    @property
    def place(self) -> str:
        """The state's whole name, which is the same from any folder."""
        is_local = isinstance(self.store, LocalStore)
        return str((self.context.folder / self.store.name).resolve()) if is_local else self.store.name

    def name_for(self, other: Root) -> str:
        """The name by which a move with `other` knows this state.

        Two local states may be copied together. But if the other one is shared, a copy of this file on another
        machine must not pass for it: the objects would leave the shared state, for a file that may be thrown away.
        """
        if not isinstance(self.store, LocalStore):
            return self.store.name
        if isinstance(other.store, LocalStore):
            return os.path.relpath(self.place, other.home)
        return f"{os.uname().nodename}:{self.place}"


def home_of(context: OperationContext) -> Path:
    """The folder that the user knows a root by. A unit runs in a working copy."""
    return (context.settings.unit.folder or context.folder).resolve()


def in_other_root(
    context: OperationContext, folder: str, workspace: str | None, work: Callable[[OperationContext], T]
) -> T:
    """Do some work in another root, as a command would that was run there from the same shell."""
    path = (home_of(context) / folder).resolve()

    def chosen(other: OperationContext) -> OperationContext:
        return other.with_settings(environment={**other.environment, "TF_WORKSPACE": workspace}) if workspace else other

    if path == home_of(context):
        return work(chosen(context))
    if not path.is_dir():
        raise failure("No such folder", f"There is no folder {path}.")
    environment = dict(context.settings.unit.outer_environment or context.environment)
    if (name := environment.get("TF_DATA_DIR")) and (path / name).resolve() == context.settings.data_dir.resolve():
        del environment["TF_DATA_DIR"]  # That folder records this root's backend and workspace.
    settings = OperationSettings(folder=path, launch_folder=path, environment=environment, via=context.settings.via)
    if environment.get("MADANG_NO_TERRAGRUNT") or not any((path / name).is_file() for name in _UNIT_FILES):
        return work(chosen(OperationContext(settings, context.services)))
    if context.services.in_unit is None:
        raise failure("Unit not reachable", f"{path} is a Terragrunt unit, which only the command line opens for this.")
    results: list[T] = []
    problems: list[DiagnosticError] = []

    def attempt(found: OperationSettings) -> None:
        # The unit's rules for errors must neither repeat this work nor ignore its failure.
        try:
            results.append(work(chosen(OperationContext(found, context.services))))
        except DiagnosticError as problem:
            problems.append(problem)

    context.services.in_unit(settings, context.services, attempt)
    if not results:
        raise problems[0] if problems else failure("Unit not reachable", f"No command can be run in {path}.")
    return results[0]


@contextmanager
def both_locked(first: Root, second: Root, timeout: float) -> Iterator[tuple[StateManager, StateManager]]:
    """Lock two states. Every run takes the locks in the order of their names, so two never wait for each other."""
    if first.place == second.place:
        detail = f'Both ends have the state {first.place}. Within one state, use "state mv" without -to.'
        raise failure("Same state at both ends", detail)
    with ExitStack() as locks:
        held = {
            root.place: locks.enter_context(
                locked_as_found(root.context, root.store, "state-mv", Locking(timeout=timeout))
            )
            for root in sorted((first, second), key=lambda root: root.place)
        }
        for state_manager in held.values():
            state_manager.check_alone()
        yield held[first.place], held[second.place]
