"""Objects in the bucket, with the encryption, ACL and checksum that the settings ask for."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from botocore.exceptions import ClientError

from madang._state.backends.s3.errors import code_of
from madang._state.backends.settings import BackendSettings, invalid


class Bucket:
    def __init__(self, client: Any, given: BackendSettings) -> None:
        self.name = given.required("bucket")
        self._client = client
        self._has_checksums = not given.switch("skip_s3_checksum")
        self._reading: dict[str, Any] = {}
        self._writing: dict[str, Any] = {"ContentType": "application/json"}
        customer_key, kms_key = _customer_key(given), given.text("kms_key_id")
        if customer_key and kms_key:
            raise invalid('Set "kms_key_id" or a customer key ("sse_customer_key", AWS_SSE_CUSTOMER_KEY), not both.')
        if acl := given.text("acl"):
            self._writing["ACL"] = acl
        # As for Terraform and OpenTofu, a key counts only with `encrypt`.
        if given.switch("encrypt"):
            if customer_key:
                self._reading = {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": customer_key}
            elif kms_key:
                self._writing |= {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": kms_key}
            else:
                self._writing["ServerSideEncryption"] = "AES256"

    def get(self, key: str) -> bytes | None:
        return self.get_tagged(key)[0]

    def get_tagged(self, key: str) -> tuple[bytes | None, str | None]:
        """The content and its ETag."""
        try:
            answer = self._client.get_object(Bucket=self.name, Key=key, **self._reading)
        except ClientError as problem:
            if code_of(problem) == "NoSuchKey":
                return None, None
            raise
        return answer["Body"].read(), answer.get("ETag")

    def get_version(self, key: str, version: str) -> bytes | None:
        try:
            answer = self._client.get_object(Bucket=self.name, Key=key, VersionId=version, **self._reading)
        except ClientError as problem:
            if code_of(problem) in ("NoSuchKey", "NoSuchVersion"):
                return None
            raise
        return bytes(answer["Body"].read())

    def versions(self, key: str) -> Iterator[dict[str, Any]]:
        """The descriptions of an object's versions, newest first."""
        for page in self._client.get_paginator("list_object_versions").paginate(Bucket=self.name, Prefix=key):
            yield from (item for item in page.get("Versions", ()) if item["Key"] == key)
            if page.get("NextKeyMarker", key) != key:  # The rest are longer keys, such as the lock's.
                return

    def is_versioned(self) -> bool:
        return bool(self._client.get_bucket_versioning(Bucket=self.name).get("Status") == "Enabled")

    def put(self, key: str, data: bytes, tags: Mapping[str, str] | None, **options: str) -> str | None:
        """Store an object, and give its new ETag."""
        if tags:
            options["Tagging"] = urlencode({name: value or "" for name, value in tags.items()}, quote_via=quote)
        if self._has_checksums:
            options["ChecksumAlgorithm"] = "SHA256"
            options["ChecksumSHA256"] = base64.b64encode(hashlib.sha256(data).digest()).decode()
        options |= self._reading | self._writing
        tag: str | None = self._client.put_object(Bucket=self.name, Key=key, Body=data, **options).get("ETag")
        return tag

    def delete(self, key: str) -> None:
        self._client.delete_object(Bucket=self.name, Key=key)

    def keys(self, prefix: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", ())]


def _customer_key(given: BackendSettings) -> bytes | None:
    if not (text := given.text("sse_customer_key", "AWS_SSE_CUSTOMER_KEY")):
        return None
    with suppress(ValueError):
        if len(key := base64.b64decode(text, validate=True)) == 32:
            return key
    raise invalid('"sse_customer_key" or AWS_SSE_CUSTOMER_KEY must be 32 bytes in base64, which is 44 characters.')
