"""Rewriting native syntax in the standard style: old spellings first, then the white space."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import tee
from typing import Final
from unicodedata import normalize

from madang._base.diagnostics import DiagnosticError, Source
from madang._language.addresses import quote
from madang._language.hcl import tokens as kinds
from madang._language.hcl.body_parser import parse_body
from madang._language.hcl.cursor import Cursor
from madang._language.hcl.files import parse_expression
from madang._language.hcl.layout import LINE_COMMENT, NESTING, RawToken, lay_out
from madang._language.hcl.static import as_quoted

_OLD_TYPES: Final = {
    "list": "list(any)",
    "map": "map(any)",
    "set": "set(any)",
    '"string"': "string",
    '"list"': "list(string)",
    '"map"': "map(string)",
}
_LINE_ENDS: Final = (kinds.NEWLINE, LINE_COMMENT)
_TRIVIA: Final = frozenset({kinds.COMMENT, kinds.IGNORED_NEWLINE})
_new_tuple: Final = tuple.__new__  # skips a Python-level constructor


def format_source(source: Source, *, modernise: bool = True) -> str:
    """The source in the standard style, as `fmt` writes it. Raises DiagnosticError if the source does not parse."""
    to_parse, tokens = tee(kinds.tokenize(source.text, trivia=True))
    parse_body(Cursor(source, (token for token in to_parse if token[0] not in _TRIVIA)))
    words = _words(source.text, tokens)
    # Terraform and OpenTofu keep the blanks that end a file without a line end.
    blanks = "" if words and words[-1].kind == LINE_COMMENT and words[-1].text[-1] != "\n" else source.text
    tail = " " * (len(blanks) - len(blanks.rstrip(" \t")))
    modern = _modernised(words) if modernise else words
    text = lay_out(modern) + tail
    if modern != words:
        try:
            parse_body(Cursor(Source(source.name, text), kinds.tokenize(text)))
        except DiagnosticError:
            # Some line ends are harmless only between "${" and "}". Terraform and OpenTofu write the broken file.
            return lay_out(words) + tail
    return text


def _words(text: str, tokens: Iterable[kinds.Token]) -> list[RawToken]:
    words: list[RawToken] = []
    for kind, _, start, end in tokens:
        written = text[start:end]
        if kind == kinds.NEWLINE or kind == kinds.IGNORED_NEWLINE:
            kind = kinds.NEWLINE
            if words and words[-1].kind == LINE_COMMENT and words[-1].text[-1] != "\n":
                kind, written = LINE_COMMENT, words.pop().text + written
        elif kind == kinds.COMMENT and written[:2] != "/*":
            kind = LINE_COMMENT
        words.append(_new_tuple(RawToken, (kind, written)))
    return words[:-1]  # without END


def _modernised(words: list[RawToken]) -> list[RawToken]:
    """Rewrite old spellings: unquoted labels, quoted or bare collection types, and a lone "${...}"."""
    modern: list[RawToken] = []
    blocks: list[str] = []
    position = 0
    while position < len(words):
        name = words[position]
        modern.append(name)
        position += 1
        if name.kind == "}":
            blocks.pop()
        elif name.kind == kinds.NAME:
            sign = position
            while words[sign].kind not in ("=", "{"):
                sign += 1
            if words[sign].kind == "{":
                blocks.append(name.text)
                modern += *_quoted_labels(words[position:sign]), words[sign]
                end = sign + 1
            else:
                modern += words[position : sign + 1]
                end = _end_of_value(words, sign + 1)
                value = words[sign + 1 : end]
                if name.text == "type" and blocks == ["variable"]:
                    value = _trimmed(value, _modern_type)
                elif value and value[0].kind in (kinds.OPEN_QUOTE, kinds.COMMENT):
                    value = _trimmed(value, _unwrapped)
                modern += value
            position = end
    return modern


def _end_of_value(words: list[RawToken], start: int) -> int:
    depth = 0
    for position in range(start, len(words)):
        kind = words[position].kind
        depth += NESTING.get(kind, 0)
        if depth < 0 or (not depth and kind in _LINE_ENDS):
            return position
    return len(words)


def _trimmed(words: list[RawToken], rewrite: Callable[[list[RawToken]], list[RawToken]]) -> list[RawToken]:
    """Rewrite what stands between the comments at either end."""
    code = [position for position, word in enumerate(words) if word.kind != kinds.COMMENT]
    return [*words[: code[0]], *rewrite(words[code[0] : code[-1] + 1]), *words[code[-1] + 1 :]] if code else words


def _quoted_labels(words: list[RawToken]) -> list[RawToken]:
    labels, comments, written = [], [], ""
    for word in words:
        if word.kind == kinds.COMMENT:
            comments.append(word)
            continue
        written += word.text
        if word.kind not in (kinds.OPEN_QUOTE, kinds.TEXT):
            is_plain = word.kind in (kinds.NAME, kinds.STRING)
            label = written.strip('"') if is_plain else as_quoted(parse_expression(Source("<label>", written)))
            labels.append(RawToken(kinds.STRING, quote(normalize("NFC", label or ""))))
            comments, written = [], ""  # As with Terraform and OpenTofu, a comment before a label goes.
    return labels + comments


def _modern_type(words: list[RawToken]) -> list[RawToken]:
    modern = _OLD_TYPES.get(words[0].text) if len(words) == 1 else None
    return _words(modern, kinds.tokenize(modern)) if modern else words


def _unwrapped(words: list[RawToken]) -> list[RawToken]:
    """`"${x}"` becomes `x`."""
    frame = [word.kind for word in (*words[:2], *words[-2:])]
    if frame != [kinds.OPEN_QUOTE, kinds.INTERPOLATION, kinds.CLOSE_SEQUENCE, kinds.CLOSE_TEMPLATE]:
        return words
    inside, templates = words[2:-2], list[str]()
    for word in inside:
        if word.kind == kinds.CLOSE_SEQUENCE and kinds.OPEN_QUOTE not in templates:
            return words
        if word.kind in (kinds.OPEN_QUOTE, kinds.OPEN_HEREDOC):
            templates.append(word.kind)
        elif word.kind == kinds.CLOSE_TEMPLATE:
            templates.pop()
    code = [position for position, word in enumerate(inside) if word.kind != kinds.NEWLINE]
    inside = inside[code[0] : code[-1] + 1]
    if any(word.kind == kinds.NEWLINE for word in inside) and (inside[0].kind, inside[-1].kind) != ("(", ")"):
        return [RawToken("(", "("), *inside, RawToken(")", ")")]
    return inside
