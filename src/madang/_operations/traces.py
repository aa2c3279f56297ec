"""Sending an operation's timings as OpenTelemetry spans. They hold names and times, and no value or message."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import requires
from typing import TYPE_CHECKING, Final

from madang._base.diagnostics import Diagnostic, warning
from madang._base.extras import install_command
from madang._base.version import VERSION
from madang._engine.walk.timings import Timings
from madang._operations.requests import OperationSettings

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.trace.export import SpanExporter

_BATCH: Final = 512
# The exporters' own ten seconds would be added to every unit of a run whose collector is down.
_TIMEOUT_MILLISECONDS: Final = 3000
_SUMMARY: Final = "Trace not sent"
_SILENCE: Final = logging.NullHandler()


def send_trace(
    command: str, settings: OperationSettings, timings: Timings, hide: Callable[[str], str], *, succeeded: bool
) -> Iterator[Diagnostic]:
    """Send the spans, once the work is over and every secret is known. Whatever goes wrong is only a warning."""
    environment = settings.environment
    # Their messages can quote the headers, which hold the collector's token.
    logging.getLogger("opentelemetry").addHandler(_SILENCE)
    try:
        exporter = _exporter(environment)
        spans = _spans(command, settings, timings, hide, succeeded)
    except ImportError:
        # An endpoint alone may be meant for other programs.
        if environment.get("OTEL_TRACES_EXPORTER"):
            yield warning(
                _SUMMARY, f'That needs madang\'s "otel" extra:\n  {install_command(requires("madang"), "otel")}'
            )
        return
    except Exception:  # The SDK refuses its settings with errors of many kinds.
        yield warning(_SUMMARY, "One of the OTEL_* variables has a value that cannot be used.")
        return
    from opentelemetry.sdk.trace.export import SpanExportResult

    try:
        batches = (spans[start : start + _BATCH] for start in range(0, len(spans), _BATCH))
        is_sent = all(exporter.export(batch) is SpanExportResult.SUCCESS for batch in batches)
        exporter.shutdown()
    except Exception:
        is_sent = False
    if not is_sent:
        yield warning(_SUMMARY, "The collector could not be reached, or refused it. Check the OTEL_* variables.")


def _exporter(environment: Mapping[str, str]) -> SpanExporter:
    from opentelemetry.util.re import parse_env_headers

    def setting(name: str) -> str:
        return environment.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environment.get(f"OTEL_EXPORTER_OTLP_{name}", "")

    headers = dict(parse_env_headers(setting("HEADERS"), liberal=True)) or None
    # The specification counts milliseconds, as OpenTofu and Terragrunt do. Python's SDK would take them for seconds.
    endpoint, timeout = setting("ENDPOINT") or None, int(setting("TIMEOUT") or _TIMEOUT_MILLISECONDS) / 1000
    if setting("PROTOCOL") == "grpc":
        from grpc import Compression
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

        # Left to itself, this exporter refuses the specification's "none".
        compression = Compression.NoCompression if setting("COMPRESSION") == "none" else None
        return GrpcExporter(endpoint, headers=headers, timeout=timeout, compression=compression)
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    if endpoint and not environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        endpoint = f"{endpoint.rstrip('/')}/v1/traces"
    return OTLPSpanExporter(endpoint, headers=headers, timeout=timeout)


def _spans(
    command: str, settings: OperationSettings, timings: Timings, hide: Callable[[str], str], succeeded: bool
) -> Sequence[ReadableSpan]:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from opentelemetry.trace import StatusCode, set_span_in_context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    def at(seconds: float) -> int:
        return round((timings.epoch + seconds) * 1e9)

    environment, collected = settings.environment, InMemorySpanExporter()
    service = {"service.name": environment.get("OTEL_SERVICE_NAME") or "madang", "service.version": VERSION}
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(collected))
    tracer, end = provider.get_tracer("madang", VERSION), timings.now()
    carried = {name.lower(): environment[name] for name in ("TRACEPARENT", "TRACESTATE") if name in environment}
    outside = TraceContextTextMapPropagator().extract(carried)
    root = tracer.start_span(
        f"madang {command}", outside, attributes={"madang.folder": str(settings.folder)}, start_time=at(0)
    )
    root.set_status(StatusCode.OK if succeeded else StatusCode.ERROR)
    for phase in timings.phases:
        span = tracer.start_span(phase.name, set_span_in_context(root), start_time=at(phase.start))
        inside = set_span_in_context(span)
        for call in phase.calls:
            about = {"madang.provider": hide(str(call.provider)), "madang.method": call.method}
            about |= {"madang.resource": hide(str(call.address))} if call.address else {}
            name = (
                f"{call.method} {call.address.instance.resource.type if call.address else call.provider.source.short}"
            )
            tracer.start_span(name, inside, attributes=about, start_time=at(call.start)).end(at(call.end))
        for step in phase.critical_path:
            about = {"madang.step": hide(step.name)}
            tracer.start_span("critical path", inside, attributes=about, start_time=at(step.start)).end(at(step.end))
        span.end(at(phase.end))
    root.end(at(end))
    # The root goes first, in case a later batch is refused.
    return collected.get_finished_spans()[::-1]
