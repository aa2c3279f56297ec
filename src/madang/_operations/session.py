"""Planning and applying under one lock, with one set of providers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from madang._base.diagnostics import Diagnostic, DiagnosticError, error, failure, warning
from madang._base.records import dataclass, field, replace
from madang._engine.graph.building import build_graph
from madang._engine.graph.model import Graph
from madang._engine.plan.make_plan import PlanInputs, make_plan
from madang._engine.plan.pending_creates import blocking_creates, creates_named, outlasting_destroy
from madang._language.addresses import ProviderSource, Target
from madang._language.config.inputs import InputKind
from madang._language.config.provider_bindings import required_providers
from madang._language.schema.model import ProviderSchema
from madang._operations.backend_record import location_to_plan_in
from madang._operations.cloud_workspaces import as_cloud, check_runs_here
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.errored_state import rescue
from madang._operations.requirements import requirements_of
from madang._operations.runtime import Runtime
from madang._operations.shown_secrets import has_unread_states, plan_to_show
from madang._operations.state_access import locked_state
from madang._plans.model import (
    AppliedPlan,
    Plan,
    PlanMode,
    PlanOptions,
    PlanWithSchemas,
    PresumedInputs,
    StateLocation,
)
from madang._policy.settings import FOLDER, PolicySettings
from madang._state.backends.kinds import CLOUD_KINDS
from madang._state.borrowed_secrets import learn_recorded_secrets
from madang._state.manager import StateManager
from madang._state.model import PendingCreate, Snapshot, State
from madang._state.pending_creates import pending_creates_warning

if TYPE_CHECKING:
    from madang._operations.plan_facts import SavedPlan


@dataclass(slots=True)
class Session:
    """A configuration with its locked state and its providers. It makes plans, and applies them."""

    configuration: Configuration
    runtime: Runtime
    state_manager: StateManager
    location: StateLocation
    previous: Snapshot
    policies: PolicySettings | None = None  # none in a test's sandbox, which must be able to clean up
    is_test: bool = False  # then clean-up reports pending creates, since they are not in the folder's state
    saved_plan: SavedPlan | None = None  # if the next plan to be applied was made earlier
    _graph: Graph | None = field(default=None, init=False)
    _final: State | None = field(default=None, init=False)  # of the latest apply, stored or not
    _unmatched: list[Target | None] = field(default_factory=list, init=False)  # acknowledgements that await a plan
    _acknowledged: set[PendingCreate] = field(default_factory=set, init=False)

    @property
    def schemas(self) -> Mapping[ProviderSource, ProviderSchema]:
        return self.runtime.run.providers.schemas

    @property
    def graph(self) -> Graph | None:
        """The graph of the latest plan made here."""
        return self._graph

    def plan(self, options: PlanOptions, after: Plan | None = None) -> Plan:
        """Make a plan, and run the policies on it.

        If it is `errored`, or a policy blocks it, the errors are in the diagnostics.

        `after` is the round before.
        """
        context, run = self.configuration.context, self.runtime.run
        self._check_interruption()
        if after:
            self.previous = self.configuration.with_own_registry(self.state_manager.current)
            self.runtime.wait(run.providers.start_afresh())
        request = self.plan_inputs(replace(options, defer=options.defer or context.settings.unit.has_unknowns))
        with context.phase("plan"):
            plan, self._graph = self.runtime.wait(make_plan(run, replace(request, earlier=after)))
        plan = replace(plan, presumed=self._presumed())
        if not run.test_overrides and not plan.errored and has_unread_states(context, plan) and plan.has_changes:
            plan = plan_to_show(self.configuration.storage, plan)
        if after and after.policies and not plan.errored:
            from madang._policy.evaluate import results_until_rerun

            plan = replace(plan, policies=results_until_rerun(after.policies))
        plan = self._less_acknowledged(plan)
        self._warn_of_pending_creates(plan.prior)
        return self.evaluate_policies(plan)

    def refresh(self, options: PlanOptions) -> State:
        """Store what exists. Nobody sees a plan, so an output that cannot be told any more keeps its value."""
        run = self.runtime.run
        self._check_interruption()
        request = replace(self.plan_inputs(options), missing_are_unknown=True)
        with self.configuration.context.phase("refresh"):
            plan = replace(self.runtime.wait(make_plan(run, request))[0], presumed=self._presumed())
        self._warn_of_pending_creates(plan.prior)
        self.evaluate_policies(plan)
        run.diagnostics.raise_errors()
        self._save_finally(state := replace(plan.prior, checks=plan.checks))
        run.diagnostics.raise_errors()
        return state

    def with_schemas(self, plan: Plan) -> PlanWithSchemas:
        return PlanWithSchemas(plan, self.configuration.root, self.schemas)

    def evaluate_policies(self, plan: Plan) -> Plan:
        """Run the policies, and give the plan with their results. Every plan passes here before its approval."""
        context = self.configuration.context
        if self.policies and not plan.errored:
            own, named = context.folder / FOLDER, self.policies.named(context.folder, context.environment)
            if named or plan.policies or own.is_dir() or self.policies.has_others:
                from madang._policy.evaluate import policy_diagnostics, run_policies

                planned = self.with_schemas(plan := self._with_provider_configs(plan))
                plan = replace(
                    plan, policies=run_policies(planned, own, named, self.policies.overrides, context.services.redactor)
                )
                context.diagnostics.add(*policy_diagnostics(replace(planned, plan=plan)))
        context.services.check_plan(self.with_schemas(plan), self.state_manager.store)
        return plan

    def _with_provider_configs(self, plan: Plan) -> Plan:
        if plan.provider_configs is not None:
            return plan
        from madang._engine.plan.provider_configs import provider_configs

        evaluation = provider_configs(self.runtime.run, self.configuration.root, plan, self.configuration.inputs)
        return replace(plan, provider_configs=self.runtime.wait(evaluation))

    def _check_interruption(self) -> None:
        if self.configuration.context.services.cancellation.is_cancelled:
            raise failure("Interrupted", "The next step was not started.")

    def _presumed(self) -> PresumedInputs:
        """The mocked and planned inputs that the plan rests on.

        An input counts only if the module declares it and nothing overrides it.
        """
        presumed = self.configuration.context.settings.unit.presumed
        used = {"", *(name for name, item in self.configuration.inputs.items() if item.kind is InputKind.ENVIRONMENT)}
        mocked_inputs = {name: reason for name, reason in presumed.mocked_inputs.items() if name in used}
        presumed = PresumedInputs(mocked_inputs, presumed.from_plans & used)
        if given := self.runtime.builtin.given_planned:
            from madang._operations.remote_states import with_planned_states

            return with_planned_states(presumed, given, self.configuration.context.settings.unit.remote_states)
        return presumed

    def plan_inputs(self, options: PlanOptions) -> PlanInputs:
        configuration = self.configuration
        if configuration.is_empty and options.mode is not PlanMode.DESTROY:
            detail = (
                "This folder has no .tf files, and planning for none would destroy everything. For that, use -destroy."
            )
            if near := sorted(
                path.name for path in configuration.context.folder.glob("*.[tT][fF]*") if _is_misnamed(path.name)
            ):
                detail = f"{near[0]} does not count, since its name must end in .tf, in lower case. {detail}"
            raise failure("No configuration files", detail)
        configuration.complete_inputs()
        return PlanInputs(
            root=configuration.root,
            options=options,
            inputs=configuration.inputs,
            previous=self.previous,
            sources=configuration.sources,
            provider_versions=self.runtime.versions,
            location=self.location,
        )

    def acknowledge(self, *targets: Target | None) -> None:
        """Take the user's word that the pending creates there made nothing. The next apply records it.

        None stands for all.
        """
        self._unmatched += targets

    def unacknowledged(self, plan: Plan) -> list[PendingCreate]:
        """The pending creates that keep the plan from being applied."""
        return blocking_creates(self._less_acknowledged(plan))

    def _warn_of_pending_creates(self, state: State) -> None:
        if not self.is_test:
            self.runtime.run.diagnostics.add(*pending_creates_warning(state))

    def _less_acknowledged(self, plan: Plan) -> Plan:
        """The plan without the pending creates that the user has acknowledged.

        An acknowledgement is matched once, and never to a create that an earlier attempt of this command left.
        """
        attempts = self.configuration.context.services.failed_attempts
        while self._unmatched:
            self._acknowledged.update(it for it in creates_named(plan, self._unmatched.pop()) if it.run not in attempts)
        left = (item for item in plan.prior.pending_creates if item not in self._acknowledged)
        return replace(plan, prior=plan.prior.with_pending_creates(left))

    def apply(self, plan: Plan, *, suppress_forget_errors: bool = False) -> AppliedPlan:
        """Apply a plan, and save the state. Raises after that if anything failed."""
        from madang._engine.apply.apply_plan import apply_plan
        from madang._operations.plan_facts import plan_facts
        from madang._operations.remembered_durations import remembered_durations

        if plan.errored:
            raise failure("Incomplete plan", "Planning failed part way, so this plan cannot be applied.")
        if blocking := [result.name for result in plan.policies if result.blocks]:
            raise failure("Stopped by policy", f"The plan does not pass {', '.join(blocking)}. It was not applied.")
        facts, self.saved_plan = plan_facts(plan, self.saved_plan), None
        run, configuration, plan = self.runtime.run, self.configuration, self._less_acknowledged(plan)
        if pending := blocking_creates(plan):
            self.state_manager.check_alone()
            self._warn_of_pending_creates(plan.prior)
            verb = "run" if pending[0].is_action else "make"
            detail = f"The plan might {verb} {_listed(pending)} a second time. Nothing was changed."
            raise failure("Acknowledgement needed", detail)
        self._check_interruption()
        graph = self._graph or build_graph(configuration.root, self.schemas, plan.managed_providers, run.diagnostics)
        self.state_manager.begin_apply(facts)
        try:
            remembered = nullcontext() if self.is_test else remembered_durations(configuration.context.settings)
            with configuration.context.phase("apply"), remembered as durations:
                applied = self.runtime.wait(
                    apply_plan(
                        run, graph, plan, configuration.inputs, self.state_manager, self._save_finally, durations
                    )
                )
        finally:
            self._warn_of_pending_creates(self._final or plan.prior)
        if not self.is_test and (pending := outlasting_destroy(plan)):
            detail = (
                f"{_listed(pending)} may exist, and cannot be destroyed without being in the state. "
                "Import what exists and destroy again, or acknowledge what does not."
            )
            run.diagnostics.add(error("Destroy incomplete", detail))
        if not suppress_forget_errors and not run.diagnostics.has_errors:
            run.diagnostics.add(*_left_in_place(plan, warning if self.is_test else error))
        run.diagnostics.raise_errors()
        return applied

    def _save_finally(self, state: State, is_complete: bool = True) -> None:
        self._final = state
        if any(item.run == self.state_manager.run for item in state.pending_creates):
            self.configuration.context.services.failed_attempts.add(self.state_manager.run)
        try:
            self.state_manager.end_changes(state, is_complete=is_complete)
        except DiagnosticError as problem:
            if self.is_test:
                self.runtime.run.diagnostics.add(*problem.diagnostics)
                return
            advice = rescue(self.configuration.storage, self.state_manager.successor(state))
            self.runtime.run.diagnostics.add(*problem.diagnostics, error("State could not be saved", advice))


def _left_in_place(plan: Plan, severity: Callable[[str, str], Diagnostic]) -> Iterator[Diagnostic]:
    """A diagnostic if a destroy has forgotten objects because of destroy = false."""
    kept = [it.address for it in plan.changes if it.skips_destroy]
    if kept and plan.options.mode is PlanMode.DESTROY:
        listed = "".join(f"\n  {address}" for address in kept)
        detail = f"These have left the state but still exist, because of destroy = false:{listed}\n"
        yield severity("Objects were forgotten, not destroyed", f"{detail}-suppress-forget-errors accepts that.")


def _listed(creates: Iterable[PendingCreate]) -> str:
    return ", ".join(dict.fromkeys(str(item.address) for item in creates))


def _is_misnamed(name: str) -> bool:
    return name.lower().removesuffix(".txt").endswith(".tf") and not name.startswith(".")


@contextmanager
def open_session(configuration: Configuration, operation: str, saved: Plan | None = None) -> Iterator[Session]:
    """Start the providers, and lock and read the state."""
    context = configuration.context
    location = saved.location if saved else location_to_plan_in(configuration)
    with Runtime(configuration) as runtime:
        # Providers start while the state is being read.
        aliases = sum(bool(alias) for tree in configuration.root.walk() for _, alias in tree.module.providers)
        runtime.add_providers(required_providers(configuration.root), aliases=aliases)
        with ExitStack() as locked:
            with context.phase("state"):
                backend = configuration.storage.backend_at(location)
                if location.backend in CLOUD_KINDS and operation in (
                    "OperationTypePlan",
                    "OperationTypeApply",
                    "OperationTypeRefresh",
                ):
                    check_runs_here(context, as_cloud(backend), location.workspace)
                store = backend.store(location.workspace)
                state_manager = locked.enter_context(locked_state(context, store, operation))
                previous = configuration.with_own_registry(state_manager.current)
            runtime.add_providers(requirements_of(configuration.root, [previous.state]))
            runtime.load_schemas()
            learn_recorded_secrets(context.services.redactor, previous.state)
            yield Session(configuration, runtime, state_manager, location, previous, context.settings.policies)


@contextmanager
def open_folder_session(context: OperationContext, operation: str) -> Iterator[Session]:
    """A session on the folder's own configuration, in which a provider's missing arguments are asked for."""
    with context.phase("files"):
        configuration = Configuration.of_folder(context).load_calls()
    with open_session(configuration, operation) as session:
        session.runtime.run.ask = context.services.prompts.ask if context.services.prompts else None
        yield session
