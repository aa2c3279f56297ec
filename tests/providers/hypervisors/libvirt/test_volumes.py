"""Pools, volumes and cloud-init disks, on a real libvirtd."""

import gzip
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.providers.hypervisors.libvirt.projects import GIB, MIB, definition, disk, pool, real_domain, volume
from tests.support.web_server import Answer

SMALL, ON_BASE = f"size = {MIB}", "base_volume_id = libvirt_volume.base.id"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "pool"


@pytest.fixture
def pooled(real, folder):
    return real.write(pool(folder), "pool.tf")


def info(path):
    return json.loads(subprocess.check_output(["qemu-img", "info", "-U", "--output=json", path]))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def overlay_by_hand(base, path):
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", base, path], check=True)


def test_volumes_come_from_files_and_urls(pooled, folder, image, web):
    content = image.read_bytes()
    web.answers |= {"/latest": Answer(status=302, headers={"Location": "/image"}), "/image": Answer(content)}
    pooled.write(b"x" * 1000, "raw.img")
    text = (
        volume("url", f'source = "{web.url}/latest"', f'checksum = "{hashlib.sha512(content).hexdigest().upper()}"')
        + volume("base", f'create = {{ content = {{ url = "file://{image}" }} }}', f"capacity = {GIB}")
        + volume("raw", 'source = "raw.img"')
        + volume("odd", "size = 1000001")
        + volume("by_id", ON_BASE)
        + volume("by_name", "base_volume_name = libvirt_volume.base.name", f"size = {2 * GIB}")
        + volume("by_path", 'backing_store = { path = libvirt_volume.base.path, format = "qcow2" }')
    )
    said = pooled.write(text).applied()
    assert "Downloaded 1.3 of 1.3 MiB (100%)" in said and "Uploaded 1.3 of 1.3 MiB (100%)" in said
    assert (folder / "url").read_bytes() == content and (folder / "raw").read_bytes() == b"x" * 1000
    found = [info(folder / name) for name in ("base", "by_id", "by_name", "by_path")]
    assert [item["virtual-size"] for item in found] == [GIB, GIB, 2 * GIB, GIB]
    assert {item["backing-filename"] for item in found[1:]} == {str(folder / "base")}
    assert [pooled.attributes("libvirt_volume.url")[name] for name in ("format", "size")] == ["qcow2", 64 * MIB]
    pooled.assert_settled()

    # The same image from another place is no reason to replace a disk. Another image is.
    assert pooled.write(text.replace("/latest", "/image")).changes() == {"libvirt_volume.url": "update"}
    assert pooled.write(text.replace("raw.img", "other.img")).changes() == {"libvirt_volume.raw": "delete+create"}
    # A guest may write anything to a raw disk.
    (folder / "raw").write_bytes(content)
    assert "libvirt_volume.raw" not in pooled.write(text).changes()


def test_a_bad_image_is_refused_and_nothing_is_stored(pooled, folder, image, web):
    web.answers["/cut"] = Answer(b"short", headers={"Content-Length": 99})
    pooled.write(gzip.compress(b"disk"), "disk.gz")
    cases = {
        "Checksum mismatch": [f'source = "{image}"', f'checksum = "sha256:{"0" * 64}"'],
        "answered 404 for /none": [f'source = "{web.url}/none?signature=hidden"'],
        "without sending complete message body": [f'source = "{web.url}/cut"'],
        "No such file or directory": ['source = "missing.img"'],
        "is compressed": ['source = "disk.gz"'],
        "Volume smaller than its image": [f'source = "{image}"', SMALL],
        "Image has another format": [f'source = "{image}"', 'format = "raw"'],
        "No such base volume": ['base_volume_name = "none"'],
    }
    pooled.write("".join(volume(f"v{index}", *lines) for index, lines in enumerate(cases.values())))
    said = " ".join(pooled.apply(status=1).stderr.split())
    assert [message for message in cases if message not in said] == [], said
    assert names(folder) == [] and list(pooled.objects()) == ["libvirt_pool.p"]


def test_a_disk_grows_in_place_and_never_shrinks(pooled, folder):
    pooled.write(volume("base", f"size = {2 * MIB}")).apply()
    subprocess.run(["qemu-io", "-c", "write -q -P 7 0 4k", folder / "base"], check=True)
    pooled.write(volume("base", f"size = {4 * MIB}")).apply()
    assert info(folder / "base")["virtual-size"] == 4 * MIB
    subprocess.run(["qemu-io", "-c", "read -q -P 7 0 4k", folder / "base"], check=True)
    assert "Cannot shrink a disk" in pooled.write(volume("base", SMALL)).plan_error()
    small_overlay = volume("base") + volume("top", ON_BASE, SMALL)
    assert "Volume smaller than its base" in pooled.write(small_overlay).plan_error()
    pooled.write(volume("base", SMALL)).apply("-destroy")
    assert pooled.objects() == {}


