"""What to write in place of those forms of the community provider's 0.9 that this one does not take."""

from typing import Any, Final

from madang import sdk

_DEVICES: Final = """Write a block for each device:

  disk { volume_id = libvirt_volume.root.id }
  network_interface { network_name = "default" }
  console { target_type = "serial" }
  graphics { type = "vnc" }
  video { type = "virtio" }
  tpm { backend_version = "2.0" }

A cloud-init disk is cloudinit = libvirt_cloudinit_disk.seed.id, a GPU goes in hostdevs, and the agent's \
channel is qemu_agent = true. A shared folder is a filesystem block. Other devices go in extra_xml."""

# What has no argument here, with a sample of its XML.
_ELEMENTS: Final = {
    "block_io_tune": "<blkiotune><weight>500</weight></blkiotune>",
    "bootloader": "<bootloader>/usr/bin/pygrub</bootloader>",
    "bootloader_args": "<bootloader_args>--quiet</bootloader_args>",
    "clock": "<clock offset='localtime'/>",
    "default_io_thread": "<defaultiothread thread_pool_max='8'/>",
    "gen_id": "<genid/>",
    "hwuuid": "<hwuuid>UUID</hwuuid>",
    "id_map": "<idmap><uid start='0' target='1000' count='10'/></idmap>",
    "io_thread_i_ds": "<iothreadids><iothread id='2'/></iothreadids>",
    "key_wrap": "<keywrap><cipher name='aes' state='off'/></keywrap>",
    "launch_security": "<launchSecurity type='sev'><policy>0x0001</policy></launchSecurity>",
    "memory_dump_core": "<memory dumpCore='off'/>",
    "memory_tune": "<memtune><soft_limit unit='G'>8</soft_limit></memtune>",
    "on_crash": "<on_crash>restart</on_crash>",
    "on_poweroff": "<on_poweroff>destroy</on_poweroff>",
    "on_reboot": "<on_reboot>restart</on_reboot>",
    "perf": "<perf><event name='cpu_cycles' enabled='yes'/></perf>",
    "pm": "<pm><suspend-to-disk enabled='no'/></pm>",
    "resource": "<resource><partition>/machine/lab</partition></resource>",
    "sec_label": "<seclabel type='none'/>",
    "sys_info": "<sysinfo type='smbios'><system><entry name='serial'>1</entry></system></sysinfo>",
    "throttle_groups": "<throttlegroups>...</throttlegroups>",
    "title": "<title>Trainer</title>",
    "vcpus": "<vcpus><vcpu id='0' enabled='yes' hotpluggable='no'/></vcpus>",
    **dict.fromkeys(
        ("max_memory", "max_memory_slots", "maximum_memory", "maximum_memory_slots", "maximum_memory_unit"),
        "<maxMemory slots='16' unit='GiB'>64</maxMemory>",
    ),
}
_OS_ELEMENTS: Final = {
    "acpi": "<acpi><table type='slic'>/path/slic.dat</table></acpi>",
    "bios": "<bios useserial='yes'/>",
    "boot_menu": "<bootmenu enable='yes'/>",
    "dtb": "<dtb>/path/board.dtb</dtb>",
    "shim": "<shim>/path/shim.efi</shim>",
    "sm_bios": "<smbios mode='sysinfo'/>",
}


def _extra_xml(sample: str) -> str:
    return f'Write its XML, as in extra_xml = "<domain>{sample}</domain>".'


