"""What the expressions in a unit's files can learn about the run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from madang._base.booleans import parse_bool
from madang._base.diagnostics import Diagnostics
from madang._base.records import dataclass, field
from madang._language.values.redaction import Redactor

CONFIG_NAME = "terragrunt.hcl"
JSON_CONFIG_NAME = "terragrunt.hcl.json"
STACK_NAME = "terragrunt.stack.hcl"
VALUES_NAME = "terragrunt.values.hcl"
AUTOINCLUDE_NAME = "terragrunt.autoinclude.hcl"
STACK_AUTOINCLUDE_NAME = "terragrunt.autoinclude.stack.hcl"
CACHE_NAME = ".terragrunt-cache"
GENERATED_NAME = ".terragrunt-stack"


@dataclass(frozen=True, slots=True, kw_only=True)
class StackContext:
    folder: Path  # absolute: where the run was started, or --working-dir
    environment: Mapping[str, str] = field(repr=False)
    say: Callable[[Path, str], None]  # shows a line that a program printed for the unit in that folder
    diagnostics: Diagnostics = field(default_factory=Diagnostics)  # for warnings
    redactor: Redactor = field(default_factory=Redactor)
    arguments: tuple[str, ...] = field(default=(), repr=False)  # the engine's command and its flags
    implied_flags: tuple[str, ...] = ()  # those that the run adds to what was typed
    config_name: str = CONFIG_NAME
    features: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    with_roots: bool = False  # whether plain roots are units even beside those of Terragrunt
    source_map: Mapping[str, str] = field(default_factory=dict)
    download_dir: Path | None = None
    started_in: Path | None = None  # where `abspath` starts, if --working-dir made `folder` another

    @property
    def command(self) -> str:
        return command_of(self.arguments)


def command_of(words: Sequence[str]) -> str:
    return next(iter(as_blocks_see(words)), "")


def as_blocks_see(words: Sequence[str]) -> tuple[str, ...]:
    """The command as hooks, mocks and the other blocks see it: `apply -destroy` is destroy."""
    if words and words[0] == "apply" and is_destroying(words):
        return ("destroy", *(word for word in words[1:] if not _is_destroy_flag(word)))
    return tuple(words)


def is_destroying(words: Sequence[str]) -> bool:
    return "destroy" in words[:1] or any(map(_is_destroy_flag, words))


def _is_destroy_flag(word: str) -> bool:
    name, _, value = word.partition("=")
    return name in ("-destroy", "--destroy") and parse_bool(value or "true") is True
