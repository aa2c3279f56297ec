"""`Stack` and `AsyncStack`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from madang._base.diagnostics import Diagnostic, Diagnostics, diagnostics_of, error, failure
from madang._base.records import replace
from madang._engine.graph.ordering import sorted_by_need
from madang._flags.parsing import Options
from madang._language.values.redaction import Redactor
from madang._library import jobs
from madang._library.arguments import FilePath, Paths, texts
from madang._library.errors import public
from madang._library.folder_client import EventCallback, FolderClient, raising
from madang._library.jobs import awaitable, blocking
from madang._library.results import Event, Plan, StackError, UnitResult, public_events
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.services import Services
from madang._policy.views.values import outputs_to_python
from madang._stacks.discovery.generation import generate_stacks
from madang._stacks.discovery.queue import queue_of
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.run import results
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.run.outputs import NO_OUTPUTS, NoOutputs
from madang._stacks.run.run_warnings import warnings_after_run
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import run_tree
from madang._stacks.run.settings import DEFAULT_PARALLELISM, RunSettings
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.unit_names import place_name, place_of

if TYPE_CHECKING:
    from madang._library.workers import Workers

_DONE = ("succeeded", "deferred", "excluded")


class _LibraryFrontend:
    """Passes the units' events on, and keeps their warnings. Every plan is approved."""

    def __init__(self, folder: Path, tell: Callable[[Iterable[Event]], None]) -> None:
        self.contexts: dict[Path, OperationContext] = {}  # of each unit's last command
        self.found: dict[Path | None, list[Diagnostic]] = defaultdict(list)
        self.redactor = Redactor()
        self._folder = folder
        self._tell = tell

    def name(self, unit: Path) -> str:
        return place_name(unit, self._folder)

    @contextmanager
    def serving(self, call: EngineCall, options: Options, settings: OperationSettings) -> Iterator[Services]:
        services = replace(
            call.base.services, emit=lambda event: self._tell(public_events(event, self.name(call.unit)))
        )
        self.contexts[call.unit] = OperationContext(settings, services)
        try:
            yield services
        except Exception as problem:
            services.diagnostics.add(*diagnostics_of(problem))
        self.report(call.unit, services.diagnostics)

    def run_printing_command(self, call: EngineCall) -> int:
        raise failure("Invalid command line", "A unit's extra_arguments ask for help, which only the command line has.")

    def show(self, unit: Path | None, text: str, stream: OutputKind = OutputKind.ERR) -> None:
        self._tell([Event("message", None, None, text, self.name(unit) if unit else None)])

    def report(self, unit: Path | None, diagnostics: Iterable[Diagnostic]) -> None:
        # A unit's errors are in its result, less those that a retry has put right.
        self.found[unit] += [item for item in diagnostics if not item.is_error]

    def confirm(self, question: str) -> bool:
        return True


class _Tree(FolderClient):
    """The settings of a stack, which the blocking class and the awaitable one share."""

    def __init__(
        self,
        folder: FilePath = ".",
        *,
        filters: Iterable[str] = (),
        roots: bool = False,
        environment: Mapping[str, str] | None = None,
        policies: Paths = (),
        on_event: EventCallback | None = None,
        parallelism: int = DEFAULT_PARALLELISM,
        workers: Workers | None = None,
    ) -> None:
        super().__init__(folder, environment, policies, on_event, parallelism)
        self._with_roots = roots
        self._workers = workers
        with raising(Diagnostics()):
            self._selection = UnitSelection(filters=tuple(texts(filters)))

    @contextmanager
    def _open(
        self, words: Sequence[str], overrides: Iterable[str] = (), planned_outputs: bool = False
    ) -> Iterator[tuple[StackRunner, _LibraryFrontend]]:
        frontend = _LibraryFrontend(self.folder, self._event_sink())
        context = StackContext(
            folder=self.folder,
            started_in=self._launch_folder,
            # Flags that a shell presets for the command line must not turn a program's plan into a destroy.
            environment={
                name: text for name, text in self._environment().items() if not name.startswith("TF_CLI_ARGS")
            },
            say=frontend.show,
            redactor=frontend.redactor,
            arguments=tuple(words),
            with_roots=self._with_roots,
        )
        settings = RunSettings(
            in_tree=True,
            parallelism=self._parallelism,
            planned_outputs=planned_outputs,
            policies=self._policies(overrides),
        )
        cancellation = jobs.current.get().cancellation
        with (
            raising(context.diagnostics, frontend.redactor),
            closing(StackRunner(context, settings, frontend, cancellation)) as runner,
        ):
            yield runner, frontend

    def _configs(self, runner: StackRunner) -> list[Path]:
        generate_stacks(runner.reader, self._selection)
        needs = queue_of(runner.reader, self._selection).needs
        return list(sorted_by_need({config: sorted(needs[config]) for config in sorted(needs)}))

    def _run(
        self, words: Sequence[str], overrides: Iterable[str], planned_outputs: bool = False
    ) -> dict[str, UnitResult]:
        with self._open(words, overrides, planned_outputs) as (runner, frontend):
            units = self._run_on_workers(runner) if self._workers else self._run_here(runner, frontend)
        _require_success(units)
        return units

    def _run_here(self, runner: StackRunner, frontend: _LibraryFrontend) -> dict[str, UnitResult]:
        ran = run_tree(runner, self._selection) or []
        # They are about the run as a whole, so each unit gets them.
        general = [
            *runner.context.diagnostics,
            *warnings_after_run(ran, self.folder, is_whole_tree=not self._selection.filters),
        ]
        return {frontend.name(place_of(it.config)): _unit_result(it, runner, frontend, general) for it in ran}

    def _run_on_workers(self, runner: StackRunner) -> dict[str, UnitResult]:
        from madang._library.stack_on_workers import run_on_workers

        assert self._workers
        return run_on_workers(runner, self._selection, self._workers._settings, self._event_sink())


