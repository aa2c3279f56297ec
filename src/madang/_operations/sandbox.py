"""Planning and applying against a test's own state, whatever the folder's backend is."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from madang._base.diagnostics import Diagnostics, Severity, failure
from madang._base.records import replace
from madang._base.versions import Constraints
from madang._engine.walk.conditions import CheckRecord, check_conditions
from madang._engine.walk.from_state import publish_unreached
from madang._engine.walk.namespaces import Namespace
from madang._engine.walk.test_overrides import TestOverrides
from madang._language.addresses import ProviderSource
from madang._language.config.model import Condition
from madang._language.eval.references import calls
from madang._language.eval.scope import Scope
from madang._language.schema.model import ProviderSchema
from madang._operations.configuration import Configuration
from madang._operations.runtime import Runtime
from madang._operations.session import Session
from madang._plans.model import Plan, PlanOptions, StateLocation
from madang._state.backends.lock_info import LockInfo
from madang._state.borrowed_secrets import learn_recorded_secrets
from madang._state.journal.file import JournalFile
from madang._state.manager import StateManager
from madang._state.model import CheckStatus, Snapshot, State


class MemoryStore:
    """A state in memory. Nobody else can reach it, so there is nothing to lock."""

    name = "the test's state"
    journal: JournalFile | None = None
    history = None
    needs_resealing = False
    reads_elsewhere = False

    def __init__(self) -> None:
        self.snapshot = Snapshot()

    def read(self) -> Snapshot | None:
        return self.snapshot if self.snapshot.lineage else None

    def write(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def lock(self, info: LockInfo) -> None: ...

    def unlock(self) -> None: ...

    def force_unlock(self, lock_id: str) -> None: ...


class Sandbox:
    """The operations of `madang test`. They have no request, since assertions look at the live values afterwards."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def schemas(self) -> Mapping[ProviderSource, ProviderSchema]:
        return self._session.schemas

    @property
    def values(self) -> Namespace | None:
        """The root module's values, as far as the latest plan or apply got."""
        return self._session.runtime.run.root_values

    @property
    def was_interrupted(self) -> bool:
        return self._session.configuration.context.services.cancellation.is_cancelled

    def plan(self, options: PlanOptions) -> Plan:
        return self._session.plan(options)

    def apply(self, plan: Plan) -> None:
        self._session.apply(plan)

    def fill_in(self, state: State) -> None:
        """After a targeted plan or apply, let `values` have the other resources too."""
        if self._session.graph and self.values:
            publish_unreached(self._session.graph, self.values, state.objects)

    @contextmanager
    def step(self) -> Iterator[Diagnostics]:
        """Collects what the enclosed plan or apply reports or raises, apart from that of any other step."""
        found = self._session.runtime.run.diagnostics = Diagnostics()
        with found.collecting():
            yield found

    def check(self, assertion: Condition, scope: Scope) -> bool:
        """Evaluate an assertion. If it does not hold, its message is among the step's diagnostics."""
        runtime, checked = self._session.runtime, CheckRecord("", 1)
        runtime.wait(self._start_function_providers(assertion))
        failures = Diagnostics()
        check_conditions([assertion], scope, "Test assertion failed", checked, failures)
        if checked.outcomes == [CheckStatus.UNKNOWN]:
            detail = (
                "It needs a value that this run does not know. A plan leaves computed attributes open: "
                "use command = apply, or override the value with override_during = plan."
            )
            raise failure("Unknown condition value", detail, assertion.test.range)
        runtime.run.diagnostics.add(*(replace(item, severity=Severity.ERROR, check=None) for item in failures))
        return checked.outcomes == [CheckStatus.PASS]

    async def _start_function_providers(self, assertion: Condition) -> None:
        pool, requirements = self._session.runtime.run.providers, self._session.configuration.root.module.requirements
        called = [call.name for expression in (assertion.test, assertion.message) for call in calls(expression)]
        names = {name.split("::")[1] for name in called if name.startswith("provider::")} & requirements.keys()
        await asyncio.gather(*(pool.any_of(requirements[name].source).ready() for name in names))


@contextmanager
def open_sandbox(
    configuration: Configuration,
    requirements: Mapping[ProviderSource, Constraints],
    store: MemoryStore,
    test_overrides: TestOverrides | None,
) -> Iterator[Sandbox]:
    with Runtime(configuration) as runtime:
        runtime.run.test_overrides, runtime.run.is_test = test_overrides, True
        runtime.add_providers(requirements)
        runtime.load_schemas()
        state_manager = StateManager(store, author=None)
        learn_recorded_secrets(runtime.run.redactor, state_manager.current.state)
        yield Sandbox(
            Session(configuration, runtime, state_manager, StateLocation(), state_manager.current, is_test=True)
        )
