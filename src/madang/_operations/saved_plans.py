"""Saving a plan, and taking one up again: only ever against the state and providers that it was made for."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure
from madang._base.files import write_atomically
from madang._language.addresses import TERRAFORM_REGISTRY
from madang._language.config.inputs import Input, InputKind, gather_inputs
from madang._language.config.model import Variable
from madang._language.values.equality import raw_equal
from madang._language.values.model import Value
from madang._language.values.paths import PathError
from madang._operations.backend_record import check_plan_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.plan_facts import SavedPlan, file_digest
from madang._operations.session import Session, open_session
from madang._operations.storage import Storage
from madang._operations.user_files import plan_from, read_file
from madang._plans.model import Plan, PlanMode, PlanOptions
from madang._plans.plan_file import encode_plan, plan_digest

# How the titles start by which a saved plan is refused because something has changed since it was made.
OUT_OF_DATE = ("Saved plan is stale", "Saved plan was made from outputs that")


def save_plan(storage: Storage, plan: Plan, name: str) -> None:
    path, data = storage.context.folder / name, storage.ciphers.plan.seal(encode_plan(plan))
    try:
        write_atomically(path, data)
    except OSError as problem:
        raise failure("Plan not saved", f"{name} could not be written: {problem.strerror}.") from None


def load_plan(context: OperationContext, name: str) -> tuple[Plan, Configuration | None]:
    """Read a saved plan to apply it. With it comes the folder's configuration, unless that is broken.

    If the folder asks for encrypted plans, one in the clear could be a forgery.
    """
    return _opened(context, read_file(context, name), name)


def _opened(context: OperationContext, data: bytes, name: str) -> tuple[Plan, Configuration | None]:
    folder = None
    with suppress(DiagnosticError):
        folder = Configuration.of_folder(context)
    if folder and folder.storage.find_ciphers:
        data = folder.storage.ciphers.plan.unseal(data, name)
    return plan_from(context, data, name), folder


def configuration_of(
    context: OperationContext, plan: Plan, keys_of: Configuration | None = None, *, quiet: bool = False
) -> Configuration:
    """The configuration that a plan was made from. The redactor learns the plan's borrowed secrets."""
    context.services.redactor.borrowed.add_recorded(plan.hidden)
    inputs = {name: Input(value, "the saved plan") for name, value in plan.variables.items()}
    return Configuration.of_sources(context, plan.sources, inputs, keys_of=keys_of, quiet=quiet)


@contextmanager
def resume(context: OperationContext, saved: Plan | str, repeated: PlanOptions) -> Iterator[tuple[Session, Plan]]:
    """Open a session for a saved plan, or the one in a file. It comes back as today's policies judge it."""
    if isinstance(saved, str):
        plan, folder = _opened(context, data := read_file(context, saved), saved)
        origin = SavedPlan(partial(file_digest, data), Path(os.path.abspath(context.folder / saved)))
    else:
        plan, folder, origin = saved, None, SavedPlan(partial(plan_digest, saved))
    _check_repeated(repeated, plan.options)
    if plan.location.workspace != context.settings.workspace:
        detail = (
            f'It was made in workspace "{plan.location.workspace}", and "{context.settings.workspace}" is selected.'
        )
        raise failure("Saved plan is for another workspace", detail)
    if plan.presumed.mocked_inputs:
        reasons = "".join(f"\n  {reason}" for reason in sorted(set(plan.presumed.mocked_inputs.values())))
        detail = f"It rests on:{reasons}\nApply the units that it depends on, then plan again."
        raise failure("Saved plan was made from mock or unknown outputs", detail)
    configuration = configuration_of(context, plan, folder)
    _add_given_inputs(configuration, plan)
    check_plan_location(configuration.storage, plan.location)
    with open_session(configuration.load_calls(), "OperationTypeApply", plan) as session:
        current, previous = session.state_manager.current, plan.previous
        if (current.lineage, current.serial) != (previous.lineage, previous.serial):
            raise _stale("The state has changed")
        versions = session.runtime.versions
        changed = {name for name, version in versions.items() if plan.provider_versions.get(name, version) != version}
        if changed - session.runtime.bundled:
            raise _stale("The versions of the providers have changed")
        session.saved_plan = origin
        if plan.presumed.planned_states or context.settings.unit.remote_states.rechecks:
            from madang._operations.remote_states import check_remote_states

            check_remote_states(configuration.storage, plan)
        if changed and not plan.errored:
            from madang._operations.upgraded_plans import planned_again

            if (fresh := planned_again(session, plan)) is None:
                detail = "Another version of madang made it, and this one would make other changes. Plan again."
                raise failure("Saved plan is stale", detail)
            plan = fresh
        yield session, session.evaluate_policies(plan)


