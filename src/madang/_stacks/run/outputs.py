"""The outputs in the states of units. Reading them starts no provider."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure
from madang._base.records import replace
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.model import Value
from madang._language.values.redaction import Redactor
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.selected_workspace import check_selected_workspace
from madang._operations.services import Services
from madang._operations.state_access import read_store
from madang._operations.storage import Storage
from madang._plans.model import Plan
from madang._providers.builtin.remote_state import open_remote_backend
from madang._stacks.discovery.queue import missing_units
from madang._stacks.discovery.tree import UnitTree, is_stack
from madang._stacks.run.arguments import backend_flags, extra_environment, state_flag
from madang._stacks.run.credentials import from_command, with_role
from madang._stacks.run.inputs import as_variables
from madang._stacks.run.mocks import reads_state, with_mocks
from madang._stacks.run.old_copies import own_old_copies
from madang._stacks.run.settings import RunSettings
from madang._stacks.run.stranded_state import refuse_stranded_state
from madang._stacks.terragrunt.context import CONFIG_NAME
from madang._stacks.terragrunt.layout import WorkingCopy
from madang._stacks.terragrunt.model import AssumedRole, Dependency, OutputSource, RemoteState, Unit
from madang._stacks.unit_names import is_root
from madang._stacks.workdir.backend_settings import backend_settings
from madang._stacks.workdir.working_copy import locate_dependency, refresh_alone
from madang._state.backends.context import StatePaths
from madang._state.backends.protocol import StateStore
from madang._state.borrowed_secrets import borrow_outputs
from madang._state.model import Snapshot, StateOutput
from madang._state.recovery import read_journal

if TYPE_CHECKING:
    from madang._stacks.run.handover import Handover
    from madang._stacks.terragrunt.reader import TerragruntReader

NO_OUTPUTS = "Dependency has no outputs"
# Runs a step where the unit's output command would be: after init, and between its hooks.
AsOutput = Callable[[Unit, Callable[[], None]], None]


class NoOutputs(DiagnosticError):
    """A dependency has neither outputs nor mocks for this command."""


class DependencyOutputs:
    """Reads each unit's outputs once in a run."""

    def __init__(self, reader: TerragruntReader, settings: RunSettings, as_output: AsOutput) -> None:
        self.key_of: Callable[[Path], Path] = cache(lambda config: _identity_of(self.unit_at(config)))
        self._stateless: set[Path] = set()
        self._as_output = as_output
        self._reader = reader
        self._settings = settings
        self._known: dict[Path, Mapping[str, StateOutput]] = {}
        self._locks: dict[Path, threading.RLock] = {}
        self._reading: set[Path] = set()
        self._planned: dict[Path, Mapping[str, StateOutput]] = {}

    def unit_at(self, config: Path) -> Path:
        """The unit that a dependency's path means. With --roots, that may be a plain root."""
        if not self._reader.context.with_roots or config.name != CONFIG_NAME or os.path.lexists(config):
            return config
        from madang._stacks.roots.repository_roots import roots_of

        found = roots_of(self._reader).at(config.parent)
        if found[1:]:
            detail = (
                f"{config.parent} has several workspaces, so its outputs are not one set. Choose with TF_WORKSPACE."
            )
            raise failure("Dependency has several states", detail)
        return found[0] if found else config

    def has_state(self, config: Path) -> bool:
        """False if the unit's plan found nothing in its state."""
        return self.key_of(config) not in self._stateless

    def lock_of(self, config: Path) -> threading.RLock:
        """The lock for whoever changes the unit's working copy."""
        return self._locks.setdefault(self.key_of(config), threading.RLock())

    def stored(self, config: Path) -> Mapping[str, StateOutput]:
        key = self.key_of(config)
        if (known := self._known.get(key)) is not None:
            return known
        with self.lock_of(config):
            if key in self._reading:
                raise failure("Units depend on each other", f"{config.parent} needs its own outputs, by way of others.")
            if (known := self._known.get(key)) is None:
                self._reading.add(key)
                try:
                    snapshot = self._read(self.unit_at(config))
                finally:
                    self._reading.remove(key)
                known = self._known[key] = snapshot.state.outputs if snapshot else {}
            return known

    def learn(self, config: Path, outputs: Mapping[str, StateOutput] | None) -> None:
        """Record a unit's outputs, or with None that they have to be read again."""
        if outputs is None:
            self._known.pop(self.key_of(config), None)
        else:
            self._known[self.key_of(config)] = outputs

    def learn_plan(self, config: Path, plan: Plan) -> None:
        """Record which outputs of the unit's plan are secret, and whether it has a state."""
        if not (plan.previous.state.objects or plan.previous.state.outputs):
            self._stateless.add(self.key_of(config))
        borrowed = BorrowedSecrets(plan.hidden)
        self._planned[self.key_of(config)] = {
            item.name: StateOutput(item.after, item.sensitive, hidden=borrowed.found_in(item.after))
            for item in plan.outputs
        }

    def handover_of(self, config: Path, after: Value | None) -> Handover:
        from madang._stacks.run.handover import Handover

        key = self.key_of(config)
        return Handover(self._known.get(key), self._planned.get(key, {}), after, self.has_state(config))

    def take_over(self, config: Path, handover: Handover) -> None:
        self.learn(config, handover.stored)
        self._planned[self.key_of(config)] = handover.planned
        if not handover.has_state:
            self._stateless.add(self.key_of(config))

    def lend(self, config: Path, redactor: Redactor) -> None:
        """Give the redactor the secrets among the outputs that have been read or planned."""
        for outputs in (self._known, self._planned):
            borrow_outputs(redactor, outputs.get(self.key_of(config), {}))

    def values(self, config: Path, dependency: Dependency) -> dict[str, Value]:
        # The units of a stack are asked for one by one. The stack itself has only its mocks.
        if not reads_state(dependency) or (is_stack(dependency.config) and dependency.config.is_file()):
            return {}
        if not (dependency.config.is_file() or is_root(self.unit_at(dependency.config))):
            missing = missing_units(UnitTree(self._reader, config.parent.parent), [config])
            if known := [item for item in missing if item.is_error]:
                raise DiagnosticError(*known)
            raise failure("Dependency is not a unit", f"There is no {dependency.config}.", dependency.where)
        return {name: output.value for name, output in self.stored(dependency.config).items()}

    def source_for(self, config: Path) -> OutputSource:
        def outputs(dependency: Dependency) -> Value | None:
            found = with_mocks(dependency, self.values(config, dependency), self._reader.context.command)
            if found is None and reads_state(dependency) and dependency.is_required:
                raise no_outputs(dependency, self._reader.context.command)
            return found

        return outputs

    def environment_of(self, unit: Unit) -> dict[str, str]:
        return self.environment_in(unit.folder, unit.role)

    def environment_in(self, folder: Path, role: AssumedRole | None = None) -> dict[str, str]:
        given = from_command(self._settings.auth_command, folder, self._reader.context.environment)
        return with_role(self._settings.role or role, folder, given)

    def _read_root(self, config: Path) -> Snapshot | None:
        from madang._stacks.roots.repository_roots import roots_of
        from madang._stacks.run.recorded_backend import location_for

        root = roots_of(self._reader).all[config]
        settings = root.settings(self.environment_in(config.parent))
        context = OperationContext(settings, Services(redactor=self._reader.context.redactor.for_unit()))
        configuration = Configuration.of_folder(context, quiet=True).accept_invalid_inputs()
        return read_store(context, configuration.storage.store_at(location_for(configuration, root.init_settings)))

    def _read(self, config: Path) -> Snapshot | None:
        if is_root(config):
            return self._read_root(config)
        outline = self._reader.state_outline(config)
        if outline and outline.remote_state and _is_self_contained(outline, self._reader.context.environment):
            # It fails if the module has more to say, as about encryption.
            with suppress(DiagnosticError):
                store = self._store(outline, outline.remote_state)
                # The journal of an interrupted apply may have later outputs, and only the module can replay it.
                if not read_journal(store.journal).checkpoints:
                    snapshot = store.read()
                    # Mocks must not stand in for a state that an old working copy has.
                    if snapshot or not own_old_copies(self._copy(outline), outline):
                        return snapshot
        unit, found = self._reader.unit(config, self.source_for(config)), list[Snapshot | None]()
        if _hooks_may_choose_state(unit):
            self._as_output(unit, lambda: found.append(self._read_in_copy(unit)))
            if not found:
                raise failure("Cannot read outputs", f"A hook of {unit.folder} failed.")
            return found[-1]
        refresh_alone(self._copy(unit), unit, self._context(unit).environment, Diagnostics())
        return self._read_in_copy(unit)

    def _store(self, unit: Unit, remote: RemoteState) -> StateStore:
        context = self._context(unit)
        folder = context.folder if context.folder.is_dir() else unit.folder
        backend_context = replace(Storage(context, None).backend_context, folder=folder)
        backend = open_remote_backend(remote.backend, backend_settings(remote), backend_context)
        check_selected_workspace(context, backend.workspaces)
        return backend.store(context.settings.workspace)

    def _read_in_copy(self, unit: Unit) -> Snapshot | None:
        from madang._stacks.run.recorded_backend import location_for

        context = self._context(unit)
        context = context.with_settings(state_paths=StatePaths(state_flag(unit, context.environment)))
        configuration, copy = Configuration.of_folder(context), self._copy(unit)
        store = configuration.storage.store_at(location_for(configuration, backend_flags(unit, context.environment)))
        refuse_stranded_state(configuration.storage, copy, own_old_copies(copy, unit), lambda: store)
        return read_store(context, store)

    def _copy(self, unit: Unit) -> WorkingCopy:
        return locate_dependency(self._reader.context, unit, in_tree=self._settings.in_tree)

    def _context(self, unit: Unit) -> OperationContext:
        folder = self._copy(unit).module_dir
        environment = as_variables(unit.inputs) | self.environment_of(unit) | extra_environment(unit, "output")
        settings = OperationSettings(folder=folder, launch_folder=folder, environment=environment)
        return OperationContext(settings, Services(redactor=self._reader.context.redactor.for_unit()))


