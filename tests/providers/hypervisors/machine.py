"""Installs what the hypervisor tests need on Debian, as root. With `--boot`, also what builds a guest."""

import os
import sys

from tests.support.ansible import install_ansible
from tests.support.debian import install

# Not libvirt-daemon-system, which would add services and the network "default" to this machine.
DAEMON = ["libvirt-daemon", "libvirt-daemon-driver-qemu", "libvirt-clients", "qemu-system-x86", "qemu-utils", "ovmf"]
TPM = ["swtpm", "swtpm-tools"]
NETWORK = ["dnsmasq-base", "iproute2", "iptables", "openssh-client", "netcat-openbsd"]
BINDING = ["libvirt-dev", "pkg-config", "gcc", "python3-dev"]
GUEST = ["mmdebstrap", "e2fsprogs", "mtools", "dosfstools", "fdisk"]

if __name__ == "__main__":
    if os.getuid():
        sys.exit("The hypervisor tests need root: they install packages, and run libvirtd in namespaces.")
    install([*DAEMON, *TPM, *NETWORK, *BINDING, *(GUEST if "--boot" in sys.argv else ())])
    install_ansible()
