"""A fake of one Cloud Storage bucket, with generation preconditions and versions, and of Google's token services.

It checks no signature. It shows that two clients agree, not that Google would accept their requests.
"""

import base64
import email
import hashlib
import itertools
import json
import threading
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c

from tests.state.backends.tls import QuietHandler

HOSTS = ("storage.googleapis.com", "oauth2.googleapis.com", "iamcredentials.googleapis.com")
BUCKET = "states"
TOKEN = "token-for-the-bucket"
IMPERSONATOR_TOKEN = "token-that-may-only-impersonate"


def _refusal(status, message):
    return status, {"error": {"code": status, "message": message}}


def _now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Bucket:
    def __init__(self):
        self.objects = {}  # each name's description, content and key digest
        self.noncurrent = {}  # the same by name and generation
        self.is_versioned, self.may_describe = False, True
        self.faults = []  # each of (method, status): the request is carried out, but answered so
        self.impersonations = []
        self.mutex = threading.Lock()
        self._generations = itertools.count(1_700_000_000_000_001)

    def put(self, name, data, key=None, kms=None):
        digests = {"md5Hash": hashlib.md5(data).digest(), "crc32c": google_crc32c.Checksum(data).digest()}
        description = {field: base64.b64encode(digest).decode() for field, digest in digests.items()}
        description |= {"bucket": BUCKET, "name": name, "size": str(len(data)), "metageneration": "1"}
        description |= {"generation": str(next(self._generations))} | ({"kmsKeyName": kms} if kms else {})
        self.remove(name)
        self.objects[name] = description | {"timeCreated": _now()}, data, key
        return self.objects[name][0]

    def remove(self, name):
        if (found := self.objects.pop(name, None)) and self.is_versioned:
            self.noncurrent[name, found[0]["generation"]] = found[0] | {"timeDeleted": _now()}, *found[1:]


class Handler(QuietHandler):
    def do_GET(self):
        url, body, bucket = urlsplit(self.path), self.body(), self.server.bucket
        with bucket.mutex:
            status, content, *headers = self._route(bucket, url.path, dict(parse_qsl(url.query)), body)
            if bucket.faults and bucket.faults[0][0] == self.command:
                (status, content), headers = _refusal(bucket.faults.pop(0)[1], "The answer was lost."), []
        self.answer(status, content if isinstance(content, bytes) else json.dumps(content).encode(), *headers)

    do_POST = do_DELETE = do_GET

    def _route(self, bucket, path, query, body):
        token = (self.headers["Authorization"] or "").removeprefix("Bearer ")
        if path == "/token":
            if b"grant_type=refresh_token" in body and b"scope=" in body:
                return 400, {"error": "invalid_scope"}  # A refresh cannot ask for more than the user granted.
            return 200, {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600}
        if path.endswith(":generateAccessToken") and token == IMPERSONATOR_TOKEN:
            bucket.impersonations.append((unquote(path), json.loads(body)))
            return 200, {"accessToken": TOKEN, "expireTime": "2100-01-01T00:00:00Z"}
        if token != TOKEN:
            return _refusal(401, "These credentials are not valid.")
        _, is_json_api, rest = path.partition("/storage/v1/b/")
        bucket_name, _, name = (rest or path[1:]).partition("/")
        name = unquote(name[2:] if is_json_api else name)
        if bucket_name != BUCKET:
            return _refusal(404, "There is no such bucket.")
        if self.command == "POST":
            parts = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
            description, body = (part.get_payload(decode=True) for part in parts.get_payload())
            name = json.loads(description)["name"]
        if rest == BUCKET:
            versioning = {"name": BUCKET, "versioning": {"enabled": bucket.is_versioned}}
            return (200, versioning) if bucket.may_describe else _refusal(403, "That takes storage.buckets.get.")
        if not name:
            return 200, {"items": self._listing(bucket, query)}
        live = bucket.objects.get(name, ({"generation": "0"}, None, None))
        description, data, key = bucket.noncurrent.get((name, query.get("generation")), live)
        generation, given_key = description["generation"], self.headers["x-goog-encryption-key-sha256"]
        if self.command != "POST" and (data is None or query.get("generation", generation) != generation):
            return _refusal(404, "There is no such object.")
        if query.get("ifGenerationMatch", generation) != generation:
            return _refusal(412, "The generation differs.")
        if self.command == "POST":
            return 200, bucket.put(name, body, given_key, query.get("kmsKeyName"))
        if self.command == "DELETE":
            bucket.remove(name)
            return 204, b""
        if is_json_api and query.get("alt") != "media":
            return 200, description
        if key != given_key:
            return _refusal(400, "The object has another encryption key.")
        digests = f"crc32c={description['crc32c']},md5={description['md5Hash']}"
        return 200, data, {"X-Goog-Generation": generation, "X-Goog-Hash": digests}

    def _listing(self, bucket, query):
        prefix, delimiter = query.get("prefix", ""), query.get("delimiter")
        earlier = bucket.noncurrent.values() if query.get("versions", "").lower() == "true" else ()
        found = sorted(
            (it[0] for it in (*bucket.objects.values(), *earlier)), key=lambda it: (it["name"], it["generation"])
        )
        return [
            description
            for description in found
            if (name := description["name"]).startswith(prefix) and not (delimiter and delimiter in name[len(prefix) :])
        ]
