"""proxmox_lxc, proxmox_lxc_disk and proxmox_pool on the simulator."""

import json
import re

import httpx
import pytest

from tests.support.proxmox.containers import add_container
from tests.support.proxmox.example import KEY
from tests.support.proxmox.users import TOKEN_ID, TOKEN_SECRET

DEBIAN = "local:vztmpl/debian.tar.zst"
A = "proxmox_lxc.a"
ETH0 = 'network {\nname = "eth0"\nbridge = "vmbr0"\nip = "dhcp"\n}'
ETH1 = 'network {\nname = "eth1"\nbridge = "vmbr1"\nip = "192.0.2.5/24"\ntag = 20\n}'


def block(kind, **arguments):
    return f"{kind} {{\n" + "".join(f"{key} = {json.dumps(it)}\n" for key, it in arguments.items()) + "}"


def mount(slot, size="2G", storage="local-zfs", **more):
    return block("mountpoint", key=str(slot), slot=slot, mp=f"/srv/{slot}", storage=storage, size=size, **more)


def lxc(*blocks, label="a", root=("local-zfs", "8G"), **arguments):
    """None leaves an argument out."""
    given = {
        "vmid": 200,
        "target_node": "pve",
        "hostname": "db",
        "ostemplate": DEBIAN,
        "unprivileged": True,
    } | arguments
    lines = [f"{key} = {json.dumps(value)}" for key, value in given.items() if value is not None]
    lines += [block("rootfs", storage=root[0], size=root[1])] if root else []
    return f'resource "proxmox_lxc" "{label}" {{\n' + "\n".join([*lines, *blocks]) + "\n}\n"


@pytest.fixture
def project(project, pve):
    pve.volumes.add(DEBIAN)
    return project.init()


def test_life_of_a_container(project, pve):
    volumes, nesting = set(pve.volumes), block("features", nesting=True)
    fixed = {"password": "s3cret word", "ssh_public_keys": f"  {KEY}\r\n", "start": True, "tags": "Web,db"}
    output = project.write(lxc(ETH0, ETH1, mount(0), mount(3, "512M"), nesting, **fixed)).applied()
    ct, made = pve.vms[200], next(form for request, form in pve.requests if request == "POST /nodes/pve/lxc")
    assert "Warning" not in output and "s3cret" not in output
    assert (made["password"], made["ssh-public-keys"]) == ("s3cret word", KEY + "\n")
    assert (ct.running, ct.config["swap"], ct.config["features"], ct.config["tags"]) == (
        True,
        "0",
        "nesting=1",
        "db;web",
    )
    assert ct.config["mp3"] == "local-zfs:subvol-200-disk-2,mp=/srv/3,size=512M"
    project.assert_settled()

    # None of this restarts it, and the second card keeps its place and its address.
    second, rest = ct.config["net1"], fixed | {"root": ("local-zfs", "10G"), "memory": 1024, "cores": 2}
    output = project.write(lxc(ETH1, mount(3, "1G"), mount(1), mount(0), nesting, **rest)).applied()
    assert "Warning" not in output and "1 changed" in output
    assert (ct.boots, ct.config["net1"], "net0" in ct.config, ct.config["memory"]) == (1, second, False, "1024")
    assert [ct.config[key].rpartition("=")[2] for key in ("rootfs", "mp1", "mp3")] == ["10G", "2G", "1G"]
    project.assert_settled()

    assert "Cannot shrink" in project.write(lxc(ETH1, mount(3, "512M"), **rest)).refused("plan")
    blocks = (ETH1, mount(3, "3G", backup=True), mount(1))
    output = project.write(lxc(*blocks, **rest, automatic_reboot=False)).applied()
    assert "Restart needed" in output and "The data of mp0 stays in local-zfs:subvol-200-disk-1" in output
    assert (ct.boots, set(ct.pending)) == (1, {"mp0", "mp3", "features"})
    project.assert_settled()
    assert "an earlier change" in project.write(lxc(*blocks, **rest)).applied()
    assert (ct.boots, ct.pending, project.attributes(A)["unused"]) == (2, {}, ["local-zfs:subvol-200-disk-1"])

    ct.running = False
    ct.config |= {"memory": "64", "hostname": "by-hand", "mp9": "/tank,mp=/tank,shared=1"}
    project.apply()
    assert (ct.running, ct.config["memory"], ct.config["hostname"], "mp9" in ct.config) == (True, "1024", "db", True)

    rest |= {"root": ("ceph", "10G"), "target_node": "pve2", "hastate": "started", "protection": True}
    assert "the change of the node needs" in project.write(lxc(*blocks, **rest)).applied()
    assert (ct.node, ct.running, ct.config["rootfs"]) == ("pve2", True, "ceph:vm-200-disk-0,size=10G")
    assert ct.ha == {"state": "started"}
    project.assert_settled()
    assert "is protected" in project.refused("plan", "-destroy")
    project.write(lxc(*blocks, **rest | {"protection": False})).apply()
    assert "Mount point data will be deleted" in project.applied("-destroy")
    assert (list(pve.vms), pve.volumes) == ([9000], volumes)


