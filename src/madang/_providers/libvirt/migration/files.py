"""The files on its host that a VM needs."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import libvirt

from madang._providers.libvirt.host import Handle, LibvirtHost, find, xml_of
from madang._providers.libvirt.storage import boot_files, overlays
from madang._providers.libvirt.xml_elements import attribute


@dataclass(frozen=True, slots=True)
class DomainFile:
    """A disk, a CD, a kernel or an Ignition file."""

    chain: list[str]  # its path, then those of its bases
    target: str | None = None  # the device's name, if the guest can write to it
    format: str = "raw"
    is_written: bool = False  # whether the running VM has it as that device, and not only its stored definition


def definitions(domain: Handle) -> list[Element]:
    """A VM's XML as it is stored and, if it runs, as it runs."""
    flags = (libvirt.VIR_DOMAIN_XML_INACTIVE, 0) if domain.isActive() else (0,)
    return [xml_of(domain, flag) for flag in flags]


def files_of(host: LibvirtHost, domain: Handle) -> list[DomainFile]:
    return list({file.chain[0]: file for root in definitions(domain) for file in _files_in(host, root)}.values())


def _files_in(host: LibvirtHost, root: Element) -> Iterator[DomainFile]:
    for drive in root.iterfind("devices/disk"):
        if chain := overlays.backing_chain(host, drive):
            target = attribute(drive, "target", "dev") if drive.find("readonly") is None else None
            is_written = target is not None and "id" in root.attrib  # Only a running VM's XML has an id.
            yield DomainFile(chain, target, attribute(drive, "driver", "type") or "raw", is_written)
    yield from (DomainFile([path]) for path in boot_files.paths_in(root))


def users_of(host: LibvirtHost, path: str) -> list[Handle]:
    # Another move may take a VM away after it is listed.
    return [vm for vm in host.api.listAllDomains() if any(path in it.chain for it in find(files_of, host, vm) or ())]


def with_paths(root: Element, paths: Mapping[str, str]) -> Element:
    """A copy of a definition, with the files at their new paths."""
    root = deepcopy(root)
    for node in root.iterfind("devices/disk//source"):
        if node.get("file") in paths:
            node.set("file", paths[node.attrib["file"]])
    boot_files.rename(root, paths)
    return root


def state_files(domain: Handle) -> list[str]:
    """Where the system's libvirtd keeps the VM's UEFI variables and its TPM, if it has those."""
    root, paths = definitions(domain)[-1], []
    if attribute(root, "os", "firmware") == "efi" or root.find("os/loader[@type='pflash']") is not None:
        paths.append(root.findtext("os/nvram") or f"/var/lib/libvirt/qemu/nvram/{domain.name()}_VARS.fd")
    for backend in root.iterfind("devices/tpm/backend[@type='emulator']"):
        file = "tpm1.2/tpm-00.permall" if backend.get("version") == "1.2" else "tpm2/tpm2-00.permall"
        paths.append(f"/var/lib/libvirt/swtpm/{domain.UUIDString()}/{file}")
    return paths
