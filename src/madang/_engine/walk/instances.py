"""One instance of a resource block during a walk: its scope, its configuration and its provider."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from madang._base.diagnostics import DiagnosticError, Range, failure
from madang._base.records import dataclass, replace
from madang._engine.contract.requires_replace import is_write_only
from madang._engine.graph.building import resource_schema
from madang._engine.graph.model import Node, ResourceInfo, resource_node
from madang._engine.walk.conditions import check_conditions
from madang._engine.walk.namespaces import InstanceScope, Namespace, ResourceValues
from madang._engine.walk.object_client import ObjectClient, Outlet
from madang._engine.walk.walker import Walk
from madang._language.addresses import (
    BUILTIN_PROVIDER,
    InstanceAddress,
    InstanceKey,
    Mode,
    ObjectAddress,
    ProviderAddress,
    format_key,
)
from madang._language.config.model import Condition
from madang._language.eval.evaluator import evaluate
from madang._language.eval.scope import VariableScope
from madang._language.schema.bodies import match_body
from madang._language.schema.decoding import decode_body
from madang._language.values.conversion import convert
from madang._language.values.json_codec import why_unstorable
from madang._language.values.marks import paths_with, unmark_paths
from madang._language.values.model import Mark, Value
from madang._language.values.paths import PathError, format_path
from madang._language.values.types import STRING


@contextmanager
def working_on(address: object, where: Range | None) -> Iterator[None]:
    """Say in each error which object it is about."""
    try:
        yield
    except DiagnosticError as problem:
        raise DiagnosticError(*(item.located(where, str(address)) for item in problem.diagnostics)) from None


def object_client(
    walk: Walk, address: ObjectAddress, provider: ProviderAddress, outlet: Outlet | None = None
) -> ObjectClient:
    """The client for any object, whether or not its block and its module instance still exist."""
    block, pool = address.instance.block, walk.run.providers
    info = walk.graph.info(resource_node(*block))
    mode, type_name, _ = block.resource
    schema = (
        info.schema if info else resource_schema(pool.schemas[provider.source], provider.source, mode, type_name, None)
    )
    connected = pool.any_of(provider.source) if walk.validating else None
    if connected is None and walk.run.test_overrides:
        connected = walk.run.test_overrides.provider(address.instance, provider, schema, pool.any_of(provider.source))
    connected = connected or pool.configured(provider)
    if walk.run.timings:
        connected = walk.run.timings.timed(connected, provider, address)
    meta = _provider_meta(walk, address, provider)
    return ObjectClient(walk.run, address, provider, connected, schema, info, meta, outlet or walk.run)


def _provider_meta(walk: Walk, address: ObjectAddress, provider: ProviderAddress) -> Value | None:
    if provider.source == BUILTIN_PROVIDER:
        return str(address)  # The key of a remote state is chosen by the address of its data source.
    tree = walk.graph.trees.get(address.instance.block.module)
    for name, body in tree.module.provider_metas.items() if tree else ():
        if tree and tree.module.source_of(name) == provider.source:
            schema = walk.graph.schemas[provider.source].provider_meta
            if schema is None:
                raise failure("Unsupported block", f"{provider.source.short} takes no provider_meta.", body.range)
            return decode_body(match_body(body, schema), None, walk.run.diagnostics)
    return None


@dataclass(frozen=True, slots=True)
class Instance:
    walk: Walk
    node: Node
    info: ResourceInfo
    namespace: Namespace
    values: ResourceValues
    key: InstanceKey
    caller: Value | None = None  # for an action, the object that triggers it

    @property
    def address(self) -> InstanceAddress:
        return InstanceAddress(self.namespace.instance, self.info.block.resource, self.key)

    @property
    def scope(self) -> InstanceScope:
        return InstanceScope(self.namespace, self.key, self.values.expansion.instances[self.key])

    def publish(self, value: Value) -> None:
        """Make `value` what expressions see of this instance."""
        self.values.set(self.key, value)

    def client(self) -> ObjectClient:
        return object_client(self.walk, ObjectAddress(self.address), self._provider_address())

    def config(self) -> Value:
        scope = self.scope if self.caller is None else VariableScope({"caller": self.caller}, parent=self.scope)
        run, graph, mode = self.walk.run, self.walk.graph, self.info.block.resource.mode
        if self.node in graph.refers_to_itself and not self.walk.validating:
            detail = f"The arguments of {self.info.block.resource} cannot refer to itself, or to its other instances."
            raise failure("Self-referential block", detail, self.info.block.range)
        config = decode_body(self.info.body, scope, run.diagnostics, graph.bad_references, run.redactor.borrow)
        if mode not in (Mode.EPHEMERAL, Mode.LIST):
            for path in paths_with(Mark.EPHEMERAL, unmark_paths(config)[1]):
                if not is_write_only(self.info.schema.block, path):
                    place = "the plan" if mode is Mode.ACTION else "state"
                    detail = f"{format_path(path)} is stored in {place}. Only a write-only argument takes such a value."
                    raise failure("Ephemeral value not allowed", detail, self.info.body.range_of(path))
            if reason := why_unstorable(config):
                raise failure("Invalid argument value", f"The object cannot be stored in state: {reason}.")
        return config

    def check_preconditions(self) -> None:
        self._check(self.info.block.lifecycle.preconditions, "Resource precondition failed")

    def check_postconditions(self) -> None:
        self._check(self.info.block.lifecycle.postconditions, "Resource postcondition failed")

    def _check(self, conditions: Sequence[Condition], title: str) -> None:
        if self.info.block.lifecycle.has_conditions:
            checked = self.walk.checked(self.node, self.namespace, format_key(self.key))
            scope = replace(self.scope, own=self.values.get(self.key))
            check_conditions(conditions, scope, title, checked, self.walk.condition_warnings)

    def _provider_address(self) -> ProviderAddress:
        binding = self.info.binding
        if binding.key is None or self.walk.validating:
            return binding.address
        call = binding.key_from_call
        scope = self.scope if call is None else self.walk.namespaces[self.namespace.instance[: len(call)]].caller
        try:
            key = convert(evaluate(binding.key, scope), STRING)
        except PathError:
            key = False
        if not isinstance(key, str):
            detail = "It must be a string that is known while planning, and not sensitive."
            raise failure("Invalid provider instance key", detail, binding.key.range)
        return binding.address._replace(key=key)


def instances_of(walk: Walk, node: Node, namespace: Namespace) -> list[Instance]:
    info = walk.graph.resources.get(node) or walk.graph.actions[node]
    values = walk.expand_resource(info, namespace)
    return [Instance(walk, node, info, namespace, values, key) for key in values.expansion.instances]
