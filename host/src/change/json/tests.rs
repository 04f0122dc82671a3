use super::fixtures::FIXTURES;
use super::*;
use crate::error::Result;

fn text(binary: &[u8]) -> Result<String> {
    let mut text = String::new();
    to_text(binary, &mut text).map(|()| text)
}

/// Arrays `depth` deep, in which all `fan` items of each are the same bytes.
fn nested(depth: usize, fan: u16) -> Vec<u8> {
    let innermost = vec![0, 0, 4, 0];
    let array = (1..depth).fold(innermost, |inner, _| {
        let header = 4 + 3 * fan;
        let entry = [&[2][..], &header.to_le_bytes()].concat();
        let size = header + inner.len() as u16;
        [&fan.to_le_bytes()[..], &size.to_le_bytes(), &entry.repeat(fan.into()), &inner].concat()
    });
    [vec![2], array].concat()
}

#[test]
fn prints_as_the_server_does() {
    for fixture in FIXTURES {
        assert_eq!(text(&fixture.binary()).unwrap(), fixture.text, "{}", fixture.name);
    }
}

#[test]
fn a_large_object_has_wide_offsets_and_inlines_32_bit_integers() {
    let head = "01030000009f1101002900000001002a00000001002b00000001000790eefeff08701101000c2c000000616263f0a204";
    let long = "z".repeat(70_000);
    let binary = [hex::decode(head).unwrap(), long.clone().into_bytes()].concat();
    assert_eq!(text(&binary).unwrap(), format!(r#"{{"a": -70000, "b": 70000, "c": "{long}"}}"#));
}

#[test]
fn no_bytes_are_null() {
    assert_eq!(text(&[]).unwrap(), "null");
}

#[test]
fn a_truncated_document_is_an_error() {
    for binary in FIXTURES.iter().map(|fixture| fixture.binary()) {
        assert!((1..binary.len()).all(|length| text(&binary[..length]).is_err()));
    }
}

#[test]
fn a_flipped_bit_gives_an_error_or_valid_json() {
    for text in FIXTURES.iter().flat_map(|fixture| fixture.damaged()).filter_map(|binary| text(&binary).ok()) {
        assert!(serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "{text}");
    }
}

#[test]
fn nesting_is_limited_above_the_servers_own_limit() {
    assert_eq!(text(&nested(100, 1)).unwrap(), "[".repeat(100) + &"]".repeat(100));
    assert!(text(&nested(5000, 1)).is_err());
}

#[test]
fn overlapping_offsets_are_refused_before_they_multiply() {
    assert!(text(&nested(90, 8)).is_err());
}

#[test]
fn reads_a_servers_diffs_and_refuses_cut_ones() {
    let list = hex::decode("0106242e615b375d030501000003242e73030c01780209242e615b6c6173745d").unwrap();
    let expected = [
        Diff { path: "$.a[7]", operation: Operation::Insert(&[5, 1, 0]) },
        Diff { path: "$.s", operation: Operation::Replace(b"\x0c\x01x") },
        Diff { path: "$.a[last]", operation: Operation::Remove },
    ];
    assert_eq!(diffs(&list).collect::<Result<Vec<_>>>().unwrap(), expected);

    let whole = |&length: &usize| diffs(&list[..length]).all(|diff| diff.is_ok());
    assert_eq!((0..list.len()).filter(whole).collect::<Vec<_>>(), [0, 12, 21]);
}
