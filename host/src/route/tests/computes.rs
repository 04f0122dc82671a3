use super::*;

#[test]
fn mask_rewrites_both_images_once_each() {
    let mut router = router(&[mask("email = { hash = 8 }, age = 'redact'")]);
    // The digests are from `openssl dgst -sha256 -hmac Jefe`.
    let given = ["+ 1 ann 30", "1 ann 30 > 1 bob NULL", "1 ann 30 > 2 ? ?", "1 bob 30 ! 1 ann 30", "- 1 bob 30"];
    let expected = [
        "+ 1 a559bed2 ***",
        "1 a559bed2 *** > 1 a533821c NULL",
        "1 a559bed2 *** > 2 a559bed2 ***",
        "1 a533821c *** ! 1 a559bed2 ***",
        "- 1 a533821c ***",
    ];
    assert_eq!(route(&mut router, &given).unwrap(), expected);
    let route = router.first_route(&members()).unwrap();
    assert_eq!((&route.computed[..], route.filtered), (&[false, true, true][..], false));
    assert_eq!(route.table.name, TableName::new("dw", "members"));
    assert_eq!(route.table.columns[2].kind, text_in("utf8mb4"));
}

#[test]
fn a_masked_column_that_the_table_lacks_is_named_even_after_rows() {
    let mut router = router(&[mask("email = 'hash'")]);
    route(&mut router, &["+ 1 ann 30"]).unwrap();
    let error = router.first_route(&table("shop", &[("id", INT)])).unwrap_err();
    assert_says(error, &["plugin `mask` on `shop.members`: the table has no column `email`"]);
    assert_eq!(route(&mut router, &["+ 1 NULL 30"]).unwrap(), ["+ 1 NULL 30"]);
}

#[test]
fn a_later_plugin_reads_a_derived_column() {
    let mut router = router(&[guest("email_domain", ""), mask("domain = { keep_last = 2 }")]);
    let routed = route(&mut router, &["+ 1 a@x.org 30", "+ 2 b@test 30", "3 c@test 30 > 3 c@y.de 30"]).unwrap();
    assert_eq!(routed, ["+ 1 a@x.org 30 ***rg", "+ 3 c@y.de 30 **de"]);
    let route = router.first_route(&members()).unwrap();
    assert_eq!(
        (route.table.columns[3].name.as_str(), &route.computed[..]),
        ("domain", &[false, false, false, true][..])
    );
}

