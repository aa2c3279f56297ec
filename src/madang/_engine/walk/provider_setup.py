"""Evaluating provider blocks, and giving the result to the provider."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import partial

from madang._base.diagnostics import failure
from madang._engine.graph.model import Node, ProviderInfo
from madang._engine.walk.expansion import UNKNOWN_EXPANSION, expand
from madang._engine.walk.namespaces import InstanceScope
from madang._engine.walk.provider_diagnostics import report
from madang._engine.walk.provider_prompts import answered_arguments
from madang._engine.walk.walker import Walk
from madang._language.addresses import ProviderAddress
from madang._language.eval.scope import Scope, VariableScope
from madang._language.schema.decoding import decode_body
from madang._language.schema.objects import empty_object, secret_parts
from madang._language.values.marks import unmark_deep
from madang._language.values.model import UNKNOWN, Value, is_wholly_known
from madang._providers.protocol import Provider, ProviderDiagnostics


class ProviderSetup:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._validations: list[asyncio.Task[bool]] = []

    async def validate(self, node: Node, *, ask_provider: bool) -> None:
        info = self._walk.graph.providers[node]
        # Its settings may yet come from the environment, so an empty block proves nothing.
        if info.body and not info.body.is_empty:
            for _, config in self.configurations(node):
                if ask_provider:
                    await self._validate(self._walk.run.providers.any_of(info.address.source), info, config)

    async def configure(self, node: Node) -> None:
        run, info = self._walk.run, self._walk.graph.providers[node]
        await run.run_all([partial(self._configure, info, *pair) for pair in self.configurations(node)])

    def is_known(self, node: Node) -> bool:
        walk, info = self._walk, self._walk.graph.providers[node]
        scope = (info.block and info.block.scope) or next(walk.namespaces_at(node.module), walk.root)
        if info.block and not expand(info.block.repetition, scope, allow_unknown=True).known:
            return False
        return all(is_wholly_known(config) for _, config in self.configurations(node))

    async def join(self) -> bool:
        """Wait for the providers' verdicts on their configurations, which can take seconds."""
        return all(await asyncio.gather(*self._validations))

    async def _configure(self, info: ProviderInfo, address: ProviderAddress, config: Value) -> None:
        run, plain = self._walk.run, unmark_deep(config)[0]
        if run.providers.is_configured_as(address, plain):
            return
        provider = run.providers.claim(address.source)
        timed = run.timings.timed(provider, address, None) if run.timings else provider
        validation = partial(self._validate, timed, info, config)
        if self._walk.root.eval_context.applying:
            await validation()
        else:
            # Planning changes nothing, so it can go ahead in the meantime.
            self._validations.append(asyncio.create_task(run.attempt(validation)))
        self._report(await run.providers.configure(address, provider, plain, timed), info)

    async def _validate(self, provider: Provider, info: ProviderInfo, config: Value) -> None:
        self._report(await provider.validate_config(unmark_deep(config)[0]), info)

    def _report(self, provider_diagnostics: ProviderDiagnostics, info: ProviderInfo) -> None:
        where = info.block.range if info.block else None
        report(provider_diagnostics, self._walk.run.diagnostics, str(info.address), where, info.body)

    def configurations(self, node: Node) -> Iterator[tuple[ProviderAddress, Value]]:
        """Evaluate a provider block, once for each of its instances."""
        info = self._walk.graph.providers[node]
        walk, schema = self._walk, self._walk.graph.schemas[info.address.source].provider
        if info.block and info.block.mocked:
            return
        if info.block is None and info.address.alias:
            detail = f"{info.address} is in configuration_aliases, but a root module has no caller to pass it in."
            raise failure("Provider configuration not found", f"{detail} Write its provider block.")
        answers = answered_arguments(walk.run, info, schema)
        walk.run.redactor.learn_all(list(secret_parts(schema, answers)))
        if info.block is None or info.body is None:
            yield info.address, dict(empty_object(schema)) | answers
            return
        # Only an empty block can be in a module with no instance or several.
        namespace = next(walk.namespaces_of(node), walk.root)
        expansion = expand(info.block.repetition, info.block.scope or namespace, allow_unknown=walk.validating)
        for key, each_value in (UNKNOWN_EXPANSION if walk.validating else expansion).instances.items():
            scope: Scope = InstanceScope(namespace, key, each_value)
            if info.block.scope:
                each: Value = {"key": UNKNOWN if key is None else key, "value": each_value}
                scope = VariableScope({"each": each}, parent=info.block.scope)
            bad_references, hide = walk.graph.bad_references, walk.run.redactor.learn_all
            config = decode_body(info.body, scope, walk.run.diagnostics, bad_references, hide) | answers
            walk.run.redactor.learn(config)
            walk.run.redactor.learn_all(list(secret_parts(schema, config)))
            yield info.address._replace(key=key), config
