"""The settings of a VM, as POST /nodes/{node}/qemu/{vmid}/config takes them. schema.py has the notation."""

import re

from tests.support.proxmox.schema import Table, define_format

_UUID = r"[a-fA-F\d]{8}(-[a-fA-F\d]{4}){3}-[a-fA-F\d]{12}"
_RANGES = r"\d+(-\d+)?(;\d+(-\d+)?)*"
_PCI = r"([a-f\d]{4,}:)?[a-f\d]{2}:[a-f\d]{2}(\.[a-f\d])?"
_BUSES = {"ide": 4, "sata": 6, "scsi": 31, "virtio": 16}
_SLOTS = [f"{bus}{number}" for bus, count in _BUSES.items() for number in range(count)]
DRIVES = "|".join([*_SLOTS, "efidisk0", "tpmstate0"])
DRIVE = re.compile(DRIVES)
MODELS = (
    "e1000|e1000-82540em|e1000-82544gc|e1000-82545em|e1000e|i82551|i82557b|i82559er|ne2k_isa|ne2k_pci|pcnet|rtl8139|"
    "virtio|vmxnet3"
)

# qemu-server, QemuServer/Drive.pm: drivedesc_base, the formats of each bus, and verify_bootdisk.
_VOLUME = """
    file!*=<pve-volume-id-or-qm-path> volume=->file size=<disk-size> import-from=<pve-volume-id-or-absolute-path>
"""
_IMAGE = f"{_VOLUME} format=raw|qcow|qed|qcow2|vmdk|cloop"
_DISK = f"""
    {_IMAGE} aio=native|threads|io_uring cache=none|writethrough|writeback|unsafe|directsync discard=ignore|on
    backup,detect_zeroes,replicate,shared,snapshot=bool media=cdrom|disk serial=<urlencoded>&text:..60
    rerror=ignore|report|stop werror=enospc|ignore|report|stop cyls,heads,secs@8=int trans@8=none|lba|auto
    bps,bps_rd,bps_wr,iops,iops_max,iops_rd,iops_rd_max,iops_wr,iops_wr_max=int
    mbps,mbps_max,mbps_rd,mbps_rd_max,mbps_wr,mbps_wr_max=num
    bps_max_length,bps_rd_max_length,bps_wr_max_length,iops_max_length,iops_rd_max_length,iops_wr_max_length=int:1..
    bps_rd_length=->bps_rd_max_length bps_wr_length=->bps_wr_max_length
    iops_rd_length=->iops_rd_max_length iops_wr_length=->iops_wr_max_length
"""
_EMULATED = rf"{_DISK} ssd=bool wwn=~0x[\da-fA-F]{{16}}"
define_format("pve-volume-id-or-absolute-path", pattern=r"/.*|(?i:[a-z][\w.-]*[a-z0-9]):.+")
define_format("pve-volume-id-or-qm-path", pattern=r"none|cdrom|/.*|(?i:[a-z][\w.-]*[a-z0-9]):.+")
define_format("pve-qm-ide", properties=f"{_EMULATED} model=<urlencoded>&text:..120")
define_format("sata", properties=_EMULATED)
define_format(
    "scsi",
    properties=rf"""
    {_EMULATED} iothread,ro,scsiblock=bool queues=int:2.. product=~[\w\s-]{{0,16}} vendor=~[\w\s-]{{0,8}}
    """,
)
define_format("virtio", properties=f"{_DISK} iothread,ro=bool")
define_format("efidisk", properties=f"{_IMAGE} efitype=2m|4m pre-enrolled-keys=bool ms-cert=2011|2023|2023w|2023k")
define_format("tpmstate", properties=f"{_VOLUME} version=v1.2|v2.0 format@9=raw|qcow2|vmdk")
define_format("unused", properties="file!*=<pve-volume-id> volume=->file")
define_format("pve-qm-bootdisk", pattern=DRIVES)

