"""Plugins for Lontra, the MySQL replicator.

A plugin is the one class in `plugin.py` that inherits from `Filter`, `Compute`, `Processor`, `FileResolver`,
`FieldGroups` or `View`, or from several. Its annotated fields are the keys of its `config`. It is written over one
row, while rows cross the sandbox by the column.
"""

from .changes import Change, Emit, Kind, Transaction
from .errors import Error
from .host import Counter, lookup, lookup_many
from .interfaces import Compute, FieldGroups, FileResolver, Filter, Processor, View
from .plans import PassedColumn, Plan, Projection
from .tables import Column, Row, Table, TableName, Type
from .values import RawDate

__all__ = [
    "Change",
    "Column",
    "Compute",
    "Counter",
    "Emit",
    "Error",
    "FieldGroups",
    "FileResolver",
    "Filter",
    "Kind",
    "PassedColumn",
    "Plan",
    "Processor",
    "Projection",
    "RawDate",
    "Row",
    "Table",
    "TableName",
    "Transaction",
    "Type",
    "View",
    "lookup",
    "lookup_many",
]