@pytest.mark.parametrize("pve", [8], indirect=True)
def test_clones_and_vms_share_free_ids_and_a_new_pool(project, pve):
    pve.clone_seconds = 0.05
    add_container(pve, 8001, "golden", template=1, rootfs="local-zfs:basevol-8001-disk-0,size=4G")
    clone = {"vmid": None, "ostemplate": None, "unprivileged": None}
    in_pool, pool = "pool = proxmox_pool.p.poolid", 'resource "proxmox_pool" "p" {\npoolid = "lab"\n%s\n}\n'
    guests = (
        lxc(in_pool, ETH1, **clone, clone="8001", start=True)
        + lxc(in_pool, label="b", **clone, clone="golden", full=True, target_node="pve2", root=None, hostname=None)
        + lxc(in_pool, label="c", vmid=0, template=True)
        + lxc(label="d", vmid=101, ostemplate="local:backup/d.tar.zst", restore=True)
        + block('resource "proxmox_vm_qemu" "v"', name="v", target_node="pve", clone="ubuntu-cloud")[:-1]
        + f"{in_pool}\n}}\n"
    )
    pve.volumes.add("local:backup/d.tar.zst")
    assert "Warning" not in project.write(pool % "" + guests).applied()
    assert {vmid for vmid, it in pve.vms.items() if it.pool == "lab"} == {100, 102, 103, 104}
    a, b, c = (pve.vms[int(project.attributes(f"proxmox_lxc.{name}")["id"][-3:])] for name in "abc")
    assert a.config["rootfs"] == f"local-zfs:basevol-8001-disk-0/subvol-{a.vmid}-disk-0,size=8G"
    assert (a.running, b.running, b.node, c.config["template"]) == (True, False, "pve2", "1")
    project.assert_settled()

    b.running = True
    assert "0 added, 1 changed" in project.write(pool % 'comment = "ours"' + guests).applied()
    assert (pve.pool_comments["lab"], b.running) == ("ours", True)
    pve.vms[8001].pool = "lab"
    assert "Pool is not empty" in project.applied("-destroy", status=1)
    assert (set(pve.vms), list(project.objects())) == ({8001, 9000}, ["proxmox_pool.p"])
    pve.vms[8001].pool = None
    project.apply("-destroy")
    assert not pve.pools


def test_what_the_server_would_refuse_fails_the_plan_of_a_replacement(project, pve):
    add_container(pve, 300, "other", running=True)
    project.write(lxc(ETH0)).apply()
    before, clone = len(pve.changes()), {"ostemplate": None, "clone": "300"}
    for text, error in [
        (lxc(vmid=300), "import pve/lxc/300"),
        (lxc(vmid=9000), "vmid already exists"),
        (lxc() + lxc(label="b"), "vmid given twice"),
        (lxc(ostemplate="local:vztmpl/typo.tar.zst"), "OS template not found"),
        (lxc(**clone), "Cannot clone a running container"),
        (lxc(password="abc"), "at least 5 characters"),
        (lxc(ssh_public_keys="not a key"), "OpenSSH public keys"),
        (lxc(ETH1.replace("/24", ""), vmid=201), "with the /24"),
        (lxc(vmid=201, root=("nowhere", "8G")), "Storage not available"),
        (lxc(vmid=201, pool="typo"), "Pool not found"),
        (lxc(block("features", keyctl=True), vmid=201), "a feature other than nesting"),
        (lxc(block("features", nesting=True), unprivileged=False), "a privileged container"),
        (lxc(mount(0, storage="/tank")), "a folder or device of the node"),
        (lxc(block("mountpoint", slot=0, mp="/a,ro=1", storage="ceph", size="1G")), "no comma"),
        (lxc(mount(0), mount(0)), "two blocks with the slot 0"),
    ]:
        assert error in project.write(text).refused("plan"), text
    pve.privileges.remove("Sys.Modify")
    assert "Sys.Modify on /" in project.write(lxc(unprivileged=False)).applied(status=1)
    assert len(pve.changes()) == before


