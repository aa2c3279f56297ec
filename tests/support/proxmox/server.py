"""The simulator's HTTPS face, on loopback.

with Simulator() as pve:
    pve.add_template(9000, "ubuntu-cloud")
    ...  # run madang with pve.environment, and look at pve.vms
"""

import json
import re
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.proxmox import endpoints  # noqa: F401  It declares them.
from tests.support.proxmox.cluster import Cluster
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import answer
from tests.support.proxmox.uploads import read_upload
from tests.support.proxmox.users import TOKEN_ID, TOKEN_SECRET
from tests.support.web_server import write_certificate


class Simulator(Cluster):
    def __init__(self, *, port=0, **options):
        super().__init__(**options)
        self._port = port

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.certificate = write_certificate(Path(self._folder.name, "pve.pem"))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))
        server = self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler, bind_and_activate=False)
        # Binding by hand avoids the look-up of this machine's name.
        server.socket.bind(server.server_address)
        server.socket.listen(64)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.cluster, server.handle_error = self, lambda *_: None  # Some clients refuse the certificate.
        self.url = f"https://127.0.0.1:{server.socket.getsockname()[1]}/api2/json"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    @property
    def environment(self):
        """All that an empty provider block needs."""
        return {
            "PM_API_URL": self.url,
            "PM_API_TOKEN_ID": TOKEN_ID,
            "PM_API_TOKEN_SECRET": TOKEN_SECRET,
            "PM_TLS_INSECURE": "true",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _serve(self):
        """pve-http-server, APIServer/AnyEvent.pm."""
        cluster, target = self.server.cluster, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = f"{self.command} {unquote(target.path).removeprefix('/api2/json')}"
        cookie = re.search(r"(?:^|\s)PVEAuthCookie=([^;]*)", self.headers["Cookie"] or "")
        try:
            if not target.path.startswith("/api2/json/") or (body and self.command in ("GET", "DELETE")):
                raise Failure("Unexpected request", 501)
            parameters = (
                read_upload(self.headers["Content-Type"], body)
                if request.endswith("/upload")
                else dict(parse_qsl(f"{target.query}&{body.decode()}", keep_blank_values=True))
            )
            with cluster.turn:
                ticket = cookie and unquote(cookie[1])
                cluster.authenticate(
                    request, self.headers["Authorization"], ticket, self.headers["CSRFPreventionToken"]
                )
                status, reason, document = 200, "OK", {"data": answer(cluster, request, parameters)}
        except Failure as problem:
            status, reason, document = problem.status, problem.message, {"data": None}
            document |= {"errors": problem.errors} if problem.errors else {}
            document |= {"message": f"{reason}\n"} if cluster.version >= 9 else {}
        if not status:
            self.close_connection = True
            return
        data = json.dumps(document).encode()
        self.send_response(status, reason)
        self.send_header("Content-Type", "application/json;charset=UTF-8")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = _serve
