"""What a processor takes and gives."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Literal, Protocol

from .tables import Row, Table, TableName

Kind = Literal["insert", "update", "delete"]


@dataclass(frozen=True)
class Transaction:
    origin: Literal["stream", "copy", "repair"]
    gtid: str | None
    position: str | None
    """`file:offset`, if it is from the stream."""
    commit_time: datetime | None
    """In UTC, if it is from the stream."""


class Change(Protocol):
    """One insert, update or delete. Its rows are converted only if they are asked for."""

    @property
    def kind(self) -> Kind: ...

    @property
    def table(self) -> Table: ...

    @property
    def before(self) -> Row | None:
        """None for an insert."""

    @property
    def after(self) -> Row | None:
        """None for a delete."""

    @property
    def row(self) -> Row:
        """`after`, or `before` for a delete."""

    @property
    def changed(self) -> list[str]:
        """The table's columns that it alters, read or not. An insert or a delete alters all."""

    @property
    def transaction(self) -> Transaction: ...


@dataclass(slots=True)
class Emit:
    """A new change, which commits with the one being processed.

    In the plugin's own table each image starts as a copy of the input's, or of its other image if it has only that,
    and takes the values given here. In another table, only the values given here are written.
    """

    kind: Kind
    _: KW_ONLY
    table: str | TableName | None = None
    """One of the plan's `other_tables`, or None for the plugin's own."""
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None
