"""What a provisioner is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from madang._values.model import Value


@dataclass(frozen=True, slots=True)
class ProvisionerCall:
    """The values are known and unmarked. Failure is a DiagnosticError; an interrupt is a cancellation."""

    config: Mapping[str, Value] = field(repr=False)
    connection: Mapping[str, Value] | None = field(repr=False)
    folder: Path
    environment: Mapping[str, str] = field(repr=False)
    say: Callable[[str], None]  # one line of output
    secret: bool  # whether the configuration has a marked value, so that errors must not quote it or its output
