"""The named formats that many endpoints share."""

import ipaddress

from tests.support.proxmox.schema import check_format, define_format

_LABEL = r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?"
_ID = r"(?i:[a-z][\w.-]*[a-z0-9])"


def _address(value, version):
    try:
        ipaddress.ip_address(value)
    except ValueError:
        check_format("dns-name", value, version)


def _interface(kind, *words):
    def check(value, _):
        if value not in words:
            kind(value if "/" in value else "no prefix length")

    return check


# pve-common, JSONSchema.pm: the functions pve_verify_* and parse_*.
define_format("string", pattern="(?s).*")
define_format("pve-node", pattern=_LABEL)
define_format("dns-name", pattern=rf"{_LABEL}(\.{_LABEL})*")
define_format("pve-vmid", pattern=r"[1-9]\d{2,8}")
define_format("pve-configid", pattern=r"(?i)[a-z][\w-]+")
define_format("pve-storage-id", pattern=_ID)
define_format("storage-pair", pattern=f"1|{_ID}(:{_ID})?")
define_format("pve-bridge-id", pattern=r"[\w.-]+")
define_format("mac-addr", pattern=r"(?i)[\da-f][02468ace](:[\da-f]{2}){5}")
define_format("urlencoded", pattern=r"[-%\w.!~*'()]*")
define_format("disk-size", pattern=r"\d+(\.\d+)?([KMGT](iB)?)?")
define_format("pve-tag", pattern=r"\w[\w+.-]*")
define_format("pve-startup-order", pattern=r"((order=|up=|down=)?\d+(,+|$))+")
define_format("address", check=_address)
define_format("ipv4", check=lambda value, _: ipaddress.IPv4Address(value))
define_format("ipv6", check=lambda value, _: ipaddress.IPv6Address(value))
define_format("CIDR", check=_interface(ipaddress.ip_interface))
define_format("pve-ipv4-config", check=_interface(ipaddress.IPv4Interface, "dhcp", "manual"))
define_format("pve-ipv6-config", check=_interface(ipaddress.IPv6Interface, "dhcp", "manual", "auto"))
# pve-storage, Storage/Plugin.pm: parse_volume_id and verify_content.
define_format("pve-volume-id", pattern=f"{_ID}:.+")
define_format("pve-storage-content", pattern="images|rootdir|vztmpl|iso|backup|snippets|import|none")
# pve-access-control, AccessControl.pm: verify_poolname and verify_privname; Auth/Plugin.pm: pve_verify_realm.
define_format("pve-poolid", pattern=r"[\w.-]+(/[\w.-]+){0,2}")
define_format("pve-priv", pattern=r"[A-Z]\w+(\.\w+)+")
define_format("pve-realm", pattern=r"[A-Za-z][\w.-]+")
