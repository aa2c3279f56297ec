"""The resource libvirt_cloudinit_disk."""

import hashlib
import json
import re
from contextlib import closing
from io import BytesIO
from typing import Final, Self

import pycdlib
from pycdlib.pycdlibexception import PyCdlibException

from madang import sdk
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected
from madang._providers.libvirt.host_checks import on_its_host, on_planned_host
from madang._providers.libvirt.migration.volumes import MovableVolume
from madang._providers.libvirt.storage import catalog, transfer
from madang._providers.libvirt.xml_elements import check_text

_LABEL: Final = "cidata"
_FILES: Final = ("user-data", "meta-data", "network-config")
_MAX_TEXT: Final = 16 << 20
_MAX_DISK: Final = 2 * _MAX_TEXT


def key_of(seed_id: str) -> str:
    """The volume's key in a seed's id. The community provider's end in a UUID. A plain key or path stays as it is."""
    return re.sub(r";([0-9a-f]{64}|[0-9a-f-]{36})\Z", "", seed_id)


def id_of(key: str, texts: list[str]) -> str:
    """A disk's id: its key and a digest of its texts. The ISO's own bytes hold the time, so they are not hashed."""
    return f"{key};{hashlib.sha256(json.dumps(texts).encode()).hexdigest()}"


def texts_in(host: LibvirtHost, volume: Handle) -> list[str] | None:
    """The user-data, meta-data and network-config on a volume. None if it is no cloud-init disk."""
    if host.is_simulated or catalog.info_of(volume).size > _MAX_DISK:
        return None
    iso, texts = pycdlib.PyCdlib(), []
    try:
        iso.open_fp(BytesIO(transfer.download(host, volume)))
    except PyCdlibException:
        return None
    with closing(iso):
        if iso.pvd.volume_identifier.strip().lower() != _LABEL.encode() or not iso.has_joliet():
            return None
        _, _, present = next(iso.walk(joliet_path="/"))
        for name in _FILES:
            content = BytesIO()
            if name in present:
                iso.get_file_from_iso_fp(content, joliet_path=f"/{name}")
            texts.append(content.getvalue().decode(errors="replace"))
    return texts


def _image(texts: list[str]) -> bytes:
    iso, image = pycdlib.PyCdlib(), BytesIO()
    iso.new(vol_ident=_LABEL, joliet=3, rock_ridge="1.09")
    with closing(iso):
        for name, text in zip(_FILES, texts, strict=True):
            # cloud-init needs the first two, even if they are empty.
            if text or name != "network-config":
                data, short_name = text.encode(), name.replace("-", "")[:8].upper()
                iso.add_fp(BytesIO(data), len(data), f"/{short_name}.;1", rr_name=name, joliet_path=f"/{name}")
        iso.write_fp(image)
    return image.getvalue()


class CloudinitDisk(MovableVolume):
    """The CD from which cloud-init sets up a guest, as a volume of a pool."""

    _KIND, _OWN_ATTRIBUTES = "file", ("pool", "path")

    id: str = sdk.computed(description="The volume's key, a semicolon, and a digest of the three texts.")
    user_data: str = sdk.field(default="", replace=True)
    meta_data: str = sdk.field(default="", replace=True)
    network_config: str = sdk.field(default="", replace=True)

    @property
    def _texts(self) -> list[str]:
        return [self.user_data, self.meta_data, self.network_config]

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self, "user_data", "meta_data", "network_config")
        if sdk.known(self.user_data) and self.user_data.startswith("\ufeff"):
            detail = "cloud-init would not recognise its first line. Save the file as UTF-8 without a BOM."
            ctx.error("Byte order mark in user_data", detail, at="user_data")
        if sum(len(text.encode()) for text in self._texts) > _MAX_TEXT:
            raise sdk.Error("Too much data", f"The three texts may have {_MAX_TEXT >> 20} MiB together.")

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.plan_move(ctx, prior)

    def create(self, ctx: Context) -> None:
        with on_planned_host(ctx) as host:
            transfer.upload_new(ctx, host, self, _image(self._texts))
        self.id = id_of(self.id, self._texts)

    def update(self, ctx: Context, prior: Self) -> None:
        self.move(ctx, prior)

    def read(self, ctx: Context) -> Self | sdk.Gone:
        return self.refreshed(ctx, self._reload)

    def _reload(self, host: LibvirtHost, volume: Handle) -> None:
        """Read the texts from the volume again, unless its upload never ended."""
        if self.id != key_of(self.id) and not host.is_simulated:
            self._load(host, volume)

    def _load(self, host: LibvirtHost, volume: Handle) -> None:
        if (texts := texts_in(host, volume)) is None:
            detail = (
                f"{self.path} holds something else, so it is left alone. Move it away, or remove it from the state."
            )
            raise sdk.Error("Not a cloud-init disk", detail)
        # An id that the community provider gave stays, since its VM knows the disk by it.
        if texts != self._texts or not self.id:
            self.id = id_of(volume.key(), texts)
        self.user_data, self.meta_data, self.network_config = texts

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host, catalog.stored(host, self) as volume:
            if volume:
                self._reload(host, volume)  # refuses a disk that has taken its name
                volume.delete()

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            if (volume := catalog.to_import(host, key_of(id))) is None:
                return
            self.name, self.pool = volume.name(), volume.storagePoolLookupByVolume().name()
            self.place(host, volume)
            self._load(host, volume)
