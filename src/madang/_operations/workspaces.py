"""Listing, making, choosing and deleting workspaces."""

from __future__ import annotations

from madang._base.diagnostics import failure, suggestion, warning
from madang._base.records import replace
from madang._language.addresses import Mode
from madang._operations.backend_record import state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import checked_workspace_name
from madang._operations.selected_workspace import store_selection
from madang._operations.state_access import locked_state
from madang._operations.state_lock import finishing_first
from madang._state.backends.context import StatePaths
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.model import State

_LISTED_OBJECTS = 20


class Workspaces:
    def __init__(self, context: OperationContext) -> None:
        self._context = context
        self.override = context.environment.get("TF_WORKSPACE")
        # These commands are the way out of a selection that is not valid, so they must not depend on it.
        environment = {**context.environment, "TF_WORKSPACE": DEFAULT_WORKSPACE}
        neutral = Configuration.of_folder(
            context.with_settings(environment=environment, state_paths=StatePaths()), quiet=True
        )
        # A cloud block may take its one workspace from TF_WORKSPACE, so the backend itself sees the real one.
        storage = replace(neutral.storage, context=context.with_settings(state_paths=StatePaths()))
        self._backend = storage.backend_at(state_location(neutral))
        self.names = self._backend.workspaces()

    def create(self, name: str, state: State | None = None) -> None:
        """Create a workspace, and select it."""
        if checked_workspace_name(name) in self.names:
            raise failure("Workspace exists", f'There is already a workspace "{name}". Select it instead.')
        self._check_selectable(name)
        self._create(name)
        if state is not None:
            with locked_state(self._context, self._backend.store(name), "workspace-new") as state_manager:
                state_manager.save(state)
        store_selection(self._context, name)

    def select(self, name: str) -> None:
        self._check_selectable(None)
        self._check_exists(name, ' "madang workspace new" makes one.')
        store_selection(self._context, name)

    def ensure(self, name: str, *, create: bool) -> None:
        """Create a workspace unless it exists, and leave the folder's selection alone."""
        if not create:
            self._check_exists(name)
        elif checked_workspace_name(name) not in self.names:
            self._create(name)

    def delete(self, name: str, *, force: bool) -> None:
        self._check_exists(name)
        if name == self._context.settings.workspace:
            raise failure("Workspace is selected", f'Select another workspace before you delete "{name}".')
        if name == DEFAULT_WORKSPACE:
            raise failure("Workspace cannot be deleted", "The default workspace always exists.")
        with locked_state(self._context, self._backend.store(name), "workspace-delete") as state_manager:
            managed = [
                str(at) for at in state_manager.current.state.objects if at.instance.resource.mode is Mode.MANAGED
            ]
            pending = state_manager.current.state.pending_creates
            managed += [f"{item.address} (may exist)" for item in pending if not item.is_action]
            shown = [*managed[:_LISTED_OBJECTS], *(["..."] if managed[_LISTED_OBJECTS:] else [])]
            listing = "".join(f"\n  {address}" for address in shown)
            if managed and not force:
                detail = f'"{name}" still has objects. Destroy them first, or forget them with -force:{listing}'
                raise failure("Workspace is not empty", detail)
            self._backend.delete_workspace(name)
        if managed:
            self._context.diagnostics.add(warning("Objects forgotten", f"No state has these any more:{listing}"))

    def _create(self, name: str) -> None:
        with finishing_first(self._context):  # It takes the new state's lock.
            self._backend.create_workspace(name)

    def _check_exists(self, name: str, advice: str = "") -> None:
        if name not in self.names:
            raise failure("No such workspace", f'There is no workspace "{name}".{suggestion(name, self.names)}{advice}')

    def _check_selectable(self, allowed_override: str | None) -> None:
        if self.override and self.override != allowed_override:
            raise failure("Workspace is overridden", "TF_WORKSPACE decides the workspace. Unset it to choose another.")
