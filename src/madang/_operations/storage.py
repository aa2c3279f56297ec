"""Opening a root module's backends and files with the keys that its configuration gives."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from madang._base.records import dataclass
from madang._operations.cloud_workspaces import find_cloud_api
from madang._operations.context import OperationContext
from madang._plans.model import StateLocation
from madang._state.backends.context import BackendContext, StatePaths
from madang._state.backends.kinds import open_backend
from madang._state.backends.protocol import Backend, StateStore
from madang._state.cipher import Cipher, Ciphers


@dataclass(frozen=True, slots=True)
class Storage:
    """Opens backends with the right ciphers.

    Get it from a Configuration, unless what is read or written is meant to be in the clear.
    """

    context: OperationContext
    # Called only once something is stored or read, since a key may need a variable that nothing else does.
    find_ciphers: Callable[[], Ciphers] | None

    @property
    def ciphers(self) -> Ciphers:
        return self.find_ciphers() if self.find_ciphers else Ciphers()

    @property
    def backend_context(self) -> BackendContext:
        return self._context_with(self.ciphers.state, own_paths=True)

    def remote_state_context(self, data_source: str) -> BackendContext:
        return self._context_with(self.ciphers.for_remote_state(data_source), own_paths=False)

    def backend_at(self, location: StateLocation) -> Backend:
        return open_backend(location.backend, location.settings, self.backend_context)

    def store_at(self, location: StateLocation) -> StateStore:
        return self.backend_at(location).store(location.workspace)

    def _context_with(self, cipher: Cipher, *, own_paths: bool) -> BackendContext:
        settings, redactor = self.context.settings, self.context.services.redactor
        paths = settings.state_paths if own_paths else StatePaths()
        find_api = partial(find_cloud_api, settings)
        return BackendContext(
            settings.folder, settings.data_dir, settings.environment, cipher, paths, redactor, own_paths, find_api
        )
