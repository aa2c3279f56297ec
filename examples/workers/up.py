"""Starts Temporal, a state server and two workers on this machine, and applies live/ on them after an approval.

All of it lives in a temporary folder, and ends with this program. With --once it ends after the apply.
"""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

LIVE = Path(__file__).resolve().with_name("live")
MADANG = [sys.executable, "-m", "madang"]
states: dict[str, bytes] = {}
locks: dict[str, bytes] = {}


class StateHandler(BaseHTTPRequestHandler):
    """The http backend's protocol, in memory. It is enough for a trial, and no place for a real state."""

    def do_GET(self) -> None:
        path, body = self.path.partition("?")[0], self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, answer = 200, b""
        if self.command == "GET":
            status, answer = (200, states[path]) if path in states else (404, b"")
        elif self.command == "POST":
            states[path] = body
        elif self.command == "UNLOCK":
            locks.pop(path, None)
        elif locks.setdefault(path, body) != body:
            status, answer = 423, locks[path]
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_LOCK = do_UNLOCK = do_GET

    def log_message(self, *_: object) -> None:
        pass


def main(stack: ExitStack) -> None:
    if not shutil.which("temporal"):
        sys.exit('This needs the program "temporal". "make demo-workers" installs it, and runs this.')
    home = Path(stack.enter_context(TemporaryDirectory()))
    state_server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), StateHandler))
    threading.Thread(target=state_server.serve_forever, daemon=True).start()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (home / "key").write_text(os.urandom(32).hex())
    shared = {
        "TEMPORAL_ADDRESS": f"127.0.0.1:{port}",
        "MADANG_ARTIFACTS": str(home / "artifacts"),
        "MADANG_KEY_FILE": str(home / "key"),
        "STATE_URL": f"http://127.0.0.1:{state_server.server_port}",
    }
    environment = os.environ | shared

    def start(command: list[str], **variables: str) -> None:
        log = stack.enter_context(open(home / "servers.log", "a"))  # noqa: SIM115
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment | variables, **options))
        stack.callback(process.terminate)

    def madang(*words: str, status: int = 0) -> None:
        print(f"\n$ madang {shlex.join(words)}", flush=True)
        if subprocess.call([*MADANG, *words], cwd=LIVE, env=environment) != status:
            sys.exit((home / "servers.log").read_text())

    def ask(*words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([*MADANG, "runs", *words, "--json"], env=environment, capture_output=True)

    start(["temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}", "--db-filename=db"])
    deadline = time.monotonic() + 60
    while ask("list").returncode:
        if time.monotonic() > deadline:
            sys.exit(f"Temporal has not started:\n{(home / 'servers.log').read_text()}")
    for pool in ("default", "lab"):
        start([*MADANG, "worker", "--work-dir", pool], MADANG_POOL=pool)

    run = ["run", "--all", "--temporal", shared["TEMPORAL_ADDRESS"], "--pool", "gpu/**=lab"]
    madang(*run, "--wait-for-approval", "--", "apply", status=3)
    run_id = json.loads(ask("list").stdout)[0]["id"]
    madang("runs", "approve", run_id, json.loads(ask("show", run_id).stdout)["digest"])
    madang("runs", "list")
    if "--once" not in sys.argv:
        print(f"\nThe workers stay up until Ctrl-C. In another terminal, try:\n\n  cd {shlex.quote(str(LIVE))}")
        print(f"  export {shlex.join(f'{name}={text}' for name, text in shared.items())}")
        print(f"  {shlex.join([*MADANG, *run, '--', 'destroy'])}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it stops what it has started
    with suppress(KeyboardInterrupt), ExitStack() as resources:
        main(resources)
