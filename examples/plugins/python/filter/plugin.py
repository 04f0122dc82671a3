from lontra import Filter, Plan, Row, Table


class AtLeast(Filter):
    column: str
    least: int

    def plan(self, table: Table) -> Plan:
        return Plan(reads=[self.column])

    def keep(self, row: Row) -> bool:
        value = row[self.column]
        return value is not None and value >= self.least
