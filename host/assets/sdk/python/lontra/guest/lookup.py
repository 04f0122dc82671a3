from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from componentize_py_types import Err
from wit_world.imports.lontra.plugin_v1 import lookup
from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..tables import Row, Type
from . import cells
from .bound import assemble, row_class
from .types import column_of

# The first that a value fits. A datetime is a date too.
_TYPES: dict[type, Type] = {
    int: Type("bigint"),
    float: Type("double"),
    bytes: Type("binary"),
    datetime: Type("datetime", scale=6),
    date: Type("date"),
    timedelta: Type("time", scale=6),
}


def query(name: str, arguments: list[Sequence[Any]]) -> list[list[Row]]:
    if any(isinstance(row, (str, bytes)) for row in arguments):
        raise Error("`lookup_many` takes a sequence of arguments for each run, such as [(1,), (2,)]")
    if not arguments:
        return []
    columns = [_argument(values) for values in zip(*arguments, strict=True)]
    try:
        answer = lookup.query(str(name), wit.Rows(len(arguments), columns), wit.TextForm.STRINGS)
    except Err as refusal:
        raise Error(refusal.value) from None
    described = list(map(column_of, answer.columns))
    names = [column.name for column in described]
    values = (cells.read(column.type, held, []) for column, held in zip(described, answer.rows.columns, strict=True))
    found: list[list[Row]] = [[] for _ in arguments]
    for owner, row in zip(answer.owners, assemble(row_class(names), answer.rows.count, names, values), strict=True):
        found[owner].append(row)
    return found


def _argument(given: Sequence[Any]) -> wit.Cells:
    values = [format(value, "f") if isinstance(value, Decimal) else value for value in given]
    present = [value for value in values if value is not None]
    fits = (kind for cls, kind in _TYPES.items() if any(isinstance(value, cls) for value in present))
    kind = next(fits, Type("text"))
    if any(isinstance(value, int) and value >= 2**63 for value in present):
        kind = Type("bigint", unsigned=True)
    return cells.write("argument", kind, values)
