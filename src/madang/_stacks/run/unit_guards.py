"""What a unit refuses, whatever its command's flags: a guarded destroy, and a start from the wrong state."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import dataclass
from madang._operations.backend_record import current_store
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.storage import Storage
from madang._plans.model import Plan, PlanMode
from madang._stacks.run.old_copies import AbandonedCopies, own_old_copies, resembles
from madang._stacks.run.stranded_state import refuse_stranded_state, would_make_again
from madang._stacks.terragrunt.layout import WorkingCopy
from madang._stacks.terragrunt.model import Unit
from madang._state.backends.protocol import StateStore

_USE_STATE = (
    *("plan", "apply", "destroy", "refresh", "watch", "import"),
    *("output", "show", "console", "state", "taint", "untaint"),
)


@dataclass(slots=True)
class UnitGuards:
    """The checks of one command. `check_command` comes before any `check_plan`."""

    unit: Unit
    copy: WorkingCopy
    words: Sequence[str]
    abandoned: AbandonedCopies
    needed_later: Collection[Path]  # in an apply, the units that others wait for
    _context: OperationContext | None = None

    def check_command(self, context: OperationContext) -> None:
        self._context = context
        uses_state = self.words[0] in _USE_STATE and self.words[:2] != ["state", "push"]
        if uses_state and (old_copies := own_old_copies(self.copy, self.unit)):
            refuse_stranded_state(_storage_of(context), self.copy, old_copies, lambda: current_store(context))

    def check_plan(self, plan: Plan, store: StateStore) -> None:
        if plan.options.mode is PlanMode.DESTROY and self.unit.prevent_destroy:
            raise protected(self.unit.config)
        refuse_early_destroy(plan, self.unit.config, self.needed_later)
        if plan.previous.state.has_managed_objects or self.words[0] == "test":
            return
        if self._context and (around := list(self.abandoned.around(self.copy, self.unit))):
            storage = _storage_of(self._context)
            alike = (
                old for old in around if resembles(old, self.copy, self.unit) or would_make_again(plan, old, storage)
            )
            refuse_stranded_state(storage, self.copy, alike, lambda: store)


def refuse_early_destroy(plan: Plan, config: Path, needed_later: Collection[Path]) -> None:
    if plan.options.mode is PlanMode.DESTROY and config in needed_later:
        detail = 'Units that need this one would come after it. To go in reverse order, run "apply -destroy".'
        raise failure("Wrong order for a destroy", detail)


def protected(config: Path) -> DiagnosticError:
    return failure("Unit cannot be destroyed", f"{config} has prevent_destroy. To destroy it, remove that guard.")


def _storage_of(context: OperationContext) -> Storage:
    with suppress(DiagnosticError):  # The command itself reports the configuration's mistakes.
        return Configuration.of_folder(context).storage
    return Storage(context, None)
