"""What a plugin declares about one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .tables import TableName, Type


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Only the columns that are named here cross the sandbox."""

    reads: Sequence[str] = ()
    """It is an error if the table lacks one."""
    writes: Mapping[str, str | Type] = field(default_factory=dict)
    """Each replaces the column of its name, or is added."""
    other_tables: Mapping[Any, Mapping[str, str | Type]] = field(default_factory=dict)
    """For a processor: further target tables to write, by `"database.table"` or TableName, with their columns."""
    every_change: bool = False
    """For a processor: asks for each change as the source made it, unmerged."""
    partial_images: bool = False
    """For a processor: leaves out of a row what a partial image lacks. Otherwise the pipeline pauses."""

    @staticmethod
    def ignore() -> "Plan":
        """Leaves the table alone. None does not, or a forgotten `return` would pass every row unmasked."""
        return IGNORE


IGNORE = Plan()


@dataclass(frozen=True)
class PassedColumn:
    """A column that takes another name or type on the target."""

    source: str
    name: str | None = None
    type: str | Type | None = None


@dataclass(frozen=True, kw_only=True)
class Projection:
    columns: Sequence[str | PassedColumn] | None = None
    """A column that is not listed is withheld. None passes all."""
    target: str | TableName | None = None
    """None keeps the table's `target`."""
