"""-generate-config-out: fetching the objects of import blocks that have no resource block yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import count
from typing import NamedTuple

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._engine.graph.analyses import upstream_blocks
from madang._engine.graph.building import build_graph
from madang._engine.graph.model import Node, NodeKind, provider_node
from madang._engine.graph.ordering import reach
from madang._engine.graph.targeting import Targeting
from madang._engine.plan.accepted_arguments import without_refused_arguments
from madang._engine.plan.draft import Draft
from madang._engine.plan.generated_repetition import ImportedObject, repeated_resource_text
from madang._engine.plan.generated_text import resource_text
from madang._engine.plan.imports import ImportRequest, fetch_import
from madang._engine.plan.make_plan import PlanInputs, now
from madang._engine.plan.modes import PlanScope
from madang._engine.plan.moves import apply_moves
from madang._engine.plan.planner import Planner
from madang._engine.walk.instances import object_client, working_on
from madang._engine.walk.run import Run
from madang._engine.walk.walker import Phase, Walk, WalkSettings
from madang._language.addresses import InstanceAddress, InstanceKey, ObjectAddress, ResourceName, Target, format_key
from madang._language.config.model import Import, ProviderUse
from madang._language.config.provider_bindings import bind_provider
from madang._language.config.resources import implied_provider
from madang._language.eval.selector_index import SelectorIndex
from madang._language.schema.model import BlockSchema
from madang._language.values.borrowed import BorrowedSecrets


class GeneratedBlock(NamedTuple):
    resource: str
    locals: str = ""  # the block with what differs between the instances, if there is a count or for_each
    id: str | None = None  # of the object, if there is just the one


async def generate_blocks(run: Run, request: PlanInputs) -> dict[ResourceName, GeneratedBlock]:
    """The text of each resource block that an import lacks.

    Plans only what those import blocks and their providers need, and throws that plan away.
    """
    root, state = request.root, request.previous.state
    blocks = {
        Node((), NodeKind.IMPORT, str(position)): block
        for position, block in enumerate(root.module.imports)
        if not block.module and block.resource not in root.module.resources
    }
    if not blocks:
        return {}
    uses = _provider_uses(blocks.values())
    # A resource block must name the provider that its import block names.
    named = {block.resource: block.provider.name for block in blocks.values() if block.provider}
    providers = {resource: bind_provider(root, use).address for resource, use in uses.items()}
    graph = build_graph(root, run.providers.schemas, providers.values(), run.diagnostics)
    walked = reach(graph.needs, [*blocks, *map(provider_node, providers.values())])
    targets = SelectorIndex(Target((), resource) for resource in uses)
    targeting = Targeting(walked, walked & graph.resources.keys(), targets)
    draft = Draft(apply_moves(root, state.objects, run.diagnostics), state.outputs)
    walk = Walk(run, graph, WalkSettings(Phase.PLAN, request.inputs, now()))
    planner = Planner(walk, draft, PlanScope(request.options, upstream_blocks(graph), targeting))
    fetched: dict[ResourceName, dict[InstanceKey, ImportedObject]] = {}
    schemas: dict[ResourceName, BlockSchema] = {}

    async def fetch(address: InstanceAddress) -> None:
        wanted, (_, resource, key) = planner.imports.by_address[address], address
        with working_on(address, wanted.where):
            client = object_client(walk, ObjectAddress(address), providers[resource]._replace(key=wanted.provider_key))
            value = (await fetch_import(client, replace(wanted, if_exists=False))).value
            value = run.redactor.borrowed.marked_for_display(await without_refused_arguments(client, value))
        fetched.setdefault(resource, {})[key] = ImportedObject(value, wanted.provider_key)
        schemas[resource] = client.schema.block

    if await planner.walk():
        missing = {at: it for at, it in planner.imports.by_address.items() if not at.module and at.resource in uses}
        _check_keys(missing, run.redactor.borrowed)
        await run.attempt(partial(run.run_all, [partial(fetch, address) for address in missing]))
    run.diagnostics.raise_errors()
    generated, taken = {}, set(root.module.locals)
    for resource, objects in sorted(fetched.items()):
        provider, schema = named.get(resource), schemas[resource]
        if only := objects.get(None):
            use = f"{provider}{format_key(only.provider_key)}" if provider else None
            id_ = planner.imports.by_address[InstanceAddress((), resource)].what.id
            generated[resource] = GeneratedBlock(resource_text(resource, use, schema, only.value), id=id_)
        else:
            taken.add(local := _free_name(f"{resource.type}_{resource.name}", taken))
            generated[resource] = GeneratedBlock(*repeated_resource_text(resource, provider, schema, objects, local))
    return generated


def _free_name(stem: str, taken: Collection[str]) -> str:
    return stem if stem not in taken else next(name for number in count(2) if (name := f"{stem}_{number}") not in taken)


def _provider_uses(blocks: Iterable[Import]) -> dict[ResourceName, ProviderUse]:
    uses: dict[ResourceName, ProviderUse] = {}
    for block in blocks:
        use = block.provider or ProviderUse(implied_provider(block.resource.type), block.range)
        other = uses.setdefault(block.resource, use)
        if (other.name, other.key is None) != (use.name, use.key is None):
            detail = f"One resource block has one provider, but the import at {other.range} names another."
            raise failure("Cannot generate configuration", detail, block.range)
    return uses


def _check_keys(imports: Mapping[InstanceAddress, ImportRequest], borrowed: BorrowedSecrets) -> None:
    """Refuse keys that no count or for_each gives, or that are secret. An instance not imported would be created."""
    sizes = Counter(address.resource for address in imports)
    kinds: dict[ResourceName, type] = {}
    for (_, resource, key), request in imports.items():
        if borrowed.found_in([text for text in (key, request.provider_key) if isinstance(text, str)]):
            detail = (
                f"A key of {resource} holds another state's secret, which no file should. Write this block by hand."
            )
            raise failure("Cannot generate configuration", detail, request.where)
        if kinds.setdefault(resource, type(key)) is not type(key):
            detail = f"The imports to {resource} must all have a string for a key, or all a number, or be only one."
            raise failure("Cannot generate configuration", detail, request.where)
        if isinstance(key, int) and key >= sizes[resource]:
            detail = (
                f"With count, the imports to {resource} must be numbered from 0 with no gap. "
                "Give them strings for keys, or write this block by hand."
            )
            raise failure("Cannot generate configuration", detail, request.where)
