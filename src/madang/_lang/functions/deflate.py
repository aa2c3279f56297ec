"""gzip with the very bytes that Go's library gives, which zlib cannot be set to produce.

base64gzip feeds user data, where a single different byte replaces a server. RFC 1951 leaves the choice of
matches, block ends and codes to the encoder; the constants and tie-breaks here are Go's at its default level.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Final

from madang._lang.functions.huffman import BitWriter, Token

_HEADER: Final = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_WINDOW: Final = 1 << 15
_SHORTEST: Final = 4
_LONGEST: Final = 258
_FARTHEST_SHORT_MATCH: Final = 4096
_ACCEPT_AT_ONCE: Final = 16  # with a match this long in hand, the next position is not tried
_GOOD_ENOUGH: Final = 128
_CANDIDATES: Final = 128
_BLOCK_TOKENS: Final = 1 << 14


def gzip_as_go(data: bytes) -> bytes:
    matcher = _Matcher(data)
    writer = BitWriter()
    block: list[Token] = []
    start = 0
    for token, end in matcher.tokens():
        block.append(token)
        if len(block) == _BLOCK_TOKENS or end == len(data):
            writer.write_block(block, data[start:end] if start >= matcher.floor else None)
            block, start = [], end
    # The peers flush and then close, and each leaves an empty block.
    writer.write_stored(b"", final=False)
    writer.write_stored(b"", final=True)
    return _HEADER + writer.output + struct.pack("<II", zlib.crc32(data), len(data) & 0xFFFFFFFF)


class _Matcher:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.floor = 0  # Go holds two windows of input, and nothing before this point
        # For each position, the nearest earlier one whose four bytes have the same 17-bit hash.
        self._previous: list[int] = []
        latest: dict[int, int] = {}
        word = int.from_bytes(data[:3])
        for position, byte in enumerate(data[3:]):
            word = (word << 8 | byte) & 0xFFFFFFFF
            digest = (word * 0x1E35A7BD & 0xFFFFFFFF) >> 15
            self._previous.append(latest.get(digest, -1))
            latest[digest] = position

    def tokens(self) -> Iterator[tuple[Token, int]]:
        """Each token and where it ends. A match gives way to a longer one that starts a byte later."""
        position = 0
        length, distance = self._best_match(0)
        while position < len(self._data):
            self._slide(position + 1)
            rival = self._best_match(position + 1) if length < _ACCEPT_AT_ONCE else (0, 0)
            if length and rival[0] <= length:
                position += length
                yield (length, distance), position
                self._slide(position)
                length, distance = self._best_match(position)
            else:
                position += 1
                yield (self._data[position - 1], 0), position
                length, distance = rival

    def _slide(self, position: int) -> None:
        held = self.floor + 2 * _WINDOW
        if held < len(self._data) and held - position < _SHORTEST + _LONGEST:
            self.floor += _WINDOW

    def _best_match(self, position: int) -> tuple[int, int]:
        data, previous = self._data, self._previous
        if position >= len(previous):
            return 0, 0
        oldest = max(position - _WINDOW, self.floor)
        ahead = data[position : position + _LONGEST]
        best, distance = _SHORTEST - 1, 0
        candidate = previous[position]
        for _ in range(_CANDIDATES):
            if candidate < oldest:
                break
            if data[candidate + best] == ahead[best]:
                differing = int.from_bytes(ahead) ^ int.from_bytes(data[candidate : candidate + len(ahead)])
                length = len(ahead) - (differing.bit_length() + 7) // 8
                if length > best and (length > _SHORTEST or position - candidate <= _FARTHEST_SHORT_MATCH):
                    best, distance = length, position - candidate
                    if best >= min(_GOOD_ENOUGH, len(ahead)):
                        break
            candidate = previous[candidate]
        return (best, distance) if distance else (0, 0)
