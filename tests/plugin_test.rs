//! `lontra plugin test`, on files as authors type them.

use std::fs;

use anyhow::{Context, Result};
use testbed::{Finished, Lontra};

use crate::harness::guest;

const ADULTS: [&str; 3] = ["where", "--plugin-config", r#"{"predicate":"age >= 18"}"#];

fn test(args: &[&str], files: &[(&str, &[u8])]) -> Result<Finished> {
    let lontra = Lontra::new(std::env::var_os("LONTRA_BIN").context("use `cargo xtask test`")?)?;
    files.iter().try_for_each(|(name, text)| fs::write(lontra.folder().join(name), text))?;
    lontra.run(&[&["plugin", "test"], args].concat())
}

fn on(input: &str, args: &[&str]) -> Result<Finished> {
    test(args, &[("input.jsonl", input.as_bytes())])
}

#[test]
fn bare_rows_show_before_and_after_however_the_file_was_saved() -> Result<()> {
    let clean = "{\"id\":1,\"age\":17}\n{\"before\":{\"id\":2,\"age\":20},\"after\":{\"id\":2,\"age\":9}}\n";
    let shown = "   1  insert test.rows id=1 age=17\n   ⇒  dropped\n   2  update test.rows id=2 age=20→9\n   ⇒  delete test.rows id=2 age=20\n";
    for input in
        [clean.to_owned(), format!("\u{FEFF}{}\r\n", clean.replace('\n', "  \r\n")), clean.trim().replace(',', ", ")]
    {
        assert_eq!(on(&input, &ADULTS)?.success()?.stdout, shown);
    }
    Ok(())
}

#[test]
fn typed_values_reach_the_plugin_as_the_server_would_give_them() -> Result<()> {
    let input = r#"{"table":"a.t","columns":{"d":"decimal(6,2)","at":"datetime(2)","t":"time","s":"set('a','b')","j":"json","b":"blob","ok":"bool"}}
        {"d":2.5,"at":"2024-02-29T13:00:00Z","t":"1:02:03","s":"b,a","j":{"k": 1},"b":"hi","ok":true}"#;
    let after =
        r#"{"d":"2.50","at":"2024-02-29 13:00:00.00","t":"01:02:03","s":"a,b","j":"{\"k\": 1}","b":"0x6869","ok":1}"#;
    let run = on(input, &[&guest("copy_columns")?.to_string_lossy(), "--json"])?.success()?;
    assert_eq!(run.stdout, format!("{{\"table\":\"a.t\",\"kind\":\"insert\",\"after\":{after}}}\n"));
    Ok(())
}

#[test]
fn a_slip_in_the_input_is_named_with_its_line() -> Result<()> {
    let table = r#"{"table":"a.t","columns":{"age":"tinyint"}}"#;
    for (line, cause) in [
        ("{age: 1}", "key must be a string"),
        ("[1]", "an object in braces"),
        (r#"{"age":300}"#, "`age` is TINYINT, and cannot hold 300"),
        (r#"{"agee":3}"#, "has no column `agee`"),
        (r#"{"age":3,"AGE":4}"#, "given twice"),
        (r#"{"table":"a.t","kind":"insert","afetr":{}}"#, "unknown field `afetr`"),
        (r#"{"table":"a.t","kind":"update","after":{"age":1}}"#, "do not fit its kind"),
        (r#"{"table":"t","after":{"age":1}}"#, "DATABASE.TABLE"),
        (r#"{"after":{"age":1},"time":"noon"}"#, "cannot read `noon`"),
        (r#"{"table":"a.t","columns":{"age":"numbr"}}"#, "`numbr` is not a type"),
    ] {
        let run = on(&format!("{table}\n\n{line}\n"), &ADULTS)?.exit_code(2)?;
        assert!(run.log.contains("input.jsonl:3: ") && run.log.contains(cause), "{run}");
    }
    assert!(on("", &ADULTS)?.exit_code(2)?.log.contains("holds no change"));
    assert!(test(&ADULTS, &[("input.jsonl", b"\xFF\xFE{\0")])?.exit_code(2)?.log.contains("save it as UTF-8"));
    assert!(test(&[], &[])?.exit_code(2)?.log.contains("lontra plugin build"));
    Ok(())
}

#[test]
fn the_expected_file_is_held_to() -> Result<()> {
    let line = |age| format!(r#"{{"after":{{"age":{age},"id":1}},"kind":"insert","table":"test.rows"}}"#);
    let expecting = |text: String| {
        let files = [("input.jsonl", &br#"{"id":1,"age":20}"#[..]), ("out.jsonl", text.as_bytes())];
        test(&[&ADULTS[..], &["--expect", "out.jsonl"]].concat(), &files)
    };
    expecting(line(20))?.success()?;
    for (text, cause) in [
        (line(21), "out.jsonl:1: `after.age` differs"),
        (line(20) + "\n" + &line(20), "out.jsonl:2: the output ends before"),
        (String::new(), "out.jsonl ends before"),
    ] {
        let run = expecting(text)?.exit_code(1)?;
        assert!(run.log.contains(cause), "{run}");
    }
    Ok(())
}

#[test]
fn a_plugin_that_reads_the_clock_chance_or_earlier_rows_is_caught() -> Result<()> {
    let plugin = guest("fickle")?;
    let run =
        |from| on(r#"{"id":1}"#, &[&plugin.to_string_lossy(), "--plugin-config", &format!(r#"{{"from":"{from}"}}"#)]);
    run("nothing")?.success()?;
    for from in ["day", "chance", "count"] {
        assert!(run(from)?.exit_code(1)?.log.contains("input.jsonl:1: the plugin is not repeatable"), "{from}");
    }
    Ok(())
}

#[test]
fn a_failing_plugin_is_quoted_at_its_line() -> Result<()> {
    let input = "{\"email\":\"fine\"}\n{\"email\":\"error@x\"}";
    let run = on(input, &[&guest("faulty")?.to_string_lossy()])?.exit_code(1)?;
    assert!(run.log.contains("error: input.jsonl:2: ") && run.log.contains("cannot take error@x"), "{run}");
    Ok(())
}
