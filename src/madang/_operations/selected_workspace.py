"""A selected workspace that the backend no longer has. It is never taken for an empty one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from madang._base.diagnostics import DiagnosticError, failure, suggestion, warning
from madang._base.files import write_atomically
from madang._operations.context import OperationContext
from madang._operations.requests import WORKSPACE_FILE
from madang._state.backends.kinds import CLOUD_KINDS
from madang._state.backends.protocol import DEFAULT_WORKSPACE


def is_selected(context: OperationContext) -> bool:
    """Whether `workspace select` or `new` chose the folder's workspace, which therefore existed once."""
    return context.settings.workspace == context.settings.selected_workspace != DEFAULT_WORKSPACE


def check_selected_workspace(context: OperationContext, list_workspaces: Callable[[], Sequence[str]]) -> None:
    """Raise if the selected workspace is gone from the backend."""
    if is_selected(context) and context.settings.workspace not in (names := list_workspaces()):
        raise _missing(context, names)


def check_named_workspace(
    context: OperationContext, backend: str, list_workspaces: Callable[[], Sequence[str]]
) -> None:
    """Raise if TF_WORKSPACE names a workspace that does not exist, and may not be made by its first use."""
    if (
        context.settings.workspace == context.settings.selected_workspace
        or context.settings.workspace == DEFAULT_WORKSPACE
        or context.settings.unit.has_listed_workspace
    ):
        return
    if context.settings.workspace not in (names := list_workspaces()) and not may_make(
        context.settings.workspace, backend, names
    ):
        raise _missing(context, names)


def may_make(name: str, backend: str, names: Sequence[str]) -> bool:
    """Whether a workspace may come into being by its first use. On a local backend, scripts rely on that."""
    if backend in CLOUD_KINDS:
        return False
    return (backend == "local" or not names[1:]) and not any(_is_slip(name, other) for other in names)


def _is_slip(name: str, other: str) -> bool:
    """Whether one name is a likely typo of the other.

    Another case, or two letters swapped. Any looser test would catch "dev-b" beside "dev-a".
    """
    name, other = name.casefold(), other.casefold()
    swaps = (at for at in range(len(name) - 1) if name[at : at + 2].isalpha())
    return name == other or any(name[:at] + name[at + 1] + name[at] + name[at + 2 :] == other for at in swaps)


def select_another(context: OperationContext, names: Sequence[str]) -> None:
    """Replace a selection that is gone, for `init`.

    With only the default workspace left it selects that, and otherwise it asks.
    """
    gone = context.settings.workspace
    if context.environment.get("TF_WORKSPACE"):
        raise _missing(context, names)
    if list(names) == [DEFAULT_WORKSPACE]:
        store_selection(context, DEFAULT_WORKSPACE)
        detail = f'The backend has no workspace "{gone}" any more, so "{DEFAULT_WORKSPACE}" is now selected.'
        context.diagnostics.add(warning("Selected workspace does not exist", detail))
        return
    if context.services.prompts is None or not names:
        raise _missing(context, names)
    choices = {str(number): name for number, name in enumerate(names, 1)}
    listing = "".join(f"\n{number}. {name}" for number, name in choices.items())
    answer = context.services.prompts.ask(
        f'The selected workspace "{gone}" does not exist.', f"Choose by number:{listing}"
    )
    if answer.strip() not in choices:
        raise _missing(context, names)
    store_selection(context, choices[answer.strip()])


def store_selection(context: OperationContext, name: str) -> None:
    context.settings.data_dir.mkdir(parents=True, exist_ok=True)
    write_atomically(context.settings.data_dir / WORKSPACE_FILE, name.encode(), mode=0o644)


def _missing(context: OperationContext, names: Sequence[str]) -> DiagnosticError:
    name = context.settings.workspace
    other = "Set TF_WORKSPACE to another" if context.environment.get("TF_WORKSPACE") else "Select another"
    detail = (
        f'The backend has no workspace "{name}", so a plan would start from nothing.{suggestion(name, names)} '
        f'{other} of those that "madang workspace list" shows, or make it with "madang workspace new {name}".'
    )
    return failure("Selected workspace does not exist", detail)
