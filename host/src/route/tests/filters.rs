use super::*;

fn adults() -> String {
    guest("at_least", "column = 'AGE', least = 18")
}

#[test]
fn rows_enter_and_leave_by_every_kind_of_edit() {
    let mut router = router(&[adults()]);
    for (given, expected) in [
        ("+ 1 a 20", Some(("+ 1 a 20", true))),
        ("+ 1 a 10", None),
        ("+ 1 a NULL", None),
        ("- 1 a 20", Some(("- 1 a 20", true))),
        ("- 1 a 10", None),
        ("1 a 20 > 1 b 20", Some(("1 a 20 > 1 b 20", true))),
        ("1 a 10 > 1 b 11", None),
        ("1 a 10 > 2 b 20", Some(("+ 2 b 20", false))),
        ("1 a 10 > ? ? 20", Some(("+ 1 a 20", false))),
        ("1 a 20 > 2 b 10", Some(("- 1 a 20", false))),
        ("1 a 20 ! 1 b 21", Some(("1 a 20 ! 1 b 21", true))),
        ("1 a 10 ! 1 b 11", None),
        ("1 a 10 ! 1 b 20", Some(("+ 1 b 20", true))),
        ("1 a 20 ! 1 b 10", Some(("- 1 a 20", true))),
    ] {
        let routed = router.through(changes(&members(), [edit(given)])).unwrap();
        let routed = routed.first().map(|change| (show(change), change.cascades));
        assert_eq!(routed, expected.map(|(text, cascades)| (text.to_owned(), cascades)), "{given}");
    }
    assert!(router.first_route(&members()).unwrap().filtered);
}

#[test]
fn a_partial_image_pauses_when_it_lacks_what_is_needed() {
    let mut router = router(&[adults()]);
    for (given, cause) in [
        ("1 ? 10 > ? ? 20", "did not log all of `email`"),
        ("- 1 ? ?", "cannot read column `age`"),
        ("1 a 20 ! 1 a ?", "cannot read column `age`"),
    ] {
        let fault = route(&mut router, &["+ 9 z 30", given]).unwrap_err();
        assert_eq!(fault.txn, 1);
        assert_says(fault.error, &["at_least.wasm` on `shop.members`", cause, "binlog_row_image = FULL"]);
    }
}

#[test]
fn a_long_mixed_batch_keeps_its_order_and_matches_a_model() {
    let mut router = router(&[adults(), mask("email = { keep_last = 1 }")]);
    let shop = members();
    let tables =
        [Arc::clone(&shop), members(), table("plain", &[("id", INT), ("email", text_in("latin1")), ("age", INT)])];
    let mut random = fastrand::Rng::with_seed(7);
    let (mut batch, mut expected) = (Vec::new(), Vec::new());
    for id in 0..5_000 {
        let (which, old, new) = (random.usize(..3), random.u8(15..21), random.u8(15..21));
        let (email, masked) = if random.bool() { ("ab", "*b") } else { ("NULL", "NULL") };
        let given = format!("{id} {email} {old} > {id} xyz {new}");
        batch.extend(changes(&tables[which], [edit(&given)]));
        expected.extend(match (which, old >= 18, new >= 18) {
            (2, ..) => Some(format!("plain {given}")),
            (_, true, true) => Some(format!("dw {id} {masked} {old} > {id} **z {new}")),
            (_, true, false) => Some(format!("dw - {id} {masked} {old}")),
            (_, false, true) => Some(format!("dw + {id} **z {new}")),
            (_, false, false) => None,
        });
    }
    let routed = router.through(batch).unwrap();
    let shown: Vec<_> =
        routed.iter().map(|change| format!("{} {}", change.table.name.database, show(change))).collect();
    assert_eq!(shown, expected);
    let target = Arc::clone(&router.first_route(&shop).unwrap().table);
    assert!(routed.iter().any(|change| Arc::ptr_eq(&change.table, &target)));
}
