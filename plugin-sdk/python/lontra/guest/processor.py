from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from wit_world.exports.lontra.plugin_v1 import processor
from wit_world.imports.lontra.plugin_v1 import types as wit

from ..changes import Emit
from ..errors import Error
from ..plans import IGNORE
from ..tables import TableName, Type
from . import bitmaps, cells, session
from .bound import Bound, respell
from .slice import KINDS, Slice, SlicedChange
from .types import table_of, types_in, written

_KINDS = dict(zip(KINDS, processor.ChangeKind, strict=True))


@dataclass(frozen=True, eq=False)
class _Destination:
    index: int | None
    columns: dict[str, Type]


@dataclass
class _Run:
    """New changes to one table."""

    destination: _Destination
    inputs: list[int] = field(default_factory=list)
    emits: list[Emit] = field(default_factory=list)

    def finish(self) -> processor.Emitted:
        kinds = [_KINDS[emit.kind] for emit in self.emits]
        before, after = [emit.before for emit in self.emits], [emit.after for emit in self.emits]
        return processor.Emitted(self.destination.index, self.inputs, kinds, self._image(before), self._image(after))

    def _image(self, rows: list[Any]) -> list[processor.ImageColumn]:
        if not any(rows):
            return []
        image = []
        for name, kind in self.destination.columns.items():
            values = cells.write(name, kind, [row.get(name) for row in rows])
            image.append(processor.ImageColumn(values, bitmaps.pack([name not in row for row in rows])))
        return image


_plans: dict[int, Bound] = {}
_destinations: dict[int, dict[TableName | None, _Destination]] = {}


class Processor:
    @session.exported
    def plan(self, table_id: int, definition: wit.Table) -> processor.Needs | None:
        table = table_of(definition)
        if (plan := session.plugin.plan_process(table)) is IGNORE:
            return None
        bound = _plans[table_id] = Bound(table, plan)
        others = {TableName.of(name): types_in(columns) for name, columns in plan.other_tables.items()}
        _destinations[table_id] = {None: _Destination(None, bound.writes)}
        _destinations[table_id].update({name: _Destination(at, others[name]) for at, name in enumerate(others)})
        declared = [processor.OtherTable(wit.TableName(*name), written(columns)) for name, columns in others.items()]
        return processor.Needs(
            bound.reads, written(bound.writes), declared, bool(plan.every_change), bool(plan.partial_images)
        )

    @session.exported
    def process(self, table_id: int, given: processor.Changes) -> processor.Outcome:
        source, process = Slice(_plans[table_id], given), session.plugin.process
        changes = [SlicedChange(source, index, kind) for index, kind in enumerate(given.kinds)]
        session.plugin.prepare(tuple(changes))
        passed, runs = [False] * len(changes), list[_Run]()
        for index, change in enumerate(changes):
            outputs, last_run = process(change), None
            for output in [outputs] if isinstance(outputs, (Emit, SlicedChange)) else outputs or ():
                if output is change and last_run is None and not passed[index]:
                    passed[index] = True
                    continue
                # The host puts a passed change first, so a later one goes as a copy.
                emit = Emit(change.kind) if output is change else output
                last_run = _add(runs, last_run or 0, index, emit, _destinations[table_id])
        return processor.Outcome(bitmaps.pack(passed), [run.finish() for run in runs])


def _add(runs: list[_Run], start: int, index: int, emit: object, known: dict[TableName | None, _Destination]) -> int:
    """Takes the first fitting run from `start` on, which keeps one input's outputs in order, and returns its place."""
    if not (isinstance(emit, Emit) and emit.kind in _KINDS):
        raise Error("`process` may yield only its change, or an Emit whose kind is insert, update or delete")
    destination = known.get(None if emit.table is None else TableName.of(emit.table))
    if destination is None:
        raise Error(f"the plan's other_tables do not include `{emit.table}`")
    place = next((at for at in range(start, len(runs)) if runs[at].destination is destination), len(runs))
    if place == len(runs):
        runs.append(_Run(destination))
    runs[place].inputs.append(index)
    before, after = _copy(emit.before, destination), _copy(emit.after, destination)
    runs[place].emits.append(Emit(emit.kind, before=before, after=after))
    return place


def _copy(image: Mapping[str, Any] | None, destination: _Destination) -> dict[str, Any]:
    """The plugin may go on to change its own."""
    if image is None:
        return {}
    if isinstance(image, dict) and image.keys() <= destination.columns.keys():
        return dict(image)
    return respell(image, destination.columns, "an Emit's image")
