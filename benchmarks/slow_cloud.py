"""Work that waits for a cloud: `python -m benchmarks.slow_cloud [RUNS]`.

Plans use the real consul provider on a simulated key store, which answers each read after a delay. The apply uses the
real time provider, whose creates sleep.
"""

import base64
import json
import statistics
import sys
import tempfile
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.measuring import Bench
from benchmarks.workloads import APPLY, INIT, PLAN, Workload, unchanged

ENGINES = {"madang": "madang", "OpenTofu": "tofu", "Terraform": "terraform"}
# With ten slots: 200 creates of 0.2 s, and three of 4 s that would otherwise start last.
FEW_SLOW = """
resource "time_sleep" "quick" {
  count           = 200
  create_duration = "200ms"
}
resource "time_sleep" "slow" {
  count           = 3
  create_duration = "4s"
}
"""


class KeyStore(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_PUT(self):
        self.server.values[self.key] = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(200, True)

    def do_GET(self):
        time.sleep(self.server.delay)
        value = self.server.values.get(self.key)
        if value is None:
            return self.answer(404, None)
        return self.answer(200, [{"Key": self.key, "Value": base64.b64encode(value).decode()}])

    @property
    def key(self):
        return self.path.partition("?")[0].removeprefix("/v1/kv/")

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"X-Consul-Index": 1, "X-Consul-LastContact": 0, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def keys(name, count, value):
    path = f"${{md5(path.cwd)}}/{name}/${{count.index}}"
    return (
        f'resource "consul_keys" "{name}" {{\n count = {count}\n key {{\n path = "{path}"\n value = {value}\n}}\n}}\n'
    )


def row(name, workloads, runs, store=None, delay=0.0, **how):
    """`workloads` has the work of each engine."""
    with tempfile.TemporaryDirectory() as scratch:
        benches = [Bench(ENGINES[engine], work, Path(scratch, engine)) for engine, work in workloads.items()]
        if store:
            store.delay = delay
        benches[0].measure()
        turns = [[bench.measure(**how).seconds for bench in benches] for _ in range(runs)]
    if store:
        store.delay = 0
    print(
        f"| {name} | {' | '.join(f'{statistics.median(times):.1f} s' for times in zip(*turns, strict=True))} |",
        flush=True,
    )


def main(runs):
    store = ThreadingHTTPServer(("127.0.0.1", 0), KeyStore)
    store.values, store.delay = {}, 0
    store.socket.listen(256)
    threading.Thread(target=store.serve_forever, daemon=True).start()
    head = f'provider "consul" {{\n datacenter = "lab"\n address = "127.0.0.1:{store.server_port}"\n}}\n'
    print(f"Median of {runs}\n\n| Work | {' | '.join(ENGINES)} |\n|---{'|---' * len(ENGINES)}|")

    layers = (keys(f"l{at}", 3, f"consul_keys.l{at - 1}[count.index].id" if at else '"first"') for at in range(20))
    row("slow-deep", dict.fromkeys(ENGINES, unchanged({"main.tf": head + "".join(layers)})), runs, store, 0.2)

    files = {
        "main.tf": head
        + 'variable "edit" { default = "old" }\n'
        + keys("many", 999, "count.index")
        + keys("one", 1, "var.edit")
    }
    edit = Workload(files, f"{INIT} && {APPLY}", f"{PLAN} -var=edit=new", "1 to change")
    minimal, unread = (
        replace(edit, command=f"{edit.command} {flag}") for flag in ("-minimal-refresh", "-refresh=false")
    )
    name = "slow-edit-1k: madang with `-minimal-refresh`, the others with a plain plan"
    row(name, dict.fromkeys(ENGINES, edit) | {"madang": minimal}, runs, store, 0.1)
    row("slow-edit-1k, all with `-refresh=false`", dict.fromkeys(ENGINES, unread), runs, store, 0.1)

    few_slow = dict.fromkeys(
        ENGINES, Workload({"main.tf": FEW_SLOW}, INIT, f"rm -f terraform.tfstate*; {APPLY}", "203 added")
    )
    row("few-slow, the first time", few_slow, runs, cold=True)
    row("few-slow, again", few_slow, runs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