def _check_repeated(given: PlanOptions, saved: PlanOptions) -> None:
    """Refuse plan flags that differ from the saved plan's.

    Scripts give plan and apply the same flags. Other ones would promise what the plan does not do.
    """
    if given.mode not in (PlanMode.NORMAL, saved.mode):
        raise failure("Invalid command line", f"The saved plan was not made with -{given.mode}.")
    pairs = ((given.targets, saved.targets), (given.excludes, saved.excludes), (given.replace, saved.replace))
    if any(now and set(now) != set(then) for now, then in pairs):
        raise failure(
            "Invalid command line", "A saved plan is applied as it is: -target, -exclude and -replace go with plan."
        )


def _stale(cause: str) -> DiagnosticError:
    return failure("Saved plan is stale", f"{cause} since the plan was made. Plan again.")


def _add_given_inputs(configuration: Configuration, plan: Plan) -> None:
    """Give the configuration the ephemeral variables, and check the others against the plan.

    Ephemeral variables are given again. Any other keeps its planned value, and may only be repeated.
    """
    context, variables = configuration.context, configuration.root.module.variables
    # OpenTofu refuses a plan once these have changed, and Terraform applies it. A folder keeps its engine's rule.
    followed = frozenset() if configuration.host == TERRAFORM_REGISTRY else context.settings.unit.inputs_from_outputs
    has_ephemeral = any(item.ephemeral for item in variables.values())
    if not (context.settings.input_sources or plan.presumed.from_plans or followed or has_ephemeral):
        return
    given = gather_inputs(variables, context.settings.input_sources, context.folder, context.environment, Diagnostics())
    for name in plan.presumed.from_plans:
        if name not in given or not _is_same(variables[name], given[name].value, plan.variables.get(name)):
            detail = f"var.{name} came from the plan of another unit, whose state now says otherwise. Plan again."
            raise failure("Saved plan was made from outputs that were not applied", detail)
    for name, item in given.items():
        variable = variables[name]
        if variable.ephemeral:
            configuration.inputs[name] = item
            continue
        is_followed = name in followed and item.kind is InputKind.ENVIRONMENT
        if (item.kind is InputKind.EXPLICIT or is_followed) and not _is_same(
            variable, item.value, plan.variables.get(name, variable.default)
        ):
            if is_followed:
                detail = f"var.{name} may rest on another unit's outputs, and is not what the plan has. Plan again."
                raise failure("Saved plan was made from outputs that have changed", detail)
            detail = f"var.{name} from {item.origin} is not what the plan was made with. To change it, plan again."
            raise failure("Variable differs from the saved plan", detail)
    for name in sorted(plan.ephemeral_variables - given.keys()):
        if variables[name].default is not None or context.services.prompts is None:
            detail = f"var.{name} is ephemeral, so the plan does not hold it. Give it again, as with -var."
            raise failure("No value for a required variable", detail)
    configuration.complete_inputs()


def _is_same(variable: Variable, given: Value, planned: Value | None) -> bool:
    try:
        return planned is not None and raw_equal(variable.constraint.apply(given), variable.constraint.apply(planned))
    except PathError:
        return False
