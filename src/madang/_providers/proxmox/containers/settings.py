"""A container's options, features and network cards, as the server writes them."""

from dataclasses import replace
from typing import Final

from madang._providers.proxmox import options
from madang._providers.proxmox.containers.arguments import LxcArguments, Network
from madang._providers.proxmox.containers.guest import numbered
from madang._providers.proxmox.options import Option
from madang._providers.proxmox.properties import Properties, Table, join, merged, parse, read_into

_AS_FOR_VMS: Final = ("description", "nameserver", "onboot", "protection", "searchdomain", "startup", "tags")
_HIGHEST_WEIGHT: Final = 10_000  # The server lowers cpuunits to this.
OPTIONS: Final = {
    **{name: options.OPTIONS[name] for name in _AS_FOR_VMS},
    "arch": Option("arch", "amd64", inherited=True),
    "cmode": Option("cmode", "tty"),
    "console": Option("console", True),
    "cores": Option("cores", 0),
    "cpulimit": Option("cpulimit", 0.0),
    "cpuunits": Option("cpuunits", 0, lambda units: min(units, _HIGHEST_WEIGHT)),
    "hookscript": Option("hookscript", ""),
    "hostname": Option("hostname", "", inherited=True),
    "memory": Option("memory", 512),
    "ostype": Option("ostype", "", inherited=True),
    "swap": Option("swap", 512),
    "tty": Option("tty", 2),
}
FEATURES: Final[Table] = {"mount": ("mount", ""), **{it: (it, False) for it in ("fuse", "keyctl", "mknod", "nesting")}}
_CARD: Final[Table] = {
    **{name: (name, "") for name in ("name", "bridge", "gw", "gw6", "ip", "ip6", "trunks")},
    "firewall": ("firewall", False),
    "mtu": ("mtu", 0),
    "rate": ("rate", 0.0),
    "tag": ("tag", 0),
}


def setting_changes(ct: LxcArguments, prior: LxcArguments | None, config: Properties) -> dict[str, str | None]:
    """The settings to change, apart from mounts. None removes one. `prior` is None for a new container."""
    changes: dict[str, str | None] = {}
    for name, option in OPTIONS.items():
        value = getattr(ct, name)
        if value is not None and not (prior and value == getattr(prior, name)) and not option.is_met(value, config):
            changes[name] = None if name == "cores" and not value else option.write(value, config)
    if ct.features != (prior.features if prior else []) and not ct.forgets("features"):
        present = parse(config.get("features", ""))
        if (wanted := merged(ct.features[0], FEATURES, present) if ct.features else {}) != present:
            changes["features"] = join(wanted) or None
    return changes | _card_changes(ct, prior, config)


def _card_changes(ct: LxcArguments, prior: LxcArguments | None, config: Properties) -> dict[str, str | None]:
    wanted, before = ct.cards(), prior.cards() if prior else {}
    # If any card is listed, those are all: the template's others go.
    dropped = list(before) if prior else [f"net{number}" for number in numbered(config, "net") if wanted]
    changes: dict[str, str | None] = {}
    if not ct.forgets("network"):
        changes = {key: None for key in dropped if key not in wanted and key in config}
    for key, card in wanted.items():
        present = parse(config.get(key, ""))
        properties = merged(replace(card, tag=max(card.tag, 0)), _CARD, present)
        if card.hwaddr and card.hwaddr.upper() != present.get("hwaddr", "").upper():
            properties["hwaddr"] = card.hwaddr
        if card != before.get(key) and properties != present:
            changes[key] = join(properties)
    return changes


def read_cards(config: Properties) -> list[Network]:
    cards = []
    for number, text in numbered(config, "net").items():
        properties = parse(text)
        cards.append(Network(id=number, name="", hwaddr=properties.get("hwaddr", ""), type="veth"))
        read_into(cards[-1], _CARD, properties)
    return cards
