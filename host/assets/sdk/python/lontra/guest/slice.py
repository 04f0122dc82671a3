"""The changes of one call to a processor. Each part is converted when the first change asks for it."""

from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from wit_world.exports.lontra.plugin_v1 import processor

from ..changes import Kind, Transaction
from ..tables import Row, Table
from . import bitmaps, cells
from .bound import Bound

KINDS: tuple[Kind, ...] = ("insert", "update", "delete")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Slice:
    def __init__(self, bound: Bound, changes: processor.Changes) -> None:
        self.bound = bound
        self.changes = changes

    @cached_property
    def before(self) -> list[Row]:
        return self._images(self.changes.before)

    @cached_property
    def after(self) -> list[Row]:
        return self._images(self.changes.after)

    def _images(self, columns: list[processor.ImageColumn]) -> list[Row]:
        absent = [bitmaps.ones(column.absent) for column in columns]
        values = map(cells.read, self.bound.types, (column.cells for column in columns), absent)
        rows = self.bound.assemble(len(self.changes.kinds), values)
        for name, indexes in zip(self.bound.names, absent, strict=True):
            for index in indexes:
                del rows[index][name]
        return rows

    @cached_property
    def changed(self) -> list[tuple[str, bytes]]:
        columns = zip(self.bound.table.columns, self.changes.changed, strict=True)
        return [(column.name, bitmaps.unpack(bits, len(self.changes.kinds))) for column, bits in columns if any(bits)]

    @cached_property
    def transactions(self) -> list[Transaction]:
        return list(map(_transaction, self.changes.transactions))


def _transaction(given: processor.Transaction) -> Transaction:
    origin: Any = given.origin.name.lower()
    time = None if given.commit_time is None else _EPOCH + timedelta(microseconds=given.commit_time)
    return Transaction(origin, given.gtid, given.position, time)


class SlicedChange:
    __slots__ = ("_index", "_slice", "kind")

    def __init__(self, source: Slice, index: int, kind: processor.ChangeKind) -> None:
        self._slice = source
        self._index = index
        self.kind = KINDS[kind._value_]

    @property
    def table(self) -> Table:
        return self._slice.bound.table

    @property
    def before(self) -> Row | None:
        return None if self.kind == "insert" else self._slice.before[self._index]

    @property
    def after(self) -> Row | None:
        return None if self.kind == "delete" else self._slice.after[self._index]

    @property
    def row(self) -> Row:
        return (self._slice.before if self.kind == "delete" else self._slice.after)[self._index]

    @property
    def changed(self) -> list[str]:
        return [name for name, flags in self._slice.changed if flags[self._index]]

    @property
    def transaction(self) -> Transaction:
        return self._slice.transactions[self._slice.changes.transaction_indexes[self._index]]

    def __repr__(self) -> str:
        return f"Change({self.kind}, before={self.before}, after={self.after})"
