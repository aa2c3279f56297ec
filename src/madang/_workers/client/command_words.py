"""The engine's command as each kind of step is to run it, with the files that it names sent along."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from madang._base.diagnostics import failure
from madang._flags.parsing import Options, preset_words, usage_error
from madang._flags.tables import SYNTAX

COMMANDS: Final = ("plan", "apply", "destroy", "refresh", "validate", "output")
_LOCAL_ONLY: Final = {
    "out": " Save the plans with --out-dir.",
    **dict.fromkeys(("generate-config-out", "generate-moves-out", "json-into", "state", "state-out", "backup"), ""),
}
_NAME_FILES: Final = ("var-file", "target-file", "exclude-file", "backend-config")
_ONLY_FOR_APPLY: Final = ("auto-approve", "acknowledge", "suppress-forget-errors")

Place = Callable[[Path], str]


def check_command(words: Sequence[str], environment: Mapping[str, str]) -> None:
    """Refuse what would fail in every unit, or leave its result on a worker's disk."""
    if (command := words[0]) not in COMMANDS:
        raise failure("Not for workers", f'They run {", ".join(COMMANDS)}. Run "{command}" without --temporal.')
    for word in (*preset_words(command, environment), *words):
        if word.startswith("-") and (name := word.lstrip("-").partition("=")[0]) in _LOCAL_ONLY:
            raise usage_error(f"-{name} names a file, and a worker keeps none.{_LOCAL_ONLY[name]}")
    if command in SYNTAX and SYNTAX[command].parse(command, words[1:], environment, anywhere=True).arguments:
        raise usage_error("To apply saved plans on workers, name their folder with --out-dir.")


class CommandWords:
    """`words` is by kind of step. `presets` is by command, and has what TF_CLI_ARGS adds to it."""

    def __init__(
        self, typed: Sequence[str], environment: Mapping[str, str], folder: Path, place: Place, *, in_two_steps: bool
    ) -> None:
        self._folder, self._place = folder, place
        command, preset = typed[0], preset_words(typed[0], environment)
        self.words = {"run": [command, *self._flags(command, typed[1:])]}
        self.presets = {
            "init": list(self._with_files(preset_words("init", environment))),
            command: self._flags(command, preset),
        }
        if in_two_steps:
            mode = ["-destroy"] * (command == "destroy")
            # With -converge, the apply of a saved plan would go on to rounds that nobody has approved.
            for kind, left_out in (("plan", _ONLY_FOR_APPLY), ("apply", ("converge",))):
                self.words[kind] = [kind, *mode, *self._flags(command, typed[1:], left_out)]
                self.presets[kind] = self._flags(command, preset, left_out)

    def _flags(self, command: str, words: Sequence[str], left_out: Sequence[str] = ()) -> list[str]:
        if command not in SYNTAX:
            return list(self._with_files(words))
        options = Options(flags := SYNTAX[command].all_flags, words, anywhere=True)
        switches = {flag.name for flag in flags if flag.value is None}
        return [
            f"-{name}" if name in switches and text == "true" else f"-{name}={self._value(name, text)}"
            for name, text in options.given
            if name not in left_out
        ]

    def _with_files(self, words: Sequence[str]) -> Iterator[str]:
        for before, word in zip(["", *words], words, strict=False):
            flag, equals, text = word.partition("=")
            if word.startswith("-") and equals:
                yield f"{flag}={self._value(flag.lstrip('-'), text)}"
            else:
                yield self._value(before.lstrip("-"), word) if before.startswith("-") else word

    def _value(self, flag: str, text: str) -> str:
        """A relative path of any other flag starts at each unit, and so is among its own files."""
        if flag == "policy" or (flag in _NAME_FILES and os.path.isabs(text)):
            return self._place(self._folder / text)
        return text
