use serde_json::json;

use super::*;
use crate::config::{DdlPolicy, Flags, PluginCode, Start};

fn with(keys: &str) -> Result<Pipeline> {
    pipeline(&format!("{keys}\n{SERVERS}\n{SHOP}"))
}

fn with_entry(keys: &str) -> Result<Pipeline> {
    pipeline(&format!("{SERVERS}\n[[pipelines.p.tables]]\nfrom = 'shop.*'\n{keys}"))
}

#[test]
fn defaults_may_be_left_out_or_spelled_out() {
    let spelled = "start = 'copy'\nskip = []\nlanes = 'automatic'\nsplit_transactions = false\nmemory = '256MiB'\n\
                   ddl = 'apply'\non_error = 'pause'\nhome = false";
    let entry = "weight = 5\nwrite = 'changed'\nmerge = true\nshared = false\nexclude = []\nrename = {}\nplugins = []";
    for read in [with(""), with(spelled), with_entry(entry)] {
        let Pipeline { start, lanes, memory, ddl, .. } = read.unwrap();
        assert_eq!((start, lanes, memory, ddl), (Start::Copy, None, 256 << 20, DdlPolicy::Apply));
    }
    let Pipeline { lanes, memory, ddl, .. } = with("lanes = '${FOUR}'\nmemory = '1 gib'\nddl = 'ignore'").unwrap();
    assert_eq!((lanes, memory, ddl), (Some(4), 1 << 30, DdlPolicy::Ignore));
}

#[test]
fn unsupported_keys_are_refused() {
    let expected = "is not supported by this version";
    for keys in ["on_error = 'park'", "home = true"] {
        assert_refused(with(keys), expected);
    }
    for section in ["[api]\ntoken = 'hunter2'", "[alerts]\nurl = 'x'", "[cluster]\netcd = 'x'"] {
        assert_refused(with_entry(section), expected);
    }
}