def _identity_of(config: Path) -> Path:
    """The same whichever link leads to the unit's folder. Units whose files are links to one file stay apart."""
    return config.parent.resolve() / config.name if os.path.isfile(config) else config.resolve()


def _hooks_may_choose_state(unit: Unit) -> bool:
    """Whether a hook could choose the state, as by selecting a workspace. Terragrunt runs hooks in just this case."""
    block, remote = unit.terraform, unit.remote_state
    hooks = (*block.before_hooks, *block.after_hooks, *block.error_hooks)
    commands = {name for hook in hooks if hook.enabled for name in hook.commands}
    is_early = not commands.isdisjoint(("terragrunt-read-config", "init-from-module", "init", "output"))
    return is_early and (remote is None or remote.disable_dependency_optimization)


def _is_self_contained(unit: Unit, environment: Mapping[str, str]) -> bool:
    """Whether remote_state alone says where the state is.

    A backend block that is written by hand may have settings of its own, and flags may add to any.
    """
    remote = unit.remote_state
    if remote is None or remote.disable_dependency_optimization:
        return False
    if backend_flags(unit, environment) or state_flag(unit, environment):
        return False
    is_relative = remote.backend == "local" and not os.path.isabs(str(remote.config.get("path")))
    return remote.generate is not None and remote.generate[1] != "skip" and not is_relative and not remote.encryption


def no_outputs(dependency: Dependency, command: str) -> NoOutputs:
    mocks = f'its mock_outputs are not allowed for "{command}"' if dependency.mocks is not None else "no mock_outputs"
    advice = " With --all or --planned-outputs, a plan takes them from that unit's plan." if command == "plan" else ""
    detail = f'"{dependency.name}" has no outputs in its state, and {mocks}. Apply it first.{advice}'
    return NoOutputs(*failure(NO_OUTPUTS, detail, dependency.where).diagnostics)
