"""A container's settings in the API's schema. pve-container, LXC/Config.pm."""

import ipaddress

from tests.support.proxmox.schema import Table, define_format

define_format("pve-lxc-mp-string", pattern=r"(?!\.\./)(?!.*/\.\.?(/|$)).*")
define_format("pve-lxc-dev-string", pattern=r"(?!.*/\.\.?(/|$))/dev/.*")
define_format("pve-ct-timezone", pattern=r"host|UTC|\w+(/[\w+-]+)+")
define_format("lxc-ip-with-ll-iface", check=lambda value, _: ipaddress.ip_address(value))

_OPTION = "(discard|lazytime|noatime|nodev|noexec|nosuid)"
_MOUNT = f"""
    volume!*=<pve-lxc-mp-string> size=<disk-size> acl,quota,replicate,ro,shared=bool
    mountoptions=~{_OPTION}(;{_OPTION})*
"""
define_format("ct-rootfs", properties=_MOUNT)
define_format("ct-mp", properties=f"{_MOUNT} mp!=<pve-lxc-mp-string> backup=bool keepattrs@9=bool")
define_format("ct-unused", properties="volume!*=<pve-volume-id>")
define_format("ct-dev", properties="path*=<pve-lxc-dev-string> deny-write=bool uid,gid=int:0.. mode=~0[0-7]{3}")
define_format("ct-features", properties=r"force_rw_sys,fuse,keyctl,mknod,nesting=bool mount=~[\w;\x20]+")
define_format(
    "ct-net",
    properties=r"""
    name!=~[\w.-]+ bridge=~[\w.-]+ hwaddr=<mac-addr> type=veth| firewall,link_down=bool host-managed@9=bool
    ip=<pve-ipv4-config> gw=<ipv4> ip6=<pve-ipv6-config> gw6=<ipv6> mtu=int:64..65535 rate=num tag=int:1..4094
    trunks=~\d+(;\d+)*
    """,
)

SETTINGS = r"""
    arch=amd64|i386|arm64|armhf|riscv32|riscv64 cmode=shell|console|tty tty=int:0..6
    ostype=debian|devuan|ubuntu|centos|fedora|opensuse|archlinux|alpine|gentoo|nixos|unmanaged
    lock=backup|create|destroyed|disk|fstrim|migrate|mounted|rollback|snapshot|snapshot-delete
    console,debug,onboot,protection,template,unprivileged=bool
    cores=int:1..8192 cpulimit=num:0..8192 cpuunits=int:0..500000 memory=int:16.. swap=int:0..
    description=text:..8192 hookscript=<pve-volume-id> hostname=text:..255&<dns-name> tags=<pve-tag-list>
    nameserver=<lxc-ip-with-ll-iface-list> searchdomain=<dns-name-list> startup=<pve-startup-order>
    timezone=<pve-ct-timezone> entrypoint@9=~[\t-\x0f\x20-~]+ env@9=~(?s)\w+=.*
    features=<ct-features> rootfs=<ct-rootfs> mp[256]=<ct-mp> unused[256]=<ct-unused> net[32]=<ct-net>
    dev[256]=<ct-dev>
"""
SETTINGS_TABLE = Table(SETTINGS)
MOUNTS = "|".join(["rootfs", *(f"mp{number}" for number in range(256))])
VOLUMES = "|".join([MOUNTS, *(f"unused{number}" for number in range(256))])
