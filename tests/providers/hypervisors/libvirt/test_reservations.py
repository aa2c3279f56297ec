"""An interface's `addresses` and `hostname`, as DHCP reservations on a real network."""

from xml.etree.ElementTree import fromstring

import libvirt
import pytest

from tests.providers.hypervisors.libvirt.projects import block, real_domain

NETWORK = """resource "libvirt_network" "n" {
  name      = "n"
  addresses = ["192.0.2.0/24", "2001:db8::/64"]
}
"""


def vm(name, *lines, more="running = false"):
    return real_domain(name, more, "\n".join(["network_interface {", "network_id = libvirt_network.n.id", *lines, "}"]))


def reserved(daemon):
    network = daemon.api.networkLookupByName("n")
    live, lasting = (
        {node.get("ip"): node.get("name") for node in fromstring(network.XMLDesc(flags)).iterfind("ip/dhcp/host")}
        for flags in (0, libvirt.VIR_NETWORK_XML_INACTIVE)
    )
    assert live == lasting
    return live


def test_reservations_come_change_and_go_with_their_vms(real, daemon):
    def applied(*vms):
        assert "Restart needed" not in real.write(NETWORK + "".join(vms)).applied()
        real.assert_settled()
        return reserved(daemon)

    ten, eleven, on = 'addresses = ["192.0.2.10"]', 'addresses = ["192.0.2.11"]', "memory = 64"
    both = vm("a", 'addresses = ["192.0.2.10", "2001:DB8::10"]', 'network_name = "n"', 'bridge = ""', more=on)
    others = vm("c", 'hostname = "db"', "addresses = []") + vm("d")
    assert applied(both, vm("b", eleven, 'hostname = "web"'), others) == {
        "192.0.2.10": "a",
        "2001:db8::10": "a",
        "192.0.2.11": "web",
        "192.0.2.254": "db",
    }
    state = real.attributes("libvirt_domain.a")
    assert state["addresses"] == ["192.0.2.10", "2001:DB8::10"]
    served = daemon.file("/var/lib/libvirt/dnsmasq/n.hostsfile").read_text()
    assert f"{state['network_interface'][0]['mac']},192.0.2.10,a" in served

    swapped = vm("a", eleven, more=on), vm("b", ten)
    assert applied(*swapped) == {"192.0.2.10": "b", "192.0.2.11": "a"}
    assert "Address given to two VMs" in real.write(NETWORK + swapped[0] + vm("b", eleven)).plan_error()

    daemon.virsh(
        "net-update",
        "n",
        "delete",
        "ip-dhcp-host",
        "<host ip='192.0.2.10'/>",
        "--live",
        "--config",
        "--parent-index",
        "0",
    )
    by_hand = "<host mac='52:54:00:00:00:09' ip='192.0.2.9'/>"
    daemon.virsh("net-update", "n", "add", "ip-dhcp-host", by_hand, "--live", "--config", "--parent-index", "0")
    assert real.write(NETWORK + "".join(swapped)).changes() == {"libvirt_domain.b": "update"}
    for address, error in (("192.0.2.9", "Already reserved"), ("198.51.100.9", "Address outside the network")):
        assert error in real.write(NETWORK + swapped[0] + vm("b", f'addresses = ["{address}"]')).apply_error()
    # A VM that was deleted by hand leaves its reservation to its successor.
    daemon.api.lookupByName("a").undefine()
    daemon.api.lookupByName("a").destroy()
    assert applied(vm("a", eleven), vm("b")) == {"192.0.2.9": None, "192.0.2.11": "a"}


def test_a_network_and_its_vms_move_to_another_subnet_in_one_apply(real, daemon):
    text = NETWORK + vm("a", 'addresses = ["192.0.2.5"]') + vm("b", 'hostname = "db"')
    real.write(text).apply()
    real.write(text.replace("192.0.2.", "198.51.100.")).apply()
    real.assert_settled()
    assert reserved(daemon) == {"198.51.100.5": "a", "198.51.100.254": "db"}


def test_a_reservation_follows_its_vm_to_another_host(real, daemon, other):
    for host in (daemon, other):
        ip = "<ip address='192.0.2.1' prefix='24'><dhcp><range start='192.0.2.2' end='192.0.2.9'/></dhcp></ip>"
        host.api.networkDefineXML(f"<network><name>n</name>{ip}</network>").create()
    text = real_domain("a", "running = false", block("network_interface", network_name="n", addresses=["192.0.2.5"]))
    real.write(text).apply()
    real.write(f'provider "libvirt" {{\n uri = "{other.uri}"\n migrate_from = ["{daemon.uri}"]\n}}\n', "provider.tf")
    assert "has no subnet with 203.0.113.5" in real.write(text.replace("192.0.2", "203.0.113")).plan_error()
    rival = "ip-dhcp-host \"<host mac='52:54:00:00:00:01' ip='192.0.2.5'/>\" --live --config"
    other.virsh(f"net-update n add {rival}")
    assert "Already reserved" in real.write(text).plan_error()
    other.virsh(f"net-update n delete {rival}")
    real.apply()
    real.assert_settled()
    assert (reserved(daemon), reserved(other)) == ({}, {"192.0.2.5": "a"})


@pytest.mark.parametrize("ignored", ["[network_interface]", "[network_interface[0].addresses]", "all"])
def test_addresses_that_were_only_seen_are_not_reserved_under_ignore_changes(project, ignored):
    api = libvirt.open("test:///default")  # The test driver, whose guests have addresses at once.
    project.on("test:///default").write(NETWORK + vm("a", more=f"lifecycle {{ ignore_changes = {ignored} }}")).apply()
    assert project.attributes("libvirt_domain.a")["network_interface"][0]["addresses"]
    project.assert_settled()
    project.apply("-destroy")
    api.close()
