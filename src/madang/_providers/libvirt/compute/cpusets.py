"""libvirt's notation for a set of CPUs or of NUMA nodes, such as 0-3,^2,8."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Final

_LIMIT: Final = 16384  # the size of libvirt's masks
_PART: Final = re.compile(r"\^\s*([0-9]{1,9})|([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?")


def parse(text: str | None) -> frozenset[int]:
    """The numbers in a set. No text is the empty set. Raises ValueError, with a sentence for the user."""
    if not text or text.isspace():
        return frozenset()
    numbers: set[int] = set()
    for part in map(str.strip, text.split(",")):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(f'"{part}" is neither a number nor a range. Write a set as in "4-7,12".')
        without, first, last = match.groups()
        if without:
            numbers.discard(int(without))
        elif int(last or first) < int(first):
            raise ValueError(f'The range "{part}" runs backwards.')
        elif int(last or first) >= _LIMIT:
            raise ValueError(f'"{part}" is past the last number that libvirt takes, {_LIMIT - 1}.')
        else:
            numbers.update(range(int(first), int(last or first) + 1))
    if not numbers:
        raise ValueError(f'"{text}" leaves nothing in the set.')
    return frozenset(numbers)


def text_of(numbers: Iterable[int]) -> str:
    runs = [[item for _, item in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def same(old: str, new: str) -> bool:
    return parse(old) == parse(new)
