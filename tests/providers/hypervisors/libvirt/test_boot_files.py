"""Kernels and Ignition files that are volumes, on a real libvirtd."""

from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import pool, real_domain, volume

POOL = f"{IMAGES}/p"


def test_they_stay_while_a_vm_needs_them_and_a_new_kernel_restarts_it(real, daemon):
    files = volume("k", "size = 65536", 'format = "raw"') + volume("i", 'content = "{}"', kind="ignition")
    vm = real_domain("vm", "memory = 64", "kernel = libvirt_volume.k.id", "coreos_ignition = libvirt_ignition.i.id")
    real.write(pool(POOL) + files + vm).apply()
    running = daemon.api.lookupByName("vm").ID()
    assert "Restart needed" in real.applied("-replace=libvirt_volume.k")
    assert daemon.api.lookupByName("vm").ID() > running

    by_path = real_domain("vm", "memory = 64", f'kernel = "{POOL}/k"', f'coreos_ignition = "{POOL}/i"')
    said = real.write(pool(POOL) + by_path).plan_error()
    assert f"reads {POOL}/k as it starts" in said and f"reads {POOL}/i as it starts" in said
    assert "2 destroyed" in real.write(pool(POOL) + real_domain("vm", "running = false")).applied()


def test_a_script_from_windows_arrives_as_the_guest_needs_it(real, daemon):
    real.write(pool(POOL) + volume("c", 'content = "script"', kind="combustion"))
    (real.folder / "script").write_text("#!/bin/sh\r\ntrue\r\n", "utf-8-sig")
    real.apply()
    assert daemon.file(f"{POOL}/c").read_bytes() == b"#!/bin/sh\ntrue\n"
    (real.folder / "script").write_text("#!/bin/sh\n", "utf-16")
    assert "Save it as UTF-8" in real.plan_error()
