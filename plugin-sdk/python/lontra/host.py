"""What a plugin may ask of the daemon. To log, use `print` or the `logging` module."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from .errors import Error
from .tables import Row


class Counter:
    """Counts events for the daemon's metrics. Make it at the top of the module or in `__post_init__`.

    A name is made of lower-case ASCII letters, digits and `_`.
    """

    _made: ClassVar[list["Counter"]] = []
    _too_late: ClassVar[bool] = False

    def __init__(self, name: str) -> None:
        if Counter._too_late:
            raise Error("a Counter must be made at the top of the module or in `__post_init__`")
        self.name = name
        self.pending = 0
        """What the daemon has not yet been told, and so the whole count in a unit test."""
        Counter._made.append(self)

    def add(self, amount: int = 1) -> None:
        if not (isinstance(amount, int) and 0 <= amount < 2**64 - self.pending):
            raise ValueError("a Counter takes a whole number from 0 up")
        self.pending += amount


def lookup(name: str, *arguments: Any) -> list[Row]:
    """Runs one of the SELECTs under the plugin's `lookups`, and gives its rows. Only a processor may."""
    return lookup_many(name, [arguments])[0]


def lookup_many(name: str, arguments: Iterable[Sequence[Any]]) -> list[list[Row]]:
    """As `lookup` for each sequence of arguments, in one call to the daemon."""
    # The bindings exist only in a built plugin.
    from .guest.lookup import query

    return query(name, list(arguments))