#[test]
fn mistakes_are_placed_and_never_quoted() {
    assert_refused(with("lane = 2"), "etc/lontra.toml:2: unknown key `lane`\n  help: the nearest valid key is `lanes`");
    assert_refused(with_entry("\nplugin = []"), ":7: unknown key `plugin`\n  help: the nearest valid key is `plugins`");
    assert_refused(parse("[pipeline.p]"), "the nearest valid key is `pipelines`");
    assert_refused(with("x = \"hunter2"), "etc/lontra.toml:2: invalid TOML");
    assert_refused(with("x = hunter2"), "invalid TOML");
    assert_refused(with("lanes\u{A0}= 2"), "the line has U+00A0");
    assert_refused(with("ddl = “apply”"), "the line has U+201C");
    assert_refused(with(r#"x = "\hunter2""#), "invalid TOML");
    assert_refused(with_entry("plugins = [{ use = 'mask', config = 'hunter2' }]"), "`config` has a value that it");
    assert_refused(with_entry("plugins = [{ use = 'mask', path = 'a.wasm' }]"), "FILE.wasm");
    assert_refused(with_entry("plugins = [{ use = 'mask', config = { a = nan } }]"), "finite");
    for keys in ["lanes = 0", "lanes = 65", "lanes = -1", "lanes = 'hunter2'"] {
        assert_refused(with(keys), "from 1 to 64");
    }
    for keys in ["memory = '7MiB'", "memory = 256", "memory = 'hunter2'", "memory = '99999999999999999999EiB'"] {
        assert_refused(with(keys), "8MiB");
    }
    assert_refused(parse(""), "has no pipeline");
    assert_refused(parse("[pipelines.'a b']"), "cannot name a pipeline");
    assert_refused(pipeline(SHOP), "lacks `source`");
    assert_refused(pipeline(&format!("{SERVERS}\ntables = []")), "has no tables");
    assert_refused(pipeline(&format!("source = []\ntarget = 'mysql://w@db2'\n{SHOP}")), "has 0 sources");
}

#[test]
fn size_and_nesting_are_limited() {
    assert_refused(parse(&"#".repeat(5 << 20)), "larger than 4 MiB");
    assert_refused(with(&format!("x = {}", "[".repeat(100_000))), "invalid TOML");
    assert_refused(with(&format!("skip = [{}]", "'a.b*',".repeat(300))), "more than 256 patterns");
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = format!("\u{FEFF}[pipelines.p]\n{SERVERS}\n{SHOP}\nlanes = 2\n").replace('\n', "\r\n");
    assert_eq!(parse(&text).unwrap().pipelines[0].lanes, Some(2));
    assert_refused(parse(&format!("{text}oops = 1")), "lontra.toml:6: unknown key");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_refused(Config::load(file.path()), "save it as UTF-8");
}

#[test]
fn plugins_get_their_config_as_json() {
    let config = "{ key = '${PASSWORD}', n = 0x10, f = 1_0.5, at = 2020-01-02, list = [true, { a = 'x${FOUR}' }] }";
    let read =
        with_entry(&format!("plugins = [{{ use = 'mask', config = {config} }}, {{ path = 'a.wasm' }}]")).unwrap();
    let [mask, file] = &read.tables.entries()[0].plugins[..] else { panic!("expected two plugins") };
    assert_eq!(mask.code, PluginCode::Standard("mask".into()));
    assert_eq!(
        mask.config,
        json!({ "key": PASSWORD, "n": 16, "f": 10.5, "at": "2020-01-02", "list": [true, { "a": "x4" }] })
    );
    assert_eq!((&file.code, &file.config), (&PluginCode::File("etc/a.wasm".into()), &json!({})));
    assert!(!format!("{read:?}").contains("hunter"));
}

#[test]
fn a_start_reads_the_same_in_the_file_and_as_a_flag() {
    let time = Start::Time(jiff::Timestamp::from_second(3600).unwrap());
    for (inline, words, expected) in [
        (r#""now""#, "now", Start::Now),
        (r#""earliest""#, "earliest", Start::Earliest),
        (r#"{ gtid = "a:1-5,\n b:t:1" }"#, r"gtid:a:1-5,\nb:t:1", Start::Gtid("a:1-5,b:t:1".into())),
        ("{ file = 'bin.01', offset = 4 }", "file:bin.01:4", Start::File { file: "bin.01".into(), offset: 4 }),
        ("{ time = '1970-01-01 09:00:00+08:00' }", "time:1970-01-01T01:00:00Z", time.clone()),
        ("{ time = 1970-01-01T01:00:00Z }", "time:1970-01-01T02:00+01:00", time),
    ] {
        assert_eq!(with(&format!("start = {inline}")).unwrap().start, expected);
        assert_eq!((inline.parse(), words.parse()), (Ok(expected.clone()), Ok(expected)));
    }
    for (start, expected) in [
        ("latest", "not a start"),
        ("time:2020-01-01T00:00:00", "with a zone"),
        ("{ time = 2020-01-01T00:00:00 }", "with a zone"),
        ("gtid:", "not a GTID set"),
        ("gtid:a';--", "not a GTID set"),
        ("file:bin.01:3", "offset of 4"),
        ("{ file = 'bin.01' }", "offset = 4"),
    ] {
        assert_refused(start.parse::<Start>(), expected);
    }
}

#[test]
fn pipelines_are_sorted_and_selected_by_name() {
    let select = |names: &[&str]| {
        let text = ["shop", "crm"].map(|name| format!("[pipelines.{name}]\n{SERVERS}\n{SHOP}\n")).concat();
        let selected = parse(&text)?.select(&names.iter().map(|&name| name.into()).collect::<Vec<_>>())?;
        Ok(selected.into_iter().map(|pipeline| pipeline.name).collect::<Vec<_>>())
    };
    assert_eq!(select(&[]).unwrap(), ["crm", "shop"]);
    assert_eq!(select(&["shop", "shop"]).unwrap(), ["shop"]);
    assert_refused(select(&["shpo"]), "the nearest is `shop`");
}

#[test]
fn flags_make_a_pipeline_under_the_same_rules() {
    let flags = |target: &str, tables: &[&str]| {
        let (source, tables) = (vec!["mysql://r:hunter2@db1".into()], tables.iter().map(|&from| from.into()).collect());
        Config::from_flags(Flags { name: "p".into(), source, target: target.into(), tables, start: Some(Start::Now) })
    };
    let pipeline = flags("mysql://w@db2", &["a.*", "b.t"]).unwrap().pipelines.remove(0);
    assert_eq!((pipeline.start, pipeline.tables.entries().len()), (Start::Now, 2));
    assert_refused(flags("db2", &["a.*"]), "--target: the URL");
    assert_refused(flags("mysql://w@db2", &[]), "--tables");
    assert_refused(flags("mysql://w@DB1", &["a.*"]), "onto itself");
}
