"""Configurations for the libvirt provider, run in this process."""

import json
import re
import shutil
from pathlib import Path
from xml.etree.ElementTree import fromstring

import libvirt

from tests.support.python_providers import InProcess, requiring

EXAMPLE = Path(__file__).parents[4] / "examples/gpu-fleet"
MIB, GIB = 1 << 20, 1 << 30


class Project(InProcess):
    def on(self, uri):
        self.environment["LIBVIRT_DEFAULT_URI"] = uri
        return self.write(requiring("libvirt"), "versions.tf").init()

    def said(self, *words, status=0):
        """All of the output, on one line."""
        result = self.run(*words, "-no-color", status=status)
        return " ".join((result.stdout + result.stderr).split())

    def applied(self, *flags):
        return self.said("apply", "-auto-approve", *flags)

    def plan_error(self, *flags):
        return self.said("plan", *flags, status=1)

    def apply_error(self, *flags):
        return self.said("apply", "-auto-approve", *flags, status=1)

    def assert_settled(self):
        assert "No changes." in (text := self.said("plan")), text

    def changes(self):
        return {address: action for address, action in self.actions().items() if action != "no-op"}

    def set(self, **variables):
        name = "test.auto.tfvars.json"
        before = json.loads(self.read(name)) if (self.folder / name).exists() else {}
        return self.write(json.dumps(before | variables), name)


def fleet(folder, environment, daemon, images, *, applies_host=True, **variables):
    """The example's two stages."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("*.tfstate*", ".terraform*", "*.auto.tfvars"))
    host, vms = (Project("madang", folder / name, environment) for name in ("host", "vms"))
    host.set(uri=daemon.uri, pool_path=str(folder / "pool"), images=images)
    if applies_host:
        host.init().apply()
        vms.init()
    return host, vms.set(emulate=True, **variables)


def pool(folder):
    return f'resource "libvirt_pool" "p" {{\n name = "p"\n path = "{folder}"\n}}\n'


def volume(name, *lines, kind="volume"):
    body = "\n".join([f'name = "{name}"', "pool = libvirt_pool.p.name", *lines])
    return f'resource "libvirt_{kind}" "{name}" {{\n{body}\n}}\n'


def domain(name, *lines):
    return f'resource "libvirt_domain" "{name}" {{\n' + "\n".join([f'name = "{name}"', *lines]) + "\n}\n"


def real_domain(name, *lines):
    """No guest will answer a request to shut down."""
    return domain(name, 'type = "qemu"', "shutdown_timeout = 0", *lines)


def disk(name):
    return f"disk {{ volume_id = libvirt_volume.{name}.id }}"


def hostdevs(*places):
    """Each is a bus, or a bus and a function."""
    pairs = [place if isinstance(place, tuple) else (place, 0) for place in places]
    addresses = [{"domain": 0, "bus": bus, "slot": 0, "function": function} for bus, function in pairs]
    return f"hostdevs = {json.dumps([{'subsys_pci': {'addr': address}} for address in addresses])}"


def definition(handle):
    return fromstring(handle.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE))


def edit(handle, replacements):
    """As `virsh edit` does. Each pattern must match."""
    text = handle.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE)
    for pattern, new in replacements.items():
        text, count = re.subn(pattern, new, text, count=1, flags=re.DOTALL)
        assert count, f"no {pattern} in {text}"
    handle.connect().defineXML(text)


def lacking(root, *paths):
    return [path for path in paths if root.find(path) is None]


def stylesheet(templates):
    """One that copies all that these templates do not match."""
    copy = (
        '<xsl:template match="node()|@*"><xsl:copy><xsl:apply-templates select="node()|@*"/></xsl:copy></xsl:template>'
    )
    return f'<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">{copy}{templates}</xsl:stylesheet>'


def block(kind, **arguments):
    return f"{kind} {{\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in arguments.items()) + "}"
