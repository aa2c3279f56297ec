"""One step of a server's run: plan a workspace, apply those plans, or see what a lost apply has left."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Final

from madang._base.diagnostics import Diagnostic, Source, diagnostics_of, failure, warning
from madang._base.files import write_atomically
from madang._language.config.inputs import Assignment
from madang._language.eval.evaluator import evaluate
from madang._language.hcl.files import parse_expression
from madang._language.values.redaction import Redactor
from madang._operations.backend_record import current_store
from madang._operations.cancellation import Cancellation
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.saved_plans import OUT_OF_DATE
from madang._operations.state_lock import locked_as_found
from madang._render.style import Style
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.roots.repository_roots import limit_roots, roots_of
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.outputs import NO_OUTPUTS
from madang._stacks.run.reports import result_table
from madang._stacks.run.results import UnitRunResult, UnitStatus, has_failures
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import TreeRun, choose_units, run_units
from madang._stacks.run.settings import PLAN_FILE, RunSettings
from madang._stacks.terragrunt.context import CONFIG_NAME, JSON_CONFIG_NAME, StackContext
from madang._stacks.unit_names import unit_name
from madang._state.backends import kinds
from madang._state.backends.lock_info import LOST_STEPS_VARIABLE, STEP_VARIABLE
from madang._unit_job.channel import Channel, Prints
from madang._unit_job.inspection import findings_in
from madang._unit_job.workspace import files, report
from madang._unit_job.workspace.frontend import WorkspaceFrontend
from madang._unit_job.workspace.server_states import ServerStates, state_name
from madang._workers import run_state
from madang._workers.bundle import unbundle
from madang._workers.spec import PID_FILE, WorkspaceSpec

_COLUMNS: Final = 120


class _Runner(StackRunner):
    """Passes over the units that are not chosen. The others keep their order."""

    chosen: Collection[str] | None = None

    def run_unit(self, config: Path) -> UnitRunResult:
        if self.chosen is None or unit_name(config, self.context.folder) in self.chosen:
            return super().run_unit(config)
        return UnitRunResult(config, UnitStatus.EXCLUDED, cause="not in this round")


class WorkspaceJob:
    def __init__(self, job: Mapping[str, Any], home: Path, channel: Channel, cancellation: Cancellation) -> None:
        self._spec = spec = WorkspaceSpec(**job["spec"]["workspace"])
        self._home, self._top, self._folder = home, home / spec.top, home / job["spec"]["folder"]
        self._cancellation, self._redactor = cancellation, Redactor()
        self._is_inspection = job["kind"] == "inspect"
        # Journals are rescued only from a process that has ended.
        self._may_release = not self._is_inspection or spec.has_ended or bool(job["journals"])
        self._report: dict[str, Any] = {"problem": ""}
        self._saved: dict[str, Any] | None = None
        self._redactor.learn_all([spec.token, *spec.secrets, *(it[1] for it in spec.variables if it[3])])
        os.environ.update(COLUMNS=str(_COLUMNS), NO_COLOR="1", GIT_CEILING_DIRECTORIES=str(home))
        self._environment = dict(os.environ) | {
            STEP_VARIABLE: spec.lock_note,
            LOST_STEPS_VARIABLE: " ".join([spec.lock_note, *spec.ended_runs]),
        }
        sys.stdout = sys.stderr = Prints(lambda text: channel.err(self._redactor.text(text)), False)
        self._frontend = WorkspaceFrontend(
            terminal=channel,
            environment=self._environment,
            redactor=self._redactor,
            root=self._folder,
            names_lines=spec.is_stack,
            may_ask=False,
            spec=spec,
            variables=[],
            secrets=list(spec.secrets),
            journals=job["journals"] if self._is_inspection else spec.journals,
        )

    def run(self, sources: list[Any]) -> dict[str, Any]:
        (self._home / PID_FILE).write_text(str(os.getpid()))
        try:
            made = self._spec.saved["files"] if self._spec.saved else ()
            unbundle(list({entry[0]: entry for entry in (*sources, *made)}.values()), self._home)
            self._read_variables()
            with closing(runner := self._runner()):
                work = self._inspect if self._is_inspection else self._apply if self._spec.saved else self._plan
                try:
                    work(runner)
                finally:
                    self._frontend.report(None, runner.context.diagnostics)
        except Exception as problem:
            self._frontend.report(None, found := diagnostics_of(problem))
            self._fail(found)
        status = run_state.FAILED if self._report["problem"] else run_state.SUCCEEDED
        return {"outcome": {"status": status}, "report": self._report, "handover": None, "plan": self._saved}

    def _fail(self, errors: Collection[Diagnostic], otherwise: str = "It failed") -> None:
        self._report["problem"] = self._redactor.text(next((it.summary for it in errors if it.is_error), otherwise))
        self._report["is_stale"] = bool(errors) and all(it.summary.startswith(OUT_OF_DATE) for it in errors)

    def _read_variables(self) -> None:
        for name, text, is_hcl, is_secret in self._spec.variables:
            value = evaluate(parse_expression(Source(f"<the variable {name}>", text)), None) if is_hcl else text
            self._frontend.variables.append(Assignment(name, value, parsed=is_hcl))
            # For what reads a unit's files before any command does, such as the search for its backend.
            self._environment[f"TF_VAR_{name}"] = value if isinstance(value, str) else text
            if is_secret:
                self._redactor.learn_all(value)
                self._frontend.secrets.append(value)

    def _runner(self) -> _Runner:
        spec, frontend = self._spec, self._frontend
        if not self._folder.is_dir():
            raise failure("No such folder", f'The commit has no folder "{self._folder.relative_to(self._top)}".')
        os.chdir(self._folder)
        context = StackContext(
            folder=self._folder,
            environment=self._environment,
            say=lambda unit, line: frontend.show(unit, line, OutputKind.ERR),
            redactor=self._redactor,
            arguments=("apply" if spec.saved else "plan", *["-destroy"] * spec.is_destroy, "-input=false", "-no-color"),
        )
        settings = RunSettings(
            in_tree=spec.is_stack,
            planned_outputs=spec.is_stack and not spec.saved and not spec.is_destroy,
            plans_other_units=False,
            may_ask=False,
            out_dir=self._home / "out",
        )
        runner = _Runner(context, settings, frontend, self._cancellation)
        runner.chosen = spec.saved["plans"] if spec.saved else spec.units
        frontend.states = self._states = ServerStates(spec, runner.reader)
        kinds.REDIRECTS.append(self._states.redirect)
        return runner

    def _units(self, runner: StackRunner) -> TreeRun:
        if self._spec.is_stack:
            return choose_units(runner, UnitSelection())
        configs = [path for name in (CONFIG_NAME, JSON_CONFIG_NAME) if (path := self._folder / name).is_file()][:1]
        if not configs:
            limit_roots(runner.reader, [self._folder])
            configs = roots_of(runner.reader).at(self._folder)
        if len(configs) != 1:
            detail = "The roots file gives it several. Set TF_WORKSPACE to one, or make the workspace a stack."
            raise failure("The root has no one workspace", detail)
        return TreeRun({configs[0]: []}, [], self._spec.is_destroy)

    def _name(self, config: Path) -> str:
        return unit_name(config, self._folder)

    def _run_units(self, runner: StackRunner, tree: TreeRun) -> list[UnitRunResult]:
        results = run_units(runner, tree) if self._spec.is_stack else list(map(runner.run_unit, tree.needs))
        if self._spec.is_stack:
            self._frontend.show(None, result_table(results, self._folder, Style()), OutputKind.OUT)
        if has_failures(results):
            self._fail(
                [item for it in results for item in it.errors],
                next((it.cause for it in results if it.cause), "It failed"),
            )
        return results

    def _plan(self, runner: StackRunner) -> None:
        spec, before = self._spec, files.stamps(self._top)
        every = self._run_units(runner, tree := self._units(runner))
        results = {self._name(it.config): it for it in every if it.outcome is not UnitStatus.EXCLUDED}
        plans = {name: it.planned.plan for name, it in results.items() if it.planned}
        later = set(map(self._name, report.for_later(every, tree.needs)))
        for name, it in results.items():
            is_whole = not plans[name].errored if name in plans else it.outcome is UnitStatus.DEFERRED
            if not is_whole and not self._report["problem"]:
                self._fail((), "A plan failed, which a rule to ignore errors cannot mend")
        self._report_policies(results, later)
        if plans:
            policies = self._frontend.policies
            self._report |= report.documents(runner.reader, every, policies, spec.name, is_stack=spec.is_stack)
        if self._report["problem"]:
            return
        if unused := sorted({it.name for it in self._frontend.variables} - self._frontend.declared) * (not spec.units):
            detail = f"The workspace sets {', '.join(unused)}, which no root module declares."
            self._frontend.report(None, [warning("Variables not used", detail)])
        places = self._places(plans)
        ready = [name for name, plan in plans.items() if plan.has_changes and name not in later]
        empty = [name for name, plan in plans.items() if not plan.previous.state.has_managed_objects]
        units = UnitTree(runner.reader, finds_roots=True)
        self._report |= {
            "has_changes": bool(ready or later),
            "ready": ready,
            "places": places,
            "empty": [name for name in empty if plans[name].has_changes],
            "vacant": [name for name in empty if not plans[name].has_changes],
            "remaining": sorted(later.union(name for name in ready if plans[name].round.deferred)),
            "pending": [it for name in ready for it in report.in_the_way(name, results[name], self._redactor)],
            "drift": [item for name, it in results.items() for item in report.drift_entries(name, it)],
            "watched": files.watched_paths(units, every, self._top),
            "states": sorted(
                self._states.opened.union(state_name(self._name(it.config)) for it in every if not it.planned)
            ),
        }
        if ready and spec.takes_locks:
            paths = {name: runner.saved_plan(results[name].config) for name in ready}
            # With these, a stack is found stale before its first unit is applied.
            states = self._states.opened.intersection(map(state_name, ready)) if ready[1:] else ()
            self._saved = {
                "plans": {name: path.read_bytes() for name, path in paths.items() if path},
                "files": files.made_since(before, self._top, self._home),
                "states": {state: self._states.fingerprint(state) for state in states},
            }

    def _places(self, units: Collection[str]) -> dict[str, str]:
        """Where each unit's state is. Those on the server do not name its address, which may change."""
        owners: dict[str, str] = {}
        for unit in units:
            if (other := owners.setdefault(self._frontend.stores[unit], unit)) != unit:
                detail = f"{other} and {unit} have the same state, so each would destroy what the other makes."
                raise failure("Units share a state", detail)
        return {unit: self._redactor.text(place.removeprefix(self._spec.server_url)) for place, unit in owners.items()}

    def _report_policies(self, results: Mapping[str, UnitRunResult], later: Collection[str] = ()) -> None:
        entries = self._report["policies"] = []
        for name, result in results.items():
            own = result.planned.plan.policies if result.planned else ()
            for entry in report.policy_entries(name, self._frontend.policies.get(name, ()), is_servers=True):
                # Its own round judges a later unit, once its inputs are known.
                is_open = name in later and (entry["status"] == "undecided" or entry["level"] == "soft-mandatory")
                entries.append(entry | {"blocks": entry["blocks"] and not is_open})
            entries += report.policy_entries(name, own, is_servers=False)

    def _apply(self, runner: StackRunner) -> None:
        assert self._spec.saved
        plans, states = self._spec.saved["plans"], self._spec.saved["states"]
        if changed := [state or "." for state, then in states.items() if self._states.fingerprint(state) != then]:
            raise failure(OUT_OF_DATE[0], f"The state of {', '.join(changed)} has changed since. Nothing was applied.")
        for name, data in plans.items():
            path = self._home / "out" / name / PLAN_FILE
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data, durable=False)
        tree = self._units(runner)
        if missing := plans.keys() - map(self._name, tree.needs):
            detail = f"{', '.join(sorted(missing))} would be planned, but is left out of an apply. Nothing was applied."
            raise failure("Planned units are excluded", detail)
        self._report_policies({self._name(it.config): it for it in self._run_units(runner, tree)})

    def _inspect(self, runner: StackRunner) -> None:
        assert self._spec.saved
        found: dict[str, Any] = {"locks": [], "pending": [], "is_whole": True, "is_replayed": False}
        for config in self._units(runner).needs:
            if (name := self._name(config)) in self._spec.saved["plans"]:
                self._frontend.instead = partial(self._look_at, name, found)
                result = runner.run_in_unit(config, ["state", "list"])
                # If what it needs has no outputs, its apply had not begun, or its destroy was over.
                if result.outcome is UnitStatus.FAILED and {it.summary for it in result.errors} != {NO_OUTPUTS}:
                    found["is_whole"] = False
        self._report["left"] = found | {"is_replayed": found["is_whole"] and bool(self._frontend.journals)}

    def _look_at(self, unit: str, found: dict[str, Any], settings: OperationSettings) -> None:
        context = OperationContext(self._frontend.prepared(settings))
        if self._may_release:
            with locked_as_found(context, current_store(context), "recovery"):
                pass  # That has released the run's lock, and stored what its journal knows.
            self._frontend.report(settings.unit.folder or settings.folder, context.diagnostics)
        elif lock := findings_in(context)["lock"]:
            found["locks"].append({"unit": unit, "text": lock})
        if snapshot := current_store(context).read():
            found["pending"] += report.pending_entries(
                unit, snapshot.state.pending_creates, snapshot.state, self._redactor
            )