def test_a_container_is_never_forgotten_or_taken_over(project, pve):
    pve.fail("status/start", "no start")
    project.write(lxc(ETH0, start=True, protection=True)).apply(status=1)
    assert project.objects()[A]["status"] == "tainted"
    project.write(lxc(ETH0)).apply()
    for status in (500, 403, 595):
        pve.fail("GET .*/lxc/200/config", "trouble", status=status, times=3)
        project.refused("apply", "-refresh-only", "-auto-approve")
        pve.faults.clear()
    assert A in project.objects()
    add_container(pve, 200, "db")
    assert "Cannot tell whether" in project.refused("plan", "-destroy")
    pve.vms[200].config["hostname"] = "theirs"
    assert "Another container has this vmid" in project.applied("-destroy")
    assert 200 in pve.vms and not project.objects()


def test_import_generates_a_block_that_changes_nothing(project, pve):
    more = {"mp2": "ceph:vm-300-disk-0,mp=/data,backup=1,replicate=0,size=20G", "mp4": "/tank,mp=/tank"}
    more |= {"net3": "name=eth3,hwaddr=02:00:00:00:00:03,tag=7,type=veth", "features": "keyctl=1,nesting=1"}
    add_container(pve, 300, "old", running=True, description="Notes\n", tags="a;b", cores=2, **more)
    pve.vms[300].pool, pve.pools = "lab", {"lab"}
    project.write(f'import {{\nto = {A}\nid = "300"\n}}\nimport {{\nto = proxmox_pool.p\nid = "pools/lab"\n}}\n')
    project.run("plan", "-generate-config-out=made.tf")
    made = project.read("made.tf")
    assert made.count("/tank") == 2 and "volume" not in made and "02:00:00:00:00:03" in made, made
    assert "2 imported, 0 added, 0 changed" in project.applied()
    project.write(
        made.replace("  hostname ", f'  ostemplate = "{DEBIAN}"\n  password = "unknown"\n  hostname '), "made.tf"
    )
    assert "ostemplate" in project.read("made.tf")
    project.assert_settled()
    assert pve.changes() == []


def test_the_state_of_telmates_provider_is_taken_over(project, pve):
    card = "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:AA:00:01,ip=dhcp,type=veth"
    mounts = {"mp0": "local-zfs:subvol-200-disk-1,mp=/srv/0,size=2G", "mp1": "/tank,mp=/srv/1,size=256G"}
    add_container(pve, 200, "db", running=True, swap=0, cpuunits=1024, net0=card, mp5="/x,mp=/x", **mounts)
    flags = dict.fromkeys(("acl", "quota", "replicate", "shared"), False)
    point = flags | {"backup": False, "file": "", "storage": ""}
    stored = {
        "id": "pve/lxc/200",
        "vmid": 200,
        "target_node": "pve",
        "hostname": "db",
        "ostemplate": DEBIAN,
        "arch": "amd64",
        "cpuunits": 1024,
        "ostype": "debian",
        "start": False,
        "unprivileged": True,
        "swap": 0,
        "clone": None,
        "password": None,
        "pool": None,
        "tags": " ",
        "lock": "",
        "unused": [],
        "features": [],
        "rootfs": [
            flags | {"ro": False, "storage": "local-zfs", "size": "4G", "volume": "local-zfs:subvol-200-disk-0"}
        ],
        "network": [{"id": 0, "name": "eth0", "bridge": "vmbr0", "ip": "dhcp", "hwaddr": "BC:24:11:AA:00:01"}],
        "mountpoint": [
            point | {"key": "0", "slot": 0, "mp": "/srv/0", "storage": "local-zfs", "size": "2G"},
            point | {"key": "1", "slot": 1, "mp": "/srv/1", "volume": "/tank", "size": "256G"},
            point | {"key": "", "slot": 5, "mp": "/x", "volume": "/x", "size": ""},
        ],
    }
    file = {"id": DEBIAN.replace("vztmpl/debian.tar.zst", "iso/a.iso"), "pve_node": "pve", "storage": "local"}
    iso = {"filename": "a.iso", "url": "https://images.example.com/a.iso"}
    pve.volumes.add(file["id"])
    pve.pools.add("lab")
    objects = {"lxc": stored, "pool": {"id": "pools/lab", "poolid": "lab", "comment": ""}, "storage_iso": file | iso}
    common = {"mode": "managed", "name": "a", "provider": 'provider["madang.local/python/proxmox"]'}
    resources = [
        common | {"type": f"proxmox_{kind}", "instances": [{"schema_version": 0, "attributes": it}]}
        for kind, it in objects.items()
    ]
    project.write(json.dumps({"version": 4, "serial": 1, "lineage": "t", "resources": resources}), "terraform.tfstate")
    blocks = (ETH0, mount(0, replicate=False), mount(1, "256G", "/tank", volume="/tank"))
    project.write(
        lxc(*blocks, root=("local-zfs", "4G"))
        + block('resource "proxmox_pool" "a"', poolid="lab", comment="")
        + block('\nresource "proxmox_storage_iso" "a"', pve_node="pve", storage="local", **iso)
    ).assert_settled()


