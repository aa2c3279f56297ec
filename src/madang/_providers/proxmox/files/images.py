"""The resources proxmox_storage_iso and proxmox_storage_file."""

import hashlib
import io
import re
from pathlib import Path
from typing import Final, Literal, Self

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.files.storage import StoredFile

_ENDINGS: Final = {
    "iso": (".iso", ".img"),
    "import": (".qcow2", ".raw", ".vmdk", ".ova"),
    "vztmpl": (".tar.gz", ".tar.xz", ".tar.zst", ".tar.bz2", ".tar"),
}
_ALGORITHMS: Final = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}  # by hex digits


class StorageIso(StoredFile):
    """An ISO that the node downloads."""

    filename: str = sdk.field(replace=True)
    url: str = ""
    checksum: str = sdk.field(default="", same=lambda old, new: old.strip().lower() == new.strip().lower())
    checksum_algorithm: str = sdk.field(default="", description="By default, the one that gives so long a checksum.")

    def name_parts(self) -> tuple[str, str]:
        return "iso", self.filename

    def set_name_parts(self, content: str, name: str) -> None:
        self.filename = name

    def _origin(self) -> dict[str, str]:
        """The arguments that say where the file comes from. An imported file has none of them."""
        return {"url": self.url}

    def validate(self, ctx: Context) -> None:
        content, name = self.name_parts()
        if sdk.known(content, name):
            # The server would store other characters as underscores.
            if not re.fullmatch(r"[\w-][\w.-]{0,254}", name, re.ASCII):
                ctx.error("Invalid argument", "filename may have only letters, digits and _ - .", at="filename")
            elif not (name.lower() if content == "iso" else name).endswith(_ENDINGS[content]):
                detail = f"For the content {content}, filename must end in one of {', '.join(_ENDINGS[content])}."
                ctx.error("Invalid argument", detail, at="filename")
        if sdk.known(self.url) and self.url and not re.fullmatch(r"https?://\S+", self.url):
            ctx.error("Invalid argument", "url must start with http:// or https://, and have no spaces.", at="url")
        if sdk.known(self.checksum, self.checksum_algorithm):
            self._checksum()

    def _checksum(self) -> tuple[str, str] | None:
        """The algorithm and the digest."""
        if not (text := self.checksum.strip().lower()):
            return None
        named, _, digest = text.rpartition(":")
        algorithm = _ALGORITHMS.get(len(digest), "") if re.fullmatch(r"[0-9a-f]+", digest) else ""
        if not algorithm or {named, self.checksum_algorithm.lower()} - {"", algorithm}:
            detail = (
                f"checksum must be a digest in hexadecimal, by checksum_algorithm: {', '.join(_ALGORITHMS.values())}."
            )
            raise sdk.Error("Invalid argument", detail, at="checksum")
        return algorithm, digest

    def plan(self, ctx: Context, prior: Self | None) -> None:
        super().plan(ctx, prior)
        names = (*self._origin(), "checksum", "checksum_algorithm")
        if prior is None:
            if sdk.known(origin := list(self._origin().values())) and sum(map(bool, origin)) != 1:
                ctx.error("Invalid argument", f"Set {' or '.join(self._origin())}, and only one origin.")
        elif any(prior._origin().values()):
            ctx.replace(*names[:-1])
        else:
            # The server does not say where an imported file came from, and that is no reason to delete it.
            vars(self).update({name: getattr(prior, name) for name in names})

    def update(self, ctx: Context, prior: Self) -> None:
        """Nothing that changes in place is on the server."""

    def send(self, cluster: Cluster) -> None:
        cluster.ctx.progress(f"Downloading {self.filename}")
        check = dict(zip(("checksum-algorithm", "checksum"), self._checksum() or (), strict=False))
        self.post(cluster, "download-url", {"filename": self.filename, "url": self.url, **check})


class StorageFile(StorageIso):
    """An ISO, a cloud image or an OS template, which is uploaded from here or which the node downloads."""

    content: Literal["iso", "import", "vztmpl"] = sdk.field(replace=True)
    source: str = sdk.field(default="", description="A local file, in place of url.")
    source_sha256: str = sdk.computed()

    def name_parts(self) -> tuple[str, str]:
        return self.content, self.filename

    def set_name_parts(self, content: str, name: str) -> None:
        vars(self).update(content=content, filename=name, source_sha256="")

    def _origin(self) -> dict[str, str]:
        return {"url": self.url, "source": self.source}

    def _path(self, ctx: Context) -> Path:
        return ctx.folder / self.source

    def plan(self, ctx: Context, prior: Self | None) -> None:
        super().plan(ctx, prior)
        if not sdk.known(self.source) or not self.source:
            return
        if self.lacks_source(ctx):
            if prior is None:
                ctx.warn("Source not found", f"{self.source} must exist by the time that it is uploaded.", at="source")
        elif prior is None:
            # Its digest stays unknown, since the same apply may still write the source.
            if sdk.known(self.checksum, self.checksum_algorithm) and self.checksum:
                self._checked_digest(ctx)
        elif self._digest(ctx, "sha256") != prior.source_sha256:
            self.source_sha256 = sdk.UNKNOWN
            ctx.replace("source_sha256")

    def lacks_source(self, ctx: Context) -> bool:
        return sdk.known(self.source) and bool(self.source) and not self._path(ctx).is_file()

    def virtual_size(self, ctx: Context) -> int:
        """The bytes of the disk that the source holds, or 0 if that cannot be told."""
        try:
            with self._path(ctx).open("rb") as file:
                header, length = file.read(32), file.seek(0, io.SEEK_END)
        except OSError:
            return 0
        if self.filename.endswith(".raw"):
            return length
        if header.startswith(b"QFI\xfb"):
            return int.from_bytes(header[24:32], "big")
        return 512 * int.from_bytes(header[12:20], "little") if header.startswith(b"KDMV") else 0

    def _digest(self, ctx: Context, algorithm: str) -> str:
        try:
            with self._path(ctx).open("rb") as file:
                return hashlib.file_digest(file, algorithm).hexdigest()
        except OSError as problem:
            raise sdk.Error("Cannot read the source", f"{self.source}: {problem.strerror}.", at="source") from None

    def _checked_digest(self, ctx: Context) -> str:
        """The source's SHA-256. Fails if the source does not have `checksum`."""
        sha256 = self._digest(ctx, "sha256")
        if check := self._checksum():
            found = sha256 if check[0] == "sha256" else self._digest(ctx, check[0])
            if found != check[1]:
                raise sdk.Error("Checksum mismatch", f"The {check[0]} of {self.source} is {found}.", at="checksum")
        return sha256

    def send(self, cluster: Cluster) -> None:
        self.source_sha256 = self._checked_digest(cluster.ctx) if self.source else ""
        if not self.source:
            super().send(cluster)
            return
        cluster.ctx.progress(f"Uploading {self.filename}")
        with _Interruptible(self._path(cluster.ctx), cluster.ctx) as file:
            self.upload(cluster, file, self.source_sha256)


class _Interruptible(io.FileIO):
    """A file whose upload ends at Ctrl-C."""

    def __init__(self, path: Path, ctx: Context) -> None:
        super().__init__(path)
        self._ctx = ctx

    def read(self, size: int | None = -1, /) -> bytes:
        self._ctx.sleep(0)
        return super().read(size)
