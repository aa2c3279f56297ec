"""What the server decides for each unit, whatever its flags say: variables, locks, policies and secrets."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from madang._base.diagnostics import failure
from madang._base.files import write_atomically
from madang._base.records import dataclass, field, replace
from madang._cli.unit_frontend import UnitFrontend
from madang._flags.parsing import Options
from madang._flags.requests import parse_address
from madang._language.config.inputs import Assignment
from madang._language.eval.address_syntax import parse_target
from madang._language.values.model import Value
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import ApplyRequest, Locking, OperationSettings, Request
from madang._operations.results import PlanSaved
from madang._operations.services import Services
from madang._plans.model import PlanWithSchemas
from madang._plans.policy_results import PolicyResult
from madang._policy.evaluate import run_policies
from madang._policy.settings import PolicySettings
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.unit_names import place_name
from madang._state.backends.protocol import StateStore
from madang._unit_job.workspace.server_states import ServerStates
from madang._workers.spec import WorkspaceSpec

_LOCK_SECONDS: Final = 10


@dataclass(kw_only=True)
class WorkspaceFrontend(UnitFrontend):
    spec: WorkspaceSpec
    variables: list[Assignment]
    secrets: list[Value]
    journals: dict[str, bytes]
    states: ServerStates | None = None
    policies: dict[str, list[PolicyResult]] = field(default_factory=dict)  # the server's, by unit
    stores: dict[str, str] = field(default_factory=dict)  # the name of each unit's state
    declared: set[str] = field(default_factory=set)
    _have_journals: set[Path] = field(default_factory=set)
    _judging: threading.Lock = field(default_factory=threading.Lock)

    def write(self, unit: Path | None, text: str, stream: OutputKind) -> None:
        UnitFrontend.write(self, unit, self.redactor.text(text), stream)

    def name_of(self, unit: Path) -> str:
        return place_name(unit, self.root or unit)

    def run_printing_command(self, call: EngineCall) -> int:
        self._enter(call)
        return UnitFrontend.run_printing_command(self, call)

    @contextmanager
    def serving(self, call: EngineCall, options: Options, settings: OperationSettings) -> Iterator[Services]:
        self._enter(call)
        with UnitFrontend.serving(self, call, options, settings) as services:
            name = self.name_of(call.unit)
            yield replace(
                services,
                emit=lambda event: None if isinstance(event, PlanSaved) else services.emit(event),
                amend_request=partial(self._amended, name),
                check_plan=partial(self._check_plan, name, services),
            )

    def _enter(self, call: EngineCall) -> None:
        settings = call.base.settings
        assert self.states
        self.states.units[settings.folder] = settings.unit.folder or settings.folder
        # As those of another state are, they are hidden in plans too, with no mark that would change an expression.
        for secret in self.secrets:
            call.base.services.redactor.borrow(secret)
        if self.journals and settings.data_dir not in self._have_journals:
            self._have_journals.add(settings.data_dir)
            (folder := settings.data_dir / "journals").mkdir(parents=True, exist_ok=True)
            for name, data in self.journals.items():
                write_atomically(folder / Path(name).name, data, durable=False)

    def prepared(self, settings: OperationSettings) -> OperationSettings:
        """Note a root module's backend, and give it those of the workspace's variables that it declares."""
        module = Configuration.of_folder(OperationContext(settings), quiet=True).root.module
        self.declared.update(module.variables)
        if self.states and module.backend and module.backend.type != "local":
            self.states.with_backend.add(settings.folder)
        own = (item for item in self.variables if item.name in module.variables)
        return replace(settings, input_sources=(*settings.input_sources, *own))

    def _amended(self, unit: str, request: Request) -> Request:
        settings = self.prepared(request.settings)
        settings = replace(
            settings,
            locking=Locking(self.spec.takes_locks, max(settings.locking.timeout, _LOCK_SECONDS)),
            policies=replace(settings.policies or PolicySettings(), has_others=bool(self.spec.policies)),
        )
        if not isinstance(request, ApplyRequest):
            return replace(request, settings=settings)
        if self.spec.saved is None or request.saved is None:
            raise failure("No approved plan", "A run on the server applies only the plans that it has saved.")
        own = (parse_address(parse_target, address) for name, address in self.spec.acknowledged if name == unit)
        # A further round would be applied with no approval.
        options = replace(request.options, defer=False)
        return replace(request, settings=settings, options=options, acknowledged=tuple(own))

    def _check_plan(self, unit: str, services: Services, planned: PlanWithSchemas, store: StateStore) -> None:
        services.check_plan(planned, store)
        self.stores[unit] = store.name
        if planned.plan.errored:
            return
        results = self.policies[unit] = [
            replace(it, overridden=it.level == "soft-mandatory" and it.blocks and it.name in self.spec.overridden)
            for name in self.spec.policies
            for it in self._results_of(name, planned, services)
        ]
        # They may have changed while the run waited.
        if self.spec.saved and (blocking := [it.name for it in results if it.blocks]):
            raise failure("Stopped by policy", f"The plan does not pass {', '.join(blocking)}. It was not applied.")

    def _results_of(self, name: str, planned: PlanWithSchemas, services: Services) -> list[PolicyResult]:
        """They are run apart from the repository's own, so that no flag and no namesake has a say in them."""
        bare = replace(planned, plan=replace(planned.plan, policies=()))
        with self._judging, TemporaryDirectory() as folder:
            (file := Path(folder, f"{name}.py")).write_text(self.spec.policies[name], encoding="utf-8")
            results = run_policies(bare, Path(folder, "none"), [file], (), services.redactor)
        return [replace(result, name=f"{name}/{result.name}") for result in results]
