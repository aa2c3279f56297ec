"""Running the engine's commands for units, in this process, with each unit's name on its lines."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path

from madang._base.diagnostics import Diagnostic, failure, suggestion
from madang._base.records import dataclass, field
from madang._cli.command_table import COMMANDS, find_command, load_command
from madang._cli.dispatch import open_frontend, run_command
from madang._cli.terminal.console import Lines, Terminal
from madang._cli.terminal.view import View
from madang._flags import HELP_FLAGS
from madang._flags.parsing import Options, usage_error
from madang._language.values.json_codec import format_json
from madang._language.values.redaction import Redactor
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.services import InUnit, Services
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.unit_names import place_name


@dataclass(kw_only=True)
class UnitFrontend:
    terminal: Terminal
    environment: Mapping[str, str]
    redactor: Redactor
    root: Path | None  # what names are relative to
    names_lines: bool = False
    stdout_is_data: bool = False
    as_json: bool = False
    notes: bool = True
    assume_yes: bool = False
    may_ask: bool = True
    shows_stdout: bool = True
    in_unit: InUnit | None = None
    instead: Callable[[OperationSettings], None] | None = None  # is called in place of a command that has no request
    running: dict[Path, OperationSettings] = field(default_factory=dict)  # the units that are ready, by real folder
    _asking: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def serving(self, call: EngineCall, options: Options, settings: OperationSettings) -> Iterator[Services]:
        with (
            self._running(call) as base,
            open_frontend(call.words[0], options, base, _UnitTerminal(self, call.unit, call.capture)) as (
                _,
                services,
            ),
        ):
            yield services

    def run_printing_command(self, call: EngineCall) -> int:
        if self.instead:
            call.check_first(call.base)
            self.instead(call.base.settings)
            return 0
        words = ["version"] if call.words[0].lstrip("-") in ("v", "version") else call.words
        name = find_command(words)
        if name is None:
            hint = suggestion(" ".join(words[:2]), COMMANDS) or suggestion(words[0], COMMANDS)
            raise usage_error(f'The engine has no command "{words[0]}".{hint}')
        terminal = _UnitTerminal(self, call.unit, call.capture)
        rest = words[len(name.split()) :]
        if HELP_FLAGS.intersection(rest):
            terminal.out(load_command(name).help(name))
            return 0
        with self._running(call) as base:
            return run_command(
                name,
                rest,
                base,
                terminal,
                flags_anywhere=True,
                check_first=call.check_first,
                take_report=call.take_report,
            )

    @contextmanager
    def _running(self, call: EngineCall) -> Iterator[OperationContext]:
        """The call's context, with a way into other units. Meanwhile they have one into this."""
        folder = call.unit.resolve()
        if call.words[0] != "init":
            self.running[folder] = call.base.settings
        try:
            yield call.base.with_services(in_unit=self.in_unit)
        finally:
            self.running.pop(folder, None)

    def show(self, unit: Path | None, text: str, stream: OutputKind) -> None:
        if self.notes or stream is not OutputKind.NOTE:
            self.write(unit, f"{text}\n", stream)

    def report(self, unit: Path | None, diagnostics: Iterable[Diagnostic]) -> None:
        if found := list(diagnostics):
            view = View(_UnitTerminal(self, unit), Options((), ()), self.environment, self.redactor, json_lines=False)
            view.diagnostics(found, beside_data=True)

    def confirm(self, question: str) -> bool:
        if not self.assume_yes and not self.may_ask:
            detail = "TF_INPUT says that nobody can be asked, which is no approval. To say yes, add --non-interactive."
            raise failure("Approval needed", f"{question}\n{detail}")
        return self.assume_yes or self.ask(None, question, "'yes' or 'y' agrees.").strip().lower() in ("y", "yes")

    def ask(self, unit: Path | None, question: str, description: str, *, secret: bool = False) -> str:
        with self._asking:
            return self.terminal.ask(self.prefix(unit) + question.lstrip("\n"), description, secret=secret)

    def write(self, unit: Path | None, text: str, stream: OutputKind) -> None:
        if stream is OutputKind.OUT and not self.shows_stdout:
            return
        if stream is not OutputKind.OUT or not self.stdout_is_data:
            if self.as_json:
                level = "info" if stream is OutputKind.NOTE else f"std{stream.name.lower()}"
                about = {
                    "time": datetime.now().astimezone().isoformat(),
                    "level": level,
                    "working-dir": str(unit or ""),
                }
                text = format_json(about | {"msg": text.removesuffix("\n")}) + "\n"
            elif prefix := self.prefix(unit):
                text = "".join(f"{prefix}{line}".rstrip(" ") + "\n" for line in text.removesuffix("\n").split("\n"))
        (self.terminal.out if stream is OutputKind.OUT else self.terminal.err)(text, "")

    def prefix(self, unit: Path | None) -> str:
        if unit is None or not self.names_lines:
            return ""
        return _prefix(unit, self.root)


@cache
def _prefix(unit: Path, root: Path | None) -> str:
    return f"[{place_name(unit, root) if root else unit}] "


@dataclass(frozen=True, slots=True)
class _UnitTerminal:
    frontend: UnitFrontend
    unit: Path | None
    capture: Callable[[str], None] | None = None
    _named: dict[Lines, Lines] = field(default_factory=dict)

    def out(self, text: str, end: str = "\n") -> None:
        if self.capture:
            self.capture(text + end)
        elif text + end:
            self.frontend.write(self.unit, text + end, OutputKind.OUT)

    def err(self, text: str, end: str = "\n") -> None:
        self.frontend.write(self.unit, text + end, OutputKind.ERR)

    def pin(self, lines: Lines) -> None:
        self._named[lines] = lambda: [self.frontend.prefix(self.unit) + line for line in lines()]
        self.frontend.terminal.pin(self._named[lines])

    def unpin(self, lines: Lines) -> None:
        self.frontend.terminal.unpin(self._named.pop(lines))

    def flush(self) -> None:
        self.frontend.terminal.flush()

    def ask(self, question: str, description: str, *, secret: bool = False) -> str:
        return self.frontend.ask(self.unit, question, description, secret=secret)