def test_a_disk_of_its_own_and_a_bind_mount(project, pve):
    disk = (
        'resource "proxmox_lxc_disk" "d" {\ncontainer = proxmox_lxc.a.id\nslot = 1\nmp = "/d"\nstorage = "ceph"\n%s\n}'
    )
    container = lxc(mount(0, "1G", "/tank"), block("features", keyctl=True), start=True)
    project.as_root(pve).write(container + disk % 'size = "1G"\nmountoptions {\nnoatime = true\n}').apply()
    ct = pve.vms[200]
    assert (ct.config["mp0"], ct.config["features"]) == ("/tank,mp=/srv/0", "keyctl=1")
    assert ct.config["mp1"] == "ceph:vm-200-disk-0,mountoptions=noatime,mp=/d,size=1G"
    project.assert_settled()
    assert "Reboot required" in project.write(container + disk % 'size = "2G"').applied()
    project.run("state", "rm", "proxmox_lxc_disk.d")
    project.run("import", "proxmox_lxc_disk.d", "pve/lxc/200/mp1")
    project.assert_settled()
    container = container.replace('"/tank"', '"/tank"\nshared = true')
    assert "Cannot migrate" in project.write(container.replace('"pve"', '"pve2"')).refused("plan")
    project.write(container + disk % 'size = "2G"').apply()
    container = container.replace('"pve"', '"pve2"')
    assert "0 added, 1 changed, 0 destroyed" in project.write(container + disk % 'size = "2G"').applied()
    assert "will be detached" in project.write(container).applied()
    assert (ct.node, ct.pending, "ceph:vm-200-disk-0" in pve.volumes) == ("pve2", {"mp1": None}, True)


