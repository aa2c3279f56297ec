"""A simulator of libvirt's mediated devices, which its test driver lacks. Its rules are those of libvirt 9.0."""

import re
from xml.etree.ElementTree import fromstring

import libvirt


def _refuse(text):
    raise libvirt.libvirtError(text)


class _Device:
    def __init__(self, host, text):
        root = fromstring(text)
        self.host, self.parent = host, root.findtext("parent")
        self.uuid, self.type = root.findtext("capability/uuid"), root.find("capability/type").get("id")
        self.active, self.defined, self.starts = False, True, False

    def name(self):
        return f"mdev_{self.uuid.replace('-', '_')}_{self.parent.removeprefix('pci_')}"

    def XMLDesc(self, flags):
        address = "{}:{}:{}.{}".format(*self.parent.split("_")[1:])
        return f"""<device><name>{self.name()}</name><parent>{self.parent}</parent><capability type='mdev'>
          <type id='{self.type}'/><uuid>{self.uuid}</uuid><parent_addr>{address}</parent_addr></capability></device>"""

    def isActive(self):
        return self.active

    def isPersistent(self):
        return self.defined

    def autostart(self):
        return self.starts

    def setAutostart(self, value):
        self.starts = value if self.defined else _refuse("transient")

    def create(self):
        self.active = _refuse("no room") if self.host.is_full(self.parent) else True

    def destroy(self):
        self.active = _refuse("inactive or in use") if not self.active or self.uuid in self.host.in_use() else False

    def undefine(self):
        self.defined = False if self.defined else _refuse("not defined")


class _Function:
    """A described PCI device. One that holds a vGPU has room for no other."""

    def __init__(self, host, handle):
        self.host, self.handle = host, handle

    def XMLDesc(self, flags):
        text = self.handle.XMLDesc(flags)
        return re.sub("(?<=<availableInstances>)1", "0", text) if self.host.is_full(self.handle.name()) else text


class MdevHost:
    def __init__(self, monkeypatch, api):
        self.api, self._devices = api, []
        functions = [_Function(self, handle) for handle in api.listAllDevices()]
        start = libvirt.virDomain.create

        def list_all(flags):
            return [*(functions if flags & libvirt.VIR_CONNECT_LIST_NODE_DEVICES_CAP_PCI_DEV else ()), *self.devices()]

        def create(domain):
            free = {item.uuid for item in self.devices() if item.active} - self.in_use().keys()
            return start(domain) if set(uuids(domain)) <= free else _refuse("mediated device absent or in use")

        monkeypatch.setattr(api, "listAllDevices", list_all)
        monkeypatch.setattr(api, "nodeDeviceDefineXML", self.define)
        monkeypatch.setattr(api, "nodeDeviceLookupByName", lambda name: {it.name(): it for it in self.devices()}[name])
        monkeypatch.setattr(libvirt.virDomain, "create", create)

    def define(self, text):
        self._devices.append(device := _Device(self, text))
        return device

    def devices(self):
        return [item for item in self._devices if item.active or item.defined]

    def is_full(self, parent):
        return any(item.active and item.parent == parent for item in self._devices)

    def in_use(self):
        """By UUID, the running domain that has each."""
        return {uuid: item.name() for item in self.api.listAllDomains() if item.isActive() for uuid in uuids(item)}


def uuids(domain):
    return [
        node.get("uuid") for node in fromstring(domain.XMLDesc()).iterfind("devices/hostdev[@type='mdev']/*/address")
    ]
