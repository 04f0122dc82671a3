from collections.abc import Iterator

from lontra import Change, Counter, Emit, Plan, Processor, Table

kept = Counter("deletes_kept")


class SoftDelete(Processor):
    def plan(self, table: Table) -> Plan:
        return Plan(writes={"deleted": "tinyint"})

    def process(self, change: Change) -> Iterator[Change | Emit]:
        if change.kind == "delete":
            kept.add()
            yield Emit("update", after={"deleted": True})
        else:
            yield change
