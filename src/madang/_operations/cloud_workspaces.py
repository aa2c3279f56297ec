"""What the cloud block and the remote backend need beyond other backends: a host's API, and a workspace that fits."""

from __future__ import annotations

from contextlib import closing
from typing import Final, cast

from madang._base.diagnostics import failure
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.selected_workspace import select_another, store_selection
from madang._state.backends.protocol import DEFAULT_WORKSPACE, Backend, CloudWorkspaces

_SERVICES: Final = ("tfe.v2", "tfe.v2.1", "state.v2")


def find_cloud_api(settings: OperationSettings, host: str, token: str) -> tuple[str, str | None]:
    """The address of a host's API, and its Authorization header. `token` is the block's own, which comes first."""
    from madang._install.cli_config import load_cli_config
    from madang._install.service_discovery import ServiceDiscovery

    config = load_cli_config(settings.environment, settings.launch_folder)
    if token:
        config.tokens[host] = token
    with closing(ServiceDiscovery(settings.environment, config)) as discovery:
        name = next((name for name in _SERVICES if discovery.offers(host, name)), None)
        if name is None:
            raise failure("Not a host for states", f"{host} does not offer HCP Terraform's API. Check the hostname.")
        service = discovery.find(host, name)
    return service.url, service.authorization


def as_cloud(backend: Backend) -> CloudWorkspaces:
    """For a backend of one of CLOUD_KINDS."""
    return cast(CloudWorkspaces, backend)


def settle_cloud_workspace(context: OperationContext, backend: CloudWorkspaces, *, creates: bool) -> None:
    """For `init`: select the one workspace that the block names, or one of many.

    The former was made when the backend was recorded. If it has gone since, an empty one must not take its place.
    """
    is_overridden = bool(context.environment.get("TF_WORKSPACE"))
    if backend.only:
        if not is_overridden and context.settings.workspace != backend.only:
            store_selection(context, backend.only)
        if creates and is_overridden:
            backend.create_workspace(context.settings.workspace)
        return
    if (selected := context.settings.workspace) in (names := backend.workspaces()):
        return
    if selected != DEFAULT_WORKSPACE and (creates or context.settings.unit.has_listed_workspace):
        backend.create_workspace(selected)
    elif selected == DEFAULT_WORKSPACE and len(names) == 1 and not is_overridden:
        store_selection(context, names[0])
    elif selected != DEFAULT_WORKSPACE or (names and context.services.prompts):
        select_another(context, names)
    # Otherwise reading the state says how to choose one.


def check_runs_here(context: OperationContext, backend: CloudWorkspaces, workspace: str) -> None:
    """Raise if a plan or an apply on this machine would differ from the one that the workspace expects."""
    if backend.only not in ("", workspace):  # terraform.workspace would have the wrong value.
        advice = "Unset TF_WORKSPACE." if context.environment.get("TF_WORKSPACE") else 'Run "madang init".'
        raise failure("Workspace is not selected", f'The configuration names the workspace "{backend.only}". {advice}')
    backend.check_runs_here(workspace)
