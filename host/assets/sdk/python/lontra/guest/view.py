from wit_world.exports.lontra.plugin_v1 import view
from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..plans import PassedColumn, Projection
from ..tables import Table, TableName, Type
from . import session
from .types import table_of, wit_type


class View:
    @session.exported
    def plan(self, definition: wit.Table) -> view.Projection | None:
        table = table_of(definition)
        if (projection := session.plugin.view(table)) == Projection():
            return None
        if not isinstance(projection, Projection) or isinstance(projection.columns, str):
            raise Error(
                "`view` must return a Projection with a list of columns, or `Projection()` to leave the table alone"
            )
        target = wit.TableName(*TableName.of(projection.target or table.target))
        columns = [column.name for column in table.columns] if projection.columns is None else projection.columns
        return view.Projection(target, [_passed(table, column) for column in columns])


def _passed(table: Table, column: str | PassedColumn) -> view.PassedColumn:
    if isinstance(column, str):
        column = PassedColumn(column)
    if not isinstance(column, PassedColumn):
        raise Error("each of a Projection's columns must be a name or a PassedColumn")
    kind = None if column.type is None else wit_type(Type.of(column.type))
    return view.PassedColumn(table.index(column.source), str(column.name or table[column.source].name), kind)