# qemu-server, QemuServer/Network.pm: net_fmt and ipconfig_fmt.
define_format(
    "net",
    properties=f"""
    model!*={MODELS} {MODELS.replace("|", ",")}=->macaddr macaddr=<mac-addr> bridge=<pve-bridge-id>
    firewall,link_down=bool mtu=int:1..65520 queues=int:0..64 rate=num:0.. tag=int:1..4094 trunks=~{_RANGES}
    """,
)
define_format("pve-qm-ipconfig", properties="ip=<pve-ipv4-config> ip6=<pve-ipv6-config> gw>ip=<ipv4> gw6>ip6=<ipv6>")

# qemu-server, QemuServer/CPUConfig.pm: cpu_fmt, validate_vm_cpu_conf, sev_fmt and tdx_fmt; CPUFlags.pm. The models
# that a node has depend on its QEMU, so only their form is checked.
_FLAG = (
    "[+-](nested-virt|md-clear|pcid|spec-ctrl|ssbd|ibpb|virt-ssbd|amd-ssbd|amd-no-ssb|pdpe1gb|hv-tlbflush|hv-evmcs|aes)"
)
define_format(
    "pve-vm-cpu-conf",
    properties=rf"""
    cputype!*=~[\w.-]+ flags=~{_FLAG}(;{_FLAG})* hidden=bool hv-vendor-id=~[a-zA-Z\d]{{1,12}} phys-bits=~host|\d+
    guest-phys-bits=int:32..64 level@9=int:0..4294967295
    """,
)
define_format("pve-qemu-sev-fmt", pattern=r"(type=)?(std|es|snp)(,[\w-]+=\w+)*")
define_format("pve-qemu-tdx-fmt", pattern=r"(type=)?tdx(,[\w-]+=\w+)*")

# qemu-server, QemuServer/PCI.pm: hostpci_fmt; USB.pm: usb_fmt; RNG.pm: rng_fmt; Virtiofs.pm: virtiofs_fmt.
define_format(
    "pve-qm-hostpci",
    properties=rf"""
    host*=~{_PCI}(;{_PCI})* mapping=<pve-configid> rombar,pcie,x-vga,legacy-igd=bool romfile=~[^,;]+ mdev=~[^/.:]+
    vendor-id,device-id,sub-vendor-id,sub-device-id=~0x[\da-fA-F]{{4}} driver@9=vfio|keep
    """,
)
define_format(
    "usb",
    properties=r"host*=~(?i)(0x)?[\da-f]{4}:(0x)?[\da-f]{4}|\d+-\d+(\.\d+)*|spice mapping=<pve-configid> usb3=bool",
)
define_format("pve-qm-rng", properties="source!*=/dev/urandom|/dev/random|/dev/hwrng max_bytes,period=int")
define_format(
    "virtiofs",
    properties="dirid!*=<pve-configid> cache=auto|always|metadata|never direct-io,expose-acl,expose-xattr=bool",
)

# qemu-server, QemuServer/Machine.pm: machine_fmt; Memory.pm: memory_fmt and numa_fmt; Agent.pm: agent_fmt.
define_format(
    "machine",
    properties=r"""
    type*=~pc|q35|(pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?)|virt(-\d+(\.\d+)+)?(\+pve\d+)?&text:..40
    viommu=intel|virtio enable-s3,enable-s4=bool aw-bits@9=num:32..64
    """,
)
define_format("memory", properties="current!*=int:16..")
define_format("numa", properties=f"cpus!=~{_RANGES} hostnodes=~{_RANGES} memory=num policy=preferred|bind|interleave")
define_format(
    "agent",
    properties="""
    enabled!*=bool fstrim_cloned_disks=bool type=virtio|isa freeze-fs-on-backup@8=bool
    freeze-fs@9=bool freeze-fs-on-backup,guest-fsfreeze@9=->freeze-fs
    """,
)

