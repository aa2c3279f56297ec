"""Opening a backend in the test's own process, which spares each case the start of a command."""

import pytest

from madang._backends.catalogue import open_backend
from madang._backends.context import BackendContext
from madang._backends.lock_info import LockInfo
from madang._backends.protocol import LockHeld
from madang._diagnostics import DiagnosticError
from madang._state.model import Snapshot
from tests.support.engines import Engine


class Place:
    """One state on a service. Keyword arguments are settings, or variables if in capitals."""

    def __init__(self, service, folder):
        self.service, self.folder = service, folder
        self.name = f"{folder.name.replace('_', '-')[5:]}x"

    def backend(self, **given):
        variables = {name: given.pop(name) for name in list(given) if name.isupper()}
        context = BackendContext(self.folder, self.folder / ".terraform", self.service.environment | variables)
        return open_backend(self.service.kind, self.service.settings(self.name) | given, context)

    def store(self, **given):
        return self.backend(**given).store("default")

    def refusal(self, **given):
        with pytest.raises(DiagnosticError) as caught:
            self.store(**given).read()
        return str(caught.value)

    def engine(self, program, environment):
        engine = Engine(program, self.folder / "work", environment | self.service.environment)
        return engine.write(self.service.block(self.name), "backend.tf")

    def check_access(self, **given):
        store = self.store(**given)
        store.lock(lock_info())
        store.write(snapshot(7))
        store.unlock()
        assert store.read().serial == 7

    def check_lost_lock(self):
        """A run whose lock was broken says so, and leaves the next holder's lock alone."""
        first, second = self.store(), self.store()
        first.lock(lock_info())
        with pytest.raises(LockHeld) as held:
            second.lock(lock_info())
        second.unlock()
        second.force_unlock(held.value.holder.id)
        second.lock(lock_info("second"))
        with pytest.raises(DiagnosticError, match="lock lost"):
            first.unlock()
        with pytest.raises(LockHeld) as held:
            first.lock(lock_info())
        assert held.value.holder.operation == "second"

    def check_shared_folder(self, environment, peer="terraform", more=""):
        """Each engine uses the folder as the other's init left it. The lock file says which peer that is."""
        ours, theirs = (self.engine(program, environment) for program in ("madang", peer))
        partial = self.service.settings(self.name).items()
        flags = [f"-backend-config={name}={text}" for name, text in partial]
        theirs.write(f'terraform {{\n backend "{self.service.kind}" {{\n{more}\n}}\n}}', "backend.tf")
        theirs.write('data "null_data_source" "a" {}').init(*flags)
        ours.run("state", "pull")
        ours.init("-reconfigure", *flags)
        assert theirs.run("workspace", "list").stdout.split() == ["*", "default"]


def lock_info(operation="test"):
    return LockInfo.for_operation(operation, "", {})


def snapshot(serial):
    return Snapshot(lineage="one-lineage", serial=serial)
