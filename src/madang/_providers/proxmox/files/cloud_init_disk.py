"""The resource proxmox_cloud_init_disk."""

import hashlib
import re
from contextlib import closing
from importlib.util import find_spec
from io import BytesIO
from typing import Final, Self

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.files.storage import StoredFile
from madang._providers.proxmox.timeouts import timed_cluster

_TEXTS: Final = ("user_data", "meta_data", "vendor_data", "network_config")


class CloudInitDisk(StoredFile):
    """The CD from which cloud-init sets up a guest. It changes in place, since a VM has it in a drive."""

    name: str = sdk.field(replace=True, description="The file is tf-ci-NAME.iso.")
    user_data: str = ""
    meta_data: str = ""
    vendor_data: str = ""
    network_config: str = ""
    sha256: str = sdk.computed()

    def name_parts(self) -> tuple[str, str]:
        return "iso", f"tf-ci-{self.name}.iso" if sdk.known(self.name) else sdk.UNKNOWN

    def set_name_parts(self, content: str, name: str) -> None:
        self.name, self.sha256 = name.removeprefix("tf-ci-").removesuffix(".iso"), ""

    def validate(self, ctx: Context) -> None:
        if sdk.known(self.name) and not re.fullmatch(r"[\w.-]{1,245}", self.name, re.ASCII):
            ctx.error("Invalid argument", "name may have only letters, digits and _ - .", at="name")
        if sdk.known(self.user_data) and self.user_data.startswith("\ufeff"):
            ctx.error(
                "Byte order mark in user_data", "cloud-init would ignore it. Save it without one.", at="user_data"
            )

    def plan(self, ctx: Context, prior: Self | None) -> None:
        super().plan(ctx, prior)
        if prior is None or ctx.changed(*_TEXTS):
            self.sha256 = self.size = self.stamp = sdk.UNKNOWN
            if find_spec("pycdlib") is None:
                ctx.error("pycdlib is not installed", "It builds the disk, and comes with the extra madang[proxmox].")

    def update(self, ctx: Context, prior: Self) -> None:
        if self.sha256 is None:
            cluster = timed_cluster(ctx, self.timeouts, "update")
            if self.entry(cluster) and not prior.own_entry(cluster):
                raise self.taken()
            self.send(cluster)
            self.note_sent(cluster)

    def send(self, cluster: Cluster) -> None:
        import pycdlib  # Only this resource needs it, so the provider loads without.

        iso, image = pycdlib.PyCdlib(), BytesIO()
        iso.new(vol_ident="cidata", joliet=3, rock_ridge="1.09")
        with closing(iso):
            for index, argument in enumerate(_TEXTS):
                # cloud-init needs the first two, even if they are empty.
                if (data := getattr(self, argument).encode()) or index < 2:
                    name = argument.replace("_", "-")
                    iso.add_fp(BytesIO(data), len(data), f"/FILE{index}.;1", rr_name=name, joliet_path=f"/{name}")
            iso.write_fp(image)
        self.sha256 = hashlib.sha256(image.getvalue()).hexdigest()
        self.upload(cluster, image, self.sha256)
