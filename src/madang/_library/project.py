"""`Project` and `AsyncProject`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from madang._base.diagnostics import Diagnostics, failure
from madang._engine.plan.query import identity_of
from madang._language.addresses import ObjectAddress, Target
from madang._language.config.inputs import InputSource
from madang._language.eval.address_syntax import parse_target
from madang._library import jobs
from madang._library.arguments import (
    FilePath,
    Paths,
    Variables,
    addresses,
    backend_settings,
    existing,
    input_sources,
    invalid,
    plan_options,
    text_of,
    texts,
)
from madang._library.errors import Diagnostic, Error, public
from madang._library.folder_client import EventCallback, FolderClient, raising
from madang._library.history import StateDiff, StateVersion, public_diff, public_version, reference_of
from madang._library.jobs import awaitable, blocking
from madang._library.results import ApplyResult, FoundObject, Plan, PolicyError, State, public_events
from madang._operations.configuration import Configuration
from madang._operations.console import TypeOf, open_evaluation
from madang._operations.context import OperationContext
from madang._operations.perform import perform
from madang._operations.query import query
from madang._operations.requests import (
    ApplyRequest,
    BackendOptions,
    InitRequest,
    Locking,
    OperationSettings,
    PlanRequest,
    checked_workspace_name,
)
from madang._operations.results import Result
from madang._operations.saved_plans import load_plan
from madang._operations.services import Services
from madang._operations.shown_secrets import state_to_show
from madang._operations.state_access import read_state
from madang._operations.state_history import DEFAULT_ENTRIES, compare_serials, list_history
from madang._operations.state_restore import restore
from madang._operations.validate import readable, schemas_for, validate_project
from madang._operations.workspaces import Workspaces
from madang._plans import model as engine
from madang._plans.model import PlanWithSchemas
from madang._policy.views.plan_view import PlanView, stored_resource
from madang._policy.views.values import outputs_to_python, to_python
from madang._render.state_diff import render_comparison, render_restore
from madang._render.style import Style
from madang._render.text.values import format_type
from madang._state.model import Snapshot


class _Folder(FolderClient):
    """The settings of a project, which the blocking class and the awaitable one share."""

    def __init__(
        self,
        folder: FilePath = ".",
        *,
        workspace: str | None = None,
        variables: Variables | None = None,
        var_files: Paths = (),
        environment: Mapping[str, str] | None = None,
        policies: Paths = (),
        on_event: EventCallback | None = None,
        parallelism: int = 10,
        lock_timeout: float = 0,
    ) -> None:
        super().__init__(folder, environment, policies, on_event, parallelism)
        with raising(Diagnostics()):
            self._workspace = None if workspace is None else checked_workspace_name(text_of(workspace, "workspace"))
            self._sources = input_sources(variables, var_files)
            if not isinstance(lock_timeout, int | float):
                raise invalid("lock_timeout is a number of seconds.")
        self._lock_timeout = lock_timeout

    @property
    def workspace(self) -> str:
        """The workspace in use: the one given, else that of TF_WORKSPACE, else the one selected in the folder."""
        with raising(Diagnostics()):
            return self._settings().workspace

    def _settings(self, sources: Sequence[InputSource] = (), overrides: Iterable[str] = ()) -> OperationSettings:
        return OperationSettings(
            folder=self.folder,
            launch_folder=self._launch_folder,
            environment=self._environment() | ({"TF_WORKSPACE": self._workspace} if self._workspace else {}),
            input_sources=(*self._sources, *sources),
            locking=Locking(timeout=self._lock_timeout),
            parallelism=self._parallelism,
            via="library",
            policies=self._policies(overrides),
        )

    @contextmanager
    def _open(self, sources: Sequence[InputSource] = (), overrides: Iterable[str] = ()) -> Iterator[OperationContext]:
        tell = self._event_sink()
        services = Services(emit=lambda event: tell(public_events(event)), cancellation=jobs.current.get().cancellation)
        context = OperationContext(self._settings(sources, overrides), services)
        with raising(services.diagnostics, services.redactor):
            existing(self.folder)
            yield context


class Project(_Folder):
    """A root module's folder. Each call stands alone: no lock or provider is held between two."""

    @blocking
    def init(
        self,
        *,
        upgrade: bool = False,
        backend: bool = True,
        backend_config: Variables | Paths = (),
        reconfigure: bool = False,
        migrate_state: bool = False,
    ) -> None:
        """Set up the backend and the workspace, and install modules and providers."""
        options = BackendOptions(tuple(backend_settings(backend_config)), reconfigure, force_copy=migrate_state)
        with self._open() as context:
            wanted = backend and context.settings.scratch_state is None
            request = InitRequest(
                settings=context.settings, backend=options if wanted else None, creates_workspace=True, upgrade=upgrade
            )
            perform(request, context.services)

    @blocking
    def validate(self) -> list[Diagnostic]:
        """Check the configuration, and return the warnings. Raises Error if it is not valid."""
        with self._open() as context:
            validate_project(context)
        return public(context.diagnostics, context.services.redactor)

    @blocking
    def plan(
        self,
        *,
        variables: Variables | None = None,
        var_files: Paths = (),
        targets: Iterable[str] | None = None,
        excludes: Iterable[str] = (),
        replace: Iterable[str] = (),
        refresh: bool = True,
        minimal_refresh: bool = False,
        refresh_only: bool = False,
        destroy: bool = False,
        converge: bool = False,
        invoke: str | None = None,
        override_policies: Iterable[str] = (),
        generate_moves_out: FilePath | None = None,
    ) -> Plan:
        """Make a plan, which changes nothing. Raises PolicyError if a mandatory policy does not pass.

        `generate_moves_out` is a new file for the moved blocks that keep renamed objects.
        """
        moves_out = os.path.abspath(generate_moves_out) if generate_moves_out else None
        options = plan_options(
            targets=targets,
            excludes=excludes,
            replace=replace,
            refresh=refresh,
            minimal_refresh=minimal_refresh,
            refresh_only=refresh_only,
            destroy=destroy,
            converge=converge,
            invoke=invoke,
        )
        with self._open(input_sources(variables, var_files), override_policies) as context:
            request = PlanRequest(settings=context.settings, options=options, generate_moves_out=moves_out)
        return Plan(_last_plan(perform(request, context.services), context), context)

    @blocking
    def load_plan(self, path: FilePath) -> Plan:
        """Read a plan that `Plan.save` or `madang plan -out` wrote."""
        with self._open() as context:
            planned = readable(context, load_plan(context, os.path.abspath(path))[0])
        return Plan(planned, context)

    @blocking
    def apply(
        self,
        plan: Plan | None = None,
        *,
        variables: Variables | None = None,
        var_files: Paths = (),
        targets: Iterable[str] | None = None,
        excludes: Iterable[str] = (),
        replace: Iterable[str] = (),
        refresh: bool = True,
        minimal_refresh: bool = False,
        converge: bool = False,
        invoke: str | None = None,
        override_policies: Iterable[str] = (),
        acknowledge: Iterable[str] = (),
        suppress_forget_errors: bool = False,
    ) -> ApplyResult:
        """Make exactly the changes of `plan`, or plan first if there is none. Nobody is asked."""
        options = plan_options(
            targets=targets,
            excludes=excludes,
            replace=replace,
            refresh=refresh,
            minimal_refresh=minimal_refresh,
            converge=converge,
            invoke=invoke,
        )
        sources = input_sources(variables, var_files)
        if plan is None:
            with self._open(sources, override_policies) as context:
                request = ApplyRequest(settings=context.settings, options=options, acknowledged=_targets(acknowledge))
            return _apply(request, context)
        if not isinstance(plan, Plan):
            raise invalid("apply takes what plan or load_plan returned. Variables go in variables=.")
        if options != engine.PlanOptions(defer=converge):
            raise invalid("A plan is applied as it is: targets, excludes, replace, invoke and refresh go with plan.")
        if plan._context.folder != self.folder:
            raise failure("Plan is for another project", f"It was made in {plan._context.folder}.")
        with self._open(overrides=override_policies) as context:
            # In place of the project's own variables, which the plan may have been told to override.
            context = context.with_settings(input_sources=(*plan._ephemeral_sources(), *sources))
            saved, acknowledged = plan._planned.plan, _targets(acknowledge)
        request = ApplyRequest(
            settings=context.settings,
            options=options,
            saved=saved,
            acknowledged=acknowledged,
            suppress_forget_errors=suppress_forget_errors,
        )
        return _apply(request, context)

    @blocking
    def destroy(
        self,
        *,
        variables: Variables | None = None,
        var_files: Paths = (),
        targets: Iterable[str] | None = None,
        excludes: Iterable[str] = (),
        refresh: bool = True,
        override_policies: Iterable[str] = (),
        acknowledge: Iterable[str] = (),
        suppress_forget_errors: bool = False,
    ) -> ApplyResult:
        """Destroy the objects in the state. Nobody is asked."""
        options = plan_options(targets=targets, excludes=excludes, refresh=refresh, destroy=True)
        with self._open(input_sources(variables, var_files), override_policies) as context:
            request = ApplyRequest(
                settings=context.settings,
                options=options,
                acknowledged=_targets(acknowledge),
                suppress_forget_errors=suppress_forget_errors,
            )
        return _apply(request, context)

    @blocking
    def query(
        self, *, variables: Variables | None = None, var_files: Paths = (), generate_config_out: FilePath | None = None
    ) -> list[FoundObject]:
        """Find existing objects with the folder's list blocks, and perhaps write the blocks that adopt them."""
        with self._open(input_sources(variables, var_files)) as context:
            results = query(context, out=os.path.abspath(generate_config_out) if generate_config_out else None)
        return [
            FoundObject(str(listing.address), item.display_name, to_python(identity_of(item)), to_python(item.value))
            for listing in (result.listing for result in results)
            for item in listing.objects
        ]

    @blocking
    def outputs(self) -> dict[str, Any]:
        """The root outputs in the state. No provider is started."""
        with self._open() as context:
            snapshot = read_state(Configuration.of_folder(context)) or Snapshot()
        return outputs_to_python(snapshot.state.outputs)

    @blocking
    def state(self) -> State:
        """The state as it is stored, with no refresh."""
        with self._open() as context:
            configuration = Configuration.of_folder(context).load_calls()
            snapshot = configuration.with_own_registry(read_state(configuration) or Snapshot())
            state = state_to_show(configuration.storage, snapshot.state)
            objects = state.objects
            schemas = schemas_for(configuration, [snapshot.state]) if objects else {}
        resources = {
            str(address): stored_resource(address, objects[address], configuration.root, schemas)
            for address in sorted(objects, key=ObjectAddress.order)
        }
        return State(resources, outputs_to_python(state.outputs), snapshot.serial, snapshot.lineage)

    @blocking
    def state_history(self, *, limit: int = DEFAULT_ENTRIES) -> list[StateVersion]:
        """The state's versions, newest first. If the backend keeps none, a message event says so."""
        with self._open() as context:
            if type(limit) is not int or not 0 < limit < 10**9:
                raise invalid("limit is a whole number from 1 up.")
            entries = list_history(context, limit)[0]
            for item in context.diagnostics:
                context.notify(f"{item.summary}. {item.detail}")
            return list(map(public_version, entries))

    @blocking
    def state_diff(self, older: int | str | StateVersion, newer: int | str | StateVersion | None = None) -> StateDiff:
        """What changed from one serial to another, or to the current state."""
        with self._open() as context:
            comparison = compare_serials(context, reference_of(older), None if newer is None else reference_of(newer))
            return public_diff(comparison, render_comparison(comparison, Style()))

    @blocking
    def restore_state(self, serial: int | str | StateVersion, *, force: bool = False) -> StateDiff:
        """Store an earlier version as the next serial, and say what that changed in the state. Nobody is asked."""
        with self._open() as context:
            restored = restore(context, reference_of(serial), lambda _: True, force=force)
            assert restored
            return public_diff(restored.comparison, render_restore(restored.comparison, Style()))

    @blocking
    def evaluate(self, expression: str, *, variables: Variables | None = None) -> Any:
        """Evaluate an expression as `madang console` does: in the root module, against the state."""
        with self._open(input_sources(variables)) as context, open_evaluation(context, planned=False) as evaluation:
            answer = evaluation.answer(text_of(expression, "expression"))
        return format_type(answer.type) if isinstance(answer, TypeOf) else to_python(answer)

    @blocking
    def workspaces(self) -> list[str]:
        with self._open() as context:
            return list(Workspaces(context).names)

    @blocking
    def select_workspace(self, name: str, *, create: bool = False) -> None:
        """Use a workspace, for this object alone, so that others can work in the same folder."""
        with self._open() as context:
            Workspaces(context).ensure(name, create=create)
        self._workspace = name

    @blocking
    def delete_workspace(self, name: str, *, force: bool = False) -> None:
        """Delete a workspace.

        It must hold no objects, unless `force` forgets them, and must not be this project's own.
        """
        with self._open() as context:
            Workspaces(context).delete(name, force=force)


