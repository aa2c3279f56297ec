"""The connection to libvirt, and what the calls of one run share through it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock, RLock
from typing import Any, Final, TypeAlias
from uuid import UUID, uuid4
from xml.etree.ElementTree import Element, fromstring

import libvirt

from madang import sdk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host_identity import HostIdentity, destination_of

Handle: TypeAlias = Any  # an object of the binding, which has no types

# The only answers that mean "it does not exist". Any other failure says nothing about the object.
_MISSING: Final = (
    libvirt.VIR_ERR_NO_DOMAIN,
    libvirt.VIR_ERR_NO_DOMAIN_SNAPSHOT,
    libvirt.VIR_ERR_NO_NETWORK,
    libvirt.VIR_ERR_NO_STORAGE_POOL,
    libvirt.VIR_ERR_NO_STORAGE_VOL,
    libvirt.VIR_ERR_NO_NODE_DEVICE,
)


# By host. A move reaches a host through a second connection, which must take turns with the first.
_STORAGE_LOCKS: Final[dict[str, RLock]] = {}


class LiveMigration(sdk.Object):
    address: str = sdk.field(description="The name or IP address at which the other hosts reach this one.")
    tls: bool = sdk.field(default=True, description="Whether QEMU encrypts the memory and the disks on their way.")


@dataclass
class LibvirtHost:
    """The connection to one libvirt host, with the locks and notes that a run's calls share."""

    api: Handle
    uri: str
    previous_hosts: Collection[str]
    migrate_from: Collection[str] = ()
    live_migration: LiveMigration | None = None
    # Held from the check that a PCI device is free until the definition that takes it.
    defining_lock: Lock = field(default_factory=Lock)
    # By UUID: the pools that this run has scanned, and those that it found to have lost their folders.
    scanned_pools: set[str] = field(default_factory=set)
    lost_pools: set[str] = field(default_factory=set)
    # By UUID: domains that lost a disk in this run, and the latest plans of those with PCI devices.
    lost_disks: set[str] = field(default_factory=set)
    planned: dict[str, DomainSchema] = field(default_factory=dict)
    # By path, the formats of the volumes that this run made.
    new_volumes: dict[str, str] = field(default_factory=dict)
    # By id: objects whose host the state did not know until this run, and the XML of deleted pools and networks.
    newly_placed: set[str] = field(default_factory=set)
    deleted_definitions: dict[str, Element] = field(default_factory=dict)
    # By their old host's URI and their path there: moving volumes' new paths, and those that wait for their VM.
    planned_paths: dict[tuple[str, str], str] = field(default_factory=dict)
    arriving: dict[tuple[str, str], Any] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)  # of base images, by path
    _domain_locks: dict[str, RLock] = field(default_factory=dict)
    _sources: dict[str, "LibvirtHost"] = field(default_factory=dict)
    _connecting_lock: Lock = field(default_factory=Lock)

    @classmethod
    def open(cls, uri: str, previous_hosts: Collection[str]) -> "LibvirtHost":
        # Without a handler the library also prints every error, expected ones included.
        libvirt.registerErrorHandler(lambda *_: None, None)
        try:
            return cls(libvirt.open(uri), uri, previous_hosts)
        except libvirt.libvirtError as problem:
            advice = "Check the provider's uri, that libvirtd runs there, and that you may use its socket."
            raise sdk.Error("Cannot connect to libvirt", f"{problem}\n\n{advice}") from None

    def close(self) -> None:
        for host in (self, *self._sources.values()):
            with suppress(libvirt.libvirtError):  # It may be lost already.
                host.api.close()

    def source_of(self, place: HostIdentity | None) -> "LibvirtHost | None":
        """The connection to an object's host, if that is another one, from which this one takes VMs."""
        if place is None or place.uuid in self.previous_hosts or place.uri == destination_of(self.uri):
            return None
        if (uri := next((uri for uri in sorted(self.migrate_from) if destination_of(uri) == place.uri), None)) is None:
            return None
        return self._other(uri)

    def sources(self) -> Iterator["LibvirtHost"]:
        """The connections to all other hosts from which this one takes VMs."""
        uris = (uri for uri in sorted(self.migrate_from) if destination_of(uri) != destination_of(self.uri))
        return filter(None, map(self._other, uris))

    def _other(self, uri: str) -> "LibvirtHost | None":
        with self._connecting_lock:
            if uri not in self._sources:
                self._sources[uri] = LibvirtHost.open(uri, ())
        return None if self._sources[uri].identity.uuid == self.identity.uuid else self._sources[uri]

    @cached_property
    def storage_lock(self) -> RLock:
        """libvirt refuses to scan a pool while it makes a volume in it, or starts a transfer to or from one."""
        return _STORAGE_LOCKS.setdefault(destination_of(self.uri), RLock())

    @cached_property
    def identity(self) -> HostIdentity:
        return HostIdentity.of(self.api, self.uri)

    @property
    def is_simulated(self) -> bool:
        """Whether this is libvirt's test driver, which keeps descriptions only: no bytes of a volume, and no NVRAM."""
        return bool(self.api.getType() == "TEST")

    def lock_of(self, uuid: str) -> RLock:
        return self._domain_locks.setdefault(uuid, RLock())


Context: TypeAlias = sdk.Context[LibvirtHost]


@contextmanager
def connected(ctx: Context) -> Iterator[LibvirtHost]:
    """Give the host, and turn libvirt's errors in the block into sdk.Error."""
    host = ctx.connection
    try:
        yield host
    except libvirt.libvirtError as problem:
        if host.api.isAlive():
            raise sdk.Error("libvirt reported an error", str(problem)) from None
        raise sdk.Error("Connection to libvirt lost", f"{problem}\n\nThe state keeps the object. Run again.") from None


def find(call: Callable[..., Handle], *arguments: object) -> Handle | None:
    """Call a libvirt function. None if the object does not exist; any other failure raises."""
    try:
        return call(*arguments)
    except libvirt.libvirtError as problem:
        if problem.get_error_code() in _MISSING:
            return None
        raise


def xml_of(handle: Handle, flags: int = 0) -> Element:
    """An object's XML, parsed."""
    return fromstring(handle.XMLDesc(flags))


def xml_if_exists(handle: Handle, flags: int = 0) -> Element | None:
    """An object's XML, or None if it has been deleted since it was listed."""
    return find(xml_of, handle, flags)


def uuid_of(name_or_uuid: str, by_name: Callable[[str], Handle]) -> str:
    """The UUID to import.

    A name that nothing has gets an unused one, so that `read` finds nothing, as `if_exists` needs.
    """
    if found := find(by_name, name_or_uuid):
        return str(found.UUIDString())
    try:
        return str(UUID(name_or_uuid))
    except ValueError:
        return str(uuid4())


def name_taken(kind: str, name: str, import_id: str) -> sdk.Error:
    """The error for a name that the host already has."""
    detail = f'The host already has a {kind} "{name}". Choose another name, or import it with the id "{import_id}".'
    return sdk.Error("Name already in use", detail, at="name")