def test_a_base_is_not_deleted_under_an_overlay(pooled, folder, daemon, tmp_path):
    base, top = volume("base", SMALL), volume("top", f'base_volume_id = "{folder}/base"')
    pooled.write(base).apply()
    pooled.write(base + top).apply()
    assert f"is the base of {folder}/top" in pooled.write(top).plan_error()
    pooled.write(base).apply()

    # One that appears after the plan, in another pool, which is stopped.
    pooled.write("").run("plan", "-out=saved")
    (other := tmp_path / "other").mkdir()
    overlay_by_hand(folder / "base", other / "late")
    text = f"<pool type='dir'><name>other</name><target><path>{other}</path></target></pool>"
    stopped = daemon.api.storagePoolDefineXML(text)
    assert "Base image in use" in pooled.refused("apply", "saved")
    assert names(folder) == ["base"] and "libvirt_volume.base" in pooled.objects() and not stopped.isActive()


def test_what_is_not_ours_is_neither_adopted_nor_deleted(pooled, folder):
    pooled.apply()
    (folder / "theirs").write_text("data")
    assert 'import it with the id "p/theirs"' in pooled.write(volume("theirs", SMALL)).apply_error()
    assert "Name already in use" in pooled.write(volume("theirs", kind="cloudinit_disk")).apply_error()
    assert "Not a cloud-init disk" in pooled.refused("import", "libvirt_cloudinit_disk.theirs", "p/theirs")
    assert "still holds theirs" in pooled.apply_error("-destroy")
    assert (folder / "theirs").read_text() == "data" and list(pooled.objects()) == ["libvirt_pool.p"]


def test_an_imported_disk_is_not_replaced_for_how_it_was_made(pooled, folder, image):
    pooled.apply()
    shutil.copy(image, folder / "base")
    overlay_by_hand(folder / "base", folder / "top")
    imports = "".join(f'import {{\n to = libvirt_volume.{name}\n id = "p/{name}"\n}}\n' for name in ("base", "top"))
    top = 'resource "libvirt_volume" "top" {\n name = "top"\n base_volume_name = "base"\n}\n'
    said = pooled.write(imports + volume("base", 'source = "elsewhere.img"') + top).applied()
    assert "2 imported, 0 added, 2 changed, 0 destroyed" in said and "Source not uploaded" in said
    pooled.assert_settled()
    misspelt = volume("base") + top.replace('= "base"', '= "bsae"')
    assert "No such base volume" in pooled.write(misspelt).plan_error()


def test_an_object_at_two_addresses_is_not_deleted_through_one(pooled, folder):
    old = volume("old", SMALL)
    new = old.replace('"libvirt_volume" "old"', '"libvirt_volume" "new"')
    pooled.write(old).apply()
    renamed = new + 'import {\n to = libvirt_volume.new\n id = "p/old"\n}\n'
    assert "also in the state as libvirt_volume.new" in pooled.write(renamed).apply_error()
    pooled.write(old + renamed).apply()
    assert "also in the state as libvirt_volume.old" in pooled.plan_error("-replace=libvirt_volume.new")
    assert names(folder) == ["old"]
    pooled.apply("-destroy")
    assert not folder.exists()


def test_volumes_are_not_forgotten_with_their_pool(pooled, folder, daemon):
    pooled.write(volume("a", SMALL) + volume("b", SMALL) + volume("seed", kind="cloudinit_disk")).apply()
    handle = daemon.api.storagePoolLookupByName("p")
    handle.destroy()
    assert pooled.changes() == {"libvirt_pool.p": "update"}
    handle.undefine()
    (folder / "b").unlink()
    assert pooled.changes() == {"libvirt_pool.p": "create", "libvirt_volume.b": "create"}
    pooled.apply()
    assert daemon.contents() == ["p"] and names(folder) == ["a", "b", "seed"]
    assert "Pool is not empty" in pooled.write(pool(folder.with_name("moved")), "pool.tf").plan_error()

    shutil.rmtree(folder)
    pooled.write(pool(folder), "pool.tf").apply("-parallelism=1")
    assert names(folder) == ["a", "b", "seed"]


def test_a_disk_is_deleted_only_if_its_vm_gives_it_up(pooled, folder, daemon):
    def open_disks():
        files = (path.readlink() for path in daemon.file("/proc").glob("[0-9]*/fd/*"))
        return sorted({path.name for path in files if path.parent == folder})

    a, b = volume("a", SMALL), volume("b", SMALL)
    pooled.write(a + b + real_domain("vm", disk("a"), disk("b"))).apply()
    by_path = f'disk {{ file = "{folder}/b" }}'
    assert "Volume in use" in pooled.write(a + real_domain("vm", disk("a"), by_path)).plan_error()
    assert "Stop it first" in pooled.write(a + real_domain("vm", disk("a"), "restart_on_change = false")).plan_error()
    pooled.write(a + real_domain("vm", disk("a"))).apply()
    assert names(folder) == open_disks() == ["a"]

    # The same path, with another format. The VM must not run on with the deleted file.
    pooled.write(volume("a", SMALL, 'format = "raw"') + real_domain("vm", disk("a"))).apply()
    assert open_disks() == ["a"] and "type='raw'" in daemon.api.lookupByName("vm").XMLDesc()
    (folder / "a").unlink()
    pooled.apply()
    assert open_disks() == ["a"]
    pooled.assert_settled()

    pooled.run("state", "rm", "libvirt_domain.vm")
    assert 'is a disk of the domain "vm"' in pooled.write("").plan_error()


