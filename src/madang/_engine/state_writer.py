"""The one way in which an apply changes state."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from madang._addresses import ObjectAddress
from madang._diagnostics import DiagnosticError, warning
from madang._engine.run import Run
from madang._state.model import CheckResult, State, StateObject

_SECONDS_BETWEEN_SAVES = 1.0


class StateWriter:
    """Saves soon after each change, on a timer, so that a killed apply loses little."""

    def __init__(self, run: Run, start: State, save: Callable[[State], None]) -> None:
        self.objects = dict(start.objects)
        self.outputs = dict(start.outputs)
        self.checks: tuple[CheckResult, ...] = start.checks
        self._run = run
        self._save = save
        self._changed = asyncio.Event()
        self._thread = ThreadPoolExecutor(1)
        self._timer = asyncio.create_task(self._keep_saving())

    def record(self, changes: Mapping[ObjectAddress, StateObject | None]) -> None:
        """No save sees only some of `changes`."""
        for address, stored in changes.items():
            if stored is None:
                self.objects.pop(address, None)
            else:
                self.objects[address] = stored
        self._changed.set()

    def state(self) -> State:
        return State(dict(self.objects), dict(self.outputs), self.checks)

    def close(self) -> None:
        """Waits for a save in progress, so that it cannot overwrite the final one."""
        self._timer.cancel()
        self._thread.shutdown()

    async def _keep_saving(self) -> None:
        pause = _SECONDS_BETWEEN_SAVES
        while True:
            await self._changed.wait()
            await asyncio.sleep(pause)
            self._changed.clear()
            started = monotonic()
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._save, self.state())
            except DiagnosticError as problem:
                detail = f"No further change is started, since it could not be recorded. {problem}"
                self._run.diagnostics.add(warning("State could not be saved", detail))
                self._run.stopping.set()
                return
            # A large state must not spend the apply being saved.
            pause = max(_SECONDS_BETWEEN_SAVES, 4 * (monotonic() - started))
