"""Evaluating a unit against its dependencies, and keeping track of what in the result is only presumed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import Diagnostic, DiagnosticError, Range, warning
from madang._base.records import dataclass, field
from madang._language.values.equality import raw_equal
from madang._language.values.model import UNKNOWN, Value, is_null, is_wholly_known
from madang._language.values.redaction import Redactor
from madang._plans.model import Action, Plan, PresumedInputs
from madang._stacks.run.derived_inputs import derived_parts, without_secrets
from madang._stacks.run.mocks import allows_mocks, reads_state, with_mocks
from madang._stacks.run.outputs import DependencyOutputs, NoOutputs, no_outputs
from madang._stacks.terragrunt.model import Dependency, OutputSource, Unit
from madang._state.planned_states import KnownStates

if TYPE_CHECKING:
    from madang._stacks.terragrunt.reader import TerragruntReader

# A unit's outputs as its plan has them. Unknown if it was deferred whole, and None if this run has not planned it.
PlannedOutputs = Callable[[Path], Value | None]


def outputs_after(plan: Plan) -> Value:
    kept = {name: output.value for name, output in plan.prior.outputs.items()}
    after = kept | {change.name: change.after for change in plan.outputs}
    gone = {change.name for change in plan.outputs if change.action is Action.DELETE}
    return {name: value for name, value in after.items() if name not in gone and not is_null(value)}


def about_to_change(name: str, where: Range) -> Diagnostic:
    detail = (
        f'The plan of "{name}" changes outputs that this unit uses, and this plan has the old ones. '
        "--planned-outputs shows what would follow."
    )
    return warning("Planned against outputs that are about to change", detail, where)


@dataclass(frozen=True, slots=True)
class EvaluatedUnit:
    unit: Unit
    presumed: PresumedInputs = PresumedInputs()
    warnings: tuple[Diagnostic, ...] = ()
    from_outputs: frozenset[str] = frozenset()  # inputs that a saved plan must still agree with
    redactor: Redactor = field(default_factory=Redactor)  # which has borrowed the secrets of its dependencies
    remote_states: KnownStates = KnownStates()


@dataclass
class UnitEvaluator:
    reader: TerragruntReader
    outputs: DependencyOutputs
    planned: PlannedOutputs
    config: Path
    prefers_plans: bool  # as with --planned-outputs
    _fills_gaps: bool = False
    _mocked: dict[str, Dependency] = field(default_factory=dict)
    _from_plans: dict[str, Dependency] = field(default_factory=dict)
    _outdated: dict[str, Dependency] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._redactor = self.reader.context.redactor.for_unit()

    def evaluate(self) -> EvaluatedUnit:
        """Evaluate the unit with its dependencies' outputs.

        Plans are turned to only where Terragrunt would fail, so that a run that works there stays the same.
        """
        try:
            unit = self.reader.unit(self.config, self._source())
        except DiagnosticError:
            if self.prefers_plans or not self._outdated:
                raise
            self._fills_gaps, self._mocked = True, {}
            unit = self.reader.unit(self.config, self._source())
        mocked_inputs: dict[str, str] = {}
        warnings = []
        for name, dependency in self._mocked.items():
            if touched := self._touched(unit, name, self._without_mocks):
                mocked_inputs |= dict.fromkeys(touched, f'mock outputs of the dependency "{name}"')
                detail = f'Values of mock_outputs stand in for outputs that "{name}" does not have.'
                warnings.append(warning("Mock outputs in use", detail, dependency.where))
        names = ", ".join(f'"{name}"' for name in self._from_plans)
        pending = [name for name, value in unit.inputs.items() if not is_wholly_known(value)]
        mocked_inputs |= dict.fromkeys(pending, f"outputs of {names} that are known only after apply")
        for name, dependency in self._outdated.items():
            if (
                self.reader.context.command == "plan"
                and name not in self._mocked
                and self._touched(unit, name, self._without_changing)
            ):
                warnings.append(about_to_change(name, dependency.where))
        planned = {at for name in self._from_plans for at in self._touched(unit, name, lambda _: UNKNOWN)} - {""}
        self._borrow_derived(unit)
        return EvaluatedUnit(
            unit, PresumedInputs(mocked_inputs, frozenset(planned)), tuple(warnings), redactor=self._redactor
        )

    def _borrow_derived(self, unit: Unit) -> None:
        if borrowed := self._redactor.borrowed:
            with suppress(DiagnosticError):
                probe = self.reader.unit(
                    self.config, lambda item: without_secrets(self._outputs_of(item, _same), borrowed)
                )
                self._redactor.borrow(list(derived_parts(dict(unit.inputs), dict(probe.inputs), borrowed)))

    def inputs_from_outputs(self, unit: Unit) -> frozenset[str]:
        names = (dependency.name for dependency in unit.dependencies if reads_state(dependency))
        touched = frozenset(at for name in names for at in self._touched(unit, name, lambda _: UNKNOWN))
        # If the unit cannot be evaluated without the outputs, any input may rest on them.
        return frozenset(unit.inputs) if "" in touched else touched

    def _source(self) -> OutputSource:
        return lambda dependency: self._outputs_of(dependency, lambda value: self._note_mock(dependency, value))

    def _note_mock(self, dependency: Dependency, value: Value) -> Value:
        # Where state is never read, a mock that apply gets too is simply a constant.
        if reads_state(dependency) or (dependency.enabled and not allows_mocks(dependency, "apply")):
            self._mocked[dependency.name] = dependency
        return value

    def _outputs_of(self, dependency: Dependency, mock: Callable[[Value], Value]) -> Value | None:
        command, stored = self.reader.context.command, self._stored(dependency)
        planned = self.planned(dependency.config) if reads_state(dependency) else None
        if reads_state(dependency):
            self.outputs.lend(dependency.config, self._redactor)
        if planned is not None and raw_equal(planned, stored):
            planned = None
        if planned is not None and self.prefers_plans:
            self._from_plans[dependency.name] = dependency
            return (with_mocks(dependency, planned, command, mock) or {}) if isinstance(planned, dict) else planned
        found = with_mocks(dependency, stored, command, mock)
        if planned is not None:
            self._outdated[dependency.name] = dependency
            has_more = planned.keys() - (found or {}).keys() if isinstance(planned, dict) else found is None
            if self._fills_gaps and has_more:
                self._from_plans[dependency.name] = dependency
                return planned | (found or {}) if isinstance(planned, dict) else planned
        if found is None and reads_state(dependency) and dependency.is_required:
            raise no_outputs(dependency, command)
        return found

    def _stored(self, dependency: Dependency) -> dict[str, Value]:
        try:
            return self.outputs.values(self.config, dependency)
        except NoOutputs:
            # Its own dependencies were never applied, so it cannot say where its state is.
            if self.planned(dependency.config) is None:
                raise
            return {}

    def _without_mocks(self, dependency: Dependency) -> Value | None:
        return self._outputs_of(dependency, lambda _: UNKNOWN)

    def _without_changing(self, dependency: Dependency) -> Value | None:
        given, planned = self._outputs_of(dependency, _same), self.planned(dependency.config)
        stored = self._stored(dependency)
        after = planned if isinstance(planned, dict) else {}
        changing = {name: UNKNOWN for name, value in stored.items() if not raw_equal(value, after.get(name, UNKNOWN))}
        return given | changing if isinstance(given, dict) else given

    def _touched(self, unit: Unit, name: str, blur: OutputSource) -> set[str]:
        """The inputs that rest on the part of a dependency that `blur` makes unknown, and "" if anything else does."""

        def source(dependency: Dependency) -> Value | None:
            return blur(dependency) if dependency.name == name else self._outputs_of(dependency, _same)

        try:
            probe = self.reader.unit(self.config, source)
        except DiagnosticError:
            return {""}
        return {key for key, value in unit.inputs.items() if not raw_equal(value, probe.inputs.get(key, UNKNOWN))}


def _same(value: Value) -> Value:
    return value
