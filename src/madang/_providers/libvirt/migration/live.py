"""Moving a VM while it runs. The two hosts' QEMUs send each other its memory and its disks."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import count
from typing import Final

import libvirt

from madang._providers.libvirt.host import Context, Handle, LibvirtHost, xml_of
from madang._providers.libvirt.migration import files
from madang._providers.libvirt.xml_elements import text_of

_FLAGS: Final = (
    libvirt.VIR_MIGRATE_LIVE
    | libvirt.VIR_MIGRATE_PERSIST_DEST
    | libvirt.VIR_MIGRATE_ABORT_ON_ERROR
    | libvirt.VIR_MIGRATE_AUTO_CONVERGE  # A guest that writes faster than the link is slowed down.
)
_POLLS_PER_LINE: Final = 10


def obstacle(host: LibvirtHost, vm: Handle) -> str | None:
    """Why the VM must be stopped for its move."""
    if host.live_migration is None:
        return "the provider has no live_migration"
    root = xml_of(vm)
    if root.find("devices/hostdev") is not None or root.find("devices/interface[@type='hostdev']") is not None:
        return "it has a device of its host"
    return None


def migrate(ctx: Context, vm: Handle, host: LibvirtHost, paths: Mapping[str, str], targets: Sequence[str]) -> None:
    """`targets` names the disks to fill, which exist on `host` and are empty."""
    assert host.live_migration is not None
    address, secure = host.live_migration.address, libvirt.VIR_DOMAIN_XML_SECURE | libvirt.VIR_DOMAIN_XML_MIGRATABLE
    running, stored = (xml_of(vm, secure | flag) for flag in (0, libvirt.VIR_DOMAIN_XML_INACTIVE))
    parameters: dict[str, object] = {
        libvirt.VIR_MIGRATE_PARAM_URI: f"tcp://[{address}]" if ":" in address else f"tcp://{address}",
        libvirt.VIR_MIGRATE_PARAM_DEST_XML: text_of(files.with_paths(running, paths)),
        libvirt.VIR_MIGRATE_PARAM_PERSIST_XML: text_of(files.with_paths(stored, paths)),
    }
    flags = _FLAGS | libvirt.VIR_MIGRATE_TLS * host.live_migration.tls
    if targets:
        parameters[libvirt.VIR_MIGRATE_PARAM_MIGRATE_DISKS] = list(targets)
        flags |= libvirt.VIR_MIGRATE_NON_SHARED_INC
    with ThreadPoolExecutor(1) as threads:
        job = threads.submit(vm.migrate3, host.api, parameters, flags)
        for poll in count(1):
            if wait([job], timeout=1).done:
                break
            with suppress(libvirt.libvirtError):  # The job may have just ended.
                if ctx.stopping:
                    vm.abortJob()
                elif poll % _POLLS_PER_LINE == 0 and (left := vm.jobStats().get("data_remaining")):
                    ctx.progress(f"Migrating, with {left >> 20} MiB to go")
        job.result()
