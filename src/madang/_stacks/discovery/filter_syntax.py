"""The language of --filter. A filter is a row of terms with "|" between them, each narrowing the one before."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from typing import TypeAlias

from madang._base.diagnostics import DiagnosticError, Range, failure, suggestion
from madang._base.records import dataclass
from madang._stacks.globs import matcher
from madang._stacks.terragrunt.experiments import unbuilt_experiment

ANY_DEPTH = 10**9
MAX_LENGTH = 4096
_CHOICES = {"type": ("unit", "stack"), "external": ("true", "false")}
_ATTRIBUTES = ("name", "reading", "source", *_CHOICES)
_WORD = r"(?:(?!\.\.\.)[^!|={}\[\]^])+"


@dataclass(frozen=True, slots=True)
class Match:
    key: str  # an attribute, or "path" or "absolute path"
    accepts: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class GitRange:
    before: str | None  # None for the default branch
    after: str = "HEAD"


@dataclass(frozen=True, slots=True)
class Not:
    term: Term


@dataclass(frozen=True, slots=True)
class Related:
    term: Term
    dependents: int  # how many steps to go
    dependencies: int
    keeps_target: bool


Term: TypeAlias = Match | GitRange | Not | Related
Filter: TypeAlias = tuple[Term, ...]


def parse_filter(text: str, where: Range | None = None) -> Filter:
    if len(text) > MAX_LENGTH:
        raise failure("Invalid filter", f"A filter has at most {MAX_LENGTH:,} characters. Split it in several.")
    return _Parser(text, where).whole()


class _Parser:
    def __init__(self, text: str, where: Range | None) -> None:
        self._text = text
        self._rest = text.strip()
        self._where = where

    def whole(self) -> Filter:
        terms = [self._term()]
        while self._take(r"\|"):
            terms.append(self._term())
        if self._rest:
            raise self._syntax_error(f'"{self._rest}" is left over. Put a path that has such signs in braces')
        return tuple(terms)

    def _term(self) -> Term:
        self._refuse_boundary(r"\([^()]*\)\s*\.\.\.")
        dependents = self._depth(r"([0-9]*)\s*\.\.\.")
        keeps_target = not self._take(r"\^")
        if bangs := self._take(r"![!\s]*"):
            term = Not(self._term()) if bangs[0].count("!") % 2 else self._term()
        else:
            term = self._target()
        self._refuse_boundary(r"\.\.\.\s*\(")
        dependencies = self._depth(r"\.\.\.\s*([0-9]*)")
        is_related = dependents or dependencies or not keeps_target
        return Related(term, dependents, dependencies, keeps_target) if is_related else term

    def _refuse_boundary(self, pattern: str) -> None:
        if re.match(pattern, self._rest):
            instead = "For a name with brackets in it, use braces."
            raise DiagnosticError(
                unbuilt_experiment('A "(folder)" beside "..."', "bounded-discovery", self._where, instead)
            )

    def _depth(self, pattern: str) -> int:
        found = self._take(pattern)
        return (int(found[1][:10] or 0) or ANY_DEPTH) if found else 0

    def _target(self) -> Term:
        if self._rest.startswith("["):
            return self._git_range()
        is_braced, word = self._rest.startswith("{"), self._word("a name, a path or an attribute")
        if not is_braced and self._take("="):
            return self._attribute(word, self._word(f'a value for "{word}"'))
        if is_braced or "/" in word or word == ".":
            return self._match("absolute path" if word.startswith("/") else "path", posixpath.normpath(word))
        return self._match("name", word)

    def _attribute(self, key: str, value: str) -> Match:
        if key not in _ATTRIBUTES:
            known = f'there is no attribute "{key}", only {", ".join(_ATTRIBUTES)}'
            raise self._syntax_error(known, suggestion(key, _ATTRIBUTES))
        if value not in _CHOICES.get(key, (value,)):
            raise self._syntax_error(f"{key} is {' or '.join(_CHOICES[key])}")
        return self._match(key, posixpath.normpath(value) if key == "reading" else value)

    def _git_range(self) -> GitRange:
        found = self._take(r"\[([^\]]*)\]")
        ends = [end.strip() for end in found[1].split("...", 1)] if found else [""]
        if not all(ends):
            raise self._syntax_error("a git range is written [main...HEAD] or [main]")
        return GitRange(*ends)

    def _word(self, wanted: str) -> str:
        if self._rest.startswith("{"):
            word = self._braced()
        else:
            word = found[0].strip() if (found := self._take(_WORD)) else ""
        if not word:
            raise self._syntax_error(
                f"{wanted} is missing " + (f'before "{self._rest}"' if self._rest else "at the end")
            )
        return word

    def _braced(self) -> str:
        depth = 0
        for sign in re.finditer(r"\\.|[{}]", self._rest):
            depth += {"{": 1, "}": -1}.get(sign[0], 0)
            if not depth:
                word, self._rest = self._rest[1 : sign.start()], self._rest[sign.end() :].lstrip()
                return word.strip()
        raise self._syntax_error('nothing closes its "{"')

    def _match(self, key: str, pattern: str) -> Match:
        try:
            return Match(key, matcher(pattern))
        except ValueError as problem:
            raise self._syntax_error(str(problem)) from None

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self._rest):
            self._rest = self._rest[found.end() :].lstrip()
        return found

    def _syntax_error(self, reason: str, hint: str = "") -> DiagnosticError:
        return failure("Invalid filter", f'In "{self._text}", {reason}.{hint}', self._where)
