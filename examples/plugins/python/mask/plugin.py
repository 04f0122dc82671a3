from lontra import Compute, Plan, Row, Table


class LastFour(Compute):
    column: str

    def plan(self, table: Table) -> Plan:
        return Plan(reads=[self.column], writes={self.column: "text"})

    def compute(self, row: Row) -> dict[str, str | None]:
        text = row[self.column]
        return {self.column: None if text is None else text[-4:].rjust(len(text), "*")}
