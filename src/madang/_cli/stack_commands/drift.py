"""Writing a tree's drift report to the file that --drift-report names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from madang._base.files import write_atomically
from madang._cli.stack_call import StackCall
from madang._install.os_errors import os_errors_as
from madang._language.values.json_codec import format_json
from madang._render.drift_report import Finding, drift_json


def write_drift_report(call: StackCall, units: Mapping[str, Sequence[Finding] | None]) -> None:
    if name := call.options.text("drift-report"):
        with os_errors_as("Cannot write the drift report"):
            (call.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(call.folder / name, (format_json(drift_json(units), 2) + "\n").encode(), mode=0o644)
