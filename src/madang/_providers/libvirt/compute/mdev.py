"""The resource libvirt_mdev."""

import time
from typing import Final, Self
from uuid import uuid4

import libvirt

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.compute import passthrough, pci
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.domain_schema import DomainSchema, change_of
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, xml_of
from madang._providers.libvirt.host_checks import learn_host, on_its_host, on_planned_host
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.xml_elements import element, text_of

_PATIENCE_SECONDS: Final = 120


class Mdev(LibvirtResource):
    """A mediated device, such as a vGPU: a share of a card, for a domain's mdevs."""

    _OWN_ATTRIBUTES = ()
    can_move = False

    name: str = sdk.computed(description="libvirt's name for it.")
    parent: str = sdk.field(
        replace=True,
        same=lambda old, new: PciAddress.parse(old) == PciAddress.parse(new),
        description="The PCI address of the card or the virtual function, as in 0000:41:00.4.",
    )
    type: str = sdk.field(description="The id or the name of one of the parent's mdev_types.")
    autostart: bool = sdk.field(default=True, description="Whether it is made again when the host boots.")
    active: bool = sdk.computed(description="False if it is only defined. An apply then starts it.")

    @property
    def parent_address(self) -> PciAddress | None:
        return PciAddress.parse(self.parent) if sdk.known(self.parent) else None

    def type_on(self, devices: pci.Inventory) -> pci.MdevType | None:
        parent = self.parent_address and devices.pci.get(self.parent_address)
        offered = parent.mdev_types if parent and sdk.known(self.type) else []
        return next((item for item in offered if self.type in (item.id, item.name)), None)

    def is_on(self, host: LibvirtHost) -> bool:
        return _look_up(host, self.id) is not None

    def validate(self, ctx: Context) -> None:
        if PciAddress.parse(self.parent) is None:
            detail = 'parent is a PCI address such as "0000:41:00.4". libvirt_gpus gives it as address.'
            ctx.error("Invalid argument", detail, at="parent")

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.active = True
        if prior and ctx.changed("type"):
            with connected(ctx) as host:
                wanted = self.type_on(pci.inventory(host)) if ctx.configured else None
            if wanted and prior.type in (wanted.id, wanted.name):
                self.type = prior.type
            else:
                ctx.replace("type")

    def create(self, ctx: Context) -> None:
        with on_planned_host(ctx) as host:
            devices = self._await_room(ctx, host)
            if objection := self.objection_to_creation(devices, count=1):
                raise objection
            self.id, self.host, kind = str(uuid4()), host.identity, self.type_on(devices)
            parent = "pci_" + str(self.parent_address).replace(":", "_").replace(".", "_")
            capability = element(
                "capability", element("type", id=kind.id if kind else self.type), element("uuid", self.id), type="mdev"
            )
            handle = host.api.nodeDeviceDefineXML(text_of(element("device", element("parent", parent), capability)))
            self.name = handle.name()
            ctx.record(self)
            handle.setAutostart(self.autostart)
            handle.create()

    def _await_room(self, ctx: Context, host: LibvirtHost) -> pci.Inventory:
        """Wait while the card is full of devices that this plan deletes. Returns the host's devices."""
        going = [
            it.before.id for it in ctx.changes if it.action in ("delete", "replace") and isinstance(it.before, Mdev)
        ]
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            devices = pci.inventory(host)
            kind, card = self.type_on(devices), self.parent_address and devices.card_of(self.parent_address)
            in_the_way = card and any(devices.card_of(uuid) == card for uuid in going)
            if not kind or kind.available or not in_the_way or time.monotonic() > deadline:
                return devices
            ctx.sleep(0.5)

    def objection_to_creation(self, devices: pci.Inventory, count: int) -> sdk.Error | None:
        """The error if the parent cannot make `count` more of this type."""
        if (address := self.parent_address) is None:
            return None
        if (parent := devices.pci.get(address)) is None or not parent.mdev_types:
            offering = ", ".join(str(item.address) for item in devices.pci.values() if item.mdev_types)
            advice = (
                f"These do: {offering}."
                if offering
                else "Load the card's vGPU driver, and enable SR-IOV if it needs that."
            )
            fact = (
                f"{parent} offers no mediated devices"
                if parent
                else f"The host has no device at {address} to offer them"
            )
            return sdk.Error("Parent has no mediated devices", f"{fact}. {advice}", at="parent")
        listed = "".join(f"\n  {item.id} ({item.name}): {item.available} available" for item in parent.mdev_types)
        if (kind := self.type_on(devices)) is None and sdk.known(self.type):
            return sdk.Error("Mediated device type not found", f"{parent} offers these:\n{listed}", at="type")
        if kind and kind.available < count:
            detail = (
                f"{parent} has room for {kind.available} more of {kind.id}, and this plan makes {count}. A MIG-backed "
                f"type needs a free GPU instance of its size, and a virtual function holds one vGPU.\n{listed}"
            )
            return sdk.Error("No mediated device available", detail, at="type")
        return None

    def read(self, ctx: Context) -> Self | sdk.Gone:
        with on_its_host(ctx, self) as host:
            if (handle := _look_up(host, self.id)) is None or (found := pci.mdev_of(xml_of(handle))) is None:
                return sdk.Gone()
            learn_host(host, self)
            self.name, self.parent = handle.name(), str(found.parent)
            self.active, self.autostart = bool(handle.isActive()), bool(handle.autostart())
            # A type never changes, and the configuration may know it by its name.
            self.type = self.type or found.type
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        with on_its_host(ctx, prior) as host:
            handle = host.api.nodeDeviceLookupByName(self.name)
            if self.autostart != prior.autostart:
                if not handle.isPersistent():
                    host.api.nodeDeviceDefineXML(handle.XMLDesc(0))
                handle.setAutostart(self.autostart)
            if not handle.isActive():
                handle.create()

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host:
            if (handle := _look_up(host, self.id)) is None:
                return
            self._stop_users(ctx, host)
            is_persistent = handle.isPersistent()
            if handle.isActive():
                handle.destroy()
            if is_persistent:
                find(handle.undefine)

    def _stop_users(self, ctx: Context, host: LibvirtHost) -> None:
        """Stop the VM that the plan takes this device from. Its own change starts it again."""
        for holder in (item for item in pci.holders(host) if self.id in item.live):
            change = change_of(uuid := holder.handle.UUIDString(), ctx.changes)
            after = change and passthrough.latest_plan(host, change)
            is_kept = after and (after.must_stay_up or self.id in after.device_ids)
            if is_kept or not change or not isinstance(change.before, DomainSchema):
                raise sdk.Error("Mediated device is in use", f'The domain "{holder.handle.name()}" runs with it.')
            with host.lock_of(uuid):
                if self.id in pci.in_use_by(holder.handle):
                    power.stop(ctx, holder.handle, change.before.shutdown_timeout)

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            self.id, self.host = id.strip().lower(), host.identity


def _look_up(host: LibvirtHost, uuid: str) -> Handle | None:
    # The name is mdev_, the UUID, and the parent's address.
    prefix = f"mdev_{uuid.replace('-', '_')}_"
    handles = host.api.listAllDevices(libvirt.VIR_CONNECT_LIST_NODE_DEVICES_CAP_MDEV)
    return next((handle for handle in handles if len(uuid) == 36 and f"{handle.name()}_".startswith(prefix)), None)
