"""The plan of one VM: which differences mean nothing, what replaces it, and what the apply will tell."""

from typing import Any, Final

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import ADDRESSES, DEFAULT_DESCRIPTION, SPELLINGS, VmArguments
from madang._providers.proxmox.drives import Drive
from madang._providers.proxmox.guest import split_id
from madang._providers.proxmox.options import MASK, OPTIONS
from madang._providers.proxmox.restarts import MAY_NEED_RESTART, changed, restart_causes

_ORIGIN: Final = ("clone", "clone_id", "full_clone")
_ADDRESS_SOURCES: Final = (
    *("vm_state", "ipconfig0", "cicustom", "network", "agent", "define_connection_info", "skip_ipv4", "skip_ipv6"),
)


def plan(vm: VmArguments, ctx: Context, prior: VmArguments | None) -> None:
    for name in SPELLINGS:
        _reconcile(vm, ctx.config, prior, name)
    _pair_networks(vm, ctx.config, prior)
    _pair_drives(vm, ctx.config, prior)
    if prior is None:
        vm.imported = False
        _check_bootable(vm, ctx)
        return
    for name, option in OPTIONS.items():
        if sdk.known(value := getattr(vm, name)) and option.satisfies(getattr(prior, name), value):
            setattr(vm, name, getattr(prior, name))
    if prior.cipassword == MASK and ctx.config.cipassword is None:
        vm.cipassword = MASK  # An imported VM keeps the password that nobody can read.
    for name in ("network", "serial", "pci"):
        _keep_order(vm, prior, name)
    if _is_replaced(vm, ctx, prior):
        return
    _plan_uuid(vm, ctx.config, prior)
    _check_drives(vm, ctx, prior)
    if sdk.known(vm.network) and prior.network and not vm.network and prior.imported:
        ctx.warn("Network cards stay", "An imported VM with no network block keeps its cards. They are only forgotten.")
    if migrates := not sdk.known(vm.target_node, vm.target_nodes) or prior.current_node not in vm.nodes():
        vm.id = vm.current_node = sdk.UNKNOWN
    if changed(vm, prior, *_ADDRESS_SOURCES):
        for name in ADDRESSES:
            setattr(vm, name, sdk.UNKNOWN)
    _plan_restart(vm, ctx, prior, migrates)


def _plan_restart(vm: VmArguments, ctx: Context, prior: VmArguments, migrates: bool) -> None:
    is_automatic = not sdk.known(vm.automatic_reboot) or vm.automatic_reboot
    is_overdue = prior.reboot_required and is_automatic
    if is_overdue or changed(vm, prior, *MAY_NEED_RESTART, "vm_state"):
        vm.reboot_required = sdk.UNKNOWN
    if prior.vm_state == "stopped" or (sdk.known(vm.vm_state) and vm.vm_state == "stopped"):
        return
    causes = list(restart_causes(vm, prior))
    if migrates and (prior.pci_devices() or any(it.address or it.mapping_id for it in prior.usb_devices().values())):
        causes.append("the node")
        if not is_automatic and sdk.known(vm.target_node, vm.target_nodes, vm.vm_state):
            detail = 'With a PCI or USB device it can migrate only then. Set automatic_reboot, or vm_state = "stopped".'
            ctx.error("VM must be stopped", detail)
    if causes or is_overdue:
        what = f"the change of {', '.join(causes)}" if causes else "an earlier change"
        outcome = "It takes effect when you reboot the VM through Proxmox."
        if is_automatic:
            outcome = "The apply reboots it. To put that off, set automatic_reboot = false."
        ctx.warn("Restart needed", f'"{prior.name}" is running, and {what} needs a restart. {outcome}')


def _check_bootable(vm: VmArguments, ctx: Context) -> None:
    media = (vm.clone, vm.clone_id, vm.iso, vm.disks, vm.disk, vm.network, vm.pci, vm.pcis, vm.hostpci, vm.usb, vm.usbs)
    if sdk.known(*media) and not any(media):
        ctx.error("Nothing to boot from", "Set clone or clone_id, or give the VM a drive or a network card.")


def _plan_uuid(vm: VmArguments, config: VmArguments, prior: VmArguments) -> None:
    """The VM keeps its SMBIOS UUID, unless the block names another."""
    if not sdk.known(config.smbios):
        vm.smbios_uuid = sdk.UNKNOWN
    elif config.smbios and config.smbios[0].uuid:
        vm.smbios_uuid = config.smbios[0].uuid.lower()


def _default_power(config: VmArguments, prior: VmArguments | None) -> Any:
    """The vm_state of a VM that sets none."""
    if not sdk.known(config.hastate, config.oncreate):
        return sdk.UNKNOWN
    if config.hastate in ("started", "enabled", "stopped", "disabled"):
        return "running" if config.hastate in ("started", "enabled") else "stopped"
    return "running" if config.oncreate is not False else prior.vm_state if prior else "stopped"


