//! A processor. It gives each row what the lookup `by_code` finds, turns a delete into a mark, and mirrors `code`
//! into the table that its config names.

use lontra_plugin::*;

static MISSES: Counter = Counter::new("misses");

#[derive(serde::Deserialize)]
struct Enrich {
    mirror: Option<(String, String)>,
}

impl Processor for Enrich {
    fn plan(&self, table: &Table) -> Result<Plan> {
        if table.column("id").is_none() {
            return Ok(Plan::ignore());
        }
        let plan = Plan::reads(["id", "code"]).writes("found", ColumnType::TEXT);
        let columns = [("id", ColumnType::BIGINT), ("code", ColumnType::TEXT)];
        Ok(self
            .mirror
            .iter()
            .fold(plan, |plan, (db, name)| plan.writes_table(TableName::new(db, name), columns.clone())))
    }

    fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict> {
        let (row, kind) = (change.row(), change.kind());
        let (id, code) = (row.get::<i64>("id")?, row.get::<Value>("code")?);
        if kind == ChangeKind::Delete {
            out.emit(ChangeKind::Update).set("found", "deleted")?;
        } else {
            let found = lookup("by_code", &[&code])?;
            MISSES.add(found.first().is_none().into());
            let values =
                |row: Row| (0..).map_while(|at: usize| Some(format!("{:?}", row.get::<Value>(at).ok()?))).collect();
            out.emit(kind).set("found", found.first().map(values).map(|values: Vec<_>| values.join(" ")))?;
        }
        match (&self.mirror, kind) {
            (None, _) => {}
            (_, ChangeKind::Delete) => drop(out.emit_to(0, kind)?.set_before("id", id)?),
            _ => drop(out.emit_to(0, ChangeKind::Insert)?.set("id", id)?.set("code", code)?),
        }
        Ok(Verdict::Drop)
    }
}

export!(Enrich: Processor, counters = [MISSES]);
