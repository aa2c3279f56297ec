"""The cpu block. Its flags and affinity are left as the server has them, unless the block has or had them."""

from typing import Literal

from madang import sdk
from madang._providers.proxmox.blocks import blocks
from madang._providers.proxmox.properties import Properties, join, parse

Switch = Literal["on", "off", ""]


class CpuFlags(sdk.Object):
    aes: Switch = ""
    amd_no_ssb: Switch = ""
    amd_ssbd: Switch = ""
    hv_evmcs: Switch = ""
    hv_tlbflush: Switch = ""
    ibpb: Switch = ""
    md_clear: Switch = ""
    pbpe1gb: Switch = sdk.field(default="", alias="pdpe1gb", description="Telmate's spelling of pdpe1gb.")
    pcid: Switch = ""
    spec_ctrl: Switch = ""
    ssbd: Switch = ""
    virt_ssbd: Switch = ""

    def read_from(self, text: str) -> None:
        found = _flags_in(text)
        for name in vars(self):
            setattr(self, name, {"+": "on", "-": "off"}.get(found.get(_flag(name), ""), ""))

    def render(self, text: str) -> str:
        """The setting `cpu` with these flags. Those that have no argument stay."""
        found = _flags_in(text)
        wanted = found | {_flag(name): {"on": "+", "off": "-"}.get(value, "") for name, value in vars(self).items()}
        if (wanted := {flag: sign for flag, sign in wanted.items() if sign}) == found:
            return text
        flags = ";".join(sign + flag for flag, sign in wanted.items())
        parts = {"cputype": "kvm64"} | parse(text, "cputype") | {"flags": flags}
        return join({key: value for key, value in parts.items() if value}, "cputype")


def _flag(name: str) -> str:
    return name.replace("_", "-").replace("pbpe", "pdpe")


def _flags_in(text: str) -> dict[str, str]:
    return {item[1:]: item[0] for item in parse(text, "cputype").get("flags", "").split(";") if item}


class Cpu(sdk.Object):
    type: str = "host"
    cores: int = 1
    sockets: int = 1
    vcores: int = 0
    numa: bool = False
    limit: float = 0.0
    units: int = 0
    affinity: str = sdk.field(default="", description='The cores of the node that it may run on, as in "0-3,8".')
    flags: list[CpuFlags] = blocks()

    def read_tuning(self, config: Properties) -> None:
        self.affinity = self.affinity and config.get("affinity", "")
        for flags in self.flags:
            flags.read_from(config.get("cpu", ""))


def tuning_of(block: list[Cpu]) -> tuple[str, list[CpuFlags]]:
    """The affinity and the flags."""
    return (block[0].affinity, block[0].flags) if block else ("", [])


def tuning_changes(block: list[Cpu], prior: list[Cpu], config: Properties) -> dict[str, str | None]:
    """The settings to change for the affinity and the flags."""
    (affinity, flags), (old_affinity, old_flags) = tuning_of(block), tuning_of(prior)
    changes: dict[str, str | None] = {}
    if affinity not in (old_affinity, config.get("affinity", "")):
        changes["affinity"] = affinity or None
    text = config.get("cpu", "")
    if flags != old_flags and (wanted := (flags[0] if flags else CpuFlags()).render(text)) != text:
        changes["cpu"] = wanted
    return changes