DOMAIN: Final = {
    "devices": _DEVICES,
    "cpu": 'Write a block, as in cpu { mode = "host-passthrough" }. See also cpu_topology and numa_cell.',
    "cpu_tune": 'Write vcpu_pins = [2, 3] and emulator_cpuset = "0".',
    "create": "Write running = true.",
    "destroy": "Write shutdown_timeout = 60, the seconds that a guest gets to shut down.",
    "features": "ACPI and APIC are on. For others: " + _extra_xml("<features><pae/></features>"),
    "memory_backing": 'Write hugepages = "1G". A virtiofs share gets its shared memory by itself.',
    "metadata": 'Write metadata = "any text".',
    "numa_tune": 'Write memory_nodes = "0", or numa_placement = "gpus".',
    "vcpu_cpuset": 'Write cpuset = "0-7".',
    "vcpu_placement": 'Write cpuset = "0-7", or numa_placement = "gpus".',
    "vcpu_current": "Write vcpu = 4. All of them are online.",
    **dict.fromkeys(("iothreads", "io_threads"), "Write iothread = true in each disk block that should have one."),
    **dict.fromkeys(("memory_unit", "current_memory", "current_memory_unit"), "Write memory = 2048, which is in MiB."),
    **{name: _extra_xml(sample) for name, sample in _ELEMENTS.items()},
}
OS: Final = {
    "type_arch": 'Write arch = "x86_64".',
    "type_machine": 'Write machine = "q35".',
    "boot_devices": 'Write boot_devices = ["hd", "network"].',
    "firmware_info": 'Write firmware = "efi" and secure_boot = true, outside os.',
    "loader_secure": "Write secure_boot = true, outside os.",
    **dict.fromkeys(
        ("loader", "loader_path", "loader_format", "loader_readonly", "loader_stateless", "loader_type"),
        'Write firmware = "efi", or firmware = "/usr/share/OVMF/OVMF_CODE.fd", outside os.',
    ),
    **dict.fromkeys(("nvram", "nv_ram"), 'Write a block outside os, as in nvram { file = "/path/vars.fd" }.'),
    **{name: f'Write {name} = "/path/{name}", outside os.' for name in ("kernel", "initrd")},
    **dict.fromkeys(("cmdline", "kernel_args"), 'Write cmdline = [{ console = "ttyS0" }], outside os.'),
    **dict.fromkeys(
        ("init", "init_args", "init_dir", "init_env", "init_group", "init_user"),
        "Leave it out. It is for containers, and this provider makes VMs.",
    ),
    **{name: _extra_xml(f"<os>{sample}</os>") for name, sample in _OS_ELEMENTS.items()},
}

_STYLESHEET: Final = 'It has no argument here. Set it with a stylesheet, as in xml { xslt = file("extra.xsl") }.'
_READ_ONLY: Final = "Leave it out. Sizes are in bytes."

NETWORK: Final = {
    "forward": 'Write mode = "nat", "route", "open", "bridge" or "none".',
    "ips": 'Write addresses = ["192.0.2.0/24"]. DHCP is on, unless you write dhcp { enabled = false }.',
    "bridge": 'Write bridge = "br0".',
    "domain": 'Write domain = "lab.example", and dns { local_only = true } if you want that.',
    "mtu": "Write mtu = 9000.",
    "dns": "Write a block: dns { enabled = true }, with a hosts, forwarders or srvs block in it for each record.",
    "routes": 'Write a block for each route, with cidr = "198.51.100.0/24" and gateway = "192.0.2.2".',
    **dict.fromkeys(("bandwidth", "ipv6", "mac", "metadata", "port_groups", "port_options"), _STYLESHEET),
    **dict.fromkeys(("trust_guest_rx_filters", "virtual_port", "vlan"), _STYLESHEET),
}
POOL: Final = {
    "source": 'Write a block: source { name = "vg0" }, with a device { path = "/dev/sdb" } in it for each disk.',
    **dict.fromkeys(("features", "refresh"), _STYLESHEET),
    **dict.fromkeys(("allocation_unit", "available_unit", "capacity_unit"), _READ_ONLY),
}
POOL_TARGET: Final = dict.fromkeys(("permissions", "encryption", "timestamps"), _STYLESHEET)
VOLUME: Final = {
    "target": 'Write format = "qcow2". Set permissions with a stylesheet, as in xml { xslt = file("extra.xsl") }.',
    "capacity_unit": "Give the size in bytes, as in size = 20 * 1024 * 1024 * 1024.",
    "permissions": _STYLESHEET,
    "type": "Leave it out. The pool decides whether a volume is a file or a block device.",
    **dict.fromkeys(("allocation_unit", "physical_unit"), _READ_ONLY),
}
BACKING_STORE: Final = dict.fromkeys(("format", "permissions"), "Write base_volume_id = libvirt_volume.base.id.")


class DomainInterfaceAddresses(sdk.DataSource):
    """Not supported: a libvirt_domain has its addresses itself."""

    domain: str
    source: str | None = None
    interfaces: Any = sdk.computed()

    def validate(self, ctx: sdk.Context) -> None:
        detail = (
            "Read libvirt_domain.vm.addresses. With wait_for_lease = true in its interface, the apply waits for one."
        )
        raise sdk.Error("Unsupported data source", detail)

    read = validate
