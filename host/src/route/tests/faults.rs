use std::time::Duration;

use super::*;
use crate::error::Class;

fn insert(email: &str) -> String {
    format!("+ 1 {email} 30")
}

#[test]
fn a_failing_guest_is_traced_to_its_row_and_quotes_nothing() {
    let mut router = router(&[guest("faulty", "")]);
    for (fault, cause) in [
        ("error", &["it returned an error"][..]),
        ("panic", &["it panicked\n    in lontra:plugin/filter@1.0.0#keep"]),
        ("memory", &["more than 512 MiB of memory"]),
        ("stack", &["overflowed its stack", "recurse"]),
    ] {
        let mut edits = vec![insert("fine@secret"); 700];
        edits[613] = insert(&format!("{fault}@secret"));
        let RouteFault { error, txn } = route(&mut router, &edits).unwrap_err();
        assert_eq!((txn, error.class), (613, Class::Data));
        assert_says(&error, &["faulty.wasm` on `shop.members`", "LONTRA_SHOW_PLUGIN_MESSAGES=1"]);
        assert_says(&error, cause);
        assert!(!format!("{error}{}", logged()).contains("secret"));
        assert_eq!(route(&mut router, &edits[..613]).unwrap().len(), 613);
    }
}

#[test]
fn an_endless_loop_meets_the_deadline() {
    let policy = Policy { deadline: Duration::from_millis(500), ..quiet() };
    let fault = route(&mut try_router(&[guest("faulty", "")], policy).unwrap(), &[insert("loop")]).unwrap_err();
    assert_says(fault.error, &["it ran for more than 500ms"]);
}

#[test]
fn rows_that_fail_only_together_or_on_a_used_instance_get_through() {
    let mut router = router(&[guest("faulty", "")]);
    for count in [1, 1, 5] {
        let edits = vec![insert("once"); count];
        assert_eq!(route(&mut router, &edits).unwrap(), edits);
    }
}

#[test]
fn messages_are_hidden_from_the_first_row_on() {
    route(&mut router(&[guest("faulty", "")]), &[insert("log@secret"), insert("log@secret")]).unwrap();
    route(&mut router(&[guest("wasi_user", "")]), &[insert("secret")]).unwrap();
    let log = logged();
    assert_says(&log, &["planned\\nforged line"]);
    assert_eq!((log.matches("so they are hidden").count(), log.contains("secret")), (2, false), "{log}");
}

#[test]
fn messages_that_are_asked_for_reach_the_log_alone_and_cannot_flood_it() {
    let showing = |name| try_router(&[guest(name, "")], Policy { show_messages: true, ..quiet() }).unwrap();
    route(&mut showing("wasi_user"), &[insert("printed")]).unwrap();
    assert_says(logged(), &["wasi_user.wasm`: printed\n"]);

    let mut router = showing("faulty");
    for fault in ["error@secret", "panic@secret"] {
        assert!(!route(&mut router, &[insert(fault)]).unwrap_err().error.to_string().contains("secret"));
        assert_says(logged(), &[&format!("cannot take {fault}")]);
    }
    route(&mut router, &[insert("flood")]).unwrap();
    let log = logged();
    assert_says(&log, &["dropping its messages"]);
    assert!(log.lines().count() <= 202 && log.lines().all(|line| line.len() < 2_500));
}

#[test]
fn wasi_grants_only_clocks_and_random_numbers_and_never_sleeps() {
    let asked = ["files", "environment", "tcp", "udp", "clock", "random", "sleep"].map(insert);
    assert_eq!(route(&mut router(&[guest("wasi_user", "")]), &asked).unwrap(), asked[4..]);
}

#[test]
fn every_answer_against_the_rules_is_refused() {
    let run = |answer| route(&mut router(&[guest("malformed", &format!("answer = '{answer}'"))]), &[insert("é")]);
    assert_eq!(run("strings").unwrap(), ["+ 1 é 30 é"]);
    for (answer, cause) in [
        ("keep-nothing", "bitmap of the wrong length"),
        ("keep-spare-bits", "bits past the last row"),
        ("read-unknown", "past the table's last"),
        ("read-twice", "reads a column twice"),
        ("write-twice", "writes a column twice"),
        ("write-unnamed", "name that is empty"),
        ("write-bad-type", "size is out of range"),
        ("no-columns", "fewer columns than it declared"),
        ("long-nulls", "bitmap of the wrong length"),
        ("extra-row", "fewer values than there are rows"),
        ("wrong-type", "another type"),
        ("not-finite", "not finite"),
        ("bad-offsets", "offsets"),
        ("bad-utf8", "not UTF-8"),
        ("huge", "too much data"),
    ] {
        assert_says(run(answer).unwrap_err().error, &["malformed.wasm` on `shop.members`", cause]);
    }
}
