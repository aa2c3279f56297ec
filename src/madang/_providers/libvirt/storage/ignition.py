"""The resources libvirt_ignition and libvirt_combustion."""

import codecs
import hashlib
import json
from os.path import isfile
from typing import Final, Self

from madang import sdk
from madang._providers.libvirt.host import Context
from madang._providers.libvirt.host_checks import on_its_host, on_planned_host
from madang._providers.libvirt.migration.volumes import MovableVolume
from madang._providers.libvirt.storage import catalog, transfer
from madang._providers.libvirt.xml_elements import check_text

_MAX_BYTES: Final = 16 << 20


class _FirstBootFile(MovableVolume):
    _KIND, _OWN_ATTRIBUTES = "file", ("pool", "path")

    id: str = sdk.computed(description="The volume's key, a semicolon, and a digest of the content.")
    content: str = sdk.field(replace=True, description="The text, or the name of a file on this machine that has it.")

    def _data(self, ctx: Context) -> bytes:
        data = self.content.encode()
        if isfile(path := ctx.folder / self.content):
            with path.open("rb") as file:
                data = file.read(_MAX_BYTES + 1)
        if not 0 < len(data) <= _MAX_BYTES:
            raise sdk.Error("Invalid content", f"It must have from 1 byte to {_MAX_BYTES >> 20} MiB.", at="content")
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise sdk.Error("Invalid content", "The file is UTF-16. Save it as UTF-8.", at="content")
        # The guest's readers take no byte order mark, and its shell no line that ends in CRLF.
        data = data.removeprefix(codecs.BOM_UTF8)
        return data.replace(b"\r\n", b"\n") if data.partition(b"\n")[0].endswith(b"\r") else data

    def _check(self, data: bytes) -> None:
        """Raise if the guest could not use it."""

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self, "content")

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.plan_move(ctx, prior)
        # A file that another resource writes may not be there yet, or no longer.
        if prior and isfile(ctx.folder / self.content):
            digest, had = hashlib.sha256(self._data(ctx)).hexdigest(), prior.id.rpartition(";")[2]
            if len(had) == len(digest) and had != digest:
                self.id = sdk.UNKNOWN
                ctx.replace("id")

    def create(self, ctx: Context) -> None:
        self._check(data := self._data(ctx))
        with on_planned_host(ctx) as host:
            transfer.upload_new(ctx, host, self, data)
        self.id += f";{hashlib.sha256(data).hexdigest()}"

    def read(self, ctx: Context) -> Self | sdk.Gone:
        return self.refreshed(ctx, lambda *_: None)

    def update(self, ctx: Context, prior: Self) -> None:
        self.move(ctx, prior)

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host, catalog.stored(host, self) as volume:
            if volume:
                volume.delete()


class Ignition(_FirstBootFile):
    """The Ignition configuration from which Fedora CoreOS, Flatcar or MicroOS sets up a guest."""

    def _check(self, data: bytes) -> None:
        try:
            is_object = isinstance(json.loads(data.decode()), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            detail = "It is neither a JSON object, nor the name of a file that holds one. Convert Butane's YAML first."
            raise sdk.Error("Invalid Ignition configuration", detail, at="content")


class Combustion(_FirstBootFile):
    """The Combustion script from which openSUSE MicroOS sets up a guest."""
