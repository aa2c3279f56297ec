"""The resource libvirt_network."""

import re
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Final, Self
from uuid import uuid4
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.blanks import differ, keep_blanks
from madang._providers.libvirt.devices import reservations
from madang._providers.libvirt.domain_schema import change_of, domain_after
from madang._providers.libvirt.host import (
    Context,
    Handle,
    LibvirtHost,
    connected,
    find,
    name_taken,
    uuid_of,
    xml_if_exists,
    xml_of,
)
from madang._providers.libvirt.host_checks import learn_host, on_its_host, on_planned_host
from madang._providers.libvirt.networks import network_entries, network_xml
from madang._providers.libvirt.networks.network_entries import Entry, HostRecord
from madang._providers.libvirt.networks.network_schema import Dhcp, Dns, NetworkSchema, same_subnets
from madang._providers.libvirt.replacement import is_replaced_in_name, replaced_definition
from madang._providers.libvirt.xml_elements import (
    attribute,
    child,
    element,
    replace_children,
    require_stored,
    set_attribute,
    text_of,
)
from madang._providers.libvirt.xslt import transformed

# In the metadata of a network that is stopped and waits for its successor.
_REPLACED: Final = "{urn:madang:libvirt:1}replaced"
_SETTINGS: Final = ("domain", "mtu")
_BLOCKS: Final = ("dhcp", "dns", "routes", "dnsmasq_options")


