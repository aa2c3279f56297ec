"""Lining names up in a terminal, where a Korean, Chinese or Japanese letter takes two cells."""

from __future__ import annotations

from unicodedata import east_asian_width


def cells(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))
