"""Writing deflate blocks (RFC 1951), with ties between equally short forms broken as Go breaks them."""

from __future__ import annotations

import struct
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, repeat
from operator import add
from typing import Final, TypeAlias

Match: TypeAlias = tuple[int, int]  # a length and a distance
Token: TypeAlias = int | Match  # or a literal byte
_Bits: TypeAlias = str  # of "0" and "1", in the order of writing, which makes joining them cheap
_Symbol: TypeAlias = tuple[int, _Bits]  # with its extra bits
_Lengths: TypeAlias = Mapping[int, int]  # the bits in each symbol's code

_END_OF_BLOCK: Final = 256
_FIXED_HEADER: Final = "010"
_FIXED_LITERALS: Final = dict(enumerate([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8))
_FIXED_DISTANCES: Final = dict.fromkeys(range(30), 5)
_LENGTH_ORDER: Final = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)


@cache
def _field(value: int, width: int) -> _Bits:
    """The lowest bits of a number, from the lowest up."""
    return f"{value:0{width}b}"[::-1][:width]


def _ranged(first_code: int, value: int, kept_bits: int) -> _Symbol:
    """Codes that each cover a range, which doubles after every 2**kept_bits of them."""
    bits = max(value.bit_length() - kept_bits - 1, 0)
    return first_code + (bits << kept_bits) + (value >> bits), _field(value % (1 << bits), bits)


@cache
def _length_symbol(length: int) -> _Symbol:
    return (285, "") if length == 258 else _ranged(257, length - 3, 2)


@cache
def _distance_symbol(distance: int) -> _Symbol:
    return _ranged(0, distance - 1, 1)


def _code_lengths(counts: Mapping[int, int], limit: int) -> _Lengths:
    """The length of each symbol's code, by package-merge.

    On equal weight a package goes first, then the lower symbol.
    """
    if len(counts) <= 2:
        return dict.fromkeys(counts, 1)
    symbols = sorted(sorted(counts), key=counts.__getitem__)
    leaves = sorted(counts.values())
    rows = [leaves]
    for _ in range(min(limit, len(leaves) - 1) - 1):
        rows.append(sorted([*map(add, rows[-1][::2], rows[-1][1::2]), *leaves]))
    # A symbol's code has a bit for each row in whose used part it stands as a leaf.
    used, lengths = 2 * len(leaves) - 2, [0] * len(leaves)
    for depth, row in enumerate(reversed(rows), 1):
        if not used:
            break
        last = row[used - 1]
        as_leaves = max(bisect_left(leaves, last), used - bisect_right(row, last) + bisect_right(leaves, last))
        lengths[:as_leaves] = [depth] * as_leaves
        used = 2 * (used - as_leaves)
    return dict(zip(symbols, lengths, strict=True))


def _codes(lengths: _Lengths) -> dict[int, _Bits]:
    """Each symbol's canonical code."""
    codes = {}
    code, previous = 1, 0  # the leading one keeps the zeros after it
    for symbol in sorted(sorted(lengths), key=lengths.__getitem__):
        code <<= lengths[symbol] - previous
        codes[symbol] = bin(code)[3:]
        code, previous = code + 1, lengths[symbol]
    return codes


_FIXED_CODES: Final = _codes(_FIXED_LITERALS), _codes(_FIXED_DISTANCES)


@cache
def _run(length: int, count: int) -> Sequence[_Symbol]:
    """The symbols for so many codes of one length in a row."""
    symbols = [(length, "")] if length else []
    left = count - len(symbols)
    while left >= 3:
        taken = min(left, 6 if length else 138)
        symbols.append((16, _field(taken - 3, 2)) if length else _zeros(taken))
        left -= taken
    return symbols + [(length, "")] * left


def _zeros(count: int) -> _Symbol:
    return (18, _field(count - 11, 7)) if count >= 11 else (17, _field(count - 3, 3))


def _listed(lengths: _Lengths) -> Iterator[int]:
    return map(lengths.get, range(max(lengths) + 1), repeat(0))


def _dynamic_header(literals: _Lengths, distances: _Lengths) -> _Bits:
    """The description of the two codes."""
    runs: list[_Symbol] = []
    for length, group in groupby([*_listed(literals), *_listed(distances)]):
        runs += _run(length, len([*group]))
    lengths = _code_lengths(Counter([code for code, _ in runs]), 7)
    listed = max(4, max(map(_LENGTH_ORDER.index, lengths)) + 1)
    fields = [_field(0b100, 3), _field(max(literals) - 256, 5), _field(max(distances), 5), _field(listed - 4, 4)]
    fields += [_field(lengths.get(code, 0), 3) for code in _LENGTH_ORDER[:listed]]
    codes = _codes(lengths)
    return "".join(fields + [codes[code] + extra for code, extra in runs])


def _size(counts: Mapping[int, int], lengths: _Lengths) -> int:
    return sum([count * lengths[code] for code, count in counts.items()])


class BitWriter:
    """Packs deflate blocks into bytes."""

    def __init__(self) -> None:
        self.output = bytearray()
        self._pending: _Bits = ""

    def _write(self, bits: _Bits) -> None:
        bits = self._pending + bits
        if size := len(bits) // 8:
            self.output += int(bits[8 * size - 1 :: -1], 2).to_bytes(size, "little")
        self._pending = bits[8 * size :]

    def write_stored(self, data: bytes, *, final: bool) -> None:
        self._write(_field(int(final), 3) + "0" * (-(len(self._pending) + 3) % 8))
        self.output += struct.pack("<HH", len(data), len(data) ^ 0xFFFF) + data

    def write_block(self, tokens: Sequence[Token], source: bytes) -> None:
        """Write the tokens in the smallest of the three block forms. `source` is what they stand for."""
        literal_counts, distance_counts = {_END_OF_BLOCK: 1}, dict[int, int]()
        matches: dict[Match, tuple[int, _Bits, int, _Bits]] = {}
        extra_bits = 0
        for token, count in Counter(tokens).items():
            if isinstance(token, int):
                literal_counts[token] = count
                continue
            length, more, distance, further = matches[token] = _length_symbol(token[0]) + _distance_symbol(token[1])
            literal_counts[length] = literal_counts.get(length, 0) + count
            distance_counts[distance] = distance_counts.get(distance, 0) + count
            extra_bits += count * (len(more) + len(further))
        # The format needs one distance code even in a block that uses none.
        distance_counts = distance_counts or {0: 1}

        literals, distances = _code_lengths(literal_counts, 15), _code_lengths(distance_counts, 15)
        header = _dynamic_header(literals, distances)
        fitted = len(header) + _size(literal_counts, literals) + _size(distance_counts, distances)
        fixed = len(_FIXED_HEADER) + _size(literal_counts, _FIXED_LITERALS) + _size(distance_counts, _FIXED_DISTANCES)
        if len(source) <= 0xFFFF and (len(source) + 5) * 8 < min(fixed, fitted) + extra_bits:
            self.write_stored(source, final=False)
            return
        literal_codes, distance_codes = _FIXED_CODES if fixed <= fitted else (_codes(literals), _codes(distances))
        codes: dict[Token, _Bits] = {code: literal_codes[code] for code in literal_counts}
        for match, (length, more, distance, further) in matches.items():
            codes[match] = f"{literal_codes[length]}{more}{distance_codes[distance]}{further}"
        body = "".join(map(codes.__getitem__, tokens))
        self._write((_FIXED_HEADER if fixed <= fitted else header) + body + codes[_END_OF_BLOCK])
