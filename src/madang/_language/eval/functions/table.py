"""Finding a built-in function by name. Its module is imported when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Final

from madang._base.records import dataclass, field, replace
from madang._language.eval.functions.definition import Function
from madang._language.eval.functions.remembered import RememberedResults

_NAMES_BY_MODULE: Final = {
    "assumptions": "assumeequal assumelistlength assumelistlengthmax assumelistlengthmin assumemaplength "
    "assumemaplengthmax assumemaplengthmin assumenotnull assumesetlength assumesetlengthmax assumesetlengthmin "
    "assumestringprefix",
    "control": "can ephemeralasnull issensitive nonsensitive sensitive try tobool tolist tomap tonumber toset tostring",
    "crypto": "base64sha256 base64sha512 bcrypt filebase64sha256 filebase64sha512 filemd5 filesha1 "
    "filesha256 filesha512 md5 rsadecrypt sha1 sha256 sha512 uuid uuidv5",
    "dates": "formatdate plantimestamp timeadd timecmp timestamp",
    "documents": "csvdecode jsondecode jsonencode yamldecode yamlencode",
    "encoding": "base64decode base64encode base64gunzip base64gzip textdecodebase64 textencodebase64 "
    "urldecode urlencode",
    "files": "abspath basename dirname file filebase64 fileexists fileset pathexpand",
    "formatting": "format formatlist",
    "lists": "chunklist coalescelist compact concat distinct element flatten matchkeys range reverse slice sort",
    "maps": "keys lookup merge transpose values zipmap",
    "network": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "numeric": "abs ceil floor log max min parseint pow signum sum",
    "regexes": "regex regexall replace",
    "queries": "alltrue anytrue coalesce contains index length one",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": "chomp endswith indent join lower split startswith strcontains strrev substr title trim "
    "trimprefix trimspace trimsuffix upper",
    "templates": "templatefile templatestring",
}
_MODULE_OF: Final = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
_REMEMBERED: Final = ("base64gzip", "csvdecode", "jsondecode", "yamldecode")


def group_of(name: str) -> str | None:
    """The module that defines a built-in function."""
    return _MODULE_OF.get(name)


@dataclass(frozen=True, slots=True)
class FunctionContext:
    """All that functions may know of the world outside their arguments."""

    base_dir: Path  # relative paths start here
    environment: Mapping[str, str]
    pure_only: bool = False  # a result that differs from call to call is unknown instead
    plan_timestamp: str | None = None
    extra: Callable[[str], Function | None] | None = None  # provider functions, for templates
    remembered: RememberedResults = field(default_factory=RememberedResults, repr=False, compare=False)


class FunctionTable:
    """The built-in functions, bound to one context."""

    def __init__(self, context: FunctionContext, template_depth: int = 0) -> None:
        self.context = context
        self.template_depth = template_depth
        self._loaded: dict[str, Function] = {}

    def get(self, name: str) -> Function | None:
        name = name.removeprefix("core::")
        if name not in self._loaded:
            if name not in _MODULE_OF:
                extra = self.context.extra
                return extra(name) if extra and self.template_depth else None
            group = import_module(f"{__package__}.{_MODULE_OF[name]}").FUNCTIONS
            function = group.functions[name]
            if name in group.contextual:
                function = replace(function, implementation=partial(function.implementation, self))
            elif name in _REMEMBERED:
                recalling = partial(self.context.remembered.call, name, function.implementation)
                function = replace(function, implementation=recalling)
            self._loaded[name] = function
        return self._loaded[name]

    def names(self) -> list[str]:
        return sorted(_MODULE_OF)

    @cached_property
    def in_template(self) -> FunctionTable:
        """The functions of a template that one of these functions renders."""
        return FunctionTable(self.context, self.template_depth + 1)
