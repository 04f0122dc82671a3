"""A plan whose columns were found in its table."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat, starmap
from operator import setitem
from typing import Any

from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..plans import Plan
from ..tables import Row, Table
from . import cells
from .types import names_in, types_in


class Bound:
    def __init__(self, table: Table, plan: Plan) -> None:
        if not isinstance(plan, Plan):
            raise Error("`plan` must return a Plan, or `Plan.ignore()` to leave the table alone")
        self.table = table
        self.writes = types_in(plan.writes)
        # A column that is named twice is read once.
        found = {table.index(name): name for name in names_in(plan.reads, "`reads`")}
        self.reads = wit.Reads(list(found), wit.TextForm.STRINGS)
        self.names = list(found.values())
        self.types = [table.columns[index].type for index in found]
        self._row = row_class(self.names, table=table)

    def rows(self, rows: wit.Rows) -> list[Row]:
        return self.assemble(rows.count, map(cells.read, self.types, rows.columns, repeat([])))

    def assemble(self, count: int, columns: Iterable[list[Any]]) -> list[Row]:
        return assemble(self._row, count, self.names, columns)


def row_class(names: Sequence[str], **members: object) -> type[Row]:
    return type("Row", (Row,), {"__slots__": (), "_reads": tuple(names), **members})


def assemble(row: type[Row], count: int, names: Sequence[str], columns: Iterable[list[Any]]) -> list[Row]:
    """No loop here runs in the interpreter."""
    rows = list(starmap(row, repeat((), count)))
    for name, values in zip(names, columns, strict=True):
        deque(map(setitem, rows, repeat(name), values), maxlen=0)
    return rows


def respell(given: Mapping[str, Any], declared: Iterable[str], what: str) -> dict[str, Any]:
    """The same values, under their names as they were declared."""
    if not isinstance(given, Mapping):
        raise Error(f"{what} must be a dict of column names and values")
    names = {name.lower(): name for name in declared}
    for name in given:
        if str(name).lower() not in names:
            raise Error(f"the plan's writes do not include `{name}`")
    return {names[name.lower()]: value for name, value in given.items()}
