//! The plugin of the conformance suite. Its README gives the behaviour.

use lontra_plugin::*;

static CHANGES: Counter = Counter::new("changes");
static FOUND: Counter = Counter::new("found");

#[derive(serde::Deserialize)]
struct Config {
    least: i64,
    prefix: String,
    fail: Option<String>,
}

#[derive(serde::Deserialize)]
#[serde(try_from = "Config")]
struct Conformance(Config);

impl TryFrom<Config> for Conformance {
    type Error = Error;

    fn try_from(config: Config) -> Result<Self> {
        let plugin = Self(config);
        plugin.fail_if_asked("setup").map(|()| plugin)
    }
}

impl Conformance {
    fn fail_if_asked(&self, place: &str) -> Result<()> {
        if self.0.fail.as_deref() == Some(place) { Err(format!("asked to fail in {place}").into()) } else { Ok(()) }
    }
}

impl Filter for Conformance {
    fn plan(&self, table: &Table) -> Result<Plan> {
        if table.name.table != "members" {
            return Ok(Plan::ignore());
        }
        self.fail_if_asked("plan")?;
        Ok(Plan::reads(["age"]))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(row.get::<Option<i64>>("age")? >= Some(self.0.least))
    }
}

impl Compute for Conformance {
    fn plan(&self, table: &Table) -> Result<Plan> {
        Ok(match table.name.table.as_str() {
            "members" => Plan::reads(["id", "name"]).writes("label", ColumnType::TEXT),
            "types" => {
                let copied = &table.columns[1..];
                let mut plan = Plan::reads(copied.iter().map(|column| &column.name)).with_state(copied.len());
                for column in copied {
                    plan = plan.writes(format!("copy_{}", column.name), column.kind.clone());
                }
                ["half", "text_bytes", "blob_sum"]
                    .iter()
                    .fold(plan, |plan, &name| plan.writes(name, ColumnType::BIGINT))
            }
            _ => Plan::ignore(),
        })
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        if row.table().name.table == "members" {
            if row.get::<i64>("id")? == 40 {
                self.fail_if_asked("row")?;
            }
            return out.set("label", row.get::<Option<&str>>("name")?.map(|name| format!("{}{name}", self.0.prefix)));
        }
        for place in 0..*row.state::<usize>()? {
            out.set(place, row.get::<Value>(place)?)?;
        }
        out.set("half", row.get::<Option<u64>>("u64")?.map(|number| number / 2))?;
        out.set("text_bytes", row.get::<Option<&str>>("text")?.map(|text| text.len() as u64))?;
        out.set(
            "blob_sum",
            row.get::<Option<&[u8]>>("blob")?.map(|blob| blob.iter().map(|&b| u64::from(b)).sum::<u64>()),
        )
    }
}

impl Processor for Conformance {
    fn plan(&self, table: &Table) -> Result<Plan> {
        if table.name.table != "orders" {
            return Ok(Plan::ignore());
        }
        let log = [("order_id", ColumnType::BIGINT), ("what", ColumnType::TEXT), ("note", ColumnType::TEXT)];
        let plan = Plan::reads(["id", "country", "note"]).writes("state", ColumnType::TEXT);
        Ok(plan.writes_table(TableName::new("c", "log"), log).every_change().partial_images())
    }

    fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict> {
        let (row, kind) = (change.row(), change.kind());
        if kind == ChangeKind::Insert {
            let found = lookup("country", &[&row.get::<Value>("country")?])?;
            FOUND.add(found.rows().len() as u64);
            out.emit(kind).set("state", found.rows().last().map(|row| row.get::<&str>("name")).transpose()?)?;
        } else if kind == ChangeKind::Delete {
            out.emit(ChangeKind::Update).set("state", "deleted")?;
        }
        let Transaction { origin, position, gtid, commit_time } = change.transaction();
        let time = commit_time.map(|time| time.to_string());
        let [position, gtid, time] = [position, gtid, &time].map(|part| part.as_deref().unwrap_or("-"));
        let changed = change.changed_columns().map(|column| column.name.as_str()).collect::<Vec<_>>().join(",");
        let mut entry = out.emit_to("c.log", ChangeKind::Insert)?;
        entry.set("order_id", row.get::<i64>("id")?)?;
        entry.set("what", [kind.name(), origin.name(), position, gtid, time, &changed].join(" "))?;
        if row.has("note")? {
            entry.set("note", row.get::<Value>("note")?)?;
        }
        CHANGES.add(1);
        Ok(if kind == ChangeKind::Update { Verdict::Pass } else { Verdict::Drop })
    }
}

impl FileResolver for Conformance {
    fn plan(&self, table: &Table) -> Result<Plan> {
        Ok(if table.name.table == "members" { Plan::reads(["id", "photo"]) } else { Plan::ignore() })
    }

    fn resolve(&self, row: &Row, files: &mut Files) -> Result<()> {
        if let Some(photo) = row.get::<Option<&str>>("photo")? {
            files.add(format!("img/{photo}"));
            if row.get::<i64>("id")? % 2 == 0 {
                files.add(format!("thumb/{photo}"));
            }
        }
        Ok(())
    }
}

impl FieldGroups for Conformance {
    fn groups(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        Ok(if table.name.table == "members" { vec![vec!["name".into(), "age".into()]] } else { Vec::new() })
    }
}

impl View for Conformance {
    fn view<'a>(&self, table: &'a Table) -> Result<Projection<'a>> {
        if table.name.table != "members" {
            return Ok(Projection::of(table));
        }
        let people = TableName::new(&table.target.database, "people");
        Projection::of(table).to(people).exclude(["secret"])?.rename("name", "full_name")
    }
}

export!(Conformance: Filter + Compute + Processor + FileResolver + FieldGroups + View, counters = [CHANGES, FOUND]);
