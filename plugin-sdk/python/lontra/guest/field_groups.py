from wit_world.imports.lontra.plugin_v1 import types as wit

from . import session
from .types import names_in, table_of


class FieldGroups:
    @session.exported
    def plan(self, definition: wit.Table) -> list[list[int]]:
        table = table_of(definition)
        return [list(map(table.index, names_in(group, "each group"))) for group in session.plugin.groups(table) or ()]
