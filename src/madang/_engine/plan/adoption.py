"""The resource and import blocks that adopt what a query has found."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from madang._base.diagnostics import Source
from madang._engine.plan.accepted_arguments import without_refused_arguments
from madang._engine.plan.generated_text import resource_text
from madang._engine.plan.query import Listing, identity_of
from madang._engine.walk.object_client import ObjectClient
from madang._engine.walk.stored_objects import to_stored
from madang._language.addresses import Mode, ObjectAddress, ResourceName, quote
from madang._language.config.model import ModuleTree
from madang._language.eval.functions.tfvars import encode_expr
from madang._language.hcl.formatting import format_source
from madang._language.schema.objects import with_schema_marks
from madang._language.values.json_codec import format_json
from madang._language.values.model import Null, mapping_items
from madang._plans.model import Importing
from madang._providers.protocol import ListedObject, RemoteObject
from madang._state.model import StateObject


class Adoption(NamedTuple):
    """The two blocks for one object."""

    resource: str
    importing: str


class Adopter:
    """Writes blocks for each object once. At two addresses, removing either would destroy it for both."""

    def __init__(
        self, root: ModuleTree, stored: Mapping[ObjectAddress, StateObject], imports: Iterable[tuple[str, Importing]]
    ) -> None:
        self._taken = set(root.module.resources) | {at.instance.resource for at in stored if not at.instance.module}
        self._known: set[Hashable] = set()
        self._identity_versions: dict[Hashable, int] = {}  # of the stored objects, by their least sure name
        self._imported: dict[tuple[str, tuple[str, ...]], set[str]] = {}  # by type and the fields that an import gives
        self._numbers: dict[tuple[str, str], Iterator[int]] = {}
        for address, item in stored.items():
            if address.instance.resource.mode is Mode.MANAGED:
                names = _names(address.instance.resource.type, item)
                self._known.add(names[0])
                self._identity_versions[names[-1]] = item.identity_version
        for type_name, what in imports:
            given = {"id": what.id} if what.identity is None else mapping_items(what.identity) or {}
            fields = {name: str(item) for name, item in sorted(given.items()) if not isinstance(item, Null)}
            self._imported.setdefault((type_name, tuple(fields)), set()).add(format_json(list(fields.values())))

    async def adopt(self, listing: Listing, stem: str, item: ListedObject) -> Adoption | None:
        """The blocks for an object, or None if the state, an import or an earlier list has it."""
        client, value = listing.client, item.value
        stored = to_stored(RemoteObject(value, identity=item.identity), client.schema, client.provider_address)
        names = _names(client.type_name, stored)
        # Identities of two versions cannot be compared, so then the id decides.
        is_older = self._identity_versions.get(names[-1], stored.identity_version) != stored.identity_version
        if is_older or not self._known.isdisjoint(names) or self._is_imported(client, item):
            return None
        self._known.add(names[0])
        if client.run.providers.schemas[client.provider_address.source].generates_config:
            answer = await client.provider.generate_config(client.type_name, client.split(value)[0])
            client.report(answer.provider_diagnostics)
            value = (
                value
                if isinstance(answer.object.value, Null)
                else with_schema_marks(client.schema.block, answer.object.value)
            )
        numbers = self._numbers.setdefault((client.type_name, stem), count())
        candidates = (ResourceName(Mode.MANAGED, client.type_name, f"{stem}_{number}") for number in numbers)
        resource = next(name for name in candidates if name not in self._taken)
        self._taken.add(resource)
        what = f"id = {quote(item.id or '')}" if item.identity is None else f"identity = {encode_expr(item.identity)}"
        importing = f"import {{\nto = {resource}\nprovider = {listing.provider}\n{what}\n}}"
        value = client.run.redactor.borrowed.marked_for_display(await without_refused_arguments(client, value))
        text = resource_text(resource, str(listing.provider), client.schema.block, value)
        return Adoption(text, format_source(Source("generated.tf", importing)))

    def _is_imported(self, client: ObjectClient, item: ListedObject) -> bool:
        """Whether an import block names the object. Its identity may leave out fields, such as the region."""
        found = {**(mapping_items(client.split(item.value)[0]) or {}), **(mapping_items(identity_of(item)) or {})}
        return any(
            format_json([str(found.get(name)) for name in fields]) in values
            for (type_name, fields), values in self._imported.items()
            if type_name == client.type_name and fields
        )


def _names(type_name: str, stored: StateObject) -> list[Hashable]:
    """What an object is known by, the surest first. A stored one may be older than its type's identity."""
    attributes = stored.attributes or stored.flat_attributes or {}
    # Two provider configurations can lead to one account.
    by_id = (type_name, stored.provider.source, format_json(attributes.get("id") or attributes))
    return (
        [by_id] if stored.identity is None else [(type_name, format_json(dict(sorted(stored.identity.items())))), by_id]
    )
