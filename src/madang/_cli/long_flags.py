"""Terragrunt's flag syntax: --name anywhere before "--", and a TG_* variable for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from madang._base.booleans import parse_bool
from madang._base.diagnostics import DiagnosticError, suggestion
from madang._base.records import dataclass
from madang._cli.older_variables import older_setting
from madang._flags.parsing import Flag, Options, usage_error
from madang._stacks.terragrunt.experiments import unbuilt_experiment

_NEVER_FORWARDED = ("all", "non-interactive", "working-dir", "log-level")
# Terragrunt's flags that are part of an experiment which is not built here.
_EXPERIMENTS = {
    "no-hooks": "optional-hooks",
    "no-dependency-outputs": "optional-dependency-outputs",
    "discovery-boundary": "bounded-discovery",
    **dict.fromkeys(("profile-cpu", "profile-mem", "profile-goroutine", "profile-dir"), "profiling"),
}
# Passing over the variables of these would run hooks or units that were meant to be left out.
_WITH_VARIABLES = ("no-hooks", "no-dependency-outputs", "discovery-boundary")


@dataclass(frozen=True, slots=True)
class LongFlag(Flag):
    aliases: tuple[str, ...] = ()
    variable: str | None = None  # if it is not TG_ and the name; empty for none
    repeatable: bool = False  # then its variable holds a list, with commas

    def __str__(self) -> str:
        return f"--{self.name}" + (f"={self.value}" if self.value else "")

    def preset(self, environment: Mapping[str, str]) -> list[str]:
        if self.variable == "":
            return []
        text = environment.get(self.variable or "TG_" + self.name.upper().replace("-", "_"), "")
        older = older_setting(self.name, environment)
        items = f"{text},{older}".split(",") if self.repeatable else [text or older]
        return [f"--{self.name}={item}" for item in items if item]


class LongOptions(Options):
    """Terragrunt's flags on one command line.

    With `forwarding`, a flag that is not known is an argument, as it is meant for the engine's command.
    """

    def __init__(
        self, flags: Sequence[LongFlag], words: Sequence[str], environment: Mapping[str, str], *, forwarding: bool
    ) -> None:
        super().__init__(flags, ())
        names = {name: flag.name for flag in flags for name in (flag.name, *flag.aliases)}
        rest = iter(words)
        for word in rest:
            name, equals, value = word.lstrip("-").partition("=")
            # With one dash and after the command, -parallelism and -no-color are the engine's.
            may_be_forwarded = forwarding and self.arguments and len(name) > 1 and name not in _NEVER_FORWARDED
            is_ours = word.startswith("--" if may_be_forwarded else "-") and name in names
            if word == "--":
                self.arguments += rest
            elif is_ours:
                self.given.append(self._read(f"-{names[name]}{equals}{value}", rest))
            elif word.startswith("--") and name in _EXPERIMENTS:
                raise DiagnosticError(unbuilt_experiment(f"--{name}", _EXPERIMENTS[name]))
            elif word.startswith("-") and word != "-" and not (forwarding and self.arguments):
                hint = suggestion(f"--{name}", (f"--{flag.name}" for flag in flags))
                raise usage_error(f"This command has no flag --{name}.{hint} --help lists them.")
            else:
                self.arguments.append(word)
        for name in _WITH_VARIABLES if forwarding else ():
            variable = "TG_" + name.upper().replace("-", "_")
            if (text := environment.get(variable)) and parse_bool(text) is not False:
                raise DiagnosticError(unbuilt_experiment(variable, _EXPERIMENTS[name]))
        typed = {name for name, _ in self.given}
        for flag in flags:
            if flag.name not in typed:
                self.given += [self._read(word, iter(())) for word in flag.preset(environment)]
