"""The white space of the standard style: indentation, gaps between tokens, and aligned columns.

- A row that leaves brackets open indents the rows up to their close by two spaces.
- Tokens are one space apart, but for the cases that `_has_gap` lists.
- In neighbouring rows the equals signs stand in one column, and so do the comments at their ends.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, pairwise, repeat
from operator import add
from typing import Final, NamedTuple

from madang._language.hcl import tokens as kinds
from madang._language.values.graphemes import graphemes

LINE_COMMENT: Final = "line comment"  # its text includes the line end, if there is one

_OPENERS: Final = frozenset({"(", "[", "{", kinds.INTERPOLATION, kinds.DIRECTIVE})
_CLOSERS: Final = frozenset({")", "]", "}", kinds.CLOSE_SEQUENCE})
NESTING: Final = dict.fromkeys(_OPENERS, 1) | dict.fromkeys(_CLOSERS, -1)  # how a token changes the depth
_LINE_ENDS: Final = frozenset({kinds.NEWLINE, LINE_COMMENT})
_NOTHING_AFTER: Final = frozenset({".", "!", kinds.TEXT, kinds.OPEN_QUOTE, kinds.OPEN_HEREDOC})
_NOTHING_BEFORE: Final = frozenset({kinds.NEWLINE, ".", ",", "...", kinds.TEXT, kinds.CLOSE_TEMPLATE})
# A minus after one of these is a sign. Terraform and OpenTofu leave out "=>" and "${", and so must we.
_BEFORE_SIGN: Final = frozenset({*_LINE_ENDS, *"([{=:,?+-*/%<>!", "==", "!=", "<=", ">=", "&&", "||"})
_NO_GAP_PAIRS: Final = frozenset(
    {(kinds.NAME, "::"), ("::", kinds.NAME), (kinds.NAME, "("), ("{", "}")}
    | {(operand, "[") for operand in (kinds.NAME, kinds.NUMBER, *_CLOSERS)}
)
_GAP_PAIRS: Final = frozenset({(kinds.INTERPOLATION, "{"), (kinds.DIRECTIVE, "{"), ("}", kinds.CLOSE_SEQUENCE)})


class RawToken(NamedTuple):
    """A token as it is written, without its position."""

    kind: str
    text: str


def lay_out(words: Sequence[RawToken]) -> str:
    """Join the tokens of a file, with the standard white space between them."""
    if not words:
        return ""
    kind, text = zip(*words, strict=True)
    gaps = map(_gap, (kinds.NEWLINE, *kind), kind, map("in".__eq__, text), kind[1:])
    spaced = ["", *map(add, gaps, text[1:])]  # each token, after the gap that it has within a row
    depth = [0, *accumulate(map(NESTING.get, kind, repeat(0)))]  # before each token

    def joined(start: int, end: int) -> str:
        return text[start] + "".join(spaced[start + 1 : end]) if start < end else ""

    lines, assignments, comments, indentation = [], [], [], _Indentation()
    for start, row_end in _rows(kind):
        has_comment = row_end - start > 1 and kind[row_end - 1] in (LINE_COMMENT, kinds.COMMENT)
        end = row_end - has_comment
        sign = _first("=", kind, start + 1, end)
        if depth[sign] != depth[end]:  # a value that goes on past its row is not aligned
            sign = end
        change = depth[_first(kinds.OPEN_HEREDOC, kind, start, sign)] - depth[start]
        margin = "" if kind[start] == kinds.NEWLINE else indentation.of(change)
        lines.append(margin + joined(start, sign))
        assignments.append(joined(sign, end))
        comments.append(joined(end, row_end))
    return "".join(_with_column(_with_column(lines, assignments), comments))


def _with_column(lines: Iterable[str], cells: Iterable[str]) -> Iterator[str]:
    """Append a cell to each line. Neighbouring cells start in one column, and an empty cell ends that run."""
    for has_cells, group in groupby(zip(lines, cells, strict=True), key=lambda pair: bool(pair[1])):
        if has_cells:
            run = [(line, len(graphemes(line)), cell) for line, cell in group]
            column = max([width for _, width, _ in run]) + 1
            yield from [line + " " * (column - width) + cell for line, width, cell in run]
        else:
            yield from [line for line, _ in group]


def _rows(kind: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where each row starts and ends. A heredoc's lines are text, so the whole of it stands in one row."""
    return pairwise([0, *[end for end, last in enumerate(kind[:-1], 1) if last in _LINE_ENDS], len(kind)])


def _first(wanted: str, kind: Sequence[str], start: int, end: int) -> int:
    """The first position of a kind of token between `start` and `end`, or else `end`."""
    return kind.index(wanted, start) if wanted in kind[start:end] else end


class _Indentation:
    """A row that opens brackets adds one level, however many it opens. The level ends with the last of them."""

    def __init__(self) -> None:
        self._depth = 0
        self._levels: list[int] = []  # the depth before each row that still has a bracket open

    def of(self, change: int) -> str:
        before, self._depth = self._depth, max(self._depth + change, 0)
        while self._levels and self._levels[-1] >= self._depth:
            self._levels.pop()
        margin = "  " * len(self._levels)
        if change > 0:
            self._levels.append(before)
        return margin


@cache
def _gap(earlier: str, left: str, left_is_in: bool, right: str) -> str:
    return " " if _has_gap(earlier, left, left_is_in, right) else ""


def _has_gap(earlier: str, left: str, left_is_in: bool, right: str) -> bool:
    """Whether a space stands between tokens of the kinds `left` and `right`. `earlier` is the kind before those.

    There is none after a sign, a token of `_NOTHING_AFTER` or the end of a template sequence, before a token of
    `_NOTHING_BEFORE`, inside brackets, or in a call or an index. Braces that hold something have a space inside, and
    outside too where they touch a template sequence's own. A comma and the `in` of a `for` have one after them.
    """
    if left in _NOTHING_AFTER or right in _NOTHING_BEFORE or (left == "-" and earlier in _BEFORE_SIGN):
        return False
    is_loop_keyword = left_is_in and left == earlier == kinds.NAME
    if (left, right) in _NO_GAP_PAIRS:
        return is_loop_keyword and right == "["
    is_padded = is_loop_keyword or left in (",", "-", "{") or right == "}" or (left, right) in _GAP_PAIRS
    return is_padded or not (left in _OPENERS or left == kinds.CLOSE_SEQUENCE or right in _CLOSERS)
