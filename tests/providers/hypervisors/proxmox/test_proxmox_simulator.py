"""The simulator refuses what the server's schema and source say that the server does."""

import json
import re

import httpx
import pytest

from tests.support.proxmox.apidata import differences, read_methods
from tests.support.proxmox.routing import ENDPOINTS
from tests.support.proxmox.users import TOKEN_ID, TOKEN_SECRET

CONFIG = "/nodes/pve/qemu/300/config"
REFUSED = [
    (CONFIG, {"colour": "red"}, "colour.*not defined"),
    (CONFIG, {"scsi31": "ceph:1"}, "scsi31.*not defined"),
    (CONFIG, {"cores": "two"}, "type check"),
    (CONFIG, {"cpulimit": "129"}, "out of range"),
    (CONFIG, {"description": "x" * 8193}, "out of range"),
    (CONFIG, {"bios": "uefi"}, "not one of"),
    (CONFIG, {"name": "a_b"}, "dns-name"),
    (CONFIG, {"tags": "a;b/c"}, "pve-tag"),
    (CONFIG, {"net0": "virtio,tag=4095"}, "tag: value is out of range"),
    (CONFIG, {"net0": "virtio=01:00:00:00:00:01"}, "mac-addr"),
    (CONFIG, {"net0": "bridge=vmbr0"}, "model: property is missing"),
    (CONFIG, {"sata0": "ceph:1,iothread=1"}, "iothread: property is not defined"),
    (CONFIG, {"scsi0": "ceph:1,ssd=1,ssd=0"}, "duplicate key"),
    (CONFIG, {"scsi0": "ceph:1,mbps_rd_max=5"}, "unable to parse drive"),
    (CONFIG, {"ipconfig0": "gw=192.0.2.1"}, "missing property 'ip'"),
    (CONFIG, {"ipconfig0": "ip=192.0.2.5"}, "ip: "),
    (CONFIG, {"cpu": "host,flags=+avx"}, "flags: "),
    (CONFIG, {"smbios1": "serial=a b"}, "serial: "),
    (CONFIG, {"delete": "colour"}, "is unknown"),
    (CONFIG, {"balloon": "9999"}, "too large"),
    (CONFIG, {"affinity": "0-3"}, "only root"),
    (CONFIG, {"usb0": "host=1-2"}, "only root"),
    (CONFIG, {"delete": "hostpci0"}, "only root"),
    (CONFIG, {"scsi1": "/dev/sdb"}, "Only root"),
    (CONFIG, {"cores": "2", "skiplock": "1"}, "Only root"),
    ("/nodes/pve/qemu/9000/clone", {}, "newid.*missing"),
    ("/nodes/pve/qemu/9000/clone", {"newid": "99"}, "out of range"),
    ("/nodes/pve/qemu/9000/clone", {"newid": "400", "snapname": "before"}, "does not carry out"),
]


@pytest.mark.parametrize("pve", [8, 9], indirect=True)
def test_it_refuses_each_kind_of_wrong_parameter(pve):
    pve.add_vm(300, "old", hostpci0="0000:01:00")
    headers = {"Authorization": f"PVEAPIToken={TOKEN_ID}={TOKEN_SECRET}"}
    with httpx.Client(base_url=pve.url, headers=headers, verify=False, trust_env=False) as client:
        for path, form, reason in REFUSED:
            response = client.post(path, data=form)
            assert response.is_error and re.search(reason, f"{response.reason_phrase} {response.text}"), form
        assert client.post(CONFIG, data={"scsi0": "ceph:1,cyls=1"}).is_success == (pve.version == 8)
    assert all(".pm" in endpoint.source for endpoint in ENDPOINTS.values())


def test_the_comparison_with_a_schema_sees_a_difference():
    def compared(vmid):
        node = {"path": "/cluster/nextid", "info": {"GET": {"parameters": {"properties": {"vmid": vmid}}}}}
        methods = read_methods(f"const schema = {json.dumps([{'path': '/cluster', 'children': [node]}])};\nmore();")
        return [line for line in differences(methods, 9) if "nextid" in line]

    vmid = {"type": "integer", "format": "pve-vmid", "minimum": 100, "maximum": 999999999, "optional": 1}
    assert compared(vmid) == []
    assert compared(vmid | {"minimum": 1}) == ["GET /cluster/nextid vmid: least is 100, and in the schema 1.0"]
