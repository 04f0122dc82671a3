use lontra_plugin::testing::Sample;
use lontra_plugin::{ToValue, Value, configure};

use crate::Mask;

fn run(rule: &str, value: impl ToValue) -> Result<Option<String>, String> {
    let mask: Mask = configure(&format!(r#"{{"key": "Jefe", "columns": {{"c": {rule}}}}}"#)).unwrap();
    match Sample::new("shop", "members").with("C", value).compute(&mask).map_err(|error| error.to_string())?.get("c") {
        Value::Text(text) => Ok(Some(text.to_owned())),
        Value::Null => Ok(None),
        other => panic!("{other:?} is not text"),
    }
}

fn masked(rule: &str, value: impl ToValue) -> String {
    run(rule, value).unwrap().unwrap()
}

#[test]
fn the_hash_is_hmac_sha_256() {
    // Test case 2 of RFC 4231.
    let (text, digest) =
        ("what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    assert_eq!(masked(r#""hash""#, text), digest);
    assert_eq!(masked(r#""hash""#, text.as_bytes()), digest);
    assert_eq!(masked(r#"{"hash": 15}"#, text), digest[..15]);
    assert_eq!(masked(r#""hash""#, -42), masked(r#""hash""#, "-42"));
}

#[test]
fn keep_last_counts_characters_and_hides_a_short_value_whole() {
    for (value, expected) in
        [("4111111111111234", "************1234"), ("añb€😀é", "**b€😀é"), ("1234", "****"), ("é", "*"), ("", "")]
    {
        assert_eq!(masked(r#"{"keep_last": 4}"#, value), expected);
    }
    assert_eq!(masked(r#"{"keep_last": 0}"#, "abc"), "***");
    assert_eq!(masked(r#"{"keep_last": 1}"#, "7".repeat(70)), "*".repeat(69) + "7");
    assert_eq!(masked(r#"{"keep_last": 2}"#, 123_456u64), "****56");
    assert!(run(r#"{"keep_last": 2}"#, vec![1u8, 2, 3]).unwrap_err().contains("`c` holds bytes"));
}

#[test]
fn redact_hides_the_length_and_null_stays_null() {
    assert_eq!(masked(r#""redact""#, "078-05-1120"), "***");
    assert_eq!(masked(r#""redact""#, ""), "***");
    for rule in [r#""hash""#, r#""redact""#, r#"{"keep_last": 4}"#] {
        assert_eq!(run(rule, Value::Null), Ok(None));
    }
}

#[test]
fn a_bad_config_names_its_fault_and_never_the_key() {
    for (config, fault) in [
        (r#"{"key": 31337, "columns": {"c": "hash"}}"#, "`key` must be a string"),
        (r#"{"key": "", "columns": {"c": "hash"}}"#, "`key` must be a string"),
        (r#"{"kye": "31337", "columns": {"c": "hash"}}"#, "`kye` is not a setting"),
        (r#"{"key": "31337"}"#, "`columns` must name"),
        (r#"{"key": "31337", "columns": {}}"#, "`columns` must name"),
        (r#"{"columns": "31337"}"#, "`columns` must name"),
        (r#"{"columns": {"c": "hash"}}"#, "needs a secret `key`"),
        (r#"{"columns": {"key": "31337"}}"#, "column `key`: this is not a rule"),
        (r#"{"key": "k", "columns": {"c": {"hash": "31337"}}}"#, "from 1 to 64"),
        (r#"{"key": "k", "columns": {"c": {"hash": 65}}}"#, "from 1 to 64"),
        (r#"{"key": "k", "columns": {"c": {"hash": 8, "keep_last": 2}}}"#, "not a rule"),
        (r#"{"columns": {"c": {"keep_last": -1}}}"#, "0 or more"),
    ] {
        let error = configure::<Mask>(config).err().unwrap().to_string();
        assert!(error.contains(fault) && !error.contains("31337"), "{config}: {error}");
    }
}
