"""A network's DNS records, routes and dnsmasq options, and stylesheets for networks, pools and volumes."""

from xml.etree.ElementTree import fromstring

from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import MIB, volume

NETWORK = """
variable "hosts" { default = { a = "192.0.2.10", b = "192.0.2.10", c = "192.0.2.11" } }
variable "route" { default = "198.51.100.0/24" }
data "libvirt_network_dns_host_template" "each" {
  for_each = var.hosts
  hostname = each.key
  ip       = each.value
}
resource "libvirt_network" "n" {
  name      = "n"
  mode      = "none"
  addresses = ["192.0.2.0/24"]
  dns {
    forwarders { domain = "corp.test" }
    srvs {
      service  = "etcd"
      protocol = "tcp"
      target   = "a.test"
      port     = "2380"
      weight   = 0
    }
    dynamic "hosts" {
      for_each = data.libvirt_network_dns_host_template.each
      content {
        hostname = hosts.value.rendered.hostname
        ip       = hosts.value.rendered.ip
      }
    }
  }
  routes {
    cidr    = var.route
    gateway = "192.0.2.2"
  }
  dnsmasq_options {
    options {
      option_name  = "address"
      option_value = "/.apps.test/192.0.2.12"
    }
  }
}
"""


def stylesheet(parent, added):
    return f"""xml {{
      xslt = <<-END
        <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
          <xsl:template match="node()|@*"><xsl:copy><xsl:apply-templates select="node()|@*"/></xsl:copy></xsl:template>
          <xsl:template match="{parent}"><xsl:copy><xsl:apply-templates select="node()|@*"/>{added}</xsl:copy>
          </xsl:template>
        </xsl:stylesheet>
      END
    }}"""


def test_entries_follow_their_blocks_and_those_made_by_hand_stay(real, daemon):
    def served():
        lines = daemon.file("/var/lib/libvirt/dnsmasq/n.addnhosts").read_text().splitlines()
        return {address: sorted(names) for address, *names in map(str.split, lines)}

    real.write(NETWORK).apply()
    conf = daemon.file("/var/lib/libvirt/dnsmasq/n.conf").read_text()
    assert all(line in conf for line in ("server=/corp.test/", "_etcd._tcp,a.test,2380", "address=/.apps.test/"))
    daemon.virsh("net-update", "n", "add", "dns-host", "<host ip='192.0.2.9'><hostname>hand</hostname></host>", *BOTH)
    real.assert_settled()

    assert "0 added, 1 changed" in real.set(hosts={"b": "192.0.2.10", "c": "192.0.2.12"}).applied()
    expected = {"192.0.2.9": ["hand"], "192.0.2.10": ["b"], "192.0.2.12": ["c"]}
    assert served() == expected
    daemon.virsh("net-update", "n", "delete", "dns-host", "<host ip='192.0.2.12'/>", *BOTH)
    assert "0 added, 1 changed" in real.applied()

    assert "1 added, 0 changed, 1 destroyed" in real.set(route="203.0.113.0/24").applied()
    root = fromstring(daemon.api.networkLookupByName("n").XMLDesc())
    assert ([node.get("address") for node in root.iter("route")], served()) == (["203.0.113.0"], expected)
    real.assert_settled()

    real.write(None, "terraform.tfstate").run("import", "libvirt_network.n", "n")
    assert "0 added, 1 changed, 0 destroyed" in real.applied()


BOTH = ("--live", "--config")


def test_a_stylesheet_is_applied_once(real, daemon):
    def written(mtu):
        return real.write(f"""
        resource "libvirt_network" "n" {{
          name = "n"
          mode = "none"
          mtu  = {mtu}
          {stylesheet("/network", "<portgroup name='lab'/>")}
        }}
        resource "libvirt_pool" "p" {{
          name = "p"
          target {{ path = "{IMAGES}/p" }}
          {stylesheet("/pool/target", "<permissions><mode>0750</mode></permissions>")}
        }}
        {volume("v", f"size = {MIB}", stylesheet("/volume/target", "<permissions><mode>0640</mode></permissions>"))}
        """)

    written(1400).apply()
    assert [daemon.file(f"{IMAGES}/{name}").stat().st_mode & 0o777 for name in ("p", "p/v")] == [0o750, 0o640]
    written(1300).apply()
    assert daemon.api.networkLookupByName("n").XMLDesc().count("<portgroup") == 1
    real.assert_settled()
