"""The classes that a plugin inherits from.

Any call may be repeated, so an answer must follow from the config and the call's arguments, except in a processor.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from .changes import Change, Emit
from .errors import Error
from .plans import Plan, Projection
from .tables import Row, Table


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Plugin:
    """Makes each subclass a dataclass, whose fields are its config. Do any further setup in `__post_init__`."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False, repr=False)


class Planned(Plugin, ABC):
    def plan(self, table: Table) -> Plan:
        """Declares the columns to read and write, for each version of each table.

        A plugin with several interfaces may instead give each a plan of its own, as in `plan_filter`.
        """
        raise Error(f"`{type(self).__name__}` has no method `plan`")


class Filter(Planned):
    """Says which rows belong on the target."""

    def plan_filter(self, table: Table) -> Plan:
        return self.plan(table)

    @abstractmethod
    def keep(self, row: Row) -> bool:
        """Asked about both images of an update."""


class Compute(Planned):
    """Gives new values for columns: masks, conversions and derived columns."""

    def plan_compute(self, table: Table) -> Plan:
        return self.plan(table)

    @abstractmethod
    def compute(self, row: Row) -> Mapping[str, Any]:
        """Gives a value for each of the plan's `writes`. Run on both images of an update."""


class Processor(Planned):
    """Drops, adds and rewrites changes."""

    def plan_process(self, table: Table) -> Plan:
        return self.plan(table)

    def prepare(self, changes: Sequence[Change]) -> None:
        """Sees each slice of changes before `process` does: the place for one `lookup_many`."""

    @abstractmethod
    def process(self, change: Change) -> Iterable[Change | Emit]:
        """Yields `change` to pass it on, and an `Emit` for each new change. Yielding nothing drops it."""


class FileResolver(Planned):
    """Names the files that rows refer to."""

    def plan_files(self, table: Table) -> Plan:
        return self.plan(table)

    @abstractmethod
    def files(self, row: Row) -> Iterable[str]:
        """Paths below the pipeline's roots, with `/` between folders."""


class FieldGroups(Plugin, ABC):
    """Names the columns that are written together."""

    @abstractmethod
    def groups(self, table: Table) -> Iterable[Sequence[str]]:
        """When one column of a group changes, all are written."""


class View(Plugin, ABC):
    """Says where a table goes and which of its columns pass, at no cost per row."""

    @abstractmethod
    def view(self, table: Table) -> Projection:
        """`Projection()` leaves the table alone."""
