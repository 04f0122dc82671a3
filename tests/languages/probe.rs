//! A plugin that sets the column `out` to an expression in its config.

use anyhow::Result;
use serde_json::{Value, json};

use super::Project;
use super::project::says;

const INPUT: &str = r#"{"table":"a.b","columns":{"id":"int","big":"bigint","fee":"decimal(6,2)","day":"date","zero":"datetime","at":"timestamp(1)","span":"time(1)","raw":"blob","none":"text"}}
{"id":1,"big":9007199254740993,"fee":"2.50","day":"2024-02-29","zero":"0000-00-00 00:00:00","at":"2024-02-29 23:00:00.5","span":"-00:00:01.5","raw":"0x61ff","none":null}
"#;

pub struct Probe(pub Project);

impl Probe {
    pub fn new(language: &str) -> Result<Self> {
        let project = Project::empty(language)?;
        project.add(&format!("tests/languages/{language}"))?;
        project.write("input.jsonl", INPUT)?;
        Ok(Self(project))
    }

    /// Each case is a type, an expression, and what it must give.
    pub fn gives(&self, cases: &[(&str, &str, Value)]) -> Result<()> {
        for (kind, expression, expected) in cases {
            assert_eq!(&self.0.images(&config(kind, expression))?[0]["out"], expected, "{expression}");
        }
        Ok(())
    }

    /// Each case is a type, an expression, and what the error must say.
    pub fn fails(&self, cases: &[(&str, &str, &str)]) -> Result<()> {
        cases.iter().try_for_each(|(kind, expression, message)| self.refuses(config(kind, expression), message))
    }

    pub fn refuses(&self, config: Value, message: &str) -> Result<()> {
        let run = self.0.test(&config)?;
        assert!(!run.status.success(), "lontra {run}");
        says(&run, &[message])
    }

    /// In each new instance. `expression` must make the plugin fail with the value, as a compute may not vary.
    pub fn varies(&self, expression: &str) -> Result<()> {
        let said = || anyhow::Ok(self.0.test(&config("text", expression))?.exit_code(1)?.log);
        let [first, second] = [said()?, said()?].map(|log| log.split("drawn").nth(1).map(str::to_owned));
        assert!(first.is_some() && first != second, "{first:?}");
        Ok(())
    }
}

fn config(kind: &str, expression: &str) -> Value {
    json!({ "type": kind, "value": expression, "reads": ["big", "fee", "day", "zero", "at", "span", "raw", "none"] })
}
