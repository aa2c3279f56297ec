"""init and get."""

from madang._api.backend_setup import BackendOptions
from madang._api.configuration import host_of
from madang._api.initialising import InitOptions, initialise, install_modules
from madang._api.suite.reading import read_suite
from madang._cli import common_flags as common
from madang._cli.command import Command
from madang._cli.flags import Flag, usage_error
from madang._cli.invocation import Invocation
from madang._cli.suite_flags import TEST_DIRECTORY, tests_folder


def _init(call: Invocation) -> int:
    options = call.options
    if options.text("lockfile") not in (None, "", "readonly"):
        raise usage_error('The only mode of -lockfile is "readonly".')
    backend = BackendOptions(
        options.all("backend-config"), *map(options.switch, ("reconfigure", "migrate-state", "force-copy"))
    )
    chosen = InitOptions(
        backend=backend if options.switch("backend") else None,
        get_modules=options.switch("get"),
        upgrade=options.switch("upgrade"),
        plugin_dirs=options.all("plugin-dir"),
        readonly_lock=bool(options.text("lockfile")),
        test_directory=tests_folder(options),
    )
    if source := options.text("from-module"):
        from madang._install.module_copy import copy_module

        copy_module(
            source, folder=call.project.folder, environment=call.project.environment, report=call.project.notify
        )
    has_configuration = initialise(call.project, chosen)
    call.show_diagnostics()
    done = "madang has been successfully initialized!"
    call.view.text(
        f"\n{done}" if has_configuration else "This folder has no configuration files yet, so there is nothing to do."
    )
    return 0


def _get(call: Invocation) -> int:
    host = host_of(call.project)
    tests = read_suite(call.project.folder, tests_folder(call.options), call.project.diagnostics)
    install_modules(call.project, host, None, tests, upgrade=call.options.switch("update"))
    return 0


INIT = Command(
    _init,
    "Set up the backend, install the modules and providers that the configuration needs, and record the "
    "providers in .terraform.lock.hcl. It is safe to run again.",
    (
        Flag("upgrade", "Take the newest versions that the constraints allow, not the locked ones."),
        Flag("lockfile", "Check providers against the lock file, but do not change it.", "readonly"),
        Flag("plugin-dir", "Install providers only from this folder. Repeatable.", "PATH"),
        Flag("from-module", "First copy this module into the folder, which must be empty.", "SOURCE"),
        Flag("get", "Do not install modules.", default=True),
        Flag("backend", "Do not set up the backend.", default=True),
        Flag(
            "backend-config",
            "A setting of the backend as NAME=VALUE, or a file of them. Repeatable.",
            "SETTING",
        ),
        Flag("migrate-state", "Offer to copy the state to a changed backend."),
        Flag("force-copy", "Copy it without asking."),
        Flag("reconfigure", "Switch to a changed backend, and leave the state where it is."),
        TEST_DIRECTORY,
        common.IGNORE_REMOTE_VERSION,
        common.INPUT,
        *common.VARIABLES,
        *common.LOCKING,
        *common.DIAGNOSTICS,
        common.JSON_LINES,
    ),
    speaks_json_lines=True,
)
GET = Command(
    _get,
    "Install the modules that the configuration calls. init does so too.",
    (
        Flag("update", "Look for newer versions of installed modules."),
        TEST_DIRECTORY,
        *common.VARIABLES,
        common.JSON_LINES,
    ),
    speaks_json_lines=True,
)
