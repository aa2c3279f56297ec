"""The results of costly functions of one text. Validate, plan and apply each make the same calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from madang._language.values.model import Value

MAX_CHARACTERS: Final = 16_000_000


class RememberedResults:
    """Results by function and text, for one command.

    Once it is full it takes no more: each phase asks in the same order, so what it dropped would be needed next.
    """

    def __init__(self) -> None:
        self._results: dict[tuple[str, str], Value] = {}
        self._room = MAX_CHARACTERS

    def call(self, name: str, implementation: Callable[[str], Value], text: str) -> Value:
        result = self._results.get((name, text))
        if result is None:
            result = implementation(text)
            if len(text) <= self._room:
                self._room -= len(text)
                self._results[name, text] = result
        return result
