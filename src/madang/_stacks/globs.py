"""A filter's patterns: `*` and `?` within a name, `**` across names, `[class]`, `{one,other}`, and `\\` to escape."""

from __future__ import annotations

import re
from collections.abc import Callable

from madang._base.patterns import compile_pattern

_TOKEN = re.compile(r"\\.|\[!?[^\]]+\]|\*+|.", re.DOTALL)


def matcher(pattern: str) -> Callable[[str], bool]:
    """A function that tests a text against the pattern. Raises ValueError."""
    if is_plain(pattern):
        return pattern.__eq__
    head, stars, tail = pattern.partition("**")
    if stars and is_plain(head + tail):
        # The two ends may overlap, so that a/**/b matches a/b, as it does in Terragrunt.
        return lambda text: text.startswith(head) and text.endswith(tail)
    expression = "(?s)" + _expression(pattern)
    try:
        compiled = compile_pattern(expression)
    except ValueError:
        raise ValueError("a range in square brackets runs backwards, or the pattern is too long") from None
    return lambda text: compiled.fullmatch(text.encode(errors="replace")) is not None


def is_plain(text: str) -> bool:
    return not any(char in text for char in "*?[{\\")


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(char):x}}}" for char in text)


def _expression(pattern: str) -> str:
    pieces, depth = [], 0
    for token in _TOKEN.findall(pattern):
        if token in ("[", "\\"):
            raise ValueError(f'nothing completes its "{token}"')
        if token[0] == "[":
            members = token[1:-1].removeprefix("!")
            pieces.append(f"[{'^' * (token[1] == '!')}{'-'.join(map(_literal, members.split('-')))}]")
        elif token[0] in "*?":
            pieces.append({"?": "[^/]", "*": "[^/]*"}.get(token, ".*"))
        elif token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            pieces.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            pieces.append(_literal(token[-1]))
    if depth:
        raise ValueError('nothing closes its "{"')
    return "".join(pieces)
