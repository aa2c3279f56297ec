"""The forms of dmacvicar/libvirt 0.9. Each is taken, or fails with what to write."""

import json

import pytest

from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import pool, volume

# The arguments that its releases 0.9.0 to 0.9.7 document and this provider does not take in the form given here.
FORMS = {
    "domain": """block_io_tune bootloader bootloader_args clock cpu cpu_tune create current_memory current_memory_unit
        default_io_thread destroy devices features gen_id hwuuid id_map io_thread_i_ds io_threads iothreads key_wrap
        launch_security max_memory max_memory_slots maximum_memory maximum_memory_slots maximum_memory_unit
        memory_backing memory_dump_core memory_tune memory_unit metadata numa_tune on_crash on_poweroff on_reboot perf
        pm resource sec_label sys_info throttle_groups title vcpu_cpuset vcpu_current vcpu_placement vcpus
        os.acpi os.bios os.boot_devices os.boot_menu os.cmdline os.dtb os.firmware_info os.init os.initrd os.kernel
        os.kernel_args os.loader os.loader_path os.loader_readonly os.loader_secure os.loader_type os.nv_ram os.nvram
        os.shim os.sm_bios os.type_arch os.type_machine""",
    "network": """bandwidth bridge dns domain forward ips ipv6 mac metadata mtu port_groups port_options routes
        trust_guest_rx_filters virtual_port vlan""",
    "pool": "allocation_unit available_unit capacity_unit features refresh source target.permissions target.encryption",
    "volume": "allocation_unit capacity_unit permissions physical_unit target type backing_store.format",
}
ADVICE = ("Write ", "Leave it out", "Set it with", "Give the size")


@pytest.mark.parametrize("kind", FORMS)
def test_each_form_gets_one_error_with_advice(project, kind):
    def block(index, form):
        name, _, inner = form.partition(".")
        given = f"{{ {inner} = {{ a = 1 }}{'' if name == 'os' else ', path = 1'} }}" if inner else "{ a = 1 }"
        return f'resource "libvirt_{kind}" "r{index}" {{\n name = "r"\n {name} = {given}\n}}\n'

    # Values are checked only once all names are right, so it takes two rounds.
    blocks = {f"r{index}": block(index, form) for index, form in enumerate(FORMS[kind].split())}
    project.on("test:///default")
    while blocks:
        found = json.loads(project.write("".join(blocks.values())).attempt("validate", "-json").stdout)["diagnostics"]
        assert found and [it["detail"] for it in found if not any(words in it["detail"] for words in ADVICE)] == []
        for item in found:
            del blocks[item["snippet"]["context"].split('"')[3]]


def test_its_ways_to_a_cloud_init_disk_and_an_address_are_answered(real):
    copy = volume("copy", "create = { content = { url = libvirt_cloudinit_disk.seed.path } }")
    real.write(pool(f"{IMAGES}/p") + volume("seed", kind="cloudinit_disk") + copy)
    assert "cloudinit = libvirt_cloudinit_disk.seed.id" in real.apply_error()
    real.write('data "libvirt_domain_interface_addresses" "a" { domain = "vm" }')
    assert "Read libvirt_domain.vm.addresses" in real.said("validate", status=1)
