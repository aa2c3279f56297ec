"""What a plan with -target or -exclude must not destroy: whatever an object outside it still uses."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from madang._base.diagnostics import Diagnostics, failure, warning
from madang._engine.graph.analyses import Upstream
from madang._engine.graph.model import Graph, resource_node
from madang._engine.graph.targeting import Targeting
from madang._engine.plan.draft import Draft
from madang._engine.plan.option_checks import hint_for
from madang._engine.plan.usage import ObjectUsage
from madang._language.addresses import BlockAddress, InstanceAddress, Mode, ObjectAddress
from madang._language.eval.selector_index import SelectorIndex
from madang._language.eval.target_patterns import Selector
from madang._plans.model import Action, Change, PlanMode, PlanOptions

_LISTED = 20
_MOST_REFUSED = 1000  # Thousands of objects may each use thousands, and one such pair settles it.


def keep_what_others_use(
    graph: Graph,
    upstream: Upstream,
    draft: Draft,
    targeting: Targeting,
    declared: Collection[InstanceAddress],
    options: PlanOptions,
    diagnostics: Diagnostics,
) -> None:
    """Keep the draft from destroying what an object outside the plan uses.

    A delete that no target asks for is taken out of it, for a later plan. Any other is refused.

    So is a replacement, unless the user has asked for that very one.
    """
    mode, requested = options.mode, set(options.replace)
    going = {address for address, change in draft.changes.items() if _destroys(change) and address in draft.objects}
    if not going:
        return
    usage = ObjectUsage(graph, upstream, draft.objects, going)
    deleting = {address.instance.block for address in going if draft.changes[address].action is Action.DELETE}

    def is_covered(address: ObjectAddress) -> bool:
        node = resource_node(*address.instance.block)
        if address in draft.changes or mode is PlanMode.DESTROY:
            return address in draft.changes
        # It may be deferred, or done in an earlier round.
        if address.deposed or node not in graph.resources:
            return targeting.includes_undeclared(address.instance)
        return node in targeting.planned and targeting.includes(address.instance)

    def is_orphan(user: ObjectAddress, used: ObjectAddress) -> bool:
        node = resource_node(*user.instance.block)
        if node in targeting.planned and mode is not PlanMode.DESTROY:
            return user.instance not in declared
        # Its block was not expanded, but instances with one key usually go together.
        is_deleted = draft.changes[used].action is Action.DELETE
        return node not in graph.resources or (is_deleted and not _keys(user).isdisjoint(_keys(used)))

    def candidates(user: ObjectAddress, block: BlockAddress) -> list[ObjectAddress]:
        node = resource_node(*user.instance.block)
        if node in targeting.planned and mode is not PlanMode.DESTROY:
            return usage.candidates(user, block, may_be_orphan=user.instance not in declared)
        return usage.candidates(user, block, may_be_orphan=node not in graph.resources or block in deleting)

    users = [at for at in draft.objects if at.instance.resource.mode is Mode.MANAGED and not is_covered(at)]
    kept, refused, outdated, has_replacement = list[str](), list[str](), list[str](), False
    for user in users:
        if len(refused) >= _MOST_REFUSED:
            break
        for used in [at for block in usage.needs(user) for at in candidates(user, block) if at in draft.changes]:
            if not usage.uses(user, used, is_orphan=is_orphan(user, used)):
                continue
            is_replaced = draft.changes[used].action.is_replace
            is_targeted = bool(targeting.targets.containing(used.instance))
            if is_replaced and (used.instance in requested or (is_targeted and draft.objects[used].tainted)):
                outdated.append(f"{user}, which uses {used}")
            elif is_replaced or is_targeted:
                has_replacement |= is_replaced
                refused.append(f"{used} would be {'replaced' if is_replaced else 'destroyed'}, but {user} uses it")
            else:
                del draft.changes[used]
                kept.append(f"{used}, which {user} uses")
                users.append(used)
    if refused:
        advice = "Add a -target for each user" if targeting.targets else "Exclude these objects too"
        detail = f"This plan leaves out objects that use what it destroys. {advice}, or plan everything."
        if has_replacement:
            detail += " To replace an object and update its users later, name it with -replace."
        raise failure("Object is still in use", detail + _listing(refused, is_whole=len(refused) < _MOST_REFUSED))
    if outdated:
        detail = "The plan leaves these out, so they refer to the old object until a later apply."
        diagnostics.add(warning("Users of a replaced object are not updated", detail + _listing(outdated)))
    if kept:
        detail = "These are not destroyed yet, because the plan leaves out objects that use them."
        diagnostics.add(warning("Objects in use are kept", detail + _listing(kept)))


def refuse_idle_excludes(excludes: Sequence[Selector], known: set[InstanceAddress], graph: Graph, draft: Draft) -> None:
    """Refuse a plan with deletes if an -exclude matches nothing.

    With a slip in its address, the plan would destroy the very object that the flag was to spare.
    """
    destroyed = [address.instance for address, change in draft.changes.items() if _destroys(change)]
    if not destroyed:
        return
    index, losing = SelectorIndex(excludes), {address.block for address in destroyed}
    members, blocks = index.members(known), index.blocks(info.address for info in graph.resources.values())
    for target in excludes:
        # The instances of a block that is left out are never learnt.
        is_left_out = target in blocks and blocks[target].isdisjoint(losing)
        if not is_left_out and target not in members:
            hint = hint_for(target, map(str, destroyed))
            detail = f"Nothing is at {target}, and the plan destroys objects.{hint} Correct the flag, or drop it."
            raise failure("-exclude matches nothing", detail)


def _destroys(change: Change) -> bool:
    is_managed = change.address.instance.resource.mode is Mode.MANAGED
    return is_managed and change.action.destroys


def _keys(address: ObjectAddress) -> set[int | str]:
    keys = (address.instance.key, *(key for _, key in address.instance.module))
    return {key for key in keys if key is not None}


def _listing(lines: Sequence[str], *, is_whole: bool = True) -> str:
    more = [f"and {'' if is_whole else 'at least '}{len(lines) - _LISTED} more"] if lines[_LISTED:] else []
    return "".join(f"\n  {line}" for line in [*sorted(lines)[:_LISTED], *more])
