"""Finding a built-in function by name. A family's module is imported when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Final

from madang._lang.functions.definition import Function

_FAMILIES: Final[dict[str, str]] = {}
_FAMILY_OF: Final = {name: family for family, names in _FAMILIES.items() for name in names.split()}


@dataclass(frozen=True, slots=True)
class FunctionContext:
    """All that functions may know of the world outside their arguments."""

    base_dir: Path  # relative paths start here
    environment: Mapping[str, str]
    pure_only: bool = False  # a result that differs from call to call is unknown instead
    plan_timestamp: str | None = None
    extra: Callable[[str], Function | None] | None = None  # provider functions, for templates


class FunctionTable:
    def __init__(self, context: FunctionContext) -> None:
        self.context = context
        self._loaded: dict[str, Function] = {}

    def get(self, name: str) -> Function | None:
        name = name.removeprefix("core::")
        if name not in self._loaded:
            if name not in _FAMILY_OF:
                return None
            family = import_module(f"{__package__}.{_FAMILY_OF[name]}").FAMILY
            function = family.functions[name]
            if name in family.contextual:
                function = replace(function, implementation=partial(function.implementation, self))
            self._loaded[name] = function
        return self._loaded[name]

    def names(self) -> list[str]:
        return sorted(_FAMILY_OF)
