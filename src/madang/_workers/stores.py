"""Where artifacts are kept: a folder that all machines share, or an S3 bucket."""

from __future__ import annotations

import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final, Protocol
from urllib.parse import parse_qsl, urlsplit

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.files import write_atomically
from madang._base.user_folders import user_folder
from madang._state.backends.extras import needing_extra

_S3_OPTIONS: Final = ("endpoint", "region", "profile")


class StoreUnreachable(DiagnosticError):
    """The store did not answer, or refused."""


class Store(Protocol):
    """Bytes by name. A name has slashes, and its first part is a folder. Methods raise StoreUnreachable."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...

    def folders(self) -> list[str]: ...

    def delete_folder(self, folder: str) -> None: ...


def open_store(location: str | None, folder: Path, environment: Mapping[str, str]) -> Store:
    """The store at a path or an s3:// URL. The default is the user's own, which serves one machine."""
    if location is None:
        home = user_folder(environment, "XDG_STATE_HOME", ".local/state")
        return FolderStore(home / "artifacts")
    if location.startswith("s3://"):
        return S3Store(location, environment)
    if "://" in location:
        raise failure("Invalid artifact store", "It is a folder, or a URL such as s3://BUCKET/PREFIX.")
    return FolderStore(folder / location)


def _unreachable(place: object, reason: object) -> StoreUnreachable:
    return StoreUnreachable(*failure("Artifact store not accessible", f"{place}: {reason}.").diagnostics)


class FolderStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def _accessing(self) -> Iterator[None]:
        try:
            yield
        except OSError as problem:
            raise _unreachable(self, problem.strerror) from None

    def read(self, name: str) -> bytes | None:
        with self._accessing():
            try:
                return (self.path / name).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, name: str, data: bytes) -> None:
        with self._accessing():
            self._make((self.path / name).parent)
            # It is encrypted, and other users' clients and workers must read it.
            write_atomically(self.path / name, data, mode=0o644, durable=False)

    def _make(self, folder: Path) -> None:
        """A new folder gets the rights of the store's own, so that all who may write there can write in it."""
        if folder == self.path:
            folder.mkdir(parents=True, exist_ok=True)
        elif not folder.is_dir():
            self._make(folder.parent)
            with suppress(FileExistsError):
                folder.mkdir()
                with suppress(PermissionError):  # Some shares have no modes.
                    folder.chmod(stat.S_IMODE(self.path.stat().st_mode) & ~stat.S_ISVTX)

    def folders(self) -> list[str]:
        with self._accessing():
            return [item.name for item in self.path.glob("*/")]

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self.path / folder, ignore_errors=True)  # Another worker may be at it too.


class S3Store:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        with needing_extra("s3", "An artifact store on S3"):
            import boto3
            from botocore.config import Config

        parts = urlsplit(url)
        options, self._bucket = dict(parse_qsl(parts.query)), parts.netloc
        self._prefix = f"{parts.path.strip('/')}/".removeprefix("/")
        if not self._bucket or "@" in self._bucket or options.keys() - set(_S3_OPTIONS):
            detail = f"Write s3://BUCKET/PREFIX. After a question mark it takes {', '.join(_S3_OPTIONS)}."
            raise failure("Invalid artifact store", detail)
        given = environment.get if "profile" not in options else dict[str, str]().get
        endpoint = options.get("endpoint") or given("AWS_ENDPOINT_URL_S3") or given("AWS_ENDPOINT_URL")
        config = Config(
            connect_timeout=5,
            read_timeout=15,
            retries={"max_attempts": 3, "mode": "standard"},
            max_pool_connections=64,
            request_checksum_calculation="when_required",  # Each artifact is signed, and not all stores take one.
        )
        with self._accessing():
            session = boto3.Session(
                *map(given, ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")),
                region_name=options.get("region") or given("AWS_REGION"),
                profile_name=options.get("profile") or given("AWS_PROFILE"),
            )
            self._client: Any = session.client("s3", endpoint_url=endpoint, config=config)

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}"

    @contextmanager
    def _accessing(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except ClientError as problem:
            raise _unreachable(self, f"it answered {problem.response['Error'].get('Code')}") from None
        except (BotoCoreError, ValueError) as problem:
            raise _unreachable(self, str(problem).rstrip(".")) from None

    def read(self, name: str) -> bytes | None:
        with self._accessing():
            try:
                return bytes(self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"].read())
            except self._client.exceptions.NoSuchKey:
                return None

    def write(self, name: str, data: bytes) -> None:
        with self._accessing():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=data)

    def _pages(self, prefix: str, **options: str) -> Iterator[Any]:
        yield from self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix, **options)

    def folders(self) -> list[str]:
        with self._accessing():
            found = [
                item for page in self._pages(self._prefix, Delimiter="/") for item in page.get("CommonPrefixes", ())
            ]
        return [item["Prefix"].removeprefix(self._prefix).rstrip("/") for item in found]

    def delete_folder(self, folder: str) -> None:
        with self._accessing():
            for page in self._pages(f"{self._prefix}{folder}/"):
                if keys := [{"Key": item["Key"]} for item in page.get("Contents", ())]:
                    self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": keys, "Quiet": True})
