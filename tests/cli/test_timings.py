"""-timings, and the same as OpenTelemetry spans to a collector of our own on loopback."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as services

from madang._operations.traces import _exporter
from tests.support.shelf import Shelf, item

SECRET = "hunter2-hunter2"
OTHER = {"version": 4, "lineage": "a", "serial": 1}
OTHER["outputs"] = {"key": {"value": SECRET, "type": "string", "sensitive": True}}
MAIN = (
    'data "terraform_remote_state" "o" {\n backend = "local"\n config = { path = "other.json" }\n}\n'
    + item("slow", more="seconds = 0.3")
    + item("after", "shelf_item.slow.text", "seconds = 0.05")
    + item("keyed", "each.key", "for_each = toset([data.terraform_remote_state.o.outputs.key])")
)


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf("madang", tmp_path / "shelf", {"HOME": str(tmp_path)})
    return shelf.write(json.dumps(OTHER), "other.json").set_up(MAIN)


def test_the_slowest_and_the_critical_path(shelf):
    text = shelf.apply("-timings").stdout.partition("Timings:")[2]
    resources, _, path = text.partition("Critical path of the apply:")
    assert "shelf_item.slow (apply 0." in resources.split("by the sum of their calls:\n")[1].splitlines()[0]
    assert [line.split()[2] for line in path.splitlines() if " write " in line] == [
        "shelf_item.slow",
        "shelf_item.after",
    ]
    assert "shelf_item.keyed" in text and SECRET not in text
    assert "Timings" not in shelf.run("plan").stdout
    last = json.loads(shelf.run("plan", "-timings", "-json").stdout.splitlines()[-1])
    assert [phase["name"] for phase in last["timings"]["phases"]] == ["files", "state", "providers", "plan"]
    assert "read" in last["timings"]["providers"][0]["methods"]


def test_a_saved_plan_and_a_failure(shelf):
    shelf.run("plan", "-out=p")
    assert "Critical path of the apply" in shelf.run("apply", "-timings", "p").stdout
    assert "Timings:" in shelf.write("broken", "slow.item").run("plan", "-timings", status=1).stdout


@contextmanager
def collector(status=200):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.append(self)
            self.send_response(status if self.path == "/v1/traces" else 404)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with TCPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def spans_in(request):
    return [span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans]


def test_spans_over_http(shelf):
    with collector() as web:
        shelf.environment |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": web.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "x-team=yard",
            "TRACEPARENT": f"00-{'ab' * 16}-{'cd' * 8}-01",
        }
        shelf.run("plan", env={"OTEL_SDK_DISABLED": "true"})
        shelf.run("plan", env={"OTEL_TRACES_EXPORTER": "none"})
        assert "Timings" not in shelf.apply().stdout
    (sent,) = web.requests
    spans = spans_in(messages.ExportTraceServiceRequest.FromString(sent.body))
    assert SECRET.encode() not in sent.body and sent.headers["x-team"] == "yard"
    assert {span.trace_id.hex() for span in spans} == {"ab" * 16}
    assert {"madang apply", "plan", "apply", "critical path"} <= {span.name for span in spans}
    assert max(it.end_time_unix_nano - it.start_time_unix_nano for it in spans if it.name == "apply shelf_item") > 3e8


def test_spans_over_grpc(shelf, monkeypatch):
    found = []
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "none")
    shelf.environment["OTEL_EXPORTER_OTLP_COMPRESSION"] = "none"

    class Collector(services.TraceServiceServicer):
        def Export(self, request, context):
            found.extend(spans_in(request))
            return messages.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    services.add_TraceServiceServicer_to_server(Collector(), server)
    endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    shelf.run("plan", env={"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"})
    server.stop(0).wait()
    assert found[0].name == "madang plan"


def test_a_refusal_or_a_missing_extra_is_only_a_warning(shelf, monkeypatch):
    with collector(403) as web:
        shelf.environment |= {"OTEL_EXPORTER_OTLP_ENDPOINT": web.url, "OTEL_TRACES_EXPORTER": "otlp"}
        shelf.calls("plan")
        assert "Trace not sent" in shelf.said
        monkeypatch.setitem(sys.modules, "opentelemetry.util.re", None)
        shelf.calls("plan")
        assert '"otel" extra' in shelf.said


@pytest.mark.parametrize(
    "settings",
    [
        {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_COMPRESSION": "zstd"},
        {"OTEL_EXPORTER_OTLP_TIMEOUT": "10s"},
    ],
)
def test_a_wrong_setting_does_not_fail_an_apply(shelf, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with collector() as web:
        shelf.environment |= settings | {"OTEL_EXPORTER_OTLP_ENDPOINT": web.url}
        shelf.calls("apply", "-auto-approve")
    assert "has a value that cannot be used" in shelf.said


def test_the_timeout_is_in_milliseconds(monkeypatch):
    monkeypatch.setattr(
        "opentelemetry.exporter.otlp.proto.http.trace_exporter.OTLPSpanExporter", lambda *_, **named: named["timeout"]
    )
    assert [_exporter({}), _exporter({"OTEL_EXPORTER_OTLP_TIMEOUT": "10000"})] == [3, 10]
