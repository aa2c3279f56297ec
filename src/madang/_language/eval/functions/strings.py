"""Functions on plain text."""

from __future__ import annotations

import re
from typing import Final

from madang._language.eval.functions.declaration import (
    MAX_PADDING,
    STRINGS,
    FunctionGroup,
    integer,
    known_strings,
    number,
    param,
    string,
)
from madang._language.eval.functions.definition import FunctionError
from madang._language.hcl.tokens import WHITESPACE
from madang._language.values.graphemes import graphemes
from madang._language.values.model import ListValue, Number, Unknown, Value, is_wholly_known, make_string
from madang._language.values.types import BOOL, STRING

FUNCTIONS = FunctionGroup()
_TEXT: Final = string("string")
# White space ends a word, and so does any ASCII character but a letter, a digit or an underscore.
_IN_WORD: Final = rf"[^\x00-/:-@\[-^`{{-\x7f{WHITESPACE}]"
_WORD: Final = re.compile(f"({_IN_WORD})({_IN_WORD}*)")


def _one_for_one(char: str, *candidates: str) -> str:
    """The first candidate that is one character, or else `char`.

    Terraform and OpenTofu never map one character to several: "ß" has no upper case.
    """
    for candidate in candidates:
        if len(candidate) == 1:
            return candidate
    return char


@FUNCTIONS.define("upper", _TEXT, returns=STRING)
def _upper(text: str) -> Value:
    upper = text.upper()
    return upper if len(upper) == len(text) else "".join(_one_for_one(c, c.upper(), c.title()) for c in text)


@FUNCTIONS.define("lower", _TEXT, returns=STRING)
def _lower(text: str) -> Value:
    # Python would write a sigma differently at the end of a word, and a dotted I as two characters.
    return text.replace("\u03a3", "\u03c3").replace("\u0130", "i").lower()


@FUNCTIONS.define("title", _TEXT, returns=STRING)
def _title(text: str) -> Value:
    return _WORD.sub(lambda word: _one_for_one(word[1], word[1].title()) + word[2], text)


@FUNCTIONS.define("chomp", _TEXT, returns=STRING)
def _chomp(text: str) -> Value:
    return text.rstrip("\r\n")


@FUNCTIONS.define("trimspace", _TEXT, returns=STRING)
def _trimspace(text: str) -> Value:
    return text.strip(WHITESPACE)


FUNCTIONS.define("trim", _TEXT, string("cutset"), returns=STRING)(str.strip)
FUNCTIONS.define("trimprefix", _TEXT, string("prefix"), returns=STRING)(str.removeprefix)
FUNCTIONS.define("trimsuffix", _TEXT, string("suffix"), returns=STRING)(str.removesuffix)
FUNCTIONS.define("endswith", _TEXT, string("suffix"), returns=BOOL)(str.endswith)
FUNCTIONS.define("strcontains", _TEXT, string("substring"), returns=BOOL, never_null=False)(str.__contains__)


@FUNCTIONS.define("startswith", param("string", STRING, unknown=True), string("prefix"), returns=BOOL)
def _startswith(text: str | Unknown, prefix: str) -> Value:
    if isinstance(text, Unknown):
        text = text.refinement.prefix
        if len(text.encode()) < len(prefix.encode()):
            return Unknown(BOOL)
    return text.startswith(prefix)


@FUNCTIONS.define("indent", number("spaces"), _TEXT, returns=STRING)
def _indent(spaces: Number, text: str) -> Value:
    count = integer(spaces, 0)
    if not 0 <= count <= MAX_PADDING:
        raise FunctionError(f"the number of spaces must be between 0 and {MAX_PADDING:,}", 0)
    return text.replace("\n", "\n" + " " * count)


@FUNCTIONS.define("join", string("separator"), variadic=param("lists", STRINGS), returns=STRING)
def _join(separator: str, *lists: ListValue) -> Value:
    if not lists:
        raise FunctionError("at least one list is required")
    if not is_wholly_known(lists):
        return Unknown(STRING)
    return separator.join([part for at, parts in enumerate(lists, 1) for part in known_strings(parts, at)])


@FUNCTIONS.define("split", string("separator"), _TEXT, returns=STRINGS)
def _split(separator: str, text: str) -> Value:
    return ListValue(STRING, tuple(map(make_string, text.split(separator) if separator else text)))


@FUNCTIONS.define("strrev", _TEXT, returns=STRING)
def _strrev(text: str) -> Value:
    return "".join(graphemes(text)[::-1])


@FUNCTIONS.define("substr", _TEXT, number("offset"), number("length"), returns=STRING)
def _substr(text: str, offset: Number, length: Number) -> Value:
    start, count = integer(offset, 1), integer(length, 2)
    rest = graphemes(text)[start:]
    # After a negative offset, Terraform and OpenTofu take a length of zero to mean "all the rest" too.
    return "".join(rest if count < 0 or (count == 0 and start < 0) else rest[:count])
