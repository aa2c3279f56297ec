"""The diagnostic log that TF_LOG asks for. madang's own lines name things and never hold a value."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF")


class Log:
    """`part` is CORE or PROVIDER, each of which has a TF_LOG_ variable of its own."""

    def __init__(self, folder: Path, environment: Mapping[str, str], part: str = "CORE") -> None:
        level = (environment.get(f"TF_LOG_{part}") or environment.get("TF_LOG") or "OFF").upper()
        self.is_on = level != "OFF"
        self._as_json = level == "JSON"
        self._shown = _LEVELS[_LEVELS.index(level) if level in _LEVELS else 0 :]
        self._file = folder / name if (name := environment.get("TF_LOG_PATH")) else None

    def note(self, level: str, text: str) -> None:
        if level in self._shown:
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            record = {"@level": level.lower(), "@message": text, "@timestamp": time}
            self.write(
                f"{json.dumps(record) if self._as_json else f'{time} [{level}] {text}'}\n".encode(errors="replace")
            )

    def write(self, data: bytes) -> None:
        if not self.is_on:
            return
        with suppress(OSError):
            if self._file is None:
                os.write(2, data)
            else:
                with open(self._file, "ab", opener=lambda path, how: os.open(path, how, 0o600)) as file:
                    file.write(data)
