"""A domain's TPM, to and from XML."""

from xml.etree.ElementTree import Element

from madang._providers.libvirt.devices.arguments import Tpm
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import (
    attribute,
    child,
    element,
    replace_children,
    set_as_found,
    set_attribute,
)


def _present(devices: Element) -> Element | None:
    nodes = devices.iterfind("tpm")
    return next((node for node in nodes if attribute(node, "backend", "type") in ("emulator", "passthrough")), None)


def plan(domain: DomainSchema, prior: DomainSchema) -> None:
    """What libvirt chose for a TPM stays, since the guest's keys depend on it."""
    if isinstance(domain.tpm, Tpm) and prior.tpm:
        for name in ("model", "backend_version"):
            if getattr(domain.tpm, name) is None:
                setattr(domain.tpm, name, getattr(prior.tpm, name))


def write(devices: Element, wanted: Tpm | None) -> None:
    node = _present(devices)
    if wanted is None:
        replace_children(devices, [] if node is None else [node], ())
        return
    if node is None:
        devices.append(node := element("tpm"))
    set_attribute(node, "model", wanted.model or node.get("model"))
    if (backend := child(node, "backend")).get("type") != wanted.backend_type:
        backend.clear()
        backend.set("type", wanted.backend_type)
    if wanted.backend_type == "passthrough":
        child(backend, "device").set("path", wanted.backend_device_path or "/dev/tpm0")
        return
    # Older releases of libvirt would choose 1.2.
    backend.set("version", wanted.backend_version or backend.get("version", "2.0"))
    set_attribute(backend, "persistent_state", "yes" if wanted.backend_persistent_state else None)
    secret = wanted.backend_encryption_secret
    replace_children(backend, backend.findall("encryption"), [element("encryption", secret=secret) if secret else None])


def read(devices: Element, domain: DomainSchema) -> None:
    if (node := _present(devices)) is None:
        domain.tpm = None
        return
    known, backend = domain.tpm, child(node, "backend")
    domain.tpm = found = set_as_found(known or Tpm(), backend_type=backend.get("type"))
    # dmacvicar's provider stores a model, and never writes it.
    if known is None or (known.model and domain.origin != "dmacvicar"):
        found.model = node.get("model")
    if found.backend_type == "emulator":
        found.backend_version = backend.get("version") if known is None or known.backend_version else None
        found.backend_persistent_state = backend.get("persistent_state") == "yes"
        found.backend_encryption_secret = attribute(backend, "encryption", "secret")
    elif (path := attribute(backend, "device", "path")) != (found.backend_device_path or "/dev/tpm0"):
        found.backend_device_path = path