def test_any_argument_may_be_unknown_in_a_plan(project, pve):
    def unknown(text, round):
        """Each value comes from a resource that this round replaces."""
        text = re.sub(r"(?m)^(\w+) = (.+)$", r'\1 = terraform_data.t.id == "" ? null : \2', text)
        return f'resource "terraform_data" "t" {{\ntriggers_replace = {round}\n}}\n{text}\n'

    pve.images["https://images.example.com/a"] = b"a"
    place = {"pve_node": "pve", "storage": "local"}
    download = place | {"url": "https://images.example.com/a", "checksum": ""}
    others = [
        block('resource "proxmox_pool" "a"', poolid="lab", comment="c"),
        block('resource "proxmox_storage_iso" "a"', filename="a.iso", **download),
        block('resource "proxmox_storage_file" "a"', content="vztmpl", filename="a.tar.xz", source="", **download),
        block('resource "proxmox_cloud_init_disk" "a"', name="a", user_data="b", **place),
    ]
    blocks = (ETH1, mount(0, backup=True), block("features", nesting=True))
    first = lxc(*blocks, start=True, password="s3cret", tags="a", hastate="", template=False)
    assert "Warning" not in project.write(unknown("\n".join([first, *others]), 1)).applied()
    project.assert_settled()

    fixed = f'vmid = 200\nostemplate = "{DEBIAN}"\nunprivileged = true\npassword = "s3cret"\n'
    head = 'resource "proxmox_lxc" "a" {\n'
    second = lxc(
        *blocks, vmid=None, ostemplate=None, unprivileged=None, start=True, memory=64, root=("local-zfs", "9G")
    )
    card = pve.vms[200].config["net0"]
    project.write(unknown(second, 2).replace(head, head + fixed)).apply()
    assert (pve.vms[200].config["memory"], pve.vms[200].config["net0"], pve.vms[200].boots) == ("64", card, 1)
    dynamic = 'dynamic "%s" {\nfor_each = terraform_data.t.id == "" ? [] : [1]\ncontent %s\n}\n'
    parts = "".join(dynamic % tuple(it.split(" ", 1)) for it in blocks)
    project.write(unknown("", 3) + lxc(parts, password="s3cret", root=("local-zfs", "9G"))).apply()
    assert (pve.vms[200].config["net0"], pve.vms[200].boots, "mp0" in pve.vms[200].config) == (card, 1, True)


def test_the_simulator_refuses_what_the_server_would(pve):
    add_container(pve, 300, "old", running=True)
    headers = {"Authorization": f"PVEAPIToken={TOKEN_ID}={TOKEN_SECRET}"}
    with httpx.Client(base_url=f"{pve.url}/nodes/pve", headers=headers, verify=False, trust_env=False) as client:
        for method, path, form, reason in [
            ("PUT", "lxc/300/config", {"net0": "bridge=vmbr0"}, "name: property is missing"),
            ("PUT", "lxc/300/config", {"mp0": "ceph:1,mp=/a/../b"}, "pve-lxc-mp-string"),
            ("PUT", "lxc/300/config", {"features": "keyctl=0,nesting=1"}, "root@pam"),
            ("PUT", "lxc/300/config", {"unprivileged": "0"}, "unable to modify"),
            ("PUT", "lxc/300/resize", {"disk": "rootfs", "size": "4G"}, "already at"),
            ("POST", "lxc", {"vmid": "300", "ostemplate": DEBIAN}, "CT 300 already exists"),
            ("POST", "lxc/300/clone", {"newid": "301"}, "running container"),
            ("POST", "storage/local/upload", {"content": "iso"}, "multipart"),
        ]:
            response = client.request(method, path, data=form)
            assert response.is_error and reason in response.text, form


def test_a_new_container_is_unprivileged_and_an_old_one_stays_as_it_is(project, pve):
    project.write(lxc(unprivileged=False)).apply()
    project.write(lxc(unprivileged=None)).assert_settled()
    project.write(lxc(unprivileged=None, root=("local-zfs", "4G")))  # A replacement may be smaller.
    assert "Container will be unprivileged" in project.applied(f"-replace={A}")
    assert pve.vms[200].config["unprivileged"] == "1"
    project.write(lxc(mount(0, storage="/srv/media"), unprivileged=None))
    assert "Choose whether the container is privileged" in project.refused("plan", f"-replace={A}")


def test_naming_a_volume_does_not_pretend_to_save_it_from_a_replacement(project, pve):
    disk = 'resource "proxmox_lxc_disk" "d" {\ncontainer = proxmox_lxc.a.id\nslot = 1\nmp = "/d"\n%s\n}'
    project.write(disk % 'storage = "local-zfs"\nsize = "1G"', "disk.tf").write(lxc(mount(0))).apply()
    shown = " ".join(project.run("plan", "-no-color", f"-replace={A}").stdout.split())
    assert "/d (local-zfs:subvol-200-disk-2) goes with its container" in shown and "The data stays" not in shown
    project.write(lxc(mount(0, volume="local-zfs:subvol-200-disk-1"))).assert_settled()
    assert "Would delete a volume that is still in use" in project.refused("plan", f"-replace={A}")
    project.write(disk % 'storage = "ceph"\nvolume = "local-zfs:subvol-200-disk-2"', "disk.tf")
    assert "volume is on another storage" in project.refused("plan")