class Network(NetworkSchema):
    """A virtual network. Any change but of autostart or the DNS host records replaces it."""

    _KIND, _OWN_ATTRIBUTES = "network", ("active",)
    can_move = False

    def is_on(self, host: LibvirtHost) -> bool:
        return find(host.api.networkLookupByUUIDString, self.id) is not None

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.active, self.taken_over = True, prior.taken_over if prior else None
        if prior is None:
            return
        keep_blanks(self, prior, _SETTINGS)
        ctx.replace(*(name for name in _SETTINGS if differ(getattr(self, name), getattr(prior, name))))
        if prior.taken_over and ctx.config.autostart is None:
            self.autostart = prior.autostart
        if (self.xml is sdk.UNKNOWN or self.xml or prior.xml) and ctx.changed("xml.xslt"):
            ctx.replace("xml")
        # Host records change in place, so they need not be known.
        rest = replace(self, dns=replace(self.dns, hosts=[])) if isinstance(self.dns, Dns) else self
        if not sdk.known(*(getattr(rest, name) for name in _BLOCKS)) or rest._needs_restart(ctx, prior):
            ctx.replace(*_BLOCKS)
        elif sdk.known(self.dns) and _same_entries(self.entries, prior.entries):
            self.keep_if_alone(prior, *_BLOCKS, "xml")

    def _needs_restart(self, ctx: Context, prior: Self) -> bool:
        (dhcp, dns), (had_dhcp, had_dns) = self.services, prior.services
        if prior.taken_over:
            # The community provider kept whatever a block left out, and never switched DNS off.
            dhcp, dns = self.dhcp or had_dhcp, replace(self.dns or had_dns, enabled=had_dns.enabled)
            if self.dns and had_dns.enabled and not self.dns.enabled and self.subnets:
                ctx.warn("DNS is still on", "To switch it off, make the network anew with -replace.", at="dns")
        if (dhcp, dns.enabled, dns.local_only) != (had_dhcp, had_dns.enabled, had_dns.local_only):
            return True
        wanted, had = ([it for it in side.entries if not isinstance(it, HostRecord)] for side in (self, prior))
        if _same_entries(wanted, had):
            return False
        if not ctx.configured:
            return True
        # It may have the entries already, as after an import.
        with connected(ctx) as host:
            root = _definition(host, self.id)
        return root is not None and network_entries.rewrite(root, had, wanted)

    def _write(self, root: Element) -> None:
        dhcp, dns = self.services
        child(root, "name").text, child(root, "uuid").text = self.name, self.id
        network_xml.set_mode(root, self.mode)
        if self.bridge:
            child(root, "bridge").set("name", self.bridge)
        replace_children(root, root.findall("mtu"), [element("mtu", size=self.mtu) if self.mtu else None])
        if self.domain:
            child(root, "domain").set("name", self.domain)
            set_attribute(child(root, "domain"), "localOnly", "yes" if dns.local_only else None)
        else:
            replace_children(root, root.findall("domain"), ())
        if self.mode == "bridge":
            network_xml.set_dns(root, enabled=False)
            replace_children(root, root.findall("dns"), ())
        else:
            network_xml.set_dns(root, dns.enabled)
        network_xml.set_subnets(root, self.subnets, dhcp.enabled)

    def _bequest(self, host: LibvirtHost) -> Element | None:
        """What a successor starts from: the definition without what this one's own blocks put there.

        Nothing tells what a stylesheet did, and it must not be applied twice.
        """
        if (root := _definition(host, self.id)) is None:
            return None
        if self.xml and self.xml.xslt:
            return element("network", element("name", self.name), element("uuid", self.id))
        network_entries.rewrite(root, self.entries, [])
        return root

    def objection_to_replacing(
        self, host: LibvirtHost, old: "Network", changes: Sequence[sdk.Change]
    ) -> sdk.Error | None:
        """The error if this network could not take over the definition of the one that it replaces."""
        if sdk.known(self.mode, self.addresses, self.dhcp, self.dns) and (root := old._bequest(host)) is not None:
            reservations.leave_out_changing(root, changes)
            try:
                replace(self, id=old.id, name="", bridge=None, domain=None, mtu=None)._write(root)
            except sdk.Error as problem:
                return problem
        return None

    def create(self, ctx: Context) -> None:
        self.id, is_bridge_blank = str(uuid4()), self.bridge == ""
        with on_planned_host(ctx) as host:
            if waiting := find(host.api.networkLookupByName, self.name):
                if (root := _unmarked(waiting)) is None:
                    raise name_taken("network", self.name, self.name)
            elif (root := replaced_definition(ctx, host, Network, lambda old: old._bequest(host))) is None:
                root = element("network")
            elif find(host.api.networkLookupByUUIDString, root.findtext("uuid")):
                # Under create_before_destroy, the two run side by side.
                replace_children(root, root.findall("mac"), ())
                child(root, "bridge").attrib.pop("name", None)
            reservations.leave_out_changing(root, ctx.changes)
            self._write(root)
            network_entries.rewrite(root, (), self.entries)
            self.host, root = host.identity, transformed(root, self.xml)
            stored = xml_of(_define(host, root, in_place_of=waiting))
            ctx.record(self)
        self.bridge = self.bridge or attribute(stored, "bridge", "name")
        (found := deepcopy(self))._read_from(stored)
        if same_subnets(self.addresses, found.addresses):
            found.addresses = self.addresses
        require_stored(self, found, ["mode", "addresses", "bridge", *_BLOCKS])
        require_stored(self, found, [name for name in _SETTINGS if getattr(self, name)])
        self.bridge = "" if is_bridge_blank else self.bridge  # as planned, until the next refresh
        self.update(ctx, self)

    def read(self, ctx: Context) -> Self | sdk.Gone:
        with on_its_host(ctx, self) as host:
            if (root := _definition(host, self.id)) is None:
                return sdk.Gone()
            learn_host(host, self)
            network = host.api.networkLookupByUUIDString(self.id)
            self.name, self.autostart, self.active = network.name(), bool(network.autostart()), bool(network.isActive())
        self._read_from(root)
        return self

    def _read_from(self, root: Element) -> None:
        before, mtu = copy(self), attribute(root, "mtu", "size")
        vars(self)["mode"] = network_xml.mode_in(root)
        self.bridge, self.domain = attribute(root, "bridge", "name"), attribute(root, "domain", "name") or None
        self.mtu = int(mtu) if mtu else None
        keep_blanks(self, before, _SETTINGS)
        self.addresses = self.addresses if self.mode == "bridge" else network_xml.subnets_in(root)
        dhcp, dns = self.services
        lost = [item for item in self.entries if not item.is_in(root)]
        options = self.dnsmasq_options.options if self.dnsmasq_options else []
        for items in (dns.forwarders, dns.srvs, dns.hosts, self.routes, options):
            items[:] = [item for item in items if item not in lost]  # type: ignore[misc]
        if self.subnets:
            dhcp.enabled = root.find("ip/dhcp") is not None
        if self.mode != "bridge":
            dns.enabled = attribute(root, "dns", "enable") != "no"
        if self.domain:
            dns.local_only = attribute(root, "domain", "localOnly") == "yes"
        self.dhcp = dhcp if self.dhcp or dhcp != Dhcp() else None
        self.dns = dns if self.dns or dns != Dns() else None

    def update(self, ctx: Context, prior: Self) -> None:
        with on_its_host(ctx, self) as host:
            network = host.api.networkLookupByUUIDString(self.id)
            if (root := _unmarked(network)) is not None:  # It was imported while it waited.
                host.api.networkDefineXML(text_of(root))
            if (before := _definition(host, self.id)) is not None:
                network_entries.rewrite(after := deepcopy(before), prior.entries, self.entries)
                network_entries.update_host_records(network, before, after)
            if not network.isActive():
                network.create()
            network.setAutostart(self.autostart)

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host:
            if (root := self._bequest(host)) is None:
                return
            if objection := self.objection_to_deletion(host, ctx.changes):
                raise objection
            network, host.deleted_definitions[self.id] = host.api.networkLookupByUUIDString(self.id), root
            is_persistent = network.isPersistent()
            if network.isActive():
                network.destroy()
            if is_persistent and is_replaced_in_name(ctx, self):
                # The host keeps what was added by hand, in case this run never makes the successor.
                network.setAutostart(False)
                child(child(marked := deepcopy(root), "metadata"), _REPLACED)
                host.api.networkDefineXML(text_of(marked))
            elif is_persistent:
                network.undefine()

    def generate_config(self, ctx: Context) -> None:
        if self.mode != "bridge" and re.fullmatch(r"virbr\d+", self.bridge or ""):
            self.bridge = None  # libvirt chose it.

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            self.id, self.host = uuid_of(id, host.api.networkLookupByName), host.identity

    def objection_to_deletion(self, host: LibvirtHost, changes: Sequence[sdk.Change]) -> sdk.Error | None:
        """The error if a VM would run on while this is deleted.

        It would stay cut off, even from a new one of this name.
        """
        for domain in host.api.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE):
            root = xml_if_exists(domain)
            sources = () if root is None else root.iterfind("devices/interface/source")
            if any(item.get("network") == self.name for item in sources) and self._stays(domain.UUIDString(), changes):
                detail = (
                    f'The domain "{domain.name()}" runs on "{self.name}", and would be cut off. Stop it first, '
                    "or refer to the network by network_id, so that the apply restarts it."
                )
                return sdk.Error("Network in use", detail)
        return None

    def _stays(self, uuid: str, changes: Sequence[sdk.Change]) -> bool:
        if (change := change_of(uuid, changes)) is None:
            return True
        if (after := domain_after(change)) is None or after.running is False:
            return False
        interfaces = [] if after.network_interface is sdk.UNKNOWN else after.network_interface
        names = [value for item in interfaces for value in (item.network_name, item.network_id) if sdk.known(value)]
        return after.must_stay_up or self.name in names or self.id in names


def _same_entries(first: list[Entry], second: list[Entry]) -> bool:
    return {text_of(item.node()) for item in first} == {text_of(item.node()) for item in second}


def _unmarked(network: Handle) -> Element | None:
    """The definition without its mark, if the network waits for a successor."""
    root = xml_of(network)
    if network.isActive() or not (marks := root.findall(f"metadata/{_REPLACED}")):
        return None
    replace_children(metadata := child(root, "metadata"), marks, ())
    if not len(metadata):
        root.remove(metadata)
    return root


def _define(host: LibvirtHost, root: Element, in_place_of: Handle | None) -> Handle:
    if in_place_of is None:
        return host.api.networkDefineXML(text_of(root))
    earlier = in_place_of.XMLDesc()
    in_place_of.undefine()
    try:
        return host.api.networkDefineXML(text_of(root))
    except libvirt.libvirtError:
        host.api.networkDefineXML(earlier)
        raise


def _definition(host: LibvirtHost, uuid: str) -> Element | None:
    network = find(host.api.networkLookupByUUIDString, uuid)
    return xml_of(network, 0 if host.is_simulated else libvirt.VIR_NETWORK_XML_INACTIVE) if network else None