class Stack(_Tree):
    """The units below a folder: Terragrunt's, or else its plain root modules. With `roots`, both.

    Results are by each unit's relative path, in the order of the run. With `workers`, the units run on those.
    """

    @blocking
    def units(self) -> list[str]:
        """The units' paths, each after those that it depends on."""
        with self._open(["plan"]) as (runner, frontend):
            return [frontend.name(place_of(config)) for config in self._configs(runner)]

    @blocking
    def plan(
        self,
        *,
        destroy: bool = False,
        planned_outputs: bool = False,
        minimal_refresh: bool = False,
        override_policies: Iterable[str] = (),
    ) -> dict[str, UnitResult]:
        """Plan each unit.

        Changes nothing. With `planned_outputs`, each unit sees the plans of those that it depends on.
        """
        return self._run(
            ["plan", *["-destroy"] * destroy, *["-minimal-refresh"] * minimal_refresh],
            override_policies,
            planned_outputs,
        )

    @blocking
    def apply(
        self, *, converge: bool = False, minimal_refresh: bool = False, override_policies: Iterable[str] = ()
    ) -> dict[str, UnitResult]:
        """Plan and apply each unit in turn. Nobody is asked."""
        return self._run(
            ["apply", *["-converge"] * converge, *["-minimal-refresh"] * minimal_refresh], override_policies
        )

    @blocking
    def destroy(self, *, override_policies: Iterable[str] = ()) -> dict[str, UnitResult]:
        """Destroy each unit before those that it depends on. Nobody is asked."""
        return self._run(["destroy"], override_policies)

    @blocking
    def outputs(self) -> dict[str, dict[str, Any]]:
        """Each unit's outputs.

        From the units' states. A unit is left out if it cannot be read until a dependency is applied.
        """
        if self._workers:
            with self._open(["output"]) as (runner, _):
                runner.settings = replace(runner.settings, ignore_errors=True)
                units = self._run_on_workers(runner)
            units = {name: it for name, it in units.items() if all(d.summary != NO_OUTPUTS for d in it.diagnostics)}
            _require_success(units)
            return {name: unit.outputs for name, unit in units.items() if unit.status == "succeeded"}
        found = {}
        with self._open(["output"]) as (runner, frontend):
            for config in self._configs(runner):
                with suppress(NoOutputs):
                    found[frontend.name(place_of(config))] = outputs_to_python(runner.outputs.stored(config))
        return found


class AsyncStack(_Tree):
    """A `Stack` whose calls are awaited."""

    units = awaitable(Stack.units)
    plan = awaitable(Stack.plan)
    apply = awaitable(Stack.apply)
    destroy = awaitable(Stack.destroy)
    outputs = awaitable(Stack.outputs)


def _require_success(units: Mapping[str, UnitResult]) -> None:
    if any(unit.status not in _DONE for unit in units.values()):
        raise StackError(dict.fromkeys(item for unit in units.values() for item in unit.diagnostics), units)


def _unit_result(
    result: results.UnitRunResult, runner: StackRunner, frontend: _LibraryFrontend, general: Sequence[Diagnostic]
) -> UnitResult:
    folder, errors = place_of(result.config), result.errors
    if result.outcome is results.UnitStatus.FAILED and not errors:
        errors = [error("Unit failed", result.cause)]
    redactor = frontend.contexts[folder].services.redactor if folder in frontend.contexts else frontend.redactor
    is_applied = runner.context.command == "apply" and result.outcome is results.UnitStatus.SUCCEEDED
    is_planned = result.planned and not result.planned.plan.errored
    return UnitResult(
        result.outcome.value,
        Plan(result.planned, frontend.contexts[folder]) if result.planned and is_planned else None,
        outputs_to_python(runner.outputs.stored(result.config)) if is_applied else {},
        public([*errors, *frontend.found[folder], *general], redactor),
    )
