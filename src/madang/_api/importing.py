"""`import`: recording an existing object at an address of the configuration."""

from __future__ import annotations

import os
from collections.abc import Sequence

from madang._addresses import InstanceAddress, Mode, ObjectAddress
from madang._api.configuration import Configuration, host_of
from madang._api.outline import outline_graph
from madang._api.project import Project
from madang._api.session import open_session
from madang._api.state_edits import with_object
from madang._diagnostics import Source, failure
from madang._engine.adoption import adopt
from madang._engine.planning import now
from madang._engine.walk import Phase, Walk, WalkSettings
from madang._install.modules import InstalledModules


def import_object(project: Project, address: InstanceAddress, remote_id: str, config_folder: str | None) -> None:
    if address.resource.mode is not Mode.MANAGED:
        raise failure("Not a managed resource", f"{address} is only read, so nothing can be imported to it.")
    configuration = _configuration(project, config_folder)
    configuration.complete_inputs()
    with open_session(configuration, "OperationTypeImport") as session:
        state = session.previous.state
        if ObjectAddress(address) in state.objects:
            detail = f'The state already has {address}. To put another object there, first run "madang state rm".'
            raise failure("Resource already managed", detail)
        settings = WalkSettings(Phase.PLAN, configuration.inputs, now(), frozen=True)
        walk = Walk(session.runtime.run, outline_graph(session), settings)
        stored = session.runtime.wait(adopt(walk, state.objects, address, remote_id))
        project.diagnostics.raise_errors()
        session.history.save(with_object(state, address, stored))


class _RootElsewhere(InstalledModules):
    """Only the root module's files are elsewhere. What `init` installed is here, and so is the state."""

    root = "."

    def read(self, folder: str) -> Sequence[Source]:
        return super().read(self.root if folder == "." else folder)


def _configuration(project: Project, config_folder: str | None) -> Configuration:
    host = host_of(project)
    store = _RootElsewhere(project.folder, project.data_dir, default_host=host)
    store.root = os.path.relpath(project.folder / (config_folder or "."), project.folder)
    configuration = Configuration(project, store, host).load_calls()
    configuration.root.folder = store.root
    return configuration
