"""Planning one managed object: import or refresh it, and decide its change."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from typing import NamedTuple

from madang._base.diagnostics import DiagnosticError, Diagnostics, error
from madang._base.records import replace
from madang._engine.graph.analyses import created_before_destroyed
from madang._engine.graph.ordering import reach
from madang._engine.plan.deferrals import Deferrals
from madang._engine.plan.destroy_guards import check_deletable, reason_to_forget
from madang._engine.plan.draft import Draft, Fetched
from madang._engine.plan.imports import ImportRequest, Imports, depose_for_import, fetch_import
from madang._engine.plan.modes import MODE_RULES, PlanScope
from madang._engine.plan.rounds import EarlierRound
from madang._engine.walk.decide import decide, replacement_reason, whole_objects_ignored
from madang._engine.walk.events import EventSink
from madang._engine.walk.instances import Instance
from madang._engine.walk.object_client import ObjectClient
from madang._engine.walk.removals import provider_for
from madang._engine.walk.stored_objects import to_stored
from madang._engine.walk.triggers import ReplaceTriggers
from madang._engine.walk.walker import Walk
from madang._language.addresses import ObjectAddress
from madang._language.schema.objects import with_schema_marks
from madang._language.values.model import Null, Unknown
from madang._plans.model import Action, Change, Reason
from madang._providers.protocol import RemoteObject
from madang._state.model import ReplaceCause


class _Trial(NamedTuple):
    """Keeps the warnings of a plan that may be made again."""

    diagnostics: Diagnostics
    emit: EventSink


class ResourcePlanner:
    """Adds the change of each managed object to the draft, and publishes its planned value."""

    def __init__(
        self,
        walk: Walk,
        draft: Draft,
        scope: PlanScope,
        imports: Imports,
        deferrals: Deferrals,
        earlier: EarlierRound,
    ) -> None:
        self._walk = walk
        self._draft = draft
        self._scope = scope
        self._options = scope.options
        self._to_replace = frozenset(scope.options.replace)
        self._rules = MODE_RULES[scope.options.mode]
        self._imports = imports
        self._deferrals = deferrals
        # What an earlier round changed still triggers the replacements that were deferred.
        self._triggers = ReplaceTriggers(ChainMap(draft.changes, earlier.changes))
        self._create_before_destroy = created_before_destroyed(walk.graph, scope.targeting.planned)
        # A destroy makes no pending change, so providers must get their settings from what exists. With planned
        # ones they would look in the wrong place, find nothing, and their objects would be forgotten.
        self._taken_as_is = reach(walk.graph.needs, walk.graph.providers if self._rules.discards_changes else ())

    async def plan_removal(self, address: ObjectAddress, reason: Reason | None) -> None:
        """Plan an orphan or a deposed object."""
        walk, draft = self._walk, self._draft
        with self._deferrals.advising_converge(provider_for(walk.graph, address.instance, draft.objects[address])):
            await draft.plan_removal(
                walk, address, reason, refresh=self._options.refresh, change=self._rules.plans_changes
            )

    async def plan_instance(self, instance: Instance) -> None:
        """Plan an instance that the configuration declares."""
        client = instance.client()
        prior, request, change = await self._prior(instance, client)
        instance.check_preconditions()
        try:
            if change is None and self._wants_change(client):
                change = await self._change(instance, client, prior)
        except DiagnosticError as problem:
            if request or not self._deferrals.is_possible or not await _is_too_early(instance, client, prior):
                raise
            if not self._deferrals.is_on:
                detail = "Its provider can plan it once something else exists. -converge applies that first."
                raise DiagnosticError(*problem.diagnostics, error("Too early to plan", detail)) from None
            self._deferrals.defer_instance(instance.node, instance.address)
            return
        self._record(instance, client, prior, replace(change, importing=request.what) if change and request else change)
        instance.check_postconditions()

    async def _prior(
        self, instance: Instance, client: ObjectClient
    ) -> tuple[RemoteObject, ImportRequest | None, Change | None]:
        """The object as it is now, the import that brought it into the draft, and its change if that is known yet."""
        draft, request = self._draft, self._imports.by_address.get(instance.address)
        with self._deferrals.advising_converge(client.provider_address):
            if request and client.address in draft.objects:
                if deposed := await depose_for_import(draft, client, request):
                    await self.plan_removal(deposed, None)
                else:
                    request = None
            is_stored = request is None and client.address in draft.objects
            if is_stored and self._options.refreshes_minimally and not draft.needs_upgrade(client):
                prior, change = await self._refresh_if_changing(instance, client)
                return prior, None, change
            if request is None:
                return await draft.load(client, refresh=self._options.refresh), None, None
            prior = await fetch_import(client, request)
        if isinstance(prior.value, Null):
            return prior, None, None
        draft.objects[client.address] = to_stored(prior, client.schema, client.provider_address)
        return prior, request, None

    async def _refresh_if_changing(
        self, instance: Instance, client: ObjectClient
    ) -> tuple[RemoteObject, Change | None]:
        """Plan against the stored object, and read it unless that changes nothing. The change, if it still holds."""
        stored, change = await self._draft.load(client, refresh=False), None
        # A plan may fail, or warn, only because the stored object is out of date.
        trial = _Trial(Diagnostics(), client.outlet.emit)
        with suppress(DiagnosticError):
            change = await self._change(instance, replace(client, outlet=trial), stored)
        if change and change.action is Action.NO_OP:
            client.outlet.diagnostics.add(*trial.diagnostics)
            return stored, change
        return self._draft.take(client, Fetched(stored, await client.read(stored))), None

    def _wants_change(self, client: ObjectClient) -> bool:
        if self._rules.discards_changes and client.address in self._draft.objects:
            return client.provider.is_planned_before_destroy
        return self._rules.plans_changes

    def _record(self, instance: Instance, client: ObjectClient, prior: RemoteObject, change: Change | None) -> None:
        draft, dependencies = self._draft, self._scope.upstream[instance.node]
        if stored := draft.objects.get(client.address):
            if change and change.action is not Action.NO_OP and instance.node in self._taken_as_is:
                change = None
            # Until the change is made, the object still has what it depended on before.
            settled = change is not None and change.action is Action.NO_OP
            draft.objects[client.address] = replace(
                stored,
                dependencies=dependencies if settled else dependencies | stored.dependencies,
                create_before_destroy=instance.node in self._create_before_destroy,
                skip_destroy=instance.info.block.lifecycle.skip_destroy
                or (stored.skip_destroy and (not settled or self._rules.discards_changes)),
            )
        if change:
            draft.add(change)
            if stored and change.action.destroys:
                check_deletable(self._walk, client, stored, deposed=change.action is Action.CREATE_THEN_DELETE)
        if change or stored:
            instance.publish(with_schema_marks(client.schema.block, change.after if change else prior.value))
        elif self._scope.missing_are_unknown:
            instance.publish(Unknown(client.schema.block.type))

    async def _change(self, instance: Instance, client: ObjectClient, prior: RemoteObject) -> Change:
        """Ask the provider for a plan, and turn its answer into a change."""
        stored = self._draft.objects.get(client.address)
        tainted, pending = (stored.tainted, stored.pending_replacement) if stored else (False, None)
        requested = instance.address in self._to_replace or pending is ReplaceCause.REQUESTED
        triggered = self._triggers.call_for_replacing(instance) or pending is ReplaceCause.TRIGGERED
        lifecycle, config = instance.info.block.lifecycle, instance.config()
        self._walk.run.diagnostics.add(*whole_objects_ignored(lifecycle, config))
        decision = await decide(
            client, lifecycle, client.absent if tainted else prior, config, force=requested or triggered
        )
        # The other engines' plans give this reason for a new object too.
        action, reason = decision.action, Reason.TRIGGERED if triggered else None
        if tainted or action.is_replace:
            action = (
                Action.CREATE_THEN_DELETE if instance.node in self._create_before_destroy else Action.DELETE_THEN_CREATE
            )
            reason = replacement_reason(tainted=tainted, triggered=triggered, requested=requested)
            if stored and reason_to_forget(lifecycle, stored):
                action = Action.FORGET_THEN_CREATE
        return Change(
            address=client.address,
            provider=client.provider_address,
            action=action,
            before=prior.value,
            after=prior.value if action is Action.NO_OP else decision.planned.value,
            reason=reason,
            replace_paths=decision.forcing,
            private=decision.planned.private,
        )


async def _is_too_early(instance: Instance, client: ObjectClient, prior: RemoteObject) -> bool:
    """Whether the provider could plan it once something else exists. An invalid configuration never counts."""
    with suppress(DiagnosticError):
        await client.validate(config := instance.config())
        return await client.would_defer(prior, config)
    return False
