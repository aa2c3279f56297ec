"""How the simulated server rewrites a VM's settings, and which of them a running VM takes."""

import base64
import binascii
import random
import re
from urllib.parse import unquote

from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.schema import FORMATS
from tests.support.proxmox.vm_schema import DRIVE

CLOUD_INIT = re.compile(r"ci(user|password|upgrade|custom|type)|nameserver|searchdomain|sshkeys|ipconfig\d+")
# qemu-server, QemuServer/Drive.pm: parse_drive.
_DRIVE_NEEDS = {
    **{f"mbps{way}_max": f"mbps{way}" for way in ("", "_rd", "_wr")},
    **{f"iops{way}_max_length": f"iops{way}_max" for way in ("", "_rd", "_wr")},
}


def split(text):
    """The value that has no key, if there is one, and the others."""
    items = text.split(",")
    return next((item for item in items if "=" not in item), ""), dict(it.split("=", 1) for it in items if "=" in it)


def joined(first, options):
    return ",".join([*filter(None, [first]), *(f"{key}={value}" for key, value in sorted(options.items()))])


def in_bytes(size):
    number, unit = re.fullmatch(r"([\d.]+)([KMGT]?)", size).groups()
    return int(float(number) * 1024 ** " KMGT".index(unit or " "))


def as_size(size):
    power = max(power for power in range(5) if size % 1024**power == 0)
    return f"{size // 1024**power}{' KMGT'[power]}".strip()


def is_disc(text):
    """Whether it is a CD drive, and not cloud-init's."""
    return "media=cdrom" in (text or "") and "cloudinit" not in text


def card(text, *, new_address=False):
    """qemu-server, QemuServer/Network.pm: parse_net and print_net."""
    options = FORMATS["net"].properties(text, 9)
    model, address = options.pop("model"), options.pop("macaddr", None)
    if new_address or not address:
        address = "BC:24:11:" + random.randbytes(3).hex(":")
    return joined(f"{model}={address.upper()}", options)


def normalised(key, value):
    """qemu-server, API2/Qemu.pm: update_vm_api, and QemuServer.pm: write_vm_config."""
    if key == "tags":
        return ";".join(sorted(set(re.findall(r"[^;, ]+", value.lower()))))
    if key == "description":
        return "".join(line.rstrip() + "\n" for line in value.splitlines())
    return card(value) if re.fullmatch(r"net\d+", key) else value


def check_value(key, value):
    """What the schema cannot say. qemu-server, API2/Qemu.pm: update_vm_api and check_drive_param."""
    first, options = split(value)
    if key == "sshkeys" and not all(map(_is_public_key, filter(str.strip, unquote(value).splitlines()))):
        raise Failure("SSH public key validation error")
    if key == "machine" and options.get("viommu") == "intel" and "q35" not in value:
        raise Failure("to use Intel vIOMMU please set the machine type to q35")
    if DRIVE.fullmatch(key):
        is_cd = options.get("media") == "cdrom"
        lacks = any(name in options and needed not in options for name, needed in _DRIVE_NEEDS.items())
        if lacks or (is_cd and (key.startswith("virtio") or "format" in options)):
            raise invalid(key, "unable to parse drive options")
        if "import-from" in options and not first.endswith(":0"):
            raise invalid(key, "'import-from' requires special syntax")
        if ":iso/" in first and not is_cd:
            raise invalid(key, "explicit 'media=cdrom' is required for iso images")


def _is_public_key(line):
    kind, body, *_ = [*line.split(), ""]
    try:
        return base64.b64decode(body)[4:].startswith(kind.encode())
    except binascii.Error:
        return False


def is_applied_at_once(key, config):
    """To a running VM. qemu-server, QemuServer.pm: fast_plug_option and vmconfig_hotplug_pending."""
    hotplug = config.get("hotplug", "1").replace("1", "network,disk,usb")
    if re.fullmatch(r"net\d+", key):
        return "network" in hotplug
    if re.fullmatch(r"(scsi|virtio)\d+", key):
        return "disk" in hotplug
    if re.fullmatch(r"usb\d+", key):
        return "usb" in hotplug and config.get("ostype") in ("l26", "win8", "win10", "win11")
    if feature := {"tablet": "usb", "vcpus": "cpu", "memory": "memory"}.get(key):
        return feature in hotplug
    immediate = ("name", "description", "tags", "onboot", "startup", "protection", "cpulimit", "cpuunits")
    return key in immediate or bool(CLOUD_INIT.fullmatch(key))


def needs_new_device(old, new):
    """Whether a running VM's disk cannot take its new options. qemu-server, QemuServer.pm: vmconfig_update_disk."""
    names = ("aio", "discard", "iothread", "queues", "cache", "ssd", "ro", "product", "vendor")
    return any(split(old)[1].get(name) != split(new)[1].get(name) for name in names)
