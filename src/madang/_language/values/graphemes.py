"""Splitting text into the characters that a reader sees."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# Unicode 15.0's extended grapheme cluster (annex 29), which Terraform and OpenTofu use. The library's own \X follows
# later versions, and those join Indic conjuncts.
_CLUSTER = r"""
    \r\n | [\r\n\p{GCB=Control}]
    | \p{GCB=Prepend}*
      (?: \p{GCB=L}* (?:\p{GCB=V}+ | \p{GCB=LV}\p{GCB=V}* | \p{GCB=LVT}) \p{GCB=T}* | \p{GCB=L}+ | \p{GCB=T}+
        | \p{GCB=RI}{2}
        | \p{Extended_Pictographic} (?:\p{GCB=Extend}* \u200d \p{Extended_Pictographic})*
        | [^\r\n\p{GCB=Control}]
      ) [\p{GCB=Extend}\u200d\p{GCB=SpacingMark}]*
"""
# Text with none of these has a cluster for each character.
_JOINER = r"""
    [\p{GCB=Prepend}\p{GCB=L}\p{GCB=V}\p{GCB=T}\p{GCB=RI}\p{GCB=Extend}\u200d\p{GCB=SpacingMark}]
"""


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    import regex

    return regex.compile(pattern, regex.VERBOSE)


@lru_cache(maxsize=16_384)
def _joins(char: str) -> bool:
    return _compiled(_JOINER).match(char) is not None


def graphemes(text: str) -> Sequence[str]:
    """Split text into grapheme clusters, which are what `length` and `substr` count."""
    if "\r\n" not in text and (text.isascii() or not any(map(_joins, text))):
        return text
    return _compiled(_CLUSTER).findall(text)
