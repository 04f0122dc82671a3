from operator import itemgetter
from typing import Any

from wit_world.exports.lontra.plugin_v1 import compute
from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..plans import IGNORE
from . import cells, session
from .bound import Bound, respell
from .types import table_of, written

_plans: dict[int, Bound] = {}


class Compute:
    @session.exported
    def plan(self, table_id: int, definition: wit.Table) -> compute.Columns | None:
        table = table_of(definition)
        if (plan := session.plugin.plan_compute(table)) is IGNORE:
            return None
        bound = _plans[table_id] = Bound(table, plan)
        return compute.Columns(bound.reads, written(bound.writes))

    @session.exported
    def evaluate(self, table_id: int, rows: wit.Rows) -> list[wit.Cells]:
        bound, run = _plans[table_id], session.plugin.compute
        # Copies, since a plugin may fill the same dict for every row.
        answers = [got.copy() if type(got := run(row)) is dict else _tidied(got, bound) for row in bound.rows(rows)]
        columns = _columns(answers, bound) or _columns([_tidied(answer, bound) for answer in answers], bound)
        return list(map(cells.write, bound.writes, bound.writes.values(), columns))


def _columns(answers: list[Any], bound: Bound) -> list[list[Any]]:
    """Empty unless every answer has exactly the declared names."""
    try:
        if sum(map(len, answers)) == len(answers) * len(bound.writes):
            return [list(map(itemgetter(name), answers)) for name in bound.writes]
    except KeyError:
        pass
    return []


def _tidied(answer: Any, bound: Bound) -> dict[str, Any]:
    values = respell(answer, bound.writes, "what `compute` returns")
    for name in bound.writes:
        if name not in values:
            raise Error(f"`compute` did not set `{name}`")
    return values
