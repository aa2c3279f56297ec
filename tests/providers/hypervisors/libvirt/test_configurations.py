"""What needs no daemon: arguments, and libvirt's test driver."""

import libvirt
import pytest

from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.projects import domain, hostdevs, pool, volume
from tests.support.engines import Engine
from tests.support.python_providers import requiring

TEST = "test:///default"
HABITS = """
    resource "libvirt_pool" "p" {
      name   = "p"
      type   = "dir"
      target = { path = "/pool/" }
    }
    resource "libvirt_volume" "base" {
      name   = "base"
      pool   = libvirt_pool.p.name
      source = "main.tf"
    }
    resource "libvirt_volume" "root" {
      name           = "root"
      base_volume_id = libvirt_volume.base.id
      size           = var.size
    }
    resource "libvirt_cloudinit_disk" "seed" {
      name      = "seed.iso"
      user_data = "#cloud-config"
    }
    resource "libvirt_network" "n" {
      name      = "n"
      domain    = "lab.test"
      addresses = ["192.0.2.0/24", "2001:db8::/64"]
      dns { enabled = true }
    }
    resource "libvirt_domain" "bare" { name = "bare" }
    resource "libvirt_domain" "vm" {
      name      = "vm"
      type      = "kvm"
      memory    = var.size / 1024
      vcpu      = 2
      firmware  = "efi"
      hostdevs  = []
      autostart = true
      cloudinit = libvirt_cloudinit_disk.seed.id
      cpu { mode = "host-passthrough" }
      disk { volume_id = libvirt_volume.root.id }
      network_interface {
        network_id     = libvirt_network.n.id
        wait_for_lease = true
      }
      console {
        type        = "pty"
        target_port = "0"
        target_type = "serial"
      }
      graphics {
        type        = "spice"
        listen_type = "address"
        autoport    = true
      }
    }
    variable "size" { default = 1048576 }
    output "ip" { value = libvirt_domain.vm.network_interface.0.addresses.0 }
"""


def test_usual_configurations_work_on_the_test_driver(project):
    api = libvirt.open(TEST)  # Its objects last while a connection is open.
    project.on(TEST).write(HABITS).apply()
    assert project.outputs()["ip"].startswith("192.0.2.")
    project.assert_settled()
    project.set(size=2097152).apply()
    assert api.lookupByName("vm").maxMemory() == 2048 << 10
    project.assert_settled()
    project.apply("-destroy")
    assert [item.name() for item in api.listAllDomains()] == ["test"]
    api.close()


def test_import_if_it_exists_plans_to_make_what_the_host_lacks(project):
    ids = {"pool.p": "p", "volume.v": "p/v", "cloudinit_disk.s": "/pool/s", "domain.a": "a", "network.n": "n"}
    imports = "".join(f'import {{\n to = libvirt_{to}\n id = "{ids[to]}"\n if_exists = true\n}}\n' for to in ids)
    blocks = [pool("/pool"), volume("v", "size = 1024"), volume("s", kind="cloudinit_disk"), domain("a")]
    project.on(TEST).write(imports + "".join(blocks) + network('addresses = ["192.0.2.0/24"]'))
    assert "Plan: 5 to add" in project.said("plan")
    project.write(project.read("main.tf").replace("true", "false"))
    assert "Nothing to import" in project.plan_error()


def test_generated_configuration_needs_no_change(project):
    ids = {"domain": "test", "network": "default", "pool": "default-pool"}
    project.on(TEST).write("".join(f'import {{\n to = libvirt_{kind}.a\n id = "{ids[kind]}"\n}}\n' for kind in ids))
    project.run("plan", "-generate-config-out=generated.tf")
    assert "3 to import, 0 to add, 0 to change, 0 to destroy" in project.said("plan")


def test_the_uri_comes_from_the_block_or_else_the_runs_environment(project, tmp_path):
    project.write(requiring("libvirt") + domain("a", hostdevs(0x41))).init()
    assert "LIBVIRT_DEFAULT_URI" in project.plan_error()
    project.environment["LIBVIRT_DEFAULT_URI"] = TEST
    assert "The host has no GPU" in project.plan_error()
    project.write(f'provider "libvirt" {{ uri = "{gpu_host.describe(tmp_path / "host.xml")}" }}', "p.tf")
    assert "1 to add" in project.said("plan")
    assert "uri is empty" in project.write('provider "libvirt" { uri = "" }', "p.tf").plan_error()


def network(*lines):
    return domain("n", *lines).replace("libvirt_domain", "libvirt_network")


def lan(*lines):
    return network('addresses = ["192.0.2.0/24"]', *lines)


