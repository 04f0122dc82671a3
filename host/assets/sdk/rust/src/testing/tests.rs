use super::*;
use crate::*;

/// Reads `n` and writes the integer `out`.
struct With(fn(&Row, &mut Output) -> Result<()>);

impl Compute for With {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads(["n"]).writes("out", ColumnType::BIGINT))
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        self.0(row, out)
    }
}

fn sample(n: impl ToValue) -> Sample {
    Sample::new("shop", "orders").with("other", 1).with("N", n)
}

#[test]
fn a_derived_column_is_added_and_null_needs_an_option() {
    let double = With(|row, out| out.set("out", row.get::<Option<i64>>("n")?.map(|n| n * 2)));
    assert_eq!(sample(21u64).compute(&double).unwrap().get("out"), Value::Signed(42));
    assert_eq!(sample(Value::Null).compute(&double).unwrap().get("out"), Value::Null);
}

#[test]
fn each_slip_is_named_and_no_value_is_quoted() {
    let error = |plugin| sample(777).compute(&With(plugin)).unwrap_err().to_string();
    assert_eq!(error(|_, _| Ok(())), "`compute` did not set `out`");
    assert_eq!(error(|_, out| out.set("out", 1).and(out.set("out", 2))), "`compute` set `out` twice");
    assert_eq!(error(|_, out| out.set("n", 1)), "the plan's writes do not include `n`");
    assert_eq!(error(|_, out| out.set("out", "777")), "`out` was given text that its type cannot hold");
    assert_eq!(error(|row, _| row.get::<i64>("other").map(drop)), "the plan's reads do not include `other`");
    assert_eq!(error(|row, _| row.get::<u8>("n").map(drop)), "`n` holds a signed integer, which does not fit `u8`");
}

#[test]
fn a_missing_column_is_named_with_the_nearest() {
    let error = Sample::new("a", "b").with("id", 1).with("Email", "").table().index_of("emial").unwrap_err();
    assert_eq!(error.to_string(), "the table has no column `emial` (the nearest is `Email`)");
}

/// Reads `n`, writes `n` and `note`, and writes `id` and `v` of `log.a` and `log.b`.
struct Processing(fn(&Change, &mut Emitter) -> Result<Verdict>);

impl Processor for Processing {
    fn plan(&self, table: &Table) -> Result<Plan> {
        let columns = || [("id", ColumnType::BIGINT), ("v", ColumnType::TEXT)];
        let plan = Plan::reads(["n"]).writes("n", ColumnType::BIGINT).writes("note", ColumnType::TEXT);
        let plan = plan.writes_table(TableName::new("log", "a"), columns()).partial_images();
        Ok(plan.writes_table(TableName::new("log", "b"), columns()).with_state(table.columns.len()))
    }

    fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict> {
        self.0(change, out)
    }
}

#[test]
fn emitted_changes_keep_the_order_of_the_calls_and_only_the_cells_that_were_set() {
    let plugin = Processing(|_, out| {
        out.emit_to("log.b", ChangeKind::Insert)?.set("id", 1)?;
        out.emit_to("log.b", ChangeKind::Delete)?.set("v", "2")?;
        out.emit(ChangeKind::Update).set_before("n", 3)?.set("note", Value::Null)?;
        out.emit_to(1, ChangeKind::Insert)?.set("v", "4")?;
        Ok(Verdict::Pass)
    });
    let changes = SampleChange::insert(sample(9)).process(&plugin).unwrap();
    let seen =
        changes.iter().map(|it| format!("{} {} {:?}", it.kind().name(), it.row().table().name, it.row().columns()));
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [
            r#"insert shop.orders ["other", "N"]"#,
            r#"insert log.b ["id"]"#,
            r#"delete log.b ["v"]"#,
            r#"update shop.orders ["other", "N", "note"]"#,
            r#"insert log.b ["v"]"#,
        ]
    );
    assert_eq!(changes[3].before.as_ref().unwrap().get("n"), Value::Signed(3));
    assert_eq!(changes[3].row().get("n"), Value::Signed(9));
}

#[test]
fn a_processor_sees_changed_and_absent_columns_its_state_lookups_and_counters() {
    static SEEN: Counter = Counter::new("seen");
    let plugin = Processing(|change, out| {
        SEEN.add(*change.state::<usize>()? as u64);
        assert!(change.changed("OTHER")? && !change.changed("n")? && !change.row().has("n")?);
        let found = lookup("names", &[&change.before().unwrap().get::<i64>("n")?])?;
        for row in found.rows() {
            out.emit_to("log.a", ChangeKind::Insert)?.set("id", row.get::<Option<i64>>("id")?)?;
        }
        Ok(Verdict::Drop)
    });
    answer_lookup("names", |given| [Value::Null, given[0]].map(|id| Sample::new("", "").with("id", id)).into());
    let changes = SampleChange::update(sample(5), sample(6).with("other", 2).without("n")).process(&plugin).unwrap();
    assert_eq!(changes.iter().map(|it| it.row().get("id")).collect::<Vec<_>>(), [Value::Null, Value::Signed(5)]);
    assert_eq!(counted(&SEEN), 2);
}

#[test]
fn each_slip_of_a_processor_is_named() {
    let error =
        |plugin| SampleChange::insert(sample(1).without("n")).process(&Processing(plugin)).unwrap_err().to_string();
    fn pass<T>(_: T) -> Verdict {
        Verdict::Pass
    }
    assert!(error(|change, _| change.row().get::<i64>("n").map(pass)).contains("lacks `n`"));
    assert!(error(|change, _| change.state::<u8>().map(pass)).contains("no state of type `u8`"));
    assert!(error(|_, out| out.emit_to("log.c", ChangeKind::Insert).map(pass)).contains("`log.c`"));
    assert!(error(|_, out| out.emit(ChangeKind::Insert).set("n", 1)?.set("n", 2).map(pass)).contains("twice"));
    assert!(error(|_, out| out.emit(ChangeKind::Insert).set_before("n", 1).map(pass)).contains("no row before"));
    assert!(error(|_, _| lookup("none", &[]).map(pass)).contains("no lookup `none`"));
}
