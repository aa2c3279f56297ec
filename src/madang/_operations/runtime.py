"""An event loop and a set of providers, for the length of one command."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from madang._base.diagnostics import Diagnostics, failure
from madang._base.versions import Constraints, Version
from madang._engine.walk.provider_pool import ProviderPool
from madang._engine.walk.run import Run
from madang._install.installed import locate_providers
from madang._install.reattach import attached_providers
from madang._language.addresses import BUILTIN_PROVIDER, ProviderSource
from madang._language.schema.model import ProviderSchema
from madang._operations.configuration import Configuration
from madang._operations.python_providers import load_python_provider
from madang._providers.builtin.provider import BuiltinProvider
from madang._providers.plugin.endpoint import Endpoint
from madang._providers.plugin.factory import PluginFactory
from madang._providers.plugin.process import PluginLaunch
from madang._providers.protocol import ProviderFactory

T = TypeVar("T")


class Runtime:
    """Owns the event loop and the providers of one command.

    Blocking on the outside, so that a caller can show a plan and ask about it between two steps.
    """

    def __init__(self, configuration: Configuration) -> None:
        context = configuration.context
        self.versions: dict[str, str] = {}
        self.bundled: set[str] = set()  # those of `versions` that come with madang
        self._context = context
        self.builtin = BuiltinProvider(
            configuration.storage.remote_state_context,
            context.services.redactor,
            configuration.root,
            context.settings.unit.remote_states.planned,
        )
        self._factories: dict[ProviderSource, ProviderFactory] = {BUILTIN_PROVIDER: self.builtin}
        self._runner = asyncio.Runner()
        self._current: asyncio.Task[Any] | None = None
        self._stopper: asyncio.Task[None] | None = None
        self._budgeted = 0
        self._leaving = ExitStack()
        pool = ProviderPool(self._factories)
        self.run = Run(
            context.settings.working_context,
            pool,
            context.diagnostics,
            context.tell,
            context.services.redactor,
            context.settings.parallelism,
        )
        self.run.deprecations, self.run.timings = context.settings.deprecations, context.services.timings

    def __enter__(self) -> Self:
        self._context.services.redactor.learn_environment(self._context.environment)
        self._leaving.enter_context(self._context.services.cancellation.handled_by(self.interrupt))
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._runner.get_loop().run_until_complete(self.run.providers.close())
        finally:
            self._leaving.close()
            self._runner.close()
            if self._context.services.budget:
                self._context.services.budget.give_back(self._budgeted)

    def add_providers(
        self, requirements: Mapping[ProviderSource, Constraints], *, prestart: bool = True, aliases: int = 0
    ) -> None:
        """Find the installed providers, and start them.

        `aliases` is the number of further configurations, each of which is a process.
        """
        context, problems = self._context, Diagnostics()
        if requirements.keys() <= self._factories.keys():
            return
        attached = attached_providers(requirements, context.environment)
        for source in attached.keys() - self._factories.keys():
            self._add_plugin(source, Endpoint(*attached[source]), None)
        for source in sorted(requirements.keys() - self._factories.keys()):
            if source.is_python:
                with problems.collecting():
                    self._add_python_provider(source, requirements[source])
        installed = locate_providers(
            {source: wanted for source, wanted in requirements.items() if not (source.is_python or source in attached)},
            folder=context.folder,
            data_dir=context.settings.data_dir,
            environment=context.environment,
            diagnostics=problems,
        )
        problems.raise_errors()
        context.diagnostics.add(*problems)
        fresh = installed.keys() - self._factories.keys()
        if context.services.budget and fresh:
            context.services.budget.take(len(fresh) + aliases, wait=not self._budgeted)
            self._budgeted += len(fresh) + aliases
        for source in fresh:
            self._add_plugin(source, installed[source].executable, installed[source].version)
            if prestart:
                self._factories[source].prestart()

    def _add_plugin(self, source: ProviderSource, program: Path | Endpoint, version: Version | None) -> None:
        context, services = self._context, self._context.services
        self.versions[str(source)] = str(version or "")
        launch = PluginLaunch(
            source, program, context.folder, context.environment, services.redactor, services.show_log
        )
        self._factories[source] = PluginFactory(launch)

    def _add_python_provider(self, source: ProviderSource, constraints: Constraints) -> None:
        from madang._providers.sdk.factory import PythonFactory

        context = self._context
        code = load_python_provider(context, source, constraints)
        self._factories[source] = PythonFactory(code, context.folder, context.environment, context.notify)
        # So that a saved plan goes stale when the code changes.
        self.versions[str(source)] = code.fingerprint
        if code.is_bundled:
            self.bundled.add(str(source))

    def load_schemas(self) -> Mapping[ProviderSource, ProviderSchema]:
        with self._context.phase("providers"):
            self.wait(self.run.providers.load_schemas())
        return self.run.providers.schemas

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        loop = self._runner.get_loop()
        self._current = task = loop.create_task(work)
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            detail = "Calls in flight were abandoned. What they may have made is not in the state."
            raise failure("Stopped at once", detail) from None
        finally:
            self._current = None

    def interrupt(self) -> bool:
        """Ask the current work to stop.

        Safe in a signal handler. The first stops in good order, the second at once. False if nothing is running.
        """
        current = self._current
        if current is None or current.cancelling():
            return False
        # From another thread, the work may end and its loop close at any moment.
        with suppress(RuntimeError):
            current.get_loop().call_soon_threadsafe(self._stop)
        return True

    def _stop(self) -> None:
        if self._stopper is None:
            self._context.notify(
                "Stopping. Waiting for the calls in flight, so that state stays true; interrupt again to give them up."
            )
            self.run.stopping.set()
            self._stopper = asyncio.create_task(self.run.providers.stop())
        elif self._current:
            self._current.cancel()
