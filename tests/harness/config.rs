/// A pipeline with one table entry. `start` and the two sets of keys are TOML.
#[derive(Clone)]
pub struct Config {
    pub sources: Vec<String>,
    pub target: String,
    pub start: String,
    pub pipeline_keys: String,
    pub from: String,
    pub table_keys: String,
}

impl Config {
    pub fn to_toml(&self, name: &str) -> String {
        let Self { sources, target, start, pipeline_keys, from, table_keys } = self;
        let source = match sources.as_slice() {
            [only] => format!("{only:?}"),
            all => format!("{all:?}"),
        };
        format!(
            "[pipelines.{name}]\nsource = {source}\ntarget = {target:?}\nstart = {start}\n{pipeline_keys}\n\n\
             [[pipelines.{name}.tables]]\nfrom = {from:?}\n{table_keys}\n"
        )
    }
}
