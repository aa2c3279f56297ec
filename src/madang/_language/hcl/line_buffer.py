"""Gathering the lines typed into the console into whole expressions."""

from __future__ import annotations

from madang._language.hcl import tokens as kinds
from madang._language.hcl.layout import NESTING


class LineBuffer:
    """The lines of an expression typed so far.

    Lines belong together while a bracket, heredoc or comment is open, or after a backslash at the end.
    """

    def __init__(self) -> None:
        self.text = ""

    def add(self, line: str) -> str | None:
        """Add a line. Returns the whole expression if the line ends it."""
        self.text += line + "\n"
        tokens = list(kinds.tokenize(self.text, kinds.TokenContext.BRACKETS))[:-1]
        kind, word, start, end = tokens[-1] if tokens else (kinds.END, "", 0, 0)
        if (kind, word) == (kinds.INVALID, "\\") and not self.text[end:].strip():
            self.text = self.text[:start] + "\n"
            return None
        if kind == kinds.UNCLOSED and word != '"':
            return None
        if kind not in (kinds.INVALID, kinds.UNCLOSED) and sum(NESTING.get(token[0], 0) for token in tokens) > 0:
            return None
        whole, self.text = self.text, ""
        return whole