def _reconcile(vm: VmArguments, config: VmArguments, prior: VmArguments | None, name: str) -> None:
    """Give both spellings of a setting the value that is configured in either."""
    spelling, value = SPELLINGS[name]
    block = spelling.rpartition(".")[0]
    if block and not sdk.known(getattr(vm, block)):
        setattr(vm, name, sdk.UNKNOWN)
        return
    written = [getattr(holder, key) for holder, key in [(config, name), *(vm if block else config).holders(spelling)]]
    written = [item for item in written if item is not None]
    if written:
        value = written[-1]
    elif name == "vm_state":
        value = _default_power(config, prior)
    if prior is not None and sdk.known(value):
        old = getattr(prior, name)
        # Both are written only if ignore_changes has put one in. "started" means only the first start.
        is_kept = len(written) > 1 or (name == "vm_state" and value == "started")
        is_blank = not written and value == DEFAULT_DESCRIPTION and not old.strip()
        if is_kept or is_blank or (name in OPTIONS and OPTIONS[name].satisfies(old, value)):
            value = old
    setattr(vm, name, value)
    if not block:
        setattr(vm, spelling, "running" if sdk.known(value) and name == "vm_state" and value == "started" else value)


def _keep_order(vm: VmArguments, prior: VmArguments, name: str) -> None:
    """Keep the prior order of blocks that have only been reordered, so that this is no change."""
    new, old = getattr(vm, name), getattr(prior, name)
    if sdk.known(new) and len(new) == len(old) and all(item in old for item in new):
        setattr(vm, name, old)


def _pair_networks(vm: VmArguments, config: VmArguments, prior: VmArguments | None) -> None:
    """Give each card the MAC that its id had. The SDK would pair blocks by their position."""
    known_addresses = {card.id: card.macaddr for card in prior.network} if prior else {}
    for index, card in enumerate(() if vm.network is sdk.UNKNOWN else vm.network):
        if card is not sdk.UNKNOWN:
            written = config.network[index]
            if written.id is None:
                card.id = index
            if written.macaddr is None:
                card.macaddr = known_addresses.get(card.id, sdk.UNKNOWN) if sdk.known(card.id) else sdk.UNKNOWN
            elif sdk.known(card.id, written.macaddr) and card.macaddr != known_addresses.get(card.id):
                card.macaddr = written.macaddr


def _pair_drives(vm: VmArguments, config: VmArguments, prior: VmArguments | None) -> None:
    """Plan the sizes and formats that are not configured. They stay as they are in that slot, unless the disk moves."""
    if not config.has_known_drives():
        for name in ("disks", "disk", "efidisk"):
            _reopen(getattr(vm, name), getattr(config, name))
        return
    before, written = prior.drives() if prior else {}, config.drives()
    for slot, drive in vm.drives().items():
        twin = before[slot].block if slot in before and before[slot].kind == drive.kind else None
        for name in vars(drive.block).keys() & {"format", "size"}:
            if getattr(written[slot].block, name) is None:
                stays = twin and (name == "size" or drive.kind == "cdrom" or _storage(twin) == _storage(drive.block))
                setattr(drive.block, name, getattr(twin, name, "") if stays else sdk.UNKNOWN)
    is_comparable = prior and vm.has_known_drives() and len(vm.disk) == len(prior.disk)
    if prior and is_comparable and _meanings(vm.drives()) == _meanings(before):
        vm.disk = prior.disk


def _storage(block: object) -> str:
    return getattr(block, "storage", "")


def _meanings(drives: dict[str, Drive]) -> dict[str, object]:
    return {slot: drive.meaning for slot, drive in drives.items()}


def _reopen(planned: Any, written: Any) -> None:
    """Make unknown each format and size that is not written, however deep."""
    for item, twin in zip(planned, written, strict=True) if isinstance(planned, list) else ():
        for name, value in () if item is sdk.UNKNOWN else list(vars(item).items()):
            if name in ("format", "size") and getattr(twin, name) is None:
                setattr(item, name, sdk.UNKNOWN)
            else:
                _reopen(value, getattr(twin, name))


def _is_replaced(vm: VmArguments, ctx: Context, prior: VmArguments) -> bool:
    if sdk.known(vm.vmid) and vm.vmid in (0, split_id(prior.id)[1]):
        vm.vmid = prior.vmid
    if prior.imported:
        # The server does not say what it was cloned from, and that is no reason to destroy it.
        for name in _ORIGIN:
            setattr(vm, name, getattr(prior, name))
    elif sdk.known(vm.clone, vm.clone_id) and not (vm.clone or vm.clone_id):
        vm.full_clone = prior.full_clone
    causes = changed(vm, prior, "vmid", *_ORIGIN)
    if not prior.imported or prior.force_recreate_on_change_of:
        causes += changed(vm, prior, "force_recreate_on_change_of")
    ctx.replace(*causes)
    return bool(causes)


def _check_drives(vm: VmArguments, ctx: Context, prior: VmArguments) -> None:
    if not ctx.config.has_known_drives():
        return
    after = vm.drives()
    if (prior.disks or prior.disk) and not (vm.disks or vm.disk):
        ctx.warn("Disks stay", "A VM with no disks or disk block keeps its drives. They are only forgotten.")
    for slot, old in prior.drives().items():
        new = after.get(slot)
        if old.kind == "disk" and new and new.kind == "disk":
            if old.image and new.image not in ("", old.image):
                ctx.warn("Disk keeps its data", "import_from fills only a new disk. See -replace.", at=new.at)
        elif old.kind == "disk" and (vm.disks or vm.disk) and not (new and new.kind == "ignore"):
            ctx.warn("Disk will be detached", f"The data of {slot} stays, as an unused disk, until the VM is deleted.")
