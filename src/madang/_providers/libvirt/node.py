"""The data sources that describe the host: libvirt_node_info, libvirt_node_devices and libvirt_node_device_info."""

from dataclasses import fields
from xml.etree.ElementTree import Element, fromstring

from madang import sdk
from madang._providers.libvirt.host import Context, connected, find


class NodeInfo(sdk.DataSource):
    """The host's CPUs and memory."""

    id: str = sdk.computed()
    cpu_model: str = sdk.computed(description="The architecture.")
    cpu_cores_total: int = sdk.computed(description="Each thread counts.")
    cpu_sockets: int = sdk.computed(description="In each NUMA node.")
    cpu_cores_per_socket: int = sdk.computed()
    cpu_threads_per_core: int = sdk.computed()
    memory_total_kb: int = sdk.computed()
    numa_nodes: int = sdk.computed()

    def read(self, ctx: Context) -> None:
        with connected(ctx) as host:
            self.id, info = host.identity.name, host.api.getInfo()
            self.cpu_model, mebibytes, self.cpu_cores_total, _, self.numa_nodes = info[:5]
            self.cpu_sockets, self.cpu_cores_per_socket, self.cpu_threads_per_core = info[5:]
            self.memory_total_kb = mebibytes << 10


class NodeDevices(sdk.DataSource):
    """The names of the host's devices."""

    capability: str | None = sdk.field(default=None, description="Only those of this kind, such as pci or net.")
    id: str = sdk.computed()
    devices: set[str] = sdk.computed()

    def read(self, ctx: Context) -> None:
        with connected(ctx) as host:
            self.id, self.devices = host.identity.name, set(host.api.listDevices(self.capability or None))


class DeviceFile(sdk.Object):
    type: str
    path: str


class IommuGroup(sdk.Object):
    number: str
    addresses: list[dict[str, str]]


class Capability(sdk.Object):
    """What does not apply to a kind of device is empty."""

    type: str
    class_: str = sdk.field(name="class")
    subclass: str
    protocol: str
    description: str
    domain: str
    bus: str
    slot: str
    function: str
    device: str
    number: str
    block: str
    drive_type: str
    model: str
    serial: str
    size: str
    logical_block_size: str
    num_blocks: str
    interface: str
    address: str
    host: str
    target: str
    lun: str
    unique_id: str
    scsi_type: str
    drm_type: str
    product: dict[str, str]
    vendor: dict[str, str]
    hardware: dict[str, str]
    firmware: dict[str, str]
    link: dict[str, str]
    capability: dict[str, str]
    features: list[str]
    iommu_group: list[IommuGroup]


def _capability(node: Element) -> Capability:
    kind = node.get("type", "")
    texts = {it.name: node.findtext(it.name.rstrip("_"), "") for it in fields(Capability) if it.type is str}
    texts |= {"type": kind} | ({f"{kind}_type": node.findtext("type", "")} if kind in ("scsi", "drm") else {})
    named = {tag: node.find(tag) for tag in ("product", "vendor")}
    maps = {tag: {} if it is None else {"id": it.get("id", ""), "name": it.text or ""} for tag, it in named.items()}
    maps |= {tag: {it.tag: it.text or "" for it in node.iterfind(f"{tag}/*")} for tag in ("hardware", "firmware")}
    maps |= {tag: {} if (it := node.find(tag)) is None else it.attrib for tag in ("link", "capability")}
    groups = [
        IommuGroup(number=group.get("number", ""), addresses=[it.attrib for it in group.iterfind("address")])
        for group in node.iterfind("iommuGroup")
    ]
    features = [it.get("name", "") for it in node.iterfind("feature")]
    return Capability(**texts, **maps, features=features, iommu_group=groups)  # type: ignore[arg-type]


class NodeDeviceInfo(sdk.DataSource):
    """One device of the host."""

    name: str = sdk.field(description="As libvirt_node_devices lists it.")
    id: str = sdk.computed()
    path: str = sdk.computed()
    parent: str = sdk.computed()
    xml: str = sdk.computed()
    devnode: list[DeviceFile] = sdk.computed()
    capability: list[Capability] = sdk.computed()

    def read(self, ctx: Context) -> None:
        with connected(ctx) as host:
            if (device := find(host.api.nodeDeviceLookupByName, self.name)) is None:
                detail = f'The host has no device "{self.name}". libvirt_node_devices lists those that it has.'
                raise sdk.Error("No such device", detail, at="name")
            self.id, self.xml = self.name, device.XMLDesc()
        root = fromstring(self.xml)
        self.path, self.parent = root.findtext("path", ""), root.findtext("parent", "")
        self.devnode = [DeviceFile(type=it.get("type", ""), path=it.text or "") for it in root.iterfind("devnode")]
        self.capability = [_capability(node) for node in root.findall("capability")[:1]]
