"""An HTTPS server on loopback with canned answers, and a proxy that leads only to it."""

import ipaddress
import json
import select
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PROXIED_NAME = "registry.test"  # reserved, and in the certificate: reach it through `Proxy`


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    token: str | None = None  # the Authorization header that it demands


def json_answer(document, **options):
    return Answer(json.dumps(document).encode(), headers={"Content-Type": "application/json"}, **options)


def write_certificate(path):
    """A self-signed certificate at `path`, and its key beside it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=madang tests")
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName(PROXIED_NAME)]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(secret)
    return path


class _Server(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler, bind_and_activate=False)
        # Binding by hand avoids the look-up of this machine's name.
        self.socket.bind(self.server_address)
        self.socket.listen(64)
        self.host = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):  # the client gave up, as some tests intend
            super().handle()


class WebServer(_Server):
    """`answers` maps a path to an Answer, to a list of them to give in turn, or to a function."""

    def __init__(self, certificate):
        super().__init__(_Answering)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://{self.host}"
        self.answers = {}

    def publish_folder(self, prefix, folder):
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            headers = {"Content-Type": "application/json"} if path.suffix == ".json" else {}
            self.answers[f"{prefix}/{path.relative_to(folder)}"] = Answer(path.read_bytes(), headers=headers)

    def count(self, ending):
        return sum(path.partition("?")[0].endswith(ending) for path, _ in self.requests)


class _Answering(_Handler):
    def do_GET(self):
        authorization = self.headers["Authorization"]
        self.server.requests.append((self.path, authorization))
        answer = self.server.answers.get(self.path.partition("?")[0], Answer(status=404))
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if callable(answer):
            answer = answer()
        if answer.token and answer.token != authorization:
            answer = Answer(status=401)
        self.send_response(answer.status)
        for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def do_HEAD(self):
        self.send_error(405)


class Proxy(_Server):
    """Connects every tunnel to `server`, whatever host was asked for."""

    def __init__(self, server):
        super().__init__(_Tunnelling)
        self.destination = server.socket.getsockname()


class _Tunnelling(_Handler):
    def do_CONNECT(self):
        self.server.requests.append(self.path)
        with socket.create_connection(self.server.destination) as remote:
            self.send_response(200)
            self.end_headers()
            other = {remote: self.connection, self.connection: remote}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
