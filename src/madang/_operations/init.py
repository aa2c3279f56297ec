"""`init`: the backend, then modules, then providers."""

from __future__ import annotations

from collections.abc import Sequence

from madang._base.diagnostics import failure
from madang._install.lock_file import locked_sources
from madang._install.modules import InstalledModules, ModuleInstaller
from madang._install.providers import install_providers
from madang._language.config.inputs import Input
from madang._operations.backend_record import current_record, read_record, state_location
from madang._operations.backend_setup import set_up_backend
from madang._operations.cloud_workspaces import as_cloud, settle_cloud_workspace
from madang._operations.configuration import Configuration, default_host
from madang._operations.context import OperationContext
from madang._operations.python_providers import each_python_provider
from madang._operations.requests import InitRequest
from madang._operations.requirements import requirements_of
from madang._operations.results import Initialized, Result
from madang._operations.selected_workspace import is_selected, may_make, select_another
from madang._operations.services import Services
from madang._operations.state_access import read_store
from madang._operations.test_files.loading import load_run_modules, suite_requirements
from madang._operations.test_files.model import SuiteFile
from madang._operations.test_files.reading import read_suite
from madang._plans.model import StateLocation
from madang._state.backends.kinds import CLOUD_KINDS, has_workspaces
from madang._state.model import Snapshot


def init(request: InitRequest, services: Services) -> Result:
    """Set up the backend, and install modules and providers."""
    context = OperationContext(request.settings, services)
    with services.diagnostics.collecting():
        if request.upgrade and request.readonly_lock:
            raise failure("Conflicting options", "-upgrade changes the lock file; -lockfile=readonly forbids that.")
        if request.from_module:
            from madang._install.module_copy import copy_module

            copy_module(
                request.from_module, folder=context.folder, environment=context.environment, report=context.notify
            )
        services.emit(Initialized(_initialize(context, request)))
    return Result(diagnostics=tuple(services.diagnostics))


def _initialize(context: OperationContext, request: InitRequest) -> bool:
    """Run the steps of init. False if the folder has no configuration."""
    configuration = Configuration.of_folder(context)
    tests = read_suite(context.folder, request.test_directory, context.diagnostics)
    if configuration.is_empty and not tests:
        return False
    inputs, snapshot = configuration.accept_invalid_inputs().inputs, Snapshot()
    if request.backend:
        context.notify("Initializing the backend...")
        set_up_backend(configuration, request.backend)
        _settle_workspace(configuration, creates=request.creates_workspace)
    if request.backend or not (configuration.root.module.backend or read_record(context)):
        snapshot = read_store(context, configuration.storage.store_at(_location(configuration))) or snapshot
    host = default_host(
        locked_sources(context.folder) or [item.provider.source for item in snapshot.state.objects.values()]
    )

    if request.get_modules:
        if configuration.root.module.calls or any(run.module for file in tests for run in file.runs):
            context.notify("Initializing modules...")
        install_modules(context, host, inputs, tests, upgrade=request.upgrade)
    installed = InstalledModules(context.folder, context.settings.data_dir, default_host=host)
    configuration = Configuration(context, installed, host, inputs).load_calls()

    context.notify("Initializing provider plugins...")
    needed = requirements_of(configuration.root, [configuration.with_own_registry(snapshot).state])
    needed |= suite_requirements(configuration, tests)
    for code in each_python_provider(context, needed):
        context.notify(f"- Using the Python provider {code.name} from {code.place}")
    install_providers(
        needed,
        folder=context.folder,
        data_dir=context.settings.data_dir,
        environment=context.environment,
        plugin_dirs=[context.folder / folder for folder in request.plugin_dirs],
        upgrade=request.upgrade,
        readonly_lock=request.readonly_lock,
        report=context.notify,
        diagnostics=context.diagnostics,
    )
    context.diagnostics.raise_errors()
    return True


def _location(configuration: Configuration) -> StateLocation:
    """The place of the state, whether or not the workspace exists."""
    context = configuration.context
    if context.settings.scratch_state:
        return state_location(configuration)
    record = current_record(configuration)
    return StateLocation(record.type, record.settings, context.settings.workspace)


def _settle_workspace(configuration: Configuration, *, creates: bool) -> None:
    """See that the workspace exists: create it where that is safe, and otherwise select another or fail."""
    context, location = configuration.context, _location(configuration)
    if location.backend in CLOUD_KINDS:
        settle_cloud_workspace(context, as_cloud(configuration.storage.backend_at(location)), creates=creates)
        return
    if context.settings.unit.has_listed_workspace:
        return
    backend = configuration.storage.backend_at(location)
    if context.settings.workspace in (names := backend.workspaces()):
        return
    may_be_new = creates or may_make(context.settings.workspace, location.backend, names)
    if context.settings.unit.keeps_workspace and (is_selected(context) or not may_be_new):
        return
    # TF_WORKSPACE may name a new one. Beside others in a backend, Terraform and OpenTofu take it for a mistake.
    if configuration.root.module.backend and names[1:] and not (creates or context.settings.unit.keeps_workspace):
        may_be_new = False
    if not has_workspaces(location.backend) or (may_be_new and not is_selected(context)):
        backend.create_workspace(context.settings.workspace)
    else:
        select_another(context, names)


def install_modules(
    context: OperationContext, host: str, inputs: dict[str, Input] | None, tests: Sequence[SuiteFile], *, upgrade: bool
) -> None:
    installer = ModuleInstaller(
        context.folder,
        context.settings.data_dir,
        context.environment,
        upgrade=upgrade,
        report=context.notify,
        default_host=host,
    )
    try:
        load_run_modules(Configuration(context, installer, host, inputs).load_calls(), tests)
    finally:
        # What was fetched before a mistake was found need not be fetched again.
        installer.save()
