"""The library's arguments, turned into the engine's."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeAlias, TypeVar

from madang._base.diagnostics import DiagnosticError, failure
from madang._language.config.inputs import Assignment, InputSource, VariableFile
from madang._language.eval.address_syntax import AddressError, parse_instance, parse_target
from madang._language.eval.target_patterns import parse_selector
from madang._language.values.json_codec import format_json, to_json
from madang._language.values.model import Value, type_of
from madang._plans.model import PlanMode, PlanOptions
from madang._policy.views.values import from_python

T = TypeVar("T")

FilePath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]
Variables: TypeAlias = Mapping[str, object]


def invalid(detail: str) -> DiagnosticError:
    return failure("Invalid argument", detail)


def text_of(given: object, what: str) -> str:
    if not isinstance(given, str):
        raise invalid(f"{what} is given as text.")
    return given


def existing(folder: Path) -> Path:
    """Raise unless the folder exists. The engine's own message would name it only by a dot."""
    if not folder.is_dir():
        raise failure("Unreadable module folder", f"There is no folder {folder}.")
    return folder


def texts(given: Paths) -> list[str]:
    """An argument as a list of strings. One alone counts as a list of one, where Python would take its letters."""
    items = [given] if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise invalid("Addresses, names and paths are given as text, or as a list of texts.")
    return [os.fspath(item) for item in items]


def values_of(given: Variables | None, what: str) -> dict[str, Value]:
    if not isinstance(given, Mapping | None) or not all(isinstance(name, str) for name in given or ()):
        raise invalid(f"{what} is a dict from names to values.")
    try:
        return {name: from_python(value, f"{what}[{name!r}]") for name, value in (given or {}).items()}
    except ValueError as problem:
        raise invalid(f"{problem}.") from None


def input_sources(variables: Variables | None, var_files: Paths = ()) -> tuple[InputSource, ...]:
    assignments = [Assignment(name, value, parsed=True) for name, value in values_of(variables, "variables").items()]
    return (*map(VariableFile, texts(var_files)), *assignments)


def backend_settings(given: Variables | Paths) -> list[str]:
    if not isinstance(given, Mapping):
        return texts(given)
    values = values_of({name: value for name, value in given.items() if value is not None}, "backend_config")
    return [
        f"{name}={value if isinstance(value, str) else format_json(to_json(value, type_of(value)))}"
        for name, value in values.items()
    ]


def addresses(parse: Callable[[str], T], given: Iterable[str]) -> tuple[T, ...]:
    parsed = []
    for text in texts(given):
        try:
            parsed.append(parse(text))
        except AddressError as problem:
            raise invalid(f'"{text}" is not a valid address. {problem}') from None
    return tuple(parsed)


def plan_options(
    *,
    targets: Iterable[str] | None,
    excludes: Iterable[str],
    refresh: bool,
    minimal_refresh: bool = False,
    replace: Iterable[str] = (),
    destroy: bool = False,
    refresh_only: bool = False,
    converge: bool = False,
    invoke: str | None = None,
) -> PlanOptions:
    if destroy and refresh_only:
        raise invalid("Choose one of destroy and refresh_only.")
    options = PlanOptions(
        PlanMode.DESTROY if destroy else PlanMode.REFRESH_ONLY if refresh_only else PlanMode.NORMAL,
        refresh,
        addresses(parse_selector, () if targets is None else targets),
        addresses(parse_selector, excludes),
        addresses(parse_instance, replace),
        converge,
        minimal_refresh=minimal_refresh,
    )
    if targets is not None and not options.targets:
        raise invalid("targets is empty, and with no target the plan would cover everything. For that, give None.")
    if invoke is not None:
        if destroy:
            raise invalid("Choose one of destroy and invoke.")
        options = options.invoking(addresses(parse_target, text_of(invoke, "invoke"))[0])
    if conflict := options.conflict:
        raise invalid(conflict)
    return options
