"""fileset's patterns: `*`, `?`, `[class]`, `{one,other}`, `**` for any depth, and `\\` to escape."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple, TypeAlias

from madang._language.eval.functions.definition import FunctionError

_Segment: TypeAlias = str | re.Pattern[str] | None

MAX_ALTERNATIVES: Final = 10_000
_TOKEN: Final = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\*+|.", re.DOTALL)
_CLASS_MEMBER: Final = re.compile(r"(?:\\(.)|(.))(?:-(?:\\(.)|(.)))?", re.DOTALL)


def find_paths(base: Path, pattern: str) -> list[str]:
    """The paths that match, each once, relative to `base` unless the pattern is absolute. Dot files match too."""
    starts: defaultdict[str, list[list[_Segment]]] = defaultdict(list)
    for choice in _usable_alternatives(pattern):
        segments = [_segment(part) for part in choice.split("/") if part not in ("", ".")]
        starts["/" if choice.startswith("/") else ""].append(segments)
    tree = _Tree(base)
    return list({path: None for start, choices in starts.items() for path in tree.walk(start, choices, frozenset())})


def matches_path(pattern: str, path: str) -> bool:
    """Whether `find_paths` would give this path, if it were there."""
    names = [name for name in path.split("/") if name]
    for choice in _usable_alternatives(pattern):
        reached = {0}
        for segment in (_segment(part) for part in choice.split("/") if part not in ("", ".")):
            if segment is None:
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                fits = segment.__eq__ if isinstance(segment, str) else segment.fullmatch
                reached = {at + 1 for at in reached if at < len(names) and fits(names[at])}
        if len(names) in reached:
            return True
    return False


def _usable_alternatives(pattern: str) -> Iterator[str]:
    """Those that can match. Past the pattern's plain folders, an empty name, "." or ".." matches nothing.

    So `{,sub}/*` never starts at the root of the disk. Only a "." that is the whole of those folders counts.
    """
    start = re.split(r"[*?\[{]", pattern, maxsplit=1)[0].rfind("/") + 1
    for choice in _alternatives(pattern):
        *folders, name = choice[start:].split("/")
        if {"", ".", ".."}.isdisjoint([name] if folders == ["."] else [*folders, name]):
            yield choice


def _malformed() -> FunctionError:
    return FunctionError("the pattern has an unclosed or empty bracket, a stray brace or a stray backslash", 1)


def _alternatives(pattern: str) -> list[str]:
    # For each open brace: the spellings before it, and its finished choices.
    outer: list[tuple[list[str], list[str]]] = []
    current = [""]
    for token in _TOKEN.findall(pattern):
        if token == "{":
            outer.append((current, []))
            current = [""]
        elif token == "," and outer:
            outer[-1][1].extend(current)
            current = [""]
        elif token == "}" and outer:
            heads, tails = outer.pop()
            if len(heads) * len(tails + current) > MAX_ALTERNATIVES:
                raise FunctionError(f"the pattern has more than {MAX_ALTERNATIVES:,} alternatives", 1)
            current = [head + tail for head in heads for tail in tails + current]
        elif token in ("}", "[", "\\", "[]", "[!]", "[^]"):
            raise _malformed()
        else:
            current = [text + token for text in current]
    if outer:
        raise _malformed()
    return current


def _segment(text: str) -> _Segment:
    """A plain name, a pattern for a name, or None for any number of folders."""
    if text == "**":
        return None
    tokens = _TOKEN.findall(text)
    if not any(token[0] in "*?[" for token in tokens):
        return "".join(token[-1] for token in tokens)
    pieces = [""]
    for token in tokens:
        if token[0] == "*":
            pieces.append("")
        else:
            pieces[-1] += _one_character(token)
    # Taking the first place where each middle piece fits keeps many stars from costing exponential time.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    return re.compile(pieces[0] + middle + (f".*{pieces[-1]}" if len(pieces) > 1 else ""), re.DOTALL)


def _one_character(token: str) -> str:
    if token[0] != "[":
        return "." if token == "?" else re.escape(token[-1])
    negated = token[1:2] in ("!", "^")
    members = ""
    for escaped_low, low, escaped_high, high in _CLASS_MEMBER.findall(token[1 + negated : -1]):
        first = escaped_low or low
        members += f"{re.escape(first)}-{re.escape(max(first, escaped_high or high))}"
    if not members:
        raise _malformed()
    return f"[{'^' * negated}{members}]"


class _Listing(NamedTuple):
    names: list[str]
    folders: list[str]  # with the links, which may lead to one


class _Tree:
    """The files under a folder. No folder is listed twice."""

    def __init__(self, base: Path) -> None:
        self._base = os.fspath(base)
        self._listings: dict[str, _Listing] = {}

    def walk(self, path: str, choices: list[list[_Segment]], entered: frozenset[str]) -> Iterator[str]:
        """What any of the choices matches from `path` on. Those that start alike go their way together."""
        rests: defaultdict[_Segment, list[list[_Segment]]] = defaultdict(list)
        for choice in choices:
            if choice:
                rests[choice[0]].append(choice[1:])
        if not all(choices) and os.path.lexists(posixpath.join(self._base, path)):
            yield path
        folder = posixpath.join(path, "")
        for segment, rest in rests.items():
            if segment is None:
                yield from self._at_any_depth(path, rest, entered)
            elif isinstance(segment, str):
                yield from self.walk(folder + segment, rest, entered)
            else:
                for name in filter(segment.fullmatch, self._list(path).names):
                    yield from self.walk(folder + name, rest, entered) if any(rest) else (folder + name,)

    def _at_any_depth(self, path: str, choices: list[list[_Segment]], entered: frozenset[str]) -> Iterator[str]:
        place = posixpath.join(self._base, path)
        if entered or os.path.isdir(place):
            yield from self.walk(path, choices, entered)
        listing = self._list(path)
        # Links to folders are followed, but not round a loop.
        if listing.names and (real := os.path.realpath(place)) not in entered:
            matches_files = any(all(segment is None for segment in choice) for choice in choices)
            for name in listing.names if matches_files else listing.folders:
                yield from self._at_any_depth(posixpath.join(path, name), choices, entered | {real})

    def _list(self, path: str) -> _Listing:
        if path not in self._listings:
            try:
                # With the dot, a folder that may be read but not entered fails too.
                entries = list(os.scandir(posixpath.join(self._base, path, ".")))
                folders = [entry.name for entry in entries if entry.is_symlink() or entry.is_dir()]
            except (OSError, ValueError):  # as for Terraform and OpenTofu, what cannot be listed holds no match
                entries, folders = [], []
            self._listings[path] = _Listing([entry.name for entry in entries], folders)
        return self._listings[path]
