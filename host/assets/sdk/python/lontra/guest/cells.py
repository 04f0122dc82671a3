"""Between the WIT's columns and lists of Python values, a whole column at a time."""

import math
from decimal import Decimal
from itertools import accumulate, pairwise, repeat
from operator import is_
from types import NoneType
from typing import Any

from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..tables import INTEGER_BYTES, Type
from ..values import parse, spell
from . import bitmaps

# What stands in for NULL while a column is parsed.
_FILLERS = {"decimal": "0", "time": "0:0:0"} | dict.fromkeys(("date", "datetime", "timestamp"), "2000-01-01")
_FILLERS["timestamp"] += " 00:00:00"


def read(kind: Type, cells: wit.Cells, absent: list[int]) -> list[Any]:
    held = cells.values.value
    values: list[Any] = held if isinstance(held, list) else [held.data[a:b] for a, b in pairwise(held.offsets)]
    nulls = bitmaps.ones(cells.nulls)
    if filler := _FILLERS.get(kind.name):
        for index in nulls + absent:
            values[index] = filler
        values = parse(kind, values)
    for index in nulls:
        values[index] = None
    return values


def write(name: str, kind: Type, values: list[Any]) -> wit.Cells:
    """Checks every value, since the bindings would trap on a wrong one with no word of why."""
    nulls = bitmaps.pack(map(is_, values, repeat(None))) if NoneType in set(map(type, values)) else []
    try:
        return wit.Cells(_values(kind, values, bool(nulls)), nulls)
    except _Unfit as unfit:
        sql = kind.name + " unsigned" * kind.unsigned
        raise Error(f"`{name}` was given {unfit}, which its type `{sql}` cannot hold") from None


class _Unfit(Exception):
    pass


def _values(kind: Type, values: list[Any], has_nulls: bool) -> wit.Values:
    def filled(filler: object) -> list[Any]:
        return [filler if value is None else value for value in values] if has_nulls else values

    if kind.name in INTEGER_BYTES and not kind.unsigned:
        return wit.Values_Signed(_integers(filled(0), -(2**63), 2**63))
    if kind.name in INTEGER_BYTES or kind.name in ("bit", "year"):
        return wit.Values_Unsigned(_integers(filled(0), 0, 2**64))
    if kind.name in ("float", "double"):
        doubles = list(map(float, _only(filled(0.0), float, int, Decimal)))
        if not all(map(math.isfinite, doubles)):
            raise _Unfit("a number that is not finite")
        return wit.Values_Doubles(doubles)
    if kind.name in ("binary", "geometry", "vector", "other"):
        parts = _only(filled(b""), bytes, bytearray)
        return wit.Values_Bytes(wit.Packed(list(accumulate(map(len, parts), initial=0)), b"".join(parts)))
    # Not `text`: componentize-py never frees a `list<u8>` that it returns.
    return wit.Values_Strings(_texts(kind, filled("")))


def _only(values: list[Any], *allowed: type) -> list[Any]:
    for found in set(map(type, values)):
        if not issubclass(found, allowed):
            raise _Unfit(f"a value of type {found.__name__}")
    return values


def _integers(values: list[Any], least: int, bound: int) -> list[int]:
    if not least <= min(_only(values, int), default=0) <= max(values, default=0) < bound:
        raise _Unfit("a number out of range")
    return values


def _texts(kind: Type, values: list[Any]) -> list[str]:
    def spelled(value: object) -> str:
        if (text := spell(kind, value)) is None:
            raise _Unfit(f"a value of type {type(value).__name__}")
        return text

    texts = values if set(map(type, values)) <= {str} else list(map(spelled, values))
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise _Unfit("text with half of a surrogate pair") from None
    return texts
