from lontra import Filter, Plan, Row, Table


class Adults(Filter):
    least: int

    def plan(self, table: Table) -> Plan:
        return Plan(reads=["age"])

    def keep(self, row: Row) -> bool:
        return row["age"] is not None and row["age"] >= self.least
