"""fileset's patterns: `*`, `?`, `[class]`, `{one,other}`, `**` for any depth, and `\\` to escape."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from madang._language.eval.functions.definition import FunctionError

MAX_ALTERNATIVES: Final = 10_000
_TOKEN: Final = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\*+|.", re.DOTALL)
_CLASS_MEMBER: Final = re.compile(r"(?:\\(.)|(.))(?:-(?:\\(.)|(.)))?", re.DOTALL)


def find_paths(base: Path, pattern: str) -> Iterator[str]:
    """The paths that match, relative to `base` unless the pattern is absolute. Dot files match too."""
    for choice in _alternatives(pattern):
        segments = [_segment(part) for part in choice.split("/") if part]
        yield from _walk(base, "/" if choice.startswith("/") else "", segments, frozenset())


def matches_path(pattern: str, path: str) -> bool:
    """Whether `find_paths` would give this path, if it were there."""
    names = [name for name in path.split("/") if name]
    for choice in _alternatives(pattern):
        reached = {0}
        for segment in (_segment(part) for part in choice.split("/") if part):
            if segment is None:
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                fits = segment.__eq__ if isinstance(segment, str) else segment.fullmatch
                reached = {at + 1 for at in reached if at < len(names) and fits(names[at])}
        if len(names) in reached:
            return True
    return False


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


def _segment(text: str) -> str | re.Pattern[str] | None:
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


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):  # as for Terraform and OpenTofu, what cannot be listed holds no match
        return []


def _walk(
    base: Path, path: str, segments: Sequence[str | re.Pattern[str] | None], entered: frozenset[str]
) -> Iterator[str]:
    if not segments:
        if os.path.lexists(base / path):
            yield path
        return
    segment, rest = segments[0], segments[1:]
    if segment is None:
        if entered or (base / path).is_dir():
            yield from _walk(base, path, rest, entered)
        # Links to folders are followed, but not round a loop.
        if (names := _names(base / path)) and (real := os.path.realpath(base / path)) not in entered:
            for name in names:
                yield from _walk(base, posixpath.join(path, name), segments, entered | {real})
        return
    for name in [segment] if isinstance(segment, str) else filter(segment.fullmatch, _names(base / path)):
        yield from _walk(base, posixpath.join(path, name), rest, entered)
