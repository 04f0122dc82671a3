use lontra_plugin::testing::{Sample, SampleChange};
use lontra_plugin::{Origin, Value, configure};

use crate::AuditLog;

fn run(settings: &str, change: &SampleChange) -> Vec<SampleChange> {
    change.process(&configure::<AuditLog>(&format!(r#"{{"table": "audit.log"{settings}}}"#)).unwrap()).unwrap()
}

fn order() -> Sample {
    let order = Sample::new("shop", "orders").with("id", u64::MAX).with("no\"te", "é\n").with("photo", vec![0u8, 255]);
    order.with("rate", 0.1).with("gone", Value::Null).with_key(["id"])
}

#[test]
fn a_change_passes_and_is_logged_with_every_value() {
    let mut insert = SampleChange::insert(order());
    insert.transaction.commit_time = Some(1_798_761_601_000_002);
    let [passed, logged] = &run("", &insert)[..] else { panic!("not two changes") };
    assert_eq!(passed.row().table().name.to_string(), "shop.orders");
    let after = r#"{"id":18446744073709551615,"no\"te":"é\n","photo":"0x00ff","rate":0.1,"gone":null}"#;
    assert_eq!(logged.row().get("after_row"), Value::Text(after));
    assert_eq!(logged.row().get("before_row"), Value::Null);
    assert_eq!(logged.row().get("committed_at"), Value::Text("2027-01-01 00:00:01.000002"));
}

#[test]
fn a_partial_image_logs_what_it_has_and_the_whole_key() {
    let only = |kept: &str| order().columns().iter().filter(|it| **it != kept).fold(order(), |row, it| row.without(it));
    let logged = run(r#", "pass": false"#, &SampleChange::update(only("id"), only("rate"))).remove(0);
    assert_eq!(logged.row().get("row_key"), Value::Text(r#"{"id":18446744073709551615}"#));
    assert_eq!(logged.row().get("after_row"), Value::Text(r#"{"rate":0.1}"#));
    assert_eq!(logged.row().get("changed"), Value::Text(r#"["rate"]"#));
}

#[test]
fn copied_rows_are_logged_unless_the_config_says_otherwise() {
    let mut copied = SampleChange::insert(order());
    copied.transaction.origin = Origin::Copy;
    assert_eq!(run("", &copied)[1].row().get("origin"), Value::Text("copy"));
    assert_eq!(run(r#", "log_copy": false"#, &copied).len(), 1);
}

#[test]
fn the_log_is_named_by_two_parts_and_is_no_replicated_table() {
    let named = |table: &str| configure::<AuditLog>(&format!(r#"{{"table": "{table}"}}"#));
    assert_eq!(named("`a.``b`.c").unwrap().table.0.database, "a.`b");
    assert!(["log", "a.b.c", ".b", "a.", "a.`b"].iter().all(|table| named(table).is_err()));
    let error = SampleChange::insert(order()).process(&named("shop.orders").unwrap()).unwrap_err();
    assert!(error.to_string().contains("in `skip`"));
}
