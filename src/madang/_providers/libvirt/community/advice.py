"""What to write in place of the community provider's forms that this one does not take."""

from typing import Final

DOMAIN: Final = {"devices": "Write a block for each device, as in disk { volume_id = libvirt_volume.root.id }."}
OS: Final = {"type_arch": 'Write arch = "x86_64".', "type_machine": 'Write machine = "q35".'}

_STYLESHEET: Final = 'It has no argument here. Set it with a stylesheet, as in xml { xslt = file("extra.xsl") }.'
_READ_ONLY: Final = "Leave it out. Sizes are in bytes."

NETWORK: Final = {
    "forward": 'Write mode = "nat", "route", "open", "bridge" or "none".',
    "ips": 'Write addresses = ["192.0.2.0/24"]. DHCP is on, unless you write dhcp { enabled = false }.',
    "bridge": 'Write bridge = "br0".',
    "domain": 'Write domain = "lab.example", and dns { local_only = true } if you want that.',
    "mtu": "Write mtu = 9000.",
    "dns": "Write a block: dns { enabled = true }, with a hosts, forwarders or srvs block in it for each record.",
    "routes": 'Write a block for each route, with cidr = "198.51.100.0/24" and gateway = "192.0.2.2".',
    **dict.fromkeys(("bandwidth", "ipv6", "mac", "metadata", "port_groups", "port_options"), _STYLESHEET),
    **dict.fromkeys(("trust_guest_rx_filters", "virtual_port", "vlan"), _STYLESHEET),
}
POOL: Final = {
    "source": 'Write a block: source { name = "vg0" }, with a device { path = "/dev/sdb" } in it for each disk.',
    **dict.fromkeys(("features", "refresh"), _STYLESHEET),
    **dict.fromkeys(("allocation_unit", "available_unit", "capacity_unit"), _READ_ONLY),
}
POOL_TARGET: Final = dict.fromkeys(("permissions", "encryption", "timestamps"), _STYLESHEET)
VOLUME: Final = {
    "target": 'Write format = "qcow2". Set permissions with a stylesheet, as in xml { xslt = file("extra.xsl") }.',
    "capacity_unit": "Give the size in bytes, as in size = 20 * 1024 * 1024 * 1024.",
    "permissions": _STYLESHEET,
    "type": "Leave it out. The pool decides whether a volume is a file or a block device.",
    **dict.fromkeys(("allocation_unit", "physical_unit"), _READ_ONLY),
}
BACKING_STORE: Final = dict.fromkeys(("format", "permissions"), "Write base_volume_id = libvirt_volume.base.id.")
