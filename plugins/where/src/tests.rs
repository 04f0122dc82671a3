//! What a server cannot show: the refusals and the limits. `tests/predicates/` holds the answers to MySQL's.

use lontra_plugin::testing::Sample;
use lontra_plugin::{ColumnType, Value};

use crate::{Config, Where};

fn run(predicate: &str) -> Result<bool, String> {
    let row = Sample::new("shop", "orders").with("id", 7).with("Name", "Ünï ").with("none", Value::Null);
    let row = row.with_typed("day", ColumnType::Date, "2024-02-29").with_typed("doc", ColumnType::Json, "{}");
    let row = row.with_typed("size", ColumnType::Enumeration(vec!["s".into()]), "s").with("odd `one`", u64::MAX);
    let plugin = Where::try_from(Config { predicate: predicate.into() })?;
    row.with_typed("year", ColumnType::Year, 2024).keep(&plugin).map_err(|error| error.to_string())
}

#[test]
fn only_true_keeps_a_row() {
    for (predicate, kept) in [
        ("ID = 7 and name = 'uni '", true),
        ("name = 'uni'", false),
        ("none = none", false),
        ("NOT none = 'a'", false),
        ("id NOT IN (1, NULL)", false),
        ("none = 'a' OR id--7 = 14 -- a comment", true),
        ("\u{feff}`odd ``one``` = 18446744073709551615 /* a */\r\n# b", true),
        ("`odd ``one``` + 1 > 18446744073709551615", true),
        ("day = '2024-2-29T00:00' AND year = YEAR(day) AND doc IS NOT NULL", true),
    ] {
        assert_eq!(run(predicate), Ok(kept), "{predicate}");
    }
}

#[test]
fn each_refusal_has_its_cause_and_place() {
    for (predicate, at, cause) in [
        ("", 1, "expected a column or a value, but found the end"),
        ("name = 'é' AND day < NOW()", 22, "`NOW` is not repeatable"),
        ("day < current_date", 7, "`CURRENT_DATE` is not repeatable"),
        ("rand() < 0.5", 1, "not repeatable"),
        ("md5(name) = ''", 1, "`MD5` is not supported"),
        ("left(name) = ''", 1, "cannot take 1 arguments"),
        ("name REGEXP 'a'", 6, "`REGEXP`, which is not supported here"),
        ("id IN (SELECT 1)", 8, "`SELECT`"),
        ("day + INTERVAL 1 DAY", 7, "`INTERVAL`"),
        ("doc->>'$.a' = 1", 4, "`->>`"),
        ("id = 1; DROP TABLE t", 7, "`;`"),
        ("(id = 1", 8, "expected `)`"),
        ("name = 'a", 8, "not closed"),
        ("id = 1x", 6, "not a number"),
        ("id = 1 AND nmae = 'a'", 12, "no column `nmae` (the nearest is `Name`)"),
        ("id = 'seven'", 4, "not a number"),
        ("day > '2023-02-29'", 5, "not a date"),
        ("day > 20240101", 5, "a number is not a date"),
        ("day > DATE 'soon'", 7, "not a date"),
        ("year = 24", 6, "four digits"),
        ("size = 1", 6, "use its label"),
        ("doc = '{}'", 5, "only be tested by IS NULL"),
        ("name COLLATE latin1_bin = ''", 6, "not a collation of `utf8mb4`"),
    ] {
        let error = run(predicate).unwrap_err();
        assert!(error.starts_with(&format!("at character {at} of")) && error.contains(cause), "{predicate}: {error}");
    }
}

#[test]
fn long_lists_pass_and_deep_nesting_is_refused() {
    let numbers: Vec<_> = (0..50_000).map(|number| number.to_string()).collect();
    assert_eq!(run(&format!("id IN ({})", numbers.join(","))), Ok(true));
    assert_eq!(run(&format!("id = {}", numbers.join(" OR id = "))), Ok(true));
    for deep in ["(".repeat(100_000), "NOT ".repeat(100_000), "-".repeat(100_000) + "1", numbers.join("+")] {
        assert!(run(&deep).unwrap_err().contains("nested more than 100 deep"));
    }
    let doubling = "(".repeat(40) + "id" + &" BETWEEN 0 AND 1)".repeat(40);
    assert!(run(&doubling).unwrap_err().contains("too complex"));
    assert!(run(&" ".repeat(2 << 20)).unwrap_err().contains("longer than 1 MiB"));
}

#[test]
fn no_cut_of_a_predicate_panics() {
    let whole = "CASE id WHEN 0x07 THEN x'c3a9' ELSE \"é\\\"\" END LIKE 'é%' ESCAPE '|' AND b'1' | .5e1 IS NOT TRUE \
        OR SUBSTR(name COLLATE utf8mb4_bin, -9, 99999999999999999999) NOT BETWEEN 'a' AND TIME '-1:2:3.4' /* */";
    let cuts: Vec<_> = whole.char_indices().map(|(at, _)| at).collect();
    let accepted = cuts.iter().flat_map(|&start| cuts.iter().filter_map(move |&end| whole.get(start..end)));
    assert!(accepted.filter(|cut| run(cut).is_ok()).count() > 100);
}
