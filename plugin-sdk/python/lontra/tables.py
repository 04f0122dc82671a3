"""Table definitions, and rows."""

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from .errors import Error

INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "mediumint": 3, "int": 4, "bigint": 8}
_SYNONYMS = {"integer": "int", "char": "text", "varchar": "text", "varbinary": "binary", "blob": "binary"}
_PLAIN = ("year", "float", "double", "date", "text", "json", "binary", "geometry", "vector")
_SQL_TYPE = re.compile(r"\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?\s*(unsigned)?\s*")


@dataclass(frozen=True)
class Type:
    """A column's SQL type. Wherever one is asked for, text such as `"decimal(10,2)"` will do."""

    name: str
    """tinyint, smallint, mediumint, int, bigint, bit, year, float, double, decimal, date, time, datetime, timestamp,
    text, enum, set, json, binary, geometry, vector or other."""
    unsigned: bool = False
    precision: int = 0
    """The digits of a DECIMAL, or the bits of a BIT."""
    scale: int = 0
    """The digits after the point, in a DECIMAL or a time."""
    labels: tuple[str, ...] = ()
    charset: str | None = None
    collation: str | None = None
    server_name: str = ""
    """What the server calls a type that is `other`."""

    @staticmethod
    def of(sql: "str | Type") -> "Type":
        if isinstance(sql, Type):
            return sql
        if parts := _SQL_TYPE.fullmatch(str(sql).lower()):
            name, first, second, unsigned = parts.groups()
            name = _SYNONYMS.get(name, name)
            if name in INTEGER_BYTES:
                return Type(name, unsigned=bool(unsigned))
            if name == "decimal":
                return Type(name, precision=int(first or 10), scale=int(second or 0))
            if name == "bit":
                return Type(name, precision=int(first or 1))
            if name in ("time", "datetime", "timestamp"):
                return Type(name, scale=int(first or 0))
            if name in _PLAIN:
                return Type(name)
        raise Error(f"`{sql}` is not a type: use one such as text, bigint unsigned, decimal(10,2) or datetime(6)")


class TableName(NamedTuple):
    database: str
    table: str

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"

    @staticmethod
    def of(name: "str | tuple[str, str]") -> "TableName":
        parts = name.split(".") if isinstance(name, str) else name
        if len(parts) != 2:
            raise Error(f"`{name}` does not name a table: write `database.table`, or use a TableName")
        return TableName(*parts)


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    generated: bool = False
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """One version of a table, as the plugins before this one left it.

    `table["name"]` and `"name" in table` find a column as MySQL does, in any letter case.
    """

    name: TableName
    target: TableName
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] | None = None
    """Empty if it has none, and None if the host does not know."""
    attributes: dict[str, str] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return any(column.name.lower() == name.lower() for column in self.columns)

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.index(name)]

    def index(self, name: str) -> int:
        for index, column in enumerate(self.columns):
            if column.name.lower() == name.lower():
                return index
        raise Error(f"the table has no column `{name}`")


class Row(dict[str, Any]):
    """The columns that the plan reads, under the names that it gave them. NULL is None."""

    __slots__ = ()
    table: ClassVar[Table]
    _reads: ClassVar[tuple[str, ...]] = ()

    def __missing__(self, name: str) -> Any:
        for read in self._reads:
            if read.lower() == str(name).lower():
                if read not in self:
                    raise KeyError(f"this image lacks `{name}`")
                return self[read]
        raise KeyError(f"the plan's reads do not include `{name}`")
