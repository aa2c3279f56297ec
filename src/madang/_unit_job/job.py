"""One step in one unit, run as a local run would run it."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Final

from madang._base.diagnostics import DiagnosticError, diagnostics_of, failure
from madang._base.files import write_atomically
from madang._language.values.redaction import Redactor
from madang._operations.backend_record import state_location
from madang._operations.cancellation import Cancellation
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._policy.settings import PolicySettings
from madang._stacks.run.arguments import with_flags
from madang._stacks.run.credentials import from_command
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.run.handover import Handover
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.settings import JSON_FILE, PLAN_FILE, RunSettings
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.terragrunt.model import AssumedRole
from madang._stacks.unit_names import place_of, unit_name
from madang._unit_job.channel import Channel, Prints
from madang._unit_job.frontend import JobFrontend
from madang._workers.bundle import unbundle
from madang._workers.reports import result_to_data
from madang._workers.spec import HOME, RunSpec, UnitSpec

# The plans are applied in order, so each may count on those before it, but on no other.
_BEFORE_APPROVAL: Final[dict[str, Any]] = {"planned_outputs": True, "plans_other_units": False}


class UnitJob:
    def __init__(self, job: Mapping[str, Any], home: Path, channel: Channel, cancellation: Cancellation) -> None:
        self._job, self._home, self._channel, self._cancellation = job, home, channel, cancellation
        self._spec, self._unit, self._kind = RunSpec(**job["spec"]), UnitSpec(**job["unit"]), job["kind"]
        self._folder = home / self._spec.folder
        self._config = self._config_at(self._unit.config)
        # One level down for each that the unit's name may lead up.
        self._out_dir = home.joinpath("out", *"_" * len(Path(self._spec.folder).parts))
        self._own_out = self._out_dir / (name := unit_name(self._config, self._folder))
        self._redactor = self._command_redactor = Redactor()
        self._findings: dict[str, Any] | None = None
        self._given_journals: set[Path] = set()  # the data folders that have had them
        columns = self._spec.columns
        self._environment = dict(os.environ) | ({"TERM": "dumb"} if columns else {})
        for command, words in self._spec.presets.items():
            if words:
                own = self._environment.get(name := f"TF_CLI_ARGS_{command}", "")
                self._environment[name] = f"{own} {shlex.join(map(self._placed, words))}"
        os.environ["COLUMNS"] = str(columns)
        sys.stdout = sys.stderr = Prints(lambda text: channel.err(self._redactor.text(text)), bool(columns))
        self._frontend = JobFrontend(
            terminal=channel,
            environment=self._environment,
            redactor=self._redactor,
            root=self._folder,
            send=channel.send,
            saved_as=self._spec.out_dir and os.path.normpath(f"{self._spec.out_dir}/{name}/{PLAN_FILE}"),
            before_command=self._before_command,
            **self._spec.display,
        )

    def _config_at(self, relative: str) -> Path:
        return Path(os.path.normpath(self._folder / relative))

    def _placed(self, word: str) -> str:
        return word.replace(HOME, str(self._home))

    def run(self, sources: list[Any]) -> dict[str, Any]:
        handover = None
        try:
            unbundle(sources, self._home)
            with closing(runner := self._runner()):
                result = self._run_unit(runner)
                handover = self._handover(runner, result)
            self._frontend.report(None, runner.context.diagnostics)
        except Exception as problem:
            self._frontend.report(place_of(self._config), found := diagnostics_of(problem))
            result = UnitRunResult(
                self._config, UnitStatus.FAILED, 1, "run error", found[0].summary, errors=list(found)
            )
        return self._answer(result, handover)

    def _runner(self) -> StackRunner:
        spec, frontend = self._spec, self._frontend
        words = [self._placed(word) for word in spec.words["run" if self._kind == "inspect" else self._kind]]
        saves_plan = spec.saves_plans or self._kind in ("plan", "apply")
        settings = RunSettings(
            **spec.settings | (_BEFORE_APPROVAL if self._kind == "plan" else {}),
            may_ask=False,
            out_dir=self._out_dir if saves_plan else None,
            json_out_dir=self._out_dir if spec.saves_json else None,
            role=AssumedRole(**spec.role) if spec.role else None,
            policies=PolicySettings(tuple(map(self._placed, spec.policies)), frozenset(spec.overridden_policies)),
        )
        context = StackContext(
            **spec.context,
            implied_flags=tuple(spec.implied_flags),
            source=spec.source and self._placed(spec.source),
            source_map={name: self._placed(text) for name, text in spec.source_map.items()},
            folder=self._folder,
            environment=from_command(settings.auth_command, self._folder, self._environment),
            say=lambda unit, line: frontend.show(unit, line, OutputKind.ERR),
            redactor=self._redactor,
            arguments=tuple(
                with_flags(words, [f"-acknowledge={at}" for at in self._job["acknowledged"] if self._applies])
            ),
        )
        os.chdir(self._folder)
        return StackRunner(context, settings, frontend, self._cancellation)

    @property
    def _applies(self) -> bool:
        return self._kind != "inspect" and self._spec.words[self._kind][0] in ("apply", "destroy")

    def _run_unit(self, runner: StackRunner) -> UnitRunResult:
        if self._unit.related:
            from madang._stacks.roots.repository_roots import limit_roots

            limit_roots(runner.reader, list(map(self._config_at, self._unit.related)))
        for config, data in self._job["handovers"]:
            runner.take_over(self._config_at(config), Handover.from_data(data))
        runner.needed_later = [self._config] if self._unit.is_needed_later else []
        if self._kind == "inspect":
            self._frontend.instead = self._inspect
            return runner.run_in_unit(self._config, ["state", "list"])
        if self._job["plan"]:
            self._own_out.mkdir(parents=True, exist_ok=True)
            write_atomically(self._own_out / PLAN_FILE, self._job["plan"], durable=False)
        return runner.run_unit(self._config)

    def _before_command(self, call: EngineCall) -> None:
        self._command_redactor = call.base.services.redactor
        if call.words[0] == "init":
            return
        if self._cancellation.is_cancelled:
            raise failure("Interrupted")
        kind = None
        with suppress(DiagnosticError):  # The command itself reports the configuration's mistakes.
            kind = state_location(Configuration.of_folder(OperationContext(call.base.settings), quiet=True)).backend
        if kind == "local":
            raise failure(
                "Unit has local state", "A worker keeps no files, so it would be lost. Give the unit a backend."
            )
        # The command replays these, as it would have on the worker that wrote them.
        folder = call.base.settings.data_dir / "journals"
        for name, data in self._job["journals"].items() if folder not in self._given_journals else ():
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / os.path.basename(name), data, durable=False)
        self._given_journals.add(folder)

    def _inspect(self, settings: OperationSettings) -> None:
        from madang._unit_job.inspection import findings_in

        self._findings = findings_in(OperationContext(settings)) | {"has_journal": bool(self._job["journals"])}

    def _handover(self, runner: StackRunner, result: UnitRunResult) -> Handover | None:
        if result.outcome not in (UnitStatus.SUCCEEDED, UnitStatus.DEFERRED) or self._kind == "inspect":
            return None
        if runner.context.command in ("apply", "output"):
            with suppress(DiagnosticError):  # Then the units after it read the state themselves.
                runner.outputs.stored(self._config)
        return runner.handover_of(self._config)

    def _answer(self, result: UnitRunResult, handover: Handover | None) -> dict[str, Any]:
        plan = result.planned.plan if result.planned else None
        errors = self._redactor.diagnostics(self._command_redactor.diagnostics(result.errors))
        report = result_to_data(result, [*errors, *self._frontend.warnings])
        saved = None if self._job["plan"] else _content(self._own_out / PLAN_FILE)
        outcome = {
            "status": result.outcome.value,
            "has_changes": bool(plan and plan.has_changes),
            "is_provisional": plan is None or bool(plan.presumed.mocked_inputs),
            "leaves_work": bool(plan and plan.round.deferred),
        }
        return {
            "outcome": outcome,
            "report": report | {"json": _content(self._own_out / JSON_FILE), "findings": self._findings},
            "handover": handover and handover.to_data(),
            "plan": saved if self._spec.saves_plans or self._kind == "plan" else None,
        }


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
