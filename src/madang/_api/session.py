"""Planning and applying under one lock, with one set of providers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import mkstemp

from madang._addresses import Mode, ProviderSource
from madang._api.backend_record import state_location
from madang._api.configuration import Configuration
from madang._api.requirements import requirements_of
from madang._api.runtime import Runtime
from madang._api.state_access import held, store_at
from madang._backends.history import History
from madang._config.provider_bindings import required_providers
from madang._diagnostics import DiagnosticError, error, failure
from madang._engine.applying import Applied, apply_plan
from madang._engine.planning import PlanRequest, make_plan
from madang._files import write_atomically
from madang._graph.building import build_graph
from madang._graph.model import Graph
from madang._plans.model import Plan, PlanMode, PlanOptions, StateLocation
from madang._schema.model import ProviderSchema
from madang._state.encoding import encode_snapshot
from madang._state.model import Snapshot, State

_RESCUE_FILE = "errored.tfstate"


@dataclass(slots=True)
class Session:
    configuration: Configuration
    runtime: Runtime
    history: History
    location: StateLocation
    previous: Snapshot
    _graph: Graph | None = field(default=None, init=False)

    @property
    def schemas(self) -> Mapping[ProviderSource, ProviderSchema]:
        return self.runtime.run.providers.schemas

    def plan(self, options: PlanOptions) -> Plan:
        """If the plan is `errored`, the errors are in the project's diagnostics."""
        plan, self._graph = self.runtime.wait(make_plan(self.runtime.run, self.request(options)))
        return plan

    def request(self, options: PlanOptions) -> PlanRequest:
        configuration = self.configuration
        if configuration.is_empty and options.mode is not PlanMode.DESTROY:
            detail = (
                "This folder has no .tf files, and planning for none would destroy everything. For that, use -destroy."
            )
            raise failure("No configuration files", detail)
        configuration.complete_inputs()
        return PlanRequest(
            root=configuration.root,
            options=options,
            inputs=configuration.inputs,
            previous=self.previous,
            sources=configuration.sources,
            provider_versions=self.runtime.versions,
            location=self.location,
        )

    def apply(self, plan: Plan) -> Applied:
        """Raises after saving state if anything failed."""
        if plan.errored:
            raise failure("Incomplete plan", "Planning failed part way, so this plan cannot be applied.")
        run, configuration = self.runtime.run, self.configuration
        graph = self._graph or build_graph(
            configuration.root,
            self.schemas,
            {change.provider for change in plan.changes if change.address.instance.resource.mode is Mode.MANAGED},
            run.diagnostics,
        )
        applied = self.runtime.wait(
            apply_plan(run, graph, plan, configuration.inputs, self.history.save, self._save_finally)
        )
        run.diagnostics.raise_errors()
        return applied

    def _save_finally(self, state: State) -> None:
        try:
            self.history.save(state)
        except DiagnosticError as problem:
            self.runtime.run.diagnostics.add(
                *problem.diagnostics, error("State could not be saved", self._rescue(state))
            )

    def _rescue(self, state: State) -> str:
        """The objects exist, so their record must get to the user somehow."""
        project, data = self.configuration.project, encode_snapshot(self.history.successor(state), indent=2)
        advice = 'with "madang state push" before you apply again, or objects will be made twice.'
        with suppress(OSError):
            write_atomically(project.folder / _RESCUE_FILE, data)
            return f"It is in {_RESCUE_FILE} instead. Store that {advice}"
        with suppress(OSError):
            descriptor, name = mkstemp(
                prefix="madang-", suffix=f"-{_RESCUE_FILE}", dir=project.environment.get("TMPDIR")
            )
            with open(descriptor, "wb") as file:
                file.write(data)
            return f"It is in {name} instead. Store that {advice}"
        project.notify(data.decode())
        return f"No file could be written, so it is printed above, secrets included. Save it and store it {advice}"


@contextmanager
def open_session(configuration: Configuration, operation: str, saved: Plan | None = None) -> Iterator[Session]:
    project = configuration.project
    location = saved.location if saved else state_location(configuration)
    with Runtime(project) as runtime:
        # Providers start while the state is being read.
        runtime.add_providers(required_providers(configuration.root))
        with held(project, store_at(project, location), operation) as history:
            previous = configuration.adopt(history.current)
            runtime.add_providers(requirements_of(configuration.root, [previous.state]))
            runtime.load_schemas()
            yield Session(configuration, runtime, history, location, previous)
