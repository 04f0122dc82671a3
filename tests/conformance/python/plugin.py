from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from lontra import (
    Change,
    Compute,
    Counter,
    Emit,
    FieldGroups,
    FileResolver,
    Filter,
    PassedColumn,
    Plan,
    Processor,
    Projection,
    Row,
    Table,
    TableName,
    View,
    lookup_many,
)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
found = Counter("found")


class Conformance(Filter, Compute, Processor, FileResolver, FieldGroups, View):
    least: int
    prefix: str
    fail: str | None = None

    def __post_init__(self) -> None:
        self.fail_in("setup")
        self.changes = Counter("changes")

    def fail_in(self, place: str) -> None:
        if self.fail == place:
            raise ValueError(f"asked to fail in {place}")

    def plan_filter(self, table: Table) -> Plan:
        if table.name.table != "members":
            return Plan.ignore()
        self.fail_in("plan")
        return Plan(reads=["age"])

    def keep(self, row: Row) -> bool:
        return row["age"] is not None and row["age"] >= self.least

    def plan_compute(self, table: Table) -> Plan:
        if table.name.table == "members":
            return Plan(reads=["id", "name"], writes={"label": "text"})
        if table.name.table != "types":
            return Plan.ignore()
        columns = [column for column in table.columns if column.name != "id"]
        copies = {f"copy_{column.name}": column.type for column in columns}
        sums = {"half": "bigint", "text_bytes": "bigint", "blob_sum": "bigint"}
        return Plan(reads=[column.name for column in columns], writes={**copies, **sums})

    def compute(self, row: Row) -> dict[str, Any]:
        if row.table.name.table == "members":
            if row["id"] == 40:
                self.fail_in("row")
            return {"label": None if row["name"] is None else self.prefix + row["name"]}
        return {
            **{f"copy_{name}": value for name, value in row.items()},
            "half": None if row["u64"] is None else row["u64"] // 2,
            "text_bytes": None if row["text"] is None else len(row["text"].encode()),
            "blob_sum": None if row["blob"] is None else sum(row["blob"]),
        }

    def plan_files(self, table: Table) -> Plan:
        return Plan(reads=["id", "photo"]) if table.name.table == "members" else Plan.ignore()

    def files(self, row: Row) -> Iterator[str]:
        if row["photo"] is not None:
            yield f"img/{row['photo']}"
            if row["id"] % 2 == 0:
                yield f"thumb/{row['photo']}"

    def groups(self, table: Table) -> list[list[str]]:
        return [["name", "age"]] if table.name.table == "members" else []

    def view(self, table: Table) -> Projection:
        if table.name.table != "members":
            return Projection()
        names = [column.name for column in table.columns if column.name != "secret"]
        columns = [PassedColumn(name, "full_name") if name == "name" else name for name in names]
        return Projection(columns=columns, target=TableName(table.target.database, "people"))

    def plan_process(self, table: Table) -> Plan:
        if table.name.table != "orders":
            return Plan.ignore()
        return Plan(
            reads=["id", "country", "note"],
            writes={"state": "text"},
            other_tables={"c.log": {"order_id": "bigint", "what": "text", "note": "text"}},
            every_change=True,
            partial_images=True,
        )

    def prepare(self, changes: Sequence[Change]) -> None:
        countries = [change.row["country"] for change in changes if change.kind == "insert"]
        self.countries = dict(zip(countries, lookup_many("country", [(code,) for code in countries]), strict=True))

    def process(self, change: Change) -> Iterator[Change | Emit]:
        row, transaction = change.row, change.transaction
        if change.kind == "insert":
            countries = self.countries[row["country"]]
            found.add(len(countries))
            yield Emit("insert", after={"state": countries[-1]["name"] if countries else None})
        elif change.kind == "update":
            yield change
        else:
            yield Emit("update", after={"state": "deleted"})

        micros = transaction.commit_time and (transaction.commit_time - EPOCH) // timedelta(microseconds=1)
        words = [change.kind, transaction.origin, transaction.position, transaction.gtid, micros]
        what = " ".join("-" if word is None else str(word) for word in [*words, ",".join(change.changed)])
        note = {"note": row["note"]} if "note" in row else {}
        yield Emit("insert", table="c.log", after={"order_id": row["id"], "what": what, **note})
        self.changes.add()
