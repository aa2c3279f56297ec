"""One command in one plain root, in the root's own folder and after an init."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from madang._base.records import replace
from madang._operations.context import OperationContext
from madang._operations.services import Services, ignore
from madang._plans.model import PlanWithSchemas
from madang._stacks.roots.root import Root
from madang._stacks.roots.variables import typed_flags
from madang._stacks.run.arguments import WITHOUT_INIT, with_flags
from madang._stacks.run.engine_calls import run_checked
from madang._stacks.run.frontend import EngineCall
from madang._stacks.run.remote_states import RemoteStates
from madang._stacks.run.resources import RunResources
from madang._stacks.run.results import UnitRunResult
from madang._stacks.run.unit_guards import refuse_early_destroy
from madang._stacks.unit_names import place_of
from madang._state.backends.protocol import StateStore


class RootRun:
    def __init__(self, shared: RunResources, root: Root, result: UnitRunResult, remote: RemoteStates) -> None:
        self._shared = shared
        self._root = root
        self._result = result
        self._remote = remote
        self._settings = root.settings(shared.outputs.environment_in(root.config.parent))
        self._is_initialised = not shared.settings.auto_init

    @property
    def scratch_folder(self) -> Path:
        """A place for a plan that is only to be shown. The root's workspaces run side by side, so each has its own."""
        return self._settings.data_dir / "plans" / self._settings.workspace

    def run(self, words: Sequence[str], capture: Callable[[str], None] | None = None) -> None:
        """Run one of the engine's commands. Raises DiagnosticError."""
        # A root's workspaces share its data folder.
        with self._shared.outputs.lock_of(self._root.config.parent):
            # Nothing tells whether a pull has changed a module or a provider, and an idle init is quick.
            if not self._is_initialised and words[0] not in WITHOUT_INIT:
                variables = (
                    f"-{name}={text}" for name, text in typed_flags(self._shared.context, words[0], "var", "var-file")
                )
                self._call(["init", "-input=false", *variables], lambda _: None)
                self._is_initialised = True
            self._call(words, capture)

    def _call(self, words: Sequence[str], capture: Callable[[str], None] | None) -> None:
        shared, settings = self._shared, self._settings
        if words[0] == "init":
            words = with_flags(words, [f"-backend-config={setting}" for setting in self._root.backend_config])
        call = EngineCall(
            unit=place_of(self._root.config),
            words=words,
            base=OperationContext(
                replace(
                    settings,
                    policies=replace(shared.settings.policies, base=shared.context.folder),
                    unit=replace(settings.unit, remote_states=self._remote.known, explains_drift=shared.explains_drift),
                ),
                Services(
                    cancellation=shared.cancellation,
                    redactor=self._remote.redactor,
                    budget=shared.budget,
                    check_plan=self._take_plan,
                ),
            ),
            check_first=ignore,
            capture=capture,
            take_report=partial(setattr, self._result, "planned") if shared.settings.in_tree else None,
        )
        run_checked(call, shared.frontend, self._result)

    def _take_plan(self, planned: PlanWithSchemas, store: StateStore) -> None:
        refuse_early_destroy(planned.plan, self._root.config, self._shared.needed_later)
        self._result.planned = planned
