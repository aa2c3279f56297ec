"""Planning one data source: read it now, or plan to read it during the apply."""

from __future__ import annotations

from madang._engine.contract.proposed_state import placeholder
from madang._engine.plan.deferrals import Deferrals
from madang._engine.plan.draft import Draft
from madang._engine.walk.data_sources import read_data
from madang._engine.walk.instances import Instance
from madang._engine.walk.object_client import ObjectClient
from madang._engine.walk.stored_objects import stored_value, to_stored
from madang._language.schema.objects import with_schema_marks
from madang._language.values.equality import raw_equal
from madang._language.values.marks import mark_paths, unmark_deep, unmark_paths
from madang._language.values.model import NULL, Value, is_null, is_wholly_known, mapping_items
from madang._language.values.unknowns import unknown_as_null
from madang._plans.model import Action, Change, Reason
from madang._providers.protocol import RemoteObject


async def plan_read(
    draft: Draft, deferrals: Deferrals, instance: Instance, *, waits: bool, plans_changes: bool
) -> None:
    """Read it into the draft and publish its value. With `waits`, something that it depends on has a change."""
    instance.check_preconditions()
    client, config = instance.client(), instance.config()
    plain, marks = unmark_paths(config)
    reason = Reason.CONFIG_UNKNOWN if not is_wholly_known(plain) else Reason.DEPENDENCY_PENDING if waits else None
    with deferrals.advising_converge(client.provider_address):
        value = None if reason else _reused(draft, instance, client, plain) or await read_data(instance, client, config)
    if value is None:
        value = mark_paths(placeholder(client.schema.block, plain), marks)
    if reason:
        draft.objects.pop(client.address, None)
    else:
        # A check's data source that could not be read is stored too, with nulls for its results.
        read = RemoteObject(value if is_wholly_known(value) else unknown_as_null(value))
        draft.objects[client.address] = to_stored(read, client.schema, client.provider_address)
    # A check looks again once everything is applied.
    reason = reason or (Reason.CHECK_NESTED if instance.info.block.check else None)
    if reason and plans_changes:
        draft.add(
            Change(
                address=client.address,
                provider=client.provider_address,
                action=Action.READ,
                before=client.absent.value,
                after=value,
                reason=reason,
            )
        )
    instance.publish(with_schema_marks(client.schema.block, value))
    instance.check_postconditions()


def _reused(draft: Draft, instance: Instance, client: ObjectClient, config: Value) -> Value | None:
    """What the state has for the data source, if the run asks for that and the arguments are the same."""
    stored = draft.objects.get(client.address) if instance.walk.run.reuses_data else None
    if stored is None:
        return None
    value = stored_value(stored, client.schema)
    before, given = mapping_items(unmark_deep(value)[0]) or {}, mapping_items(config) or {}
    is_same = all(is_null(item) or raw_equal(item, before.get(name, NULL)) for name, item in given.items())
    return value if is_same else None