def test_a_cloudinit_disk_is_identified_by_its_inputs(pooled, daemon):
    def seed(text):
        return volume("seed", f"user_data = {json.dumps(text)}", 'meta_data = "a: 1"', kind="cloudinit_disk")

    text, vm = "#cloud-config\r\n# 마당 <&>\n", real_domain("vm", "cloudinit = libvirt_cloudinit_disk.seed.id")
    pooled.write(seed(text) + vm).apply()
    first = pooled.attributes("libvirt_cloudinit_disk.seed")
    assert text.encode() in Path(first["path"]).read_bytes()
    pooled.assert_settled()
    pooled.apply("-replace=libvirt_cloudinit_disk.seed")
    assert pooled.attributes("libvirt_cloudinit_disk.seed") == first

    changes = pooled.write(seed("other") + vm).changes()
    assert changes == {"libvirt_cloudinit_disk.seed": "delete+create", "libvirt_domain.vm": "update"}
    run = daemon.api.lookupByName("vm").ID()
    pooled.apply()
    assert pooled.attributes("libvirt_domain.vm")["cloudinit"] != first["id"]
    assert daemon.api.lookupByName("vm").ID() > run

    Path(first["path"]).write_text("a disk that took its name")
    assert "Not a cloud-init disk" in pooled.apply_error("-destroy", "-refresh=false")
    assert Path(first["path"]).exists()


def test_a_cloudinit_disk_is_not_deleted_under_a_vm_that_keeps_it(pooled):
    vm = real_domain("vm", "running = false", "cloudinit = libvirt_cloudinit_disk.seed.id")
    pooled.write(volume("seed", kind="cloudinit_disk") + vm).apply()
    pooled.run("state", "rm", "libvirt_domain.vm")
    assert 'is a CD of the domain "vm"' in pooled.write("").plan_error()


def formats(daemon):
    drivers = definition(daemon.api.lookupByName("vm")).iterfind("devices/disk/driver")
    return [node.get("type") for node in drivers]


def test_the_format_of_a_file_comes_from_its_content(real, daemon, tmp_path):
    files = {"cloud.img": "qcow2", "plain.qcow2": "raw", "disk": "vmdk", "odd.iso": "qcow2"}
    for name, kind in files.items():
        subprocess.run(["qemu-img", "create", "-q", "-f", kind, tmp_path / name, "1M"], check=True)
    blocks = [f'disk {{ file = "{tmp_path / name}" }}' for name in files]
    assert "Warning" not in real.write(real_domain("vm", *blocks)).applied()
    assert formats(daemon) == list(files.values()) and daemon.contents() == ["vm"]
    said = real.write(real_domain("vm", "running = false", *blocks, 'disk { file = "/later/a.img" }')).applied()
    assert "Image not examined" in said


def test_the_format_of_a_source_comes_from_its_content(pooled, tmp_path):
    for kind in ("vmdk", "vhdx"):
        subprocess.run(["qemu-img", "create", "-q", "-f", kind, tmp_path / f"{kind}.img", "8M"], check=True)
    source = f'source = "{tmp_path}/vmdk.img"'
    assert "It is vmdk" in pooled.write(volume("a", source, 'format = "raw"')).apply_error()
    assert "It is VHDX" in pooled.write(volume("a", source.replace("vmdk", "vhdx"))).apply_error()
    pooled.write(volume("a", source)).apply()
    assert [pooled.attributes("libvirt_volume.a")[name] for name in ("format", "size")] == ["vmdk", 8 * MIB]


def test_a_raw_volume_stays_raw_whatever_its_guest_writes(pooled, folder, daemon, tmp_path):
    volumes = volume("a", SMALL, 'format = "raw"') + volume("b", SMALL)
    pooled.write(volumes + real_domain("vm", "running = false", disk("a"), disk("b"))).apply()
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", folder / "a", "1M"], check=True)
    for replaced in ("libvirt_volume.b", "libvirt_domain.vm"):
        pooled.apply(f"-replace={replaced}")
        assert formats(daemon) == ["raw", "qcow2"]


def test_a_pool_is_not_scanned_while_a_transfer_starts(real, folder):
    """libvirt refuses that scan, and each upload ends in one."""
    seeds = "".join(volume(f"seed{at}", f'user_data = "#{at}"', kind="cloudinit_disk") for at in range(100))
    real.write(pool(folder) + seeds).apply()
    assert len(list(folder.iterdir())) == 100
