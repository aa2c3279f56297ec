"""Native syntax as a stream of tokens. A mistake is a token too, and ends the stream."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from enum import Enum, auto
from typing import Final, TypeAlias
from unicodedata import normalize

# Kind, text, start and end. The kind of an operator or bracket is its text.
Token: TypeAlias = tuple[str, str, int, int]

NAME: Final = "name"
NUMBER: Final = "number"
NEWLINE: Final = "newline"
IGNORED_NEWLINE: Final = "ignored newline"  # inside brackets, where it means nothing
COMMENT: Final = "comment"
STRING: Final = "string"  # a whole quoted string with no escape or sequence; the text lacks the quotes
OPEN_QUOTE: Final = "open quote"
OPEN_HEREDOC: Final = "open heredoc"
TEXT: Final = "text"  # inside a template, still escaped; never more than one line
INTERPOLATION: Final = "${"
DIRECTIVE: Final = "%{"
CLOSE_SEQUENCE: Final = "close sequence"
CLOSE_TEMPLATE: Final = "close template"
UNCLOSED: Final = "unclosed"  # the opener of a string, heredoc or comment that never ends
INVALID: Final = "invalid"
END: Final = "end"

# Unicode's White_Space, which is narrower than what `str.strip` takes by default.
WHITESPACE: Final = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


class TokenContext(Enum):
    """What encloses a token."""

    BODY = auto()
    OBJECT = auto()
    BRACKETS = auto()  # line ends mean nothing here
    SEQUENCE = auto()  # nor here, in `${ }` and `%{ }`
    QUOTES = auto()
    HEREDOC = auto()
    TEMPLATE = auto()  # a whole text that is a template


# Any character past ASCII passes here; a name that holds one is checked afterwards.
_NAME: Final = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*"
_CODE: Final = re.compile(
    r"[ \t]*(?:"
    rf"({_NAME})"
    r"|(\.\.\.|=[=>]?|[!>]=?|<(?!<)=?|&&|\|\||::?|[-+*%?.,]|/(?![/*]))"
    r"|(\r?\n)"
    r'|("[^"\\$%\r\n]*")'
    r"|([\[\](){}]|~\})"
    r"|(0[xX][0-9a-fA-F]+|[0-9]+(?:\.*(?:[0-9]+|[eE][+-]?[0-9]+))*)"
    # A lone CR ends a comment, so that a comment cannot swallow a file with such line ends.
    r"|((?:#|//)[^\r\n]*|/\*.*?\*/)"
    rf'|("|<<-?{_NAME}\r?\n)'
    r"|(/\*|<<|.|\Z))",
    re.DOTALL,
)
_NAME_GROUP, _OPERATOR, _NEWLINE, _STRING, _BRACKET, _NUMBER, _COMMENT, _OPENER = range(1, 9)

_NOT_A_SEQUENCE: Final = r"\$\$\{|%%\{|[$%](?!\{)"
_QUOTED_TEXT: Final = re.compile(rf'(?:[^$%"\\\r\n]+|\\[^\r\n]|{_NOT_A_SEQUENCE})+')
_LINE_OF_TEXT: Final = re.compile(rf"(?:[^$%\n]+|{_NOT_A_SEQUENCE})+\n?|\n")
_SEQUENCE_START: Final = re.compile(r"[$%]\{~?")
_BLANK: Final = re.compile(r"(?:[ \t\r\n]+|(?:#|//)[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_FOR: Final = re.compile(r"for(?![\w-])")


def is_identifier(text: str) -> bool:
    return not text.startswith("-") and text.replace("-", "_").isidentifier()


def tokenize(
    text: str, context: TokenContext = TokenContext.BODY, *, trivia: bool = False, start: int = 0
) -> Iterator[Token]:
    """The tokens up to END. With `trivia`, also the comments and the line ends that mean nothing."""
    return _Tokenizer(text, context, trivia).tokens(start)


class _Tokenizer:
    """Scans one text. Each scanning method yields tokens, and returns where to go on or None at the end."""

    def __init__(self, text: str, context: TokenContext, trivia: bool) -> None:
        self._text = text
        self._trivia = trivia
        self._contexts = [context]
        self._openers: list[Token] = []  # of the strings and heredocs that are open

    def tokens(self, start: int) -> Iterator[Token]:
        position: int | None = start
        while position is not None:
            context = self._contexts[-1]
            if context is TokenContext.QUOTES:
                position = yield from self._quoted(position)
            elif context is TokenContext.HEREDOC or context is TokenContext.TEMPLATE:
                position = yield from self._lines(position, context is TokenContext.HEREDOC)
            else:
                position = yield from self._code(position)
        yield END, "", len(self._text), len(self._text)

    def _code(self, position: int) -> Generator[Token, None, int | None]:
        contexts = self._contexts
        trivia = self._trivia
        line_based = (TokenContext.BODY, TokenContext.OBJECT)
        # A brace opens a block where it follows a type or label; a quoted label may have just closed.
        label_end = position if self._text.endswith('"', 0, position) else -1
        for match in _CODE.finditer(self._text, position):
            group = match.lastindex or 0
            word = match[group]
            end = match.end()
            start = end - len(word)
            if group == _NAME_GROUP:
                if not word.isascii():
                    if not is_identifier(word):
                        yield _foreign_character(word, start)
                        return None
                    word = normalize("NFC", word)
                label_end = end
                yield NAME, word, start, end
            elif group == _OPERATOR:
                yield word, word, start, end
            elif group == _NEWLINE:
                if contexts[-1] in line_based:
                    yield NEWLINE, word, start, end
                elif trivia:
                    yield IGNORED_NEWLINE, word, start, end
            elif group == _STRING:
                label_end = end
                yield STRING, word[1:-1], start, end
            elif group == _BRACKET:
                if word == "{":
                    contexts.append(self._brace_context(end, follows_label=label_end == match.start()))
                elif word in "([":
                    contexts.append(TokenContext.BRACKETS)
                elif contexts[-1] is TokenContext.SEQUENCE and word[-1] == "}":
                    contexts.pop()
                    yield CLOSE_SEQUENCE, word, start, end
                    return end
                elif len(contexts) > 1 and contexts[-1] is not TokenContext.SEQUENCE:
                    contexts.pop()
                yield word, word, start, end
            elif group == _NUMBER:
                yield NUMBER, word, start, end
            elif group == _COMMENT:
                if label_end == match.start():
                    label_end = end
                if trivia:
                    yield COMMENT, word, start, end
            elif group == _OPENER:
                quoted = word == '"'
                contexts.append(TokenContext.QUOTES if quoted else TokenContext.HEREDOC)
                self._openers.append((OPEN_QUOTE if quoted else OPEN_HEREDOC, word, start, end))
                yield self._openers[-1]
                return end
            else:
                if word:
                    yield UNCLOSED if word == "/*" else INVALID, word, start, end
                break
        return None

    def _brace_context(self, end: int, follows_label: bool) -> TokenContext:
        if follows_label and self._contexts[-1] is TokenContext.BODY:
            return TokenContext.BODY
        blank = _BLANK.match(self._text, end)
        return TokenContext.BRACKETS if blank and _FOR.match(self._text, blank.end()) else TokenContext.OBJECT

    def _quoted(self, position: int) -> Generator[Token, None, int | None]:
        if match := _QUOTED_TEXT.match(self._text, position):
            yield TEXT, match[0], position, match.end()
            position = match.end()
        if self._text.startswith('"', position):
            yield self._close(position, position + 1)
            return position + 1
        return (yield from self._sequence(position))

    def _lines(self, position: int, heredoc: bool) -> Generator[Token, None, int | None]:
        text = self._text
        marker = self._openers[-1][1].lstrip("<-").rstrip("\r\n") if heredoc else None
        while match := _LINE_OF_TEXT.match(text, position):
            line, end = match[0], match.end()
            whole_line = text[position - 1] == "\n" and (line[-1] == "\n" or end == len(text))
            if whole_line and line.strip(WHITESPACE) == marker:
                end = position + len(line.rstrip("\r\n"))
                yield self._close(position, end)
                return end
            yield TEXT, line, position, end
            position = end
        return (yield from self._sequence(position))

    def _sequence(self, position: int) -> Generator[Token, None, int | None]:
        if match := _SEQUENCE_START.match(self._text, position):
            self._contexts.append(TokenContext.SEQUENCE)
            yield match[0][:2], match[0], position, match.end()
            return match.end()
        if self._openers:
            _, opener, start, _ = self._openers[-1]
            yield UNCLOSED, opener.rstrip(), start, start + len(opener.rstrip())
        return None

    def _close(self, start: int, end: int) -> Token:
        self._contexts.pop()
        self._openers.pop()
        return CLOSE_TEMPLATE, self._text[start:end], start, end


def _foreign_character(word: str, start: int) -> Token:
    """The first character of `word` that a name cannot hold."""
    offset = next(offset for offset, character in enumerate(word) if not is_identifier("_" * bool(offset) + character))
    return INVALID, word[offset], start + offset, start + offset + 1
