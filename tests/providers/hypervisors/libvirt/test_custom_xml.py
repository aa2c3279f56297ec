"""`extra_xml` and `xml { xslt }`, on a real libvirtd."""

import json

from tests.providers.hypervisors.libvirt.projects import block, definition, edit, lacking, real_domain, stylesheet

QEMU = "http://libvirt.org/schemas/domain/qemu/1.0"
GPU = "<hostdev mode='subsystem' type='pci' managed='yes'><source><address bus='39'/></source></hostdev>"


def extra(text):
    return f"extra_xml = {json.dumps(f'<domain>{text}</domain>')}"


def test_extra_xml_is_added_checked_repaired_and_taken_out(change, real, daemon):
    options = "".join(f"<arg value='{word}'/>" for word in ("-d", "a", "-d", "b"))
    parts = {
        "<features><kvm><hidden state='on'/></kvm></features>": "features/kvm/hidden[@state='on']",
        "<clock offset='localtime'><timer name='hpet' present='no'/></clock>": "clock[@offset='localtime']/timer",
        "<on_crash>restart</on_crash>": "on_crash[.='restart']",
        f"<commandline xmlns='{QEMU}'>{options}</commandline>": f"{{{QEMU}}}commandline/{{{QEMU}}}arg[4][@value='b']",
    }
    devices = {
        "<watchdog model='i6300esb'/>": "devices/watchdog",
        "<memballoon model='none'/>": "devices/memballoon[@model='none']",
        "<interface type='bridge'><source bridge='br9'/></interface>": "devices/interface/source[@bridge='br9']",
        GPU: "devices/hostdev",
    }
    line, paths = extra(f"{''.join(parts)}<devices>{''.join(devices)}</devices>"), [*parts.values(), *devices.values()]
    change()
    handle = daemon.api.lookupByName("vm")
    edit(handle, {"<acpi/>": "<acpi/><vmport state='off'/>"})
    assert lacking(change(line), *paths) == []
    root = change(line, 'network_interface { bridge = "br0" }')
    assert lacking(root, *paths) == [] and [
        len(root.findall(f"devices/{tag}")) for tag in ("interface", "hostdev")
    ] == [2, 1]

    edit(handle, {"<watchdog.*?</watchdog>": "", "localtime": "utc"})
    assert "The VM lacks devices/watchdog, clock/@offset" in real.said("plan")
    assert lacking(change(line), *paths) == []

    said = real.write(real_domain("vm", line.replace("<watchdog", "<wachdog"))).plan_error()
    assert "libvirt's schema refuses <wachdog>" in said
    assert daemon.contents() == ["vm"]
    root = change()
    assert lacking(root, *paths) == paths and not lacking(
        root, "features/acpi", "features/vmport", "devices/memballoon"
    )


def test_a_stylesheet_is_applied_once_and_undone(change, real, daemon):
    def appending(match, text):
        copy = f'<xsl:copy><xsl:apply-templates select="node()|@*"/>{text}</xsl:copy>'
        return f'<xsl:template match="{match}">{copy}</xsl:template>'

    def setting(match, value):
        name = match.rpartition("@")[2]
        return f'<xsl:template match="{match}"><xsl:attribute name="{name}">{value}</xsl:attribute></xsl:template>'

    templates = [
        appending("devices", GPU + "<sound model='ich9'/>"),
        appending("disk[@device='disk']/driver", '<xsl:attribute name="cache">none</xsl:attribute>'),
        '<xsl:template match="cpu"><cpu mode="maximum"/></xsl:template>',
        setting("interface/model/@type", "e1000"),
        setting("disk[@device='cdrom']/target/@bus", "sata"),
    ]
    xml = block("xml", xslt=stylesheet("".join(templates)))
    lines = ['network_interface { bridge = "br0" }', 'disk { file = "/a" }', 'disk { file = "/a.iso" }']
    paths = [
        "hostdev",
        "sound",
        "disk/driver[@cache='none']",
        "interface/model[@type='e1000']",
        "disk/target[@bus='sata']",
    ]

    def counts(root):
        return [len(root.findall(f"devices/{path}")) for path in paths] + [root.find("cpu").get("mode")]

    assert counts(change(*lines, xml)) == [1, 1, 1, 1, 1, "maximum"]
    more = ['network_interface { bridge = "br1" }', 'disk { file = "/b" }', "memory = 64"]
    assert counts(change(*lines, *more, xml)) == [1, 1, 2, 2, 1, "maximum"]
    # An argument takes over from the stylesheet.
    assert counts(change(*lines, block("disk", file="/b", cache="none"))) == [0, 0, 1, 0, 0, "custom"]
    assert counts(change(*lines, xml)) == [1, 1, 1, 1, 1, "maximum"]
    edit(handle := daemon.api.lookupByName("vm"), {"</devices>": GPU.replace("39", "40") + "</devices>"})
    assert "bus = 40" in real.said("plan")
    assert (
        counts(change(*lines, xml))[0] == 1
        and definition(handle).find("devices/hostdev/source/address[@bus='0x27']") is not None
    )
