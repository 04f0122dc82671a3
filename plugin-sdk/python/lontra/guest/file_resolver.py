from wit_world.exports.lontra.plugin_v1 import file_resolver
from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..plans import IGNORE
from ..tables import Type
from . import cells, session
from .bound import Bound
from .types import table_of

_plans: dict[int, Bound] = {}


class FileResolver:
    @session.exported
    def plan(self, table_id: int, definition: wit.Table) -> wit.Reads | None:
        table = table_of(definition)
        if (plan := session.plugin.plan_files(table)) is IGNORE:
            return None
        bound = _plans[table_id] = Bound(table, plan)
        return bound.reads

    @session.exported
    def resolve(self, table_id: int, rows: wit.Rows) -> file_resolver.Files:
        owners, paths = [], []
        for owner, row in enumerate(_plans[table_id].rows(rows)):
            named = session.plugin.files(row)
            for path in [named] if isinstance(named, str) else named or ():
                if not isinstance(path, str):
                    raise Error(f"`files` gave a value of type {type(path).__name__} for a path")
                owners.append(owner)
                paths.append(path)
        return file_resolver.Files(owners, cells.write("path", Type("text"), paths).values)
