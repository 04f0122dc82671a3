"""Between Python's types and the text in which decimals, times and JSON cross the sandbox."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from .tables import Type

DECIMAL_DIGITS = 130
"""Enough for the exact product of two of MySQL's widest decimals."""
_ROUNDING = Context(prec=DECIMAL_DIGITS, rounding=ROUND_HALF_UP)
_MICROSECOND = timedelta(microseconds=1)


class RawDate(str):
    """A date that MySQL holds and Python cannot, such as `0000-00-00` or `2024-02-00 13:00:00`.

    It is that text, can be written back, and sorts among dates and datetimes as it does in MySQL.
    """

    __slots__ = ()

    @property
    def year(self) -> int:
        return int(self[:4])

    @property
    def month(self) -> int:
        return int(self[5:7])

    @property
    def day(self) -> int:
        return int(self[8:10])

    def __lt__(self, other: str | date) -> bool:
        return str(self) < str(other)

    def __le__(self, other: str | date) -> bool:
        return str(self) <= str(other)

    def __gt__(self, other: str | date) -> bool:
        return str(self) > str(other)

    def __ge__(self, other: str | date) -> bool:
        return str(self) >= str(other)


def parse(kind: Type, texts: list[str]) -> list[Any]:
    """A whole column, none of it NULL."""
    match kind.name:
        case "decimal":
            return list(map(Decimal, texts))
        case "date":
            return _dates(date.fromisoformat, texts)
        case "datetime":
            return _dates(datetime.fromisoformat, texts)
        case "timestamp":
            return _dates(lambda text: datetime.fromisoformat(text + "Z"), texts)
        case "time":
            return list(map(_duration, texts))
    return texts


def _dates(read: Callable[[str], date], texts: list[str]) -> list[Any]:
    def read_or_keep(text: str) -> date | RawDate:
        try:
            return read(text)
        except ValueError:
            return RawDate(text)

    try:
        return list(map(read, texts))
    except ValueError:
        return list(map(read_or_keep, texts))


def _duration(text: str) -> timedelta:
    whole, _, fraction = text.removeprefix("-").partition(".")
    hours, minutes, seconds = map(int, whole.split(":"))
    length = timedelta(0, hours * 3600 + minutes * 60 + seconds, int(fraction.ljust(6, "0")))
    return -length if text.startswith("-") else length


def spell(kind: Type, value: object) -> str | None:
    """None if the type cannot hold the value. Digits past the scale are rounded as MySQL rounds them."""
    match kind.name, value:
        case _, str():
            return str.__str__(value)
        case "decimal", Decimal() | int() | float():
            number = Decimal(repr(value) if isinstance(value, float) else value)
            if not number.is_finite() or number.adjusted() > kind.precision and not number.is_zero():
                return None
            # `plus` takes the sign off a zero.
            return format(_ROUNDING.plus(_ROUNDING.quantize(number, Decimal(1).scaleb(-kind.scale))), "f")
        case "datetime" | "timestamp", datetime():
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            moment += _half_digit(kind.scale) * _MICROSECOND
            return moment.isoformat(" ", "seconds") + _fraction(moment.microsecond, kind.scale)
        case "datetime" | "timestamp", date():
            return f"{value} 00:00:00{_fraction(0, kind.scale)}"
        case "date", date():
            return date.isoformat(value)
        case "time", timedelta():
            seconds, microseconds = divmod(abs(value) // _MICROSECOND + _half_digit(kind.scale), 1_000_000)
            text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
            text += _fraction(microseconds, kind.scale)
            return f"-{text}" if value < timedelta() and text.strip("0:.") else text
        case "json", dict() | list() | int() | float():
            return json.dumps(value, ensure_ascii=False, allow_nan=False)
    return None


def _half_digit(scale: int) -> int:
    return int(10 ** (6 - scale)) // 2


def _fraction(microseconds: int, scale: int) -> str:
    return f".{microseconds:06}"[: scale + 1] if scale else ""