# qemu-server, QemuServer.pm: the formats beside confdesc, verify_bootdev and parse_hotplug_features.
define_format("pve-qm-bootdev", pattern="|".join([*_SLOTS, r"(net|usb|hostpci)\d\d?"]))
define_format("pve-qm-boot", properties="legacy*=~[acdn]{1,4} order=<pve-qm-bootdev-list>")
define_format("pve-qm-cicustom", properties="meta,network,user,vendor=<pve-volume-id>")
define_format("pve-hotplug-features", pattern=r"[01]|((network|disk|cpu|memory|usb|cloudinit)([\s,;]+|$))*")
define_format("pve-cpuset", pattern=r"\s*\d+(-\d+)?\s*(,\s*\d+(-\d+)?\s*)*")
define_format("pve-qm-watchdog", properties="model*=i6300esb|ib700 action=reset|shutdown|poweroff|pause|debug|none")
define_format(
    "pve-qm-smbios1",
    properties=rf"uuid=~{_UUID} version,serial,manufacturer,product,sku,family=~[A-Za-z\d+/]+={{0,2}} base64=bool",
)
define_format("audio", properties="device!=ich9-intel-hda|intel-hda|AC97 driver=spice|none")
define_format("ivshmem", properties=r"size!=int:1.. name=~[a-zA-Z\d-]+")
define_format("spice", properties="foldersharing=bool videostreaming=off|all|filter")
define_format(
    "vga",
    properties="""
    type*=cirrus|qxl|qxl2|qxl3|qxl4|none|serial0|serial1|serial2|serial3|std|virtio|virtio-gl|vmware
    memory=int:4..512 clipboard=vnc|
    """,
)

SETTINGS = rf"""
    name=<dns-name> description=text:..8192 tags=<pve-tag-list> startup=<pve-startup-order> hookscript=<pve-volume-id>
    acpi,autostart,ciupgrade,freeze,keephugepages,kvm,localtime,numa,onboot,protection,reboot,tablet,tdf,template=bool
    lock=backup|clone|create|migrate|rollback|snapshot|snapshot-delete|suspending|suspended
    ostype=other|wxp|w2k|w2k3|w2k8|wvista|win7|win8|win10|win11|l24|l26|solaris arch=x86_64|aarch64
    keyboard=de|de-ch|da|en-gb|en-us|es|fi|fr|fr-be|fr-ca|fr-ch|hu|is|it|ja|lt|mk|nl|no|pl|pt|pt-br|sv|sl|tr
    bios=seabios|ovmf machine=<machine> args=text agent=<agent> hotplug=<pve-hotplug-features>
    boot=<pve-qm-boot> bootdisk=<pve-qm-bootdisk>&~(ide|sata|scsi|virtio)\d+
    smbios1=<pve-qm-smbios1>&text:..512 vmgenid=~{_UUID}|[01] startdate=~now|\d{{4}}(-\d\d?){{2}}(T\d\d?(:\d\d?){{2}})?
    cpu=<pve-vm-cpu-conf> cores,smp,sockets,vcpus=int:1.. cpulimit=num:0..128 cpuunits=int:1..262144
    affinity=<pve-cpuset> numa[8]=<numa> amd-sev=<pve-qemu-sev-fmt> intel-tdx@9=<pve-qemu-tdx-fmt>
    memory=<memory> balloon=int:0.. shares=int:0..50000 hugepages=any|2|1024 allow-ksm@9=bool ivshmem=<ivshmem>
    migrate_downtime=num:0.. migrate_speed=int:0.. vmstatestorage,import-working-storage=<pve-storage-id>
    scsihw=lsi|lsi53c810|virtio-scsi-pci|virtio-scsi-single|megasas|pvscsi
    ide[4],cdrom=<pve-qm-ide> sata[6]=<sata> scsi[31]=<scsi> virtio[16]=<virtio> unused[256]=<unused>
    efidisk0=<efidisk> tpmstate0=<tpmstate> virtiofs[10]=<virtiofs>
    net[32]=<net> hostpci[16]=<pve-qm-hostpci> usb[14]=<usb> rng0=<pve-qm-rng> watchdog=<pve-qm-watchdog>
    serial[4]=~/dev/.+|socket parallel[3]=~/dev/(parport|usb/lp)\d+ vga=<vga> audio0=<audio> spice_enhancements=<spice>
    ciuser,cipassword,searchdomain=text cicustom=<pve-qm-cicustom> citype=configdrive2|nocloud|opennebula
    nameserver=<address-list> sshkeys=<urlencoded> ipconfig[32]=<pve-qm-ipconfig>
"""
SETTINGS_TABLE = Table(SETTINGS)
