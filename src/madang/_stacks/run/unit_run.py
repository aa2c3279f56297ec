"""One command in one unit: its working copy, init if need be, hooks, and the rules for errors."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, Diagnostics, warning
from madang._base.files import write_atomically
from madang._base.records import replace
from madang._install.lock_file import LOCK_FILE
from madang._language.values.json_codec import format_json, to_json
from madang._language.values.model import type_of
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings, UnitSettings
from madang._operations.services import Services
from madang._plans.model import PlanWithSchemas
from madang._stacks.run.arguments import WITHOUT_INIT, backend_flags, extra_environment, extra_flags, with_flags
from madang._stacks.run.engine_calls import run_checked
from madang._stacks.run.error_rules import StepFailed, rule_for
from madang._stacks.run.evaluation import EvaluatedUnit
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.run.hooks import Hooks
from madang._stacks.run.inputs import as_variables, pending_among, with_nulls, write_for_debugging
from madang._stacks.run.resources import RunResources
from madang._stacks.run.results import UnitRunResult
from madang._stacks.run.unit_guards import UnitGuards, protected
from madang._stacks.terragrunt.context import command_of, is_destroying
from madang._stacks.terragrunt.layout import WorkingCopy, chosen_source
from madang._stacks.terragrunt.model import Ignore, Retry
from madang._stacks.workdir.backend_settings import init_settings
from madang._stacks.workdir.copy_marks import record_download_dir
from madang._stacks.workdir.state_checks import check_backend_block, state_in_cache
from madang._stacks.workdir.working_copy import INIT_REQUIRED, failing_as_download, locate, locate_dependency, refresh
from madang._state.backends.protocol import StateStore

_SIGNALS_FILE = "error-signals.json"


class UnitRun:
    def __init__(
        self, shared: RunResources, evaluated: EvaluatedUnit, result: UnitRunResult, *, is_dependency: bool = False
    ) -> None:
        self._shared = shared
        self._evaluated = evaluated
        self._unit = unit = evaluated.unit
        self._result = result
        self._is_dependency = is_dependency
        self._failed_attempts: set[str] = set()
        self._variables = as_variables(unit.inputs)
        self._environment = shared.outputs.environment_of(unit)

    @cached_property
    def copy(self) -> WorkingCopy:
        find = locate_dependency if self._is_dependency else locate
        return find(self._shared.context, self._unit, in_tree=self._shared.settings.in_tree)

    @property
    def scratch_folder(self) -> Path:
        return self.copy.module_dir

    def prepare(self) -> None:
        # A copy that lacks some of its files would plan to destroy what they declare.
        self._with_error_rules(self._prepare, may_ignore=False)

    def _prepare(self) -> None:
        shared, unit, found = self._shared, self._unit, Diagnostics()
        problems: list[DiagnosticError] = []
        self._hooks("terragrunt-read-config", unit.folder).run_each(unit.terraform.after_hooks, problems)
        if problems:
            raise problems[0]
        around_download = self._hooks("init-from-module", unit.folder).around
        try:
            refresh(
                failing_as_download(lambda: self.copy, around_download),
                unit,
                shared.packages,
                self._environment,
                found,
                again=shared.settings.source_update,
                around_download=around_download,
            )
        finally:
            shared.frontend.report(unit.folder, found)
        check_backend_block(unit, self.copy.module_dir)
        if shared.settings.inputs_debug:
            self._note(f"The inputs are in {write_for_debugging(unit.inputs, unit.folder)}")

    def run(self, words: Sequence[str], capture: Callable[[str], None] | None = None) -> None:
        """Run one of the engine's commands, with its hooks and retries. Raises DiagnosticError."""
        self._with_error_rules(partial(self._command, words, capture), may_ignore=True)

    def execute(self, words: Sequence[str], *, in_copy: bool) -> None:
        """Run any program, with the unit's inputs in its environment."""
        hooks = self._hooks("exec", self.copy.module_dir if in_copy else self._unit.folder)

        def step() -> None:
            status, output = hooks.execute(words, None, {}, is_data=True)
            if status:
                raise StepFailed((), max(status, 1), output)

        if in_copy:
            self._init_if_needed(["exec"], "exec")
        hooks.around(step)

    def in_place_of(self, command: str, step: Callable[[], None]) -> None:
        def attempt() -> None:
            self._init_if_needed([command, "-input=false"], command)
            self._hooks(command, self.copy.module_dir).around(step)

        self._with_error_rules(attempt, may_ignore=False)

    def _with_error_rules(self, step: Callable[[], None], *, may_ignore: bool) -> None:
        shared, result, attempt = self._shared, self._result, 1
        while True:
            try:
                return step()
            except DiagnosticError as problem:
                rule = None if shared.cancellation.is_cancelled else rule_for(self._unit, problem)
                if isinstance(rule, Ignore) and may_ignore:
                    return self._ignore(rule)
                if not isinstance(rule, Retry) or not shared.settings.auto_retry:
                    raise
                if attempt >= rule.max_attempts:
                    if isinstance(problem, StepFailed):
                        problem.status = 1  # as in Terragrunt, whatever the program's own was
                    raise
                self._note(f'Attempt {attempt} of {rule.max_attempts} failed, and "{rule.name}" says to try again.')
                if shared.cancellation.wait(rule.sleep_seconds):
                    raise
                result.reason, result.cause, attempt = "retry succeeded", rule.name, attempt + 1

    def _ignore(self, rule: Ignore) -> None:
        detail = f'"{rule.name}" says to go on. {rule.message}'.strip()
        self._shared.frontend.report(self._unit.folder, [warning("Error ignored", detail)])
        self._result.reason, self._result.cause = "error ignored", rule.name
        if rule.signals:
            signals = {name: to_json(value, type_of(value)) for name, value in sorted(rule.signals.items())}
            write_atomically(self._unit.folder / _SIGNALS_FILE, format_json(signals, 2).encode(), mode=0o644)

    def _command(self, typed: Sequence[str], capture: Callable[[str], None] | None, *, is_asked: bool = True) -> None:
        shared, unit, folder, command = self._shared, self._unit, self.copy.module_dir, command_of(typed)
        words = with_flags(typed, extra_flags(unit, typed, shared.context.folder))
        if unit.prevent_destroy and is_destroying(words):
            raise protected(unit.config)
        if command == "init":
            words = with_flags(words, [f"-backend-config={setting}" for setting in init_settings(unit.remote_state)])
        else:
            self._init_if_needed(words, command)
        if shared.settings.bootstrap:
            shared.bootstrapper.bootstrap(unit, self._environment)
        hooks = self._hooks(command, folder)
        with with_nulls(unit.inputs, folder):
            hooks.around(lambda: self._call_engine(self._describe(words, hooks.environment, capture, is_asked)))

    def _describe(
        self,
        words: Sequence[str],
        environment: Mapping[str, str],
        capture: Callable[[str], None] | None,
        is_asked: bool,
    ) -> EngineCall:
        shared, evaluated, folder = self._shared, self._evaluated, self.copy.module_dir
        guards = UnitGuards(self._unit, self.copy, words, shared.abandoned, shared.needed_later)
        settings = OperationSettings(
            folder=folder.resolve(),
            launch_folder=folder,
            environment=environment,
            policies=replace(shared.settings.policies, base=shared.context.folder),
            via="stack",
            unit=UnitSettings(
                folder=self._unit.folder,
                unknown_inputs=pending_among(self._unit.inputs, environment),
                presumed=evaluated.presumed,
                inputs_from_outputs=evaluated.from_outputs,
                # An init that runs by itself must not turn the command after it to another workspace.
                keeps_workspace=not is_asked,
                remote_states=evaluated.remote_states,
                explains_drift=shared.explains_drift,
                outer_environment=shared.context.environment,
            ),
        )
        services = Services(
            cancellation=shared.cancellation,
            redactor=evaluated.redactor,
            budget=shared.budget,
            check_plan=partial(self._take_plan, guards),
            failed_attempts=self._failed_attempts,
        )
        return EngineCall(
            unit=self._unit.folder,
            words=words,
            base=OperationContext(settings, services),
            check_first=guards.check_command,
            capture=capture,
            take_report=partial(setattr, self._result, "planned") if shared.settings.in_tree else None,
        )

    def _call_engine(self, call: EngineCall) -> None:
        run_checked(call, self._shared.frontend, self._result)
        folder = self.copy.module_dir
        if call.words[0] == "init":
            (folder / INIT_REQUIRED).unlink(missing_ok=True)
        if self._unit.terraform.copy_lock_file and (call.words[0] == "init" or call.words[:2] == ["providers", "lock"]):
            made, kept = folder / LOCK_FILE, self._unit.folder / LOCK_FILE
            if made.exists() and not (kept.exists() and kept.read_bytes() == made.read_bytes()):
                shutil.copyfile(made, kept)

    def _init_if_needed(self, words: Sequence[str], command: str) -> None:
        folder = self.copy.module_dir
        if command in WITHOUT_INIT or not self._shared.settings.auto_init:
            return
        # The command's env_vars hold for its init too: they may be the keys to the backend, or name the data folder.
        self._environment = {**self._environment, **extra_environment(self._unit, command)}
        environment = self._environment_for(command, folder)
        context = OperationContext(OperationSettings(folder=folder, launch_folder=folder, environment=environment))
        is_ready = (context.settings.data_dir / "providers").exists() and (folder / LOCK_FILE).exists()
        if not is_ready or (folder / INIT_REQUIRED).exists() or self._backend_has_moved(context):
            may_ask = not self._shared.settings.in_tree and "-input=false" not in words
            self._command(["init", *([] if may_ask else ["-input=false"])], lambda _: None, is_asked=False)

    def _backend_has_moved(self, context: OperationContext) -> bool:
        """Whether the -backend-config flags now name another state.

        No file in the copy shows a change in flags, and this unit's inputs would meet the state of another.
        """
        if not (settings := backend_flags(self._unit, context.environment)):
            return False
        from madang._stacks.run.recorded_backend import has_moved

        # A file of settings that only a hook of init writes may be missing, and the command reports other mistakes.
        with suppress(DiagnosticError):
            return has_moved(Configuration.of_folder(context), settings)
        return False

    def _take_plan(self, guards: UnitGuards, planned: PlanWithSchemas, store: StateStore) -> None:
        guards.check_plan(planned.plan, store)
        self._result.planned = planned
        self._result.state_in_cache = state_in_cache(self.copy, planned.plan.location, store.name)
        if self._result.state_in_cache:
            record_download_dir(self.copy, self._unit.folder)

    def _hooks(self, command: str, folder: Path) -> Hooks:
        unit, shared = self._unit, self._shared
        environment, has_terminal = self._environment_for(command, folder), not shared.settings.in_tree
        start = shared.context.started_in or shared.context.folder
        return Hooks(
            unit,
            command,
            folder,
            start,
            environment,
            shared.frontend,
            self._evaluated.redactor,
            has_terminal,
            is_quiet=self._is_dependency,
            context_variables=self._context_variables() if shared.settings.hook_context else None,
        )

    def _context_variables(self) -> dict[str, str]:
        shared = self._shared
        source = chosen_source(self._unit.terraform.source, shared.context, in_tree=shared.settings.in_tree)
        return {"TG_CTX_SOURCE": source or ".", "TG_CTX_TERRAGRUNT_DIR": str(self._unit.folder)}

    def _environment_for(self, command: str, folder: Path) -> dict[str, str]:
        return {**self._variables, **self._environment, **extra_environment(self._unit, command), "PWD": str(folder)}

    def _note(self, text: str) -> None:
        self._shared.frontend.show(self._unit.folder, text, OutputKind.NOTE)