def test_a_logical_pool_and_the_data_sources_on_the_host(project, tmp_path):
    project.on(gpu_host.describe(tmp_path / "host.xml")).write("""
    resource "libvirt_pool" "lvm" {
      name = "lvm"
      type = "logical"
      source {
        name = "vg0"
        device { path = "/dev/sdb" }
      }
    }
    data "libvirt_node_info" "host" {}
    data "libvirt_node_devices" "pci" { capability = "pci" }
    data "libvirt_node_device_info" "each" {
      for_each = data.libvirt_node_devices.pci.devices
      name     = each.key
    }
    output "path" { value = libvirt_pool.lvm.target.path }
    output "memory" { value = data.libvirt_node_info.host.memory_total_kb }
    output "cards" { value = [for it in data.libvirt_node_device_info.each : it.capability[0]] }
    """).apply()
    found = project.outputs()
    card = next(item for item in found["cards"] if (item["bus"], item["function"]) == ("39", "0"))
    assert (found["path"], card["type"], card["vendor"]["id"]) == ("/dev/vg0", "pci", "0x10de")
    assert len(card["iommu_group"][0]["addresses"]) > 1
    assert found["memory"] == libvirt.open(project.environment["LIBVIRT_DEFAULT_URI"]).getInfo()[1] << 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (domain("a", 'description = "\\u0007"'), "control character"),
        (domain("a").replace('= "a"', '= "../a"'), "no slash"),
        (domain("a", "memory = 0"), "memory must be from 1"),
        (domain("a", "memory = 99999999"), "memory is in MiB"),
        (domain("a", 'firmware = "ovmf"'), 'firmware is "bios", "efi"'),
        (domain("a", 'arch = "i686"', 'os = { arch = "i686" }'), "also given in os"),
        (domain("a", "disk {}"), "one of volume_id, file, block_device and url"),
        (domain("a", "network_interface {}"), "one of network_name, network_id and bridge"),
        (domain("a", 'network_interface {\n bridge = "b"\n mac = "01:00:00:00:00:01"\n}'), "unicast"),
        (domain("a", 'network_interface {\n bridge = "b"\n wait_for_lease = true\n}'), "qemu_agent = true"),
        (volume("v"), "needs a size, a source or a base"),
        (volume("v", "size = -1"), "Invalid size"),
        (volume("v", "size = 1", "capacity = 2"), "another name for size"),
        (volume("v", 'source = "a"', 'base_volume_id = "b"'), "one source or one base"),
        (volume("v", 'source = "a"', 'checksum = "md5:00"'), "Invalid checksum"),
        (volume("s", 'user_data = "\\ufeff#cloud-config"', kind="cloudinit_disk"), "Byte order mark"),
        (network('addresses = ["192.0.2.300/24"]'), "Invalid subnet"),
        (network('mode = "bridge"'), "name of a bridge"),
        (network(), "needs addresses"),
        (lan('routes {\n cidr = "10.0.0.0/8"\n gateway = "10.0.0.1"\n}'), "gateway must be in one of the addresses"),
        (lan("dns {\n forwarders {}\n}"), "an address, a domain, or both"),
        (lan('dns {\n hosts {\n ip = "here"\n hostname = "a"\n}\n}'), "does not appear to be an IPv4 or IPv6"),
        (lan('dnsmasq_options {\n options { option_name = "a\\nb" }\n}'), "option_name must be one word"),
        (lan('xml { xslt = "<a" }'), "not well-formed"),
    ],
)
def test_mistakes_are_named(project, text, message):
    result = project.on(TEST).write(pool("/pool") + text).attempt("plan", "-no-color")
    said = " ".join((result.stdout + result.stderr).split())
    assert message in said and result.returncode == (0 if "MiB" in message else 1), said


def test_the_community_provider_is_never_swapped_for_ours(madang):
    source = 'terraform {\n required_providers {\n libvirt = { source = "dmacvicar/libvirt" }\n}\n}\n'
    assert "dmacvicar/libvirt" in madang.write(source + domain("a")).refused("init")
    assert "dmacvicar/libvirt" not in madang.write(requiring("libvirt") + domain("a")).run("init").stdout


def test_a_missing_extra_gives_the_command_that_installs_it(madang):
    madang.write(requiring("libvirt")).write("raise ImportError(name='libvirt')", "hidden/libvirt.py")
    said = madang.refused("init", env={"PYTHONPATH": str(madang.folder / "hidden")})
    assert "-m pip install 'libvirt-python>=9" in said


def test_opentofu_runs_the_exported_provider_with_its_checks(madang, peer_env, tmp_path):
    provider = f'provider "libvirt" {{ uri = "{gpu_host.describe(tmp_path / "host.xml")}" }}\n'
    madang.write(requiring("libvirt") + provider, "p.tf").run("providers", "export", "mirror")
    tofu = Engine("tofu", madang.folder, peer_env).write(domain("a", hostdevs(0x27))).init("-plugin-dir=mirror")
    assert "IOMMU group incomplete" in tofu.refused("plan")
    assert "1 added" in tofu.write(domain("a", hostdevs(0x41))).apply().stdout
