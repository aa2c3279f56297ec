"""The flag syntax of Terraform and OpenTofu: -name, -name=value, -name value and -switch=false, before any argument."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from madang._base.booleans import parse_bool
from madang._base.diagnostics import DiagnosticError, failure, suggestion
from madang._base.durations import seconds_in
from madang._base.records import dataclass


@dataclass(frozen=True, slots=True)
class Flag:
    name: str
    help: str
    value: str | None = None  # the placeholder of its value in the help; None for a switch
    default: bool = False  # of a switch

    def __str__(self) -> str:
        return f"-{self.name}" + (f"={self.value}" if self.value else "=false" if self.default else "")


def usage_error(detail: str) -> DiagnosticError:
    return failure("Invalid command line", detail)


class Options:
    """The flags and arguments of one command line. A flag that the command does not have reads as unset."""

    def __init__(self, flags: Sequence[Flag], words: Sequence[str], *, anywhere: bool = False) -> None:
        self.given: list[tuple[str, str]] = []  # in order
        self.arguments: list[str] = []
        self._flags = {flag.name: flag for flag in flags}
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.arguments += rest
            elif word == "-no-color" or (word.startswith("-") and word != "-" and (anywhere or not self.arguments)):
                self.given.append(self._read(word, rest))
            else:
                self.arguments.append(word)

    def _read(self, word: str, rest: Iterator[str]) -> tuple[str, str]:
        name, has_value, value = word.removeprefix("-").removeprefix("-").partition("=")
        if name not in self._flags:
            hint = suggestion(f"-{name}", (f"-{known}" for known in self._flags))
            raise usage_error(f"This command has no flag -{name}.{hint} -help lists them.")
        if self._flags[name].value is None:
            if has_value and parse_bool(value) is None:
                raise usage_error(f"-{name} is true or false.")
            return name, value.lower() or "true"
        following = value if has_value else next(rest, None)
        if following is None:
            raise usage_error(f"A value must follow, as in {self._flags[name]}.")
        return name, following

    def has(self, flag: Flag) -> bool:
        """Whether the command takes this very flag, and not just one of its name."""
        return self._flags.get(flag.name) is flag

    def all(self, name: str) -> list[str]:
        return [value for given, value in self.given if given == name]

    def text(self, name: str) -> str | None:
        return next(reversed(self.all(name)), None)

    def switch(self, name: str, otherwise: bool = False) -> bool:
        """Whether a switch is on. `otherwise` is for a command that does not have it."""
        text = self.text(name)
        return bool(parse_bool(text)) if text else self._flags[name].default if name in self._flags else otherwise

    def path(self, name: str) -> str | None:
        """The path that a flag names. None also where a command has a switch of that name."""
        return self.text(name) if name in self._flags and self._flags[name].value else None

    def count(self, name: str, default: int) -> int:
        text = self.text(name)
        if text is not None and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
            raise usage_error(f"-{name} is a whole number from 1 up.")
        return int(text or default)

    def seconds(self, name: str) -> float:
        seconds = seconds_in(self.text(name) or "0")
        if seconds is None:
            raise usage_error(f"-{name} is a duration with units, such as 30s or 1m30s.")
        return seconds


NO_COLOR = Flag("no-color", "Write no colour codes.")


@dataclass(frozen=True, slots=True)
class Syntax:
    """The flags and arguments of one command."""

    flags: Sequence[Flag] = ()
    arguments: str = ""  # as in the usage line: "SOURCE DESTINATION", "[NAME]", "ADDRESS..."

    @property
    def all_flags(self) -> list[Flag]:
        return [*self.flags, NO_COLOR]

    def usage(self, name: str) -> str:
        return f"madang [-chdir=DIR] {name} [FLAGS] {self.arguments}".rstrip()

    def parse(self, name: str, words: Sequence[str], environment: Mapping[str, str], *, anywhere: bool) -> Options:
        """Read the words after the command's name, with those of TF_CLI_ARGS before them."""
        options = Options(self.all_flags, [*preset_words(name, environment), *words], anywhere=anywhere)
        names = self.arguments.split()
        required, count = sum(not word.startswith("[") for word in names), len(options.arguments)
        if count < required or (count > len(names) and "..." not in self.arguments):
            is_misplaced = any(word.startswith("-") for word in options.arguments)
            hint = " Flags go before arguments." if is_misplaced else ""
            raise usage_error(f"The number of arguments is wrong.{hint}\n  {self.usage(name)}")
        return options


def flag_values(words: Sequence[str], *names: str) -> Iterator[tuple[str, str]]:
    """Each of these flags among a command's words, with its value. The other words are not checked."""
    rest = iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag.startswith("-") and (name := flag[1:].removeprefix("-")) in names:
            yield name, value if equals else next(rest, "")


def preset_words(command: str, environment: Mapping[str, str]) -> list[str]:
    """The words that TF_CLI_ARGS and its per-command form add."""
    words = []
    for variable in ("TF_CLI_ARGS_" + command.replace(" ", "_").replace("-", "_"), "TF_CLI_ARGS"):
        try:
            words += shlex.split(environment.get(variable, ""))
        except ValueError as problem:
            raise usage_error(f"{variable} cannot be split into words: {problem}.") from None
    return words
