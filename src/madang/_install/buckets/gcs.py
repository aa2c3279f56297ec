"""The address of a gcs:: source, and reading from it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, Final
from urllib.parse import unquote

from madang._base.diagnostics import failure
from madang._install.urls import redact
from madang._state.backends.context import BackendContext
from madang._state.backends.gcs.credentials import PATIENCE, storage_client, translating
from madang._state.backends.settings import read_settings

_URL: Final = re.compile(
    r"\w+://[\w-]+\.googleapis\.com/storage/\w+/(?P<bucket>[^/?#]+)(?:/(?P<key>[^?#]*))?"
    r"(?:\?[^#]*)?(?:#(?P<generation>[0-9]{1,19}))?"
)
# These name the identity of the backend and of the provider, which OpenTofu does not use for modules.
_NOT_FOR_MODULES: Final = ("GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS")


class GcsPath:
    def __init__(self, url: str, folder: Path, environment: Mapping[str, str]) -> None:
        if not (address := _URL.fullmatch(url)):
            form = "gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH"
            raise failure("Invalid module source", f'"{redact(url)}" must have the form {form}.')
        self.key = unquote(address["key"] or "")
        self.version: str | None = address["generation"]
        self._name = f"gs://{address['bucket']}/{self.key}"
        own = {name: value for name, value in environment.items() if name not in _NOT_FOR_MODULES}
        self._given = read_settings(
            {"access_token": own.get("GOOGLE_OAUTH_ACCESS_TOKEN")}, BackendContext(folder, folder, own)
        )
        with translating(self._given, self._name):
            self._bucket = storage_client(self._given).bucket(address["bucket"])

    def __str__(self) -> str:
        return self._name

    def keys(self, prefix: str) -> Iterator[str]:
        with translating(self._given, self._name):
            yield from (blob.name for blob in self._bucket.list_blobs(prefix=prefix, **PATIENCE))

    def read(self, key: str, sink: BinaryIO) -> None:
        with translating(self._given, self._name):
            self._bucket.blob(key, generation=self.version and int(self.version)).download_to_file(sink, **PATIENCE)
