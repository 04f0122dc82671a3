//! What is particular to the Python SDK.

use anyhow::Result;
use serde_json::json;

use super::Project;
use super::probe::Probe;
use super::project::says;

#[test]
#[ignore = "run by --all-languages"]
fn values_packages_and_errors() -> Result<()> {
    let probe = Probe::new("python")?;
    probe.0.build()?;
    let types = "Decimal date RawDate datetime timedelta bytes NoneType";
    probe.gives(&[
        ("text", "' '.join(type(value).__name__ for value in list(row.values())[1:])", json!(types)),
        ("bigint", "row['BIG'] + 2", json!(9007199254740995_u64)),
        ("decimal(6,1)", "row['fee'] / 10", json!("0.3")),
        ("decimal(65,0)", "Decimal(10**40 + 1) * 3", json!(format!("3{}3", "0".repeat(39)))),
        ("decimal(6,2)", "-0.001", json!("0.00")),
        ("int", "row['zero'] < datetime(1000, 1, 1) and date(1, 1, 1) > row['zero']", json!(1)),
        ("datetime", "row['at'].astimezone(TOKYO)", json!("2024-02-29 23:00:01")),
        ("date", "row['at'].astimezone(TOKYO)", json!("2024-03-01")),
        ("double", "row['span'].total_seconds()", json!(-1.5)),
        ("time", "row['span'] - timedelta(days=5)", json!("-120:00:02")),
        ("date", "datetime.strptime('1 March 2024', '%d %B %Y')", json!("2024-03-01")),
        ("blob", "'é'.encode('cp1252') + row['raw']", json!("0xe961ff")),
        ("text", "str(uuid.uuid5(uuid.NAMESPACE_DNS, 'python.org'))", json!("886313e1-3b8a-5372-9b90-0c9aee199e5d")),
        ("int", "print('a') or logging.warning('b', stack_info=True) or 1", json!(1)),
        ("text", "late_import()", json!("colorsys")),
        ("date", "dateutil.parser.parse('March 2nd, 2024')", json!("2024-03-02")),
        ("text", "markupsafe.escape('<')", json!("&lt;")),
    ])?;
    probe.fails(&[
        (
            "text",
            "fail(KeyError(1))",
            "KeyError: 1 (at plugin.py:33 in fail, from <string>:1 in <module>, from plugin.py",
        ),
        ("text", "next(iter([]))", "StopIteration"),
        ("text", "row['id']", "the plan's reads do not include `id`"),
        ("text", "__import__('wave')", "load this at the top of plugin.py"),
        ("text", "1", "`out` was given a value of type int, which its type `text` cannot hold"),
        ("text", "chr(0xd800)", "half of a surrogate pair"),
        ("bigint unsigned", "-1", "a number out of range"),
        ("double", "float('nan')", "not finite"),
        ("txet", "1", "`txet` is not a type"),
    ])?;
    probe.refuses(json!({}), "the config lacks the key `value`")?;
    probe.refuses(json!({ "valeu": "1" }), "unknown key `valeu`; the keys are `value`, `type`")?;
    probe.refuses(json!({ "value": "1", "reads": [1] }), "`reads[0]` must be text")?;
    probe.refuses(json!({ "value": "1", "nested": { "level": 1 } }), "`nested.level` must be one of `low`, `high`")?;
    probe.refuses(json!({ "value": "1", "reads": ["age"] }), "the table has no column `age`")?;
    probe.varies("fail(Error(f'drawn {self.drawn}'))")
}

#[test]
#[ignore = "run by --all-languages"]
fn a_misspelt_method_and_a_c_extension_fail_the_build() -> Result<()> {
    let project = Project::empty("python")?;
    project.write("plugin.py", "from lontra import Filter\nclass A(Filter):\n    def kept(self, row): ...\n")?;
    says(&project.run(&["build"])?.exit_code(1)?, &["`A` has no method `keep`"])?;
    project.write("requirements.txt", "\u{feff}xxhash==3.5.0\r\n")?;
    project.write("plugin.py", "import xxhash\n")?;
    says(&project.run(&["build"])?.exit_code(1)?, &["File \"plugin.py\", line 1", "xxhash._xxhash", "C extension"])
}
