from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..interfaces import Compute, Processor
from ..plans import IGNORE
from . import bitmaps, session
from .bound import Bound
from .types import table_of

_plans: dict[int, Bound] = {}


class Filter:
    @session.exported
    def plan(self, table_id: int, definition: wit.Table) -> wit.Reads | None:
        table = table_of(definition)
        if (plan := session.plugin.plan_filter(table)) is IGNORE:
            return None
        bound = _plans[table_id] = Bound(table, plan)
        if bound.writes and not isinstance(session.plugin, (Compute, Processor)):
            raise Error("a filter cannot write columns: inherit from `Compute` too")
        return bound.reads

    @session.exported
    def keep(self, table_id: int, rows: wit.Rows) -> list[int]:
        # Not `map`, which would take a StopIteration from the plugin for the end of the rows.
        keep = session.plugin.keep
        return bitmaps.pack([keep(row) for row in _plans[table_id].rows(rows)])