class AsyncProject(_Folder):
    """A `Project` whose calls are awaited."""

    init = awaitable(Project.init)
    validate = awaitable(Project.validate)
    plan = awaitable(Project.plan)
    load_plan = awaitable(Project.load_plan)
    apply = awaitable(Project.apply)
    destroy = awaitable(Project.destroy)
    query = awaitable(Project.query)
    outputs = awaitable(Project.outputs)
    state = awaitable(Project.state)
    state_history = awaitable(Project.state_history)
    state_diff = awaitable(Project.state_diff)
    restore_state = awaitable(Project.restore_state)
    evaluate = awaitable(Project.evaluate)
    workspaces = awaitable(Project.workspaces)
    select_workspace = awaitable(Project.select_workspace)
    delete_workspace = awaitable(Project.delete_workspace)


def _targets(acknowledge: Iterable[str]) -> tuple[Target | None, ...]:
    return tuple(None if text == "all" else addresses(parse_target, text)[0] for text in texts(acknowledge))


def _last_plan(result: Result, context: OperationContext) -> PlanWithSchemas:
    """The plan of a result. Raises Error if the operation failed, and PolicyError if a policy stopped it."""
    if result.succeeded and result.planned:
        return result.planned
    found = public(result.diagnostics, context.services.redactor)
    if result.planned and any(item.blocks for item in result.planned.plan.policies):
        raise PolicyError(found, Plan(result.planned, context))
    raise Error(found)


def _apply(request: ApplyRequest, context: OperationContext) -> ApplyResult:
    result = perform(request, context.services)
    planned = _last_plan(result, context)
    assert result.state is not None
    return ApplyResult(
        outputs_to_python(result.state.outputs),
        PlanView(planned).changes(),
        list(planned.plan.policies),
        public(result.diagnostics, context.services.redactor),
    )
