"""The WIT's bitmaps, with the work done by builtins that loop in C."""

import struct
from collections.abc import Iterable
from itertools import compress, count

_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")
_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")


def pack(flags: Iterable[object]) -> list[int]:
    digits = bytes(map(bool, flags)).translate(_TO_DIGITS)
    words = (len(digits) + 31) // 32
    return list(struct.unpack(f"<{words}I", int(digits[::-1] or b"0", 2).to_bytes(4 * words, "little")))


def unpack(words: list[int], length: int) -> bytes:
    """A byte for each row, 0 or 1."""
    bits = int.from_bytes(struct.pack(f"<{len(words)}I", *words), "little")
    return f"{bits:0{length}b}".encode()[::-1][:length].translate(_TO_FLAGS)


def ones(words: list[int]) -> list[int]:
    return list(compress(count(), unpack(words, 32 * len(words)))) if any(words) else []
