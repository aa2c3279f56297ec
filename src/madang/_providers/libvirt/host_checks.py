"""Making sure that the provider has reached the host that an object of the state is on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from shlex import quote
from typing import Final

from madang import sdk
from madang._providers.libvirt.host import Context, LibvirtHost, connected
from madang._providers.libvirt.resource import LibvirtResource

_UNKNOWN: Final = "unknown"  # in previous_hosts, for the objects that were stored without a host
_OVERRIDE_ADVICE: Final = f'add previous_hosts = ["{_UNKNOWN}"] to the provider block for one apply'


@contextmanager
def on_its_host(ctx: Context, item: LibvirtResource) -> Iterator[LibvirtHost]:
    """Connects, and fails unless it is the object's host."""
    with connected(ctx) as host:
        if objection := objection_to_host(host, item, ctx.address):
            raise objection
        yield host


@contextmanager
def where_it_is(ctx: Context, item: LibvirtResource) -> Iterator[LibvirtHost]:
    """As `on_its_host`, but it may also be a host from which the provider's takes VMs."""
    with connected(ctx) as host:
        place = host.source_of(item.host) or host
        if objection := objection_to_host(place, item, ctx.address):
            raise objection
        yield place


@contextmanager
def on_planned_host(ctx: Context) -> Iterator[LibvirtHost]:
    """Connect to create an object, and fail if the plan's stored objects show that this is another host.

    A saved plan may be applied with another URI.
    """
    with connected(ctx) as host:
        for change in ctx.changes:
            if isinstance(item := change.before, LibvirtResource) and item.host and change.action != "forget":
                if item.can_move and host.source_of(item.host):
                    continue
                # One that the plan deletes may be gone by now, and so can only speak against a host.
                is_staying = change.action in ("no-op", "update")
                can_tell = is_staying or not item.host.may_be(host.identity)
                if can_tell and (problem := objection_to_host(host, item, change.address)):
                    raise problem
                if is_staying:
                    break
        yield host


def objection_to_host(host: LibvirtHost, item: LibvirtResource, address: str | None) -> sdk.Error | None:
    """The error if the object may be on another host.

    Where that is in doubt, the object itself must be there: its absence would prove nothing.
    """
    if item.host is None:
        if _UNKNOWN in host.previous_hosts or item.is_on(host):
            return None
        detail = (
            f'The host {host.identity} does not have "{item.name}" as the state describes it, and the state does not '
            "yet say which host it was made on. Check the provider's uri. If this is the right host and the object "
            f"was deleted, run `madang state rm {quote(address or 'ADDRESS')}`, or {_OVERRIDE_ADVICE}."
        )
        return sdk.Error("Object may be on another host", detail)
    if item.host.is_surely(host.identity) or item.host.uuid in host.previous_hosts:
        return None
    if item.host.may_be(host.identity) and item.is_on(host):
        return None
    moving = "add that host's URI to the provider's migrate_from" if item.can_move else "destroy it on its host first"
    detail = (
        f'"{item.name}" is on the host {item.host}. The provider has reached {host.identity}.\n\n'
        f"Check the provider's uri. To move the object, {moving}. If this host has taken that "
        f'one\'s place, as after a reinstall, add previous_hosts = ["{item.host.uuid}"] to the provider block for '
        "one apply."
    )
    return sdk.Error("Object is on another host", detail)


def learn_host(host: LibvirtHost, item: LibvirtResource) -> None:
    """Record the host in an object that a refresh has found there."""
    if item.host is None:
        host.newly_placed.add(item.id)
    item.host = host.identity


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check that the objects that a plan changes are on this host. A plan that did not refresh has not looked yet."""
    stored = [(change, change.before) for change in changes if isinstance(change.before, LibvirtResource)]
    acting = ("update", "replace", "delete")
    for change, item in stored:
        is_moving = item.can_move and host.source_of(item.host)
        if change.action in acting and not is_moving and (problem := objection_to_host(host, item, change.address)):
            ctx.error(problem.summary, problem.detail, resource=change)
    # Another host may have a file at the same path, so another object must confirm a volume's host the first time.
    unplaced = [(change, item) for change, item in stored if item.host is None or item.id in host.newly_placed]
    if not unplaced or _UNKNOWN in host.previous_hosts or any(it.has_uuid and it.is_on(host) for _, it in stored):
        return
    left_out = [change.before for change in ctx.others if isinstance(change.before, LibvirtResource)]
    for change, item in unplaced:
        if item.has_uuid or any(other.holds(item) and other.is_on(host) for other in left_out):
            continue
        detail = f"The state does not yet say which host the volume is on, and {host.identity} has one at its path."
        if change.action in acting:
            advice = f"If that is the right host, run `madang apply -refresh-only` first, or {_OVERRIDE_ADVICE}."
            ctx.error("Host not confirmed", f"{detail} {advice}", resource=change)
        else:
            ctx.warn("Host not confirmed", f"{detail} An apply records that host.", resource=change)
