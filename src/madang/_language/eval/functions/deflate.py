"""Compression for `base64gzip`. Its bytes must equal Terraform's and OpenTofu's, or user data would change.

RFC 1951 leaves these choices to the compressor:

- A position's candidates are the earlier positions, also those inside matches, whose next four bytes have the same
  hash. The nearest 128 are tried, at most 32,768 bytes back and not before the start of the buffer.
- A match is 4 to 258 bytes long, and one of 4 counts only within 4,096 bytes. The longest wins, and the nearest
  among equals. One of 128 bytes or more, or one that reaches the end of the data, ends the search.
- A match shorter than 16 gives up its first byte as a literal if the next position has a longer one.
- The buffer holds 65,536 bytes. While input remains beyond it, it moves on by 32,768 as soon as the position to be
  searched has fewer than 262 bytes left in it.
- A block ends after 16,384 tokens.
- Two empty stored blocks follow the data, and the second is the final one.
"""

from __future__ import annotations

import struct
import zlib
from array import array
from collections.abc import Iterator, Sequence
from typing import Final

from madang._language.eval.functions.huffman import BitWriter, Match, Token

_HEADER: Final = bytes.fromhex("1f8b08 000000000000 ff")
_BLOCK_TOKENS: Final = 16_384
_MAX_CANDIDATES: Final = 128
_MAX_DISTANCE: Final = 32_768
_MIN_LENGTH: Final = 4
_MAX_LENGTH: Final = 258
_MAX_DISTANCE_AT_MIN_LENGTH: Final = 4_096
_ENDS_SEARCH: Final = 128
_NEVER_GIVES_WAY: Final = 16
_BUFFER: Final = 65_536
_BUFFER_STEP: Final = 32_768
_BUFFER_MARGIN: Final = 262
_HASH_FACTOR: Final = 0x1E35A7BD
_HASH_BITS: Final = (0xFFFF8000).to_bytes(8, "little")  # of the product
_NOWHERE: Final = -_MAX_DISTANCE - 1  # too far from every position


def gzip_as_go(data: bytes) -> bytes:
    """A gzip file (RFC 1952) of `data`, with no name and no time."""
    writer = BitWriter()
    for tokens, source in _blocks(data):
        writer.write_block(tokens, source)
    writer.write_stored(b"", final=False)
    writer.write_stored(b"", final=True)
    return _HEADER + writer.output + struct.pack("<II", zlib.crc32(data), len(data) % 2**32)


def _blocks(data: bytes) -> Iterator[tuple[list[Token], bytes]]:
    """Each block's tokens, with the bytes that they stand for."""
    earlier = _earlier_positions(data)
    size, position = len(data), 0
    match = None  # at the position, if it has been searched already
    while position < size:
        tokens: list[Token] = []
        start = position
        for _ in range(_BLOCK_TOKENS):
            if position == size:
                break
            if not match and position - earlier[position] <= _MAX_DISTANCE:
                match = _longest_match(data, earlier, position, _MIN_LENGTH - 1)
            longer = None
            if match and match[0] < _NEVER_GIVES_WAY:
                longer = _longest_match(data, earlier, position + 1, match[0])
            if match and not longer:
                tokens.append(match)
                position += match[0]
            else:
                tokens.append(data[position])
                position += 1
            match = longer
        yield tokens, data[start:position]


def _earlier_positions(data: bytes) -> Sequence[int]:
    """For each position, the nearest one before it with the same hash."""
    earlier = array("i", [_NOWHERE]) * len(data)
    latest: dict[int, int] = {}
    for start in range(0, len(data) - 3, _BUFFER):
        for position, key in enumerate(_hashes(data[start : start + _BUFFER + 3]), start):
            earlier[position] = latest.get(key, _NOWHERE)
            latest[key] = position
    return earlier


def _hashes(data: bytes) -> Sequence[int]:
    """The hash of each four bytes. Set eight bytes apart in one number, they all take a single multiplication."""
    count = len(data) - 3
    words = bytearray(8 * count)
    for offset in range(4):
        words[3 - offset :: 8] = data[offset : offset + count]
    products = int.from_bytes(words, "little") * _HASH_FACTOR & int.from_bytes(_HASH_BITS * count, "little")
    return array("Q", (products >> 15).to_bytes(8 * count, "little"))


def _buffer_start(position: int, size: int) -> int:
    """Where the buffer begins when `position` is searched, in data of `size` bytes."""
    overhang = min(position + _BUFFER_MARGIN, size) - _BUFFER
    return overhang + -overhang % _BUFFER_STEP if overhang > 0 else 0


def _longest_match(data: bytes, earlier: Sequence[int], position: int, length: int) -> Match | None:
    """The best match at the position, if there is one that is longer than `length`."""
    candidate, size = earlier[position], len(data)
    farthest = position - _MAX_DISTANCE
    if candidate < farthest or position + length >= size:
        return None
    if size > _BUFFER:
        farthest = max(farthest, _buffer_start(position, size))
    ahead = data[position : position + _MAX_LENGTH]
    best, most, needed, last = None, len(ahead), ahead[:length], ahead[length]
    for _ in range(_MAX_CANDIDATES):
        if candidate < farthest:
            break
        if data[candidate + length] == last and data[candidate : candidate + length] == needed:
            found = length + 1
            while found < most and data[candidate + found] == ahead[found]:
                found += 1
            if found > _MIN_LENGTH or position - candidate <= _MAX_DISTANCE_AT_MIN_LENGTH:
                best = found, position - candidate
                if found >= _ENDS_SEARCH or found == most:
                    break
                length, needed, last = found, ahead[:found], ahead[found]
        candidate = earlier[candidate]
    return best
