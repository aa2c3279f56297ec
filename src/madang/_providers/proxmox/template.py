"""A template that is made from a cloud image."""

import re
import secrets
from dataclasses import replace
from typing import Final, Literal, Self
from urllib.parse import quote

from madang import sdk
from madang._providers.proxmox.api import ApiError, Context
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.guest import Guest, VmIdentity, node_path
from madang._providers.proxmox.options import OPTIONS
from madang._providers.proxmox.validation import name_problems

_CHECKSUM: Final = re.compile(r"(md5|sha1|sha224|sha256|sha384|sha512):([0-9a-fA-F]+)")
_SETTINGS: Final = ("name", "description", "tags", "cores", "memory", "cpu_type")
_LISTING_PATIENCE: Final = 30


class VmTemplate(sdk.Resource):
    """A template with the image in scsi0, a cloud-init drive in ide2, one network card and a serial console."""

    id: str = sdk.computed(description="NODE/qemu/VMID")
    vmid: int = sdk.computed(optional=True, replace=True)
    name: str
    target_node: str = sdk.field(replace=True)
    storage: str = sdk.field(replace=True, description="Where its disk goes.")
    image_url: str = sdk.field(replace=True, description="The node downloads it.")
    image_checksum: str = sdk.field(default="", replace=True, description="As in sha256:HEX.")
    image_format: Literal["qcow2", "raw", "vmdk"] = sdk.field(default="qcow2", replace=True)
    image_storage: str = sdk.field(default="local", description="One with the content type Import, for the download.")
    bridge: str = sdk.field(default="vmbr0", replace=True)
    pool: str = sdk.field(default="", replace=True)
    description: str = ""
    tags: str = ""
    cores: int = 1
    memory: int = 1024
    cpu_type: str = "host"
    smbios_uuid: str = sdk.computed()
    cluster_fingerprint: str | None = sdk.computed()

    def validate(self, ctx: Context) -> None:
        problems = list(name_problems(self.name, self.vmid))
        if sdk.known(self.vmid) and self.vmid == 0:
            problems.append(("vmid", "cannot be 0. Leave it out for the next free one."))
        if sdk.known(self.image_checksum) and self.image_checksum and not _CHECKSUM.fullmatch(self.image_checksum):
            problems.append(("image_checksum", "must be an algorithm and a digest, as in sha256:HEX."))
        for name in ("storage", "image_storage", "bridge"):
            if sdk.known(value := getattr(self, name)) and not re.fullmatch(r"[\w.-]+", value):
                problems.append((name, "must be a plain name."))
        for at, reason in problems:
            ctx.error("Invalid argument", f"{at} {reason}", at=at)

    def create(self, ctx: Context) -> None:
        cluster, node = Cluster(ctx), node_path(self.target_node)
        self.cluster_fingerprint = cluster.fingerprint()
        # With a name of its own, the download can neither overwrite nor remove anyone's file.
        storage, name = f"{node}/storage/{self.image_storage}", f"madang-{secrets.token_hex(8)}.{self.image_format}"
        download: dict[str, object] = {"content": "import", "filename": name, "url": self.image_url}
        if checksum := _CHECKSUM.fullmatch(self.image_checksum):
            download |= {"checksum-algorithm": checksum[1], "checksum": checksum[2]}
        ctx.progress("Downloading the image")
        cluster.run("POST", f"{storage}/download-url", download)
        image = f"{self.image_storage}:import/{name}"
        try:
            guest = self._make(ctx, cluster, f"{node}/qemu", image)
        finally:
            try:
                cluster.run("DELETE", f"{storage}/content/{quote(image, safe='')}")
            except ApiError as problem:
                ctx.warn("Image left behind", f"{image} is no longer needed. {problem.detail}")
        cluster.run("POST", f"{guest.path}/template")
        # A clone finds it by name in this list.
        for _ in cluster.polls(_LISTING_PATIENCE):
            if cluster.listed().get(guest.vmid, {}).get("name") == self.name:
                break

    def _make(self, ctx: Context, cluster: Cluster, path: str, image: str) -> Guest:
        parameters: dict[str, object] = {
            **{OPTIONS[name].key: OPTIONS[name].write(getattr(self, name), {}) for name in _SETTINGS},
            "scsi0": f"{self.storage}:0,import-from={image}",
            "ide2": f"{self.storage}:cloudinit",
            "net0": f"virtio,bridge={self.bridge}",
            "scsihw": "virtio-scsi-single",
            "boot": "order=scsi0",
            "ostype": "l26",
            "serial0": "socket",
            "pool": self.pool or None,
        }

        def record(vmid: int) -> None:
            ctx.record(replace(self, vmid=vmid, id=f"{self.target_node}/qemu/{vmid}"))

        self.vmid = cluster.make_vm(self.vmid, lambda vmid: (path, parameters | {"vmid": vmid}), record)
        guest = Guest(cluster, self.target_node, self.vmid).load()
        self.id, self.smbios_uuid = guest.id, guest.uuid
        ctx.record(self)
        return guest

    def identity(self) -> VmIdentity:
        uuid = self.smbios_uuid
        return VmIdentity(self.id, self.name, uuid or "", uuid is not None, self.cluster_fingerprint)

    def _find(self, ctx: Context) -> Guest | None:
        return self.identity().find(Cluster(ctx))

    def read(self, ctx: Context) -> Self | sdk.Gone:
        if (guest := self._find(ctx)) is None:
            return sdk.Gone()
        self.id, self.cluster_fingerprint = guest.id, guest.cluster.fingerprint() or self.cluster_fingerprint
        for name in _SETTINGS:
            if not OPTIONS[name].is_met(getattr(self, name), guest.config):
                setattr(self, name, OPTIONS[name].read(guest.config))
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        if (guest := prior._find(ctx)) is None:
            raise sdk.Error("Template is gone", f"{prior.id} has been deleted since the plan was made. Plan again.")
        changed = {OPTIONS[name]: getattr(self, name) for name in _SETTINGS if ctx.changed(name)}
        guest.configure({option.key: option.write(value, guest.config) for option, value in changed.items()})

    def delete(self, ctx: Context) -> None:
        if guest := self._find(ctx):
            guest.destroy()
