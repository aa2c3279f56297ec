"""The providers of one command: one process for each configuration, kept from plan to apply."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from madang._base.diagnostics import failure
from madang._language.addresses import ProviderAddress, ProviderSource
from madang._language.schema.model import ProviderSchema
from madang._language.values.equality import raw_equal
from madang._language.values.model import Value, is_wholly_known
from madang._providers.protocol import Provider, ProviderDiagnostics, ProviderFactory


class ProviderPool:
    def __init__(self, factories: Mapping[ProviderSource, ProviderFactory]) -> None:
        self.schemas: dict[ProviderSource, ProviderSchema] = {}
        self._factories = factories
        self._live: dict[ProviderSource, list[Provider]] = defaultdict(list)
        self._unconfigured: dict[ProviderSource, Provider] = {}
        self._configured: dict[ProviderAddress, tuple[Provider, Value]] = {}

    async def load_schemas(self) -> None:
        schemas = await asyncio.gather(*(factory.schema() for factory in self._factories.values()))
        self.schemas.update(zip(self._factories, schemas, strict=True))

    def any_of(self, source: ProviderSource) -> Provider:
        """A provider for calls that need no configuration. The first configuration takes this process over."""
        if not self._live[source]:
            self._unconfigured[source] = self._create(source)
        return self._live[source][0]

    def configured(self, address: ProviderAddress) -> Provider:
        if address not in self._configured:
            raise failure("Provider instance not found", f"The configuration has no {address}.")
        return self._configured[address][0]

    def configurations(self) -> dict[ProviderAddress, Value]:
        return {address: config for address, (_, config) in self._configured.items()}

    def is_wholly_configured(self, address: ProviderAddress) -> bool:
        return is_wholly_known(self._configured[address][1])

    def has_unknown_settings(self, address: ProviderAddress) -> bool:
        return address in self._configured and not self.is_wholly_configured(address)

    def is_configured_as(self, address: ProviderAddress, config: Value) -> bool:
        return (
            address in self._configured and is_wholly_known(config) and raw_equal(self._configured[address][1], config)
        )

    def claim(self, source: ProviderSource) -> Provider:
        """A provider to configure. It can be configured only once, so other values need another."""
        return self._unconfigured.pop(source, None) or self._create(source)

    async def configure(
        self, address: ProviderAddress, provider: Provider, config: Value, through: Provider
    ) -> ProviderDiagnostics:
        """Configure a provider, by way of `through`, which is itself or times it."""
        outdated = self._configured.pop(address, None)
        provider_diagnostics = await through.configure(config)
        if not any(reported.diagnostic.is_error for reported in provider_diagnostics):
            self._configured[address] = provider, config
        # The first process stays, since calls that need no configuration may be using it.
        if outdated and outdated[0] is not self._live[address.source][0]:
            self._live[address.source].remove(outdated[0])
            await outdated[0].close()
        return provider_diagnostics

    async def start_afresh(self) -> None:
        """Close every provider, so that the next round starts new ones.

        A provider remembers what its service could do when it started, and an apply may have added to that.
        """
        outdated = [provider for providers in self._live.values() for provider in providers]
        self._live.clear()
        self._unconfigured.clear()
        self._configured.clear()
        await asyncio.gather(*(provider.close() for provider in outdated))

    async def stop(self) -> None:
        await asyncio.gather(*(provider.stop() for provider, _ in self._configured.values()), return_exceptions=True)

    async def close(self) -> None:
        await asyncio.gather(*(factory.close() for factory in self._factories.values()))

    def _create(self, source: ProviderSource) -> Provider:
        self._live[source].append(self._factories[source].create())
        return self._live[source][-1]
