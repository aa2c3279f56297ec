"""Reading a VM as madang 0.1 or Telmate's provider stored it. All of them have schema version 0, as ours has."""

from typing import Any

from madang._providers.proxmox.arguments import ADDRESSES, SPELLINGS
from madang._providers.proxmox.guest import split_id
from madang._providers.proxmox.options import OPTIONS
from madang._providers.proxmox.smbios import SMBIOS_TEXTS


def upgrade_stored_vm(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored VM in our form.

    The SDK then drops the attributes that we lack, and gives missing ones their defaults.
    """
    if "imported" in stored:
        return stored
    stored["imported"] = not (stored.get("clone") or stored.get("clone_id"))
    if "identity_confirmed" in stored:
        # 0.1 left HA alone, but kept what Telmate had stored. That must not now read as a wish to leave HA.
        return stored | {"hastate": "", "hagroup": ""}
    node, vmid = split_id(stored.get("id") or "")
    (smbios, *_) = stored.get("smbios") or [{}]
    stored |= {"vmid": vmid, "current_node": node, "reboot_required": False, "identity_confirmed": False}
    stored["smbios_uuid"] = (smbios.get("uuid") or "").lower()
    if isinstance(stored.get("cpu"), str):
        stored["cpu_type"] = stored.pop("cpu") or stored.get("cpu_type")
    # These blocks are stored whether or not they are configured.
    stored["smbios"] = [smbios] if any(smbios.get(name) for name in SMBIOS_TEXTS) else []
    for cpu in stored.get("cpu") or ():
        cpu["flags"] = [flags for flags in cpu.get("flags") or () if flags and any(flags.values())]
    stored["startup_shutdown"] = [it for it in stored.get("startup_shutdown") or () if set(it.values()) - {-1, None}]
    for index, card in enumerate(stored.get("network") or ()):
        card.setdefault("id", index)
    for name, (spelling, default) in SPELLINGS.items():
        block, _, key = spelling.rpartition(".")
        (holder, *_) = (stored.get(block) or [{}]) if block else [stored]
        stored[name] = holder.get(key) or stored.get(name) or default
        if not block:
            stored[key] = stored[name]
    for name in (*ADDRESSES, *(name for name, option in OPTIONS.items() if option.inherited)):
        stored[name] = stored.get(name) or ""
    return stored