#[test]
fn a_written_column_keeps_no_source_value_and_stops_being_generated() {
    let mut router = router(&[guest("email_domain", "")]);
    let mut source = Table::clone(&table("shop", &[("email", text_in("ascii")), ("Domain", INT), ("twice", INT)]));
    source.columns[1..].iter_mut().for_each(|column| column.generated = true);
    let routed = router.through(changes(&Arc::new(source), [edit("a@x 7 1 > a@x 8 1")])).unwrap();
    assert_eq!(show(&routed[0]), "a@x x 1 > a@x x 1");
    assert_eq!(routed[0].table.columns.iter().map(|column| column.generated).collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn a_table_that_the_plugin_ignores_passes_as_it_is() {
    let routed = router(&[guest("email_domain", "")]).through(changes(&table("shop", &[("id", INT)]), [edit("+ ?")]));
    assert_eq!(show(&routed.unwrap()[0]), "+ ?");
}

fn labels() -> Vec<String> {
    ["a", "é", "c"].map(String::from).into()
}

#[test]
fn every_type_crosses_both_ways() {
    use {ColumnType as T, Encoding as E};
    let types: [(_, _, &[u8], _); _] = [
        (T::Int { bytes: 3, unsigned: false }, E::Signed, b"\0\0\x80", "-8388608"),
        (T::Int { bytes: 8, unsigned: true }, E::Unsigned, &[0xFF; 8], "UInt(18446744073709551615)"),
        (T::Float, E::Float, &1.5f32.to_le_bytes(), "Double(1.5)"),
        (T::Double, E::Double, &(-0.0f64).to_le_bytes(), "Double(-0.0)"),
        (T::Decimal { precision: 4, scale: 2 }, E::Decimal { precision: 4, scale: 2 }, b"\x73\xCD", "-12.50"),
        (T::Bit { bits: 9 }, E::Bit, b"\x01\x02", "UInt(258)"),
        (T::Year, E::Year, b"\x7C", "UInt(2024)"),
        (T::Date, E::Date, b"\x5D\xD0\x0F", "2024-02-29"),
        (T::Time { fsp: 2 }, E::Time { fsp: 2 }, b"\x80\x10\x83\x32", "01:02:03.50"),
        (T::Timestamp { fsp: 0 }, E::Timestamp { fsp: 0 }, b"\0\0\0\x3D", "1970-01-01 00:01:01"),
        (text_in("latin1"), E::Text, b"\x80\xE9", "€é"),
        (text_in("utf16"), E::Text, b"\0a", "a"),
        (T::Binary, E::Binary { width: 3 }, b"\xFF", "Binary { bytes: [255, 0, 0], zeros: 0 }"),
        (T::Enum { labels: labels() }, E::Enum, b"\x02", "é"),
        (T::Enum { labels: labels() }, E::Enum, b"\0", ""),
        (T::Set { labels: labels() }, E::Set, b"\x05", "a,c"),
        (T::Json, E::Json, b"\x0C\x02hi", "\"hi\""),
    ];
    // Twice, so that the second reads what the first wrote.
    let mut router = router(&[guest("copy_columns", ""), guest("copy_columns", "")]);
    for (kind, encoding, bytes, expected) in types {
        let source = table("shop", &[("c", kind)]);
        let edit = Edit::Update { before: row("NULL"), after: Row::from_iter([cell(encoding, bytes)]) };
        let routed = router.through(changes(&source, [edit])).unwrap();
        assert_eq!(show(&routed[0]), format!("NULL > {expected}"));
        assert_eq!(routed[0].table.columns, source.columns);
    }
}

#[test]
fn a_cell_that_cannot_be_read_pauses_without_being_quoted() {
    let mut router = router(&[mask("c = 'hash'")]);
    let huge = b"secret".repeat(11 << 20);
    for (kind, given, cause) in [
        (text_in("utf8mb4"), cell(Encoding::Text, b"secret\xFF"), "no Unicode character in utf8mb4"),
        (text_in("klingon"), cell(Encoding::Text, b"secret"), "its character set, klingon"),
        (ColumnType::Json, Cell::JsonDiff(b"secret"), "binlog_row_value_options"),
        (ColumnType::Enum { labels: labels() }, cell(Encoding::Enum, b"\x04"), "does not fit"),
        (ColumnType::Set { labels: labels() }, cell(Encoding::Set, b"\x08"), "does not fit"),
        (ColumnType::Binary, cell(Encoding::Binary { width: 0 }, &huge), "more than 64 MiB"),
    ] {
        let edit = Edit::Update { before: row("NULL"), after: Row::from_iter([given]) };
        let error = router.through(changes(&table("shop", &[("c", kind)]), [edit])).unwrap_err().error.to_string();
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn large_rows_cross_a_few_at_a_time() {
    let source = table("shop", &[("c", ColumnType::Binary)]);
    let value = |nth: u8| vec![nth; 600 << 10];
    let insert = |nth| Edit::Insert { after: Row::from_iter([cell(Encoding::Binary { width: 0 }, &value(nth))]) };
    // Together they are more than one call may return.
    let routed = router(&[guest("copy_columns", "")]).through(changes(&source, (0..230).map(insert))).unwrap();
    assert_eq!(routed.len(), 230);
    assert!(routed.iter().zip(0..).all(|(change, nth)| change.edit.new_cell(0) == insert(nth).new_cell(0)));
    assert_eq!(logged(), "");
}
