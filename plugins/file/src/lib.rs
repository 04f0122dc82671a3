//! The standard `file` plugin, behind the key of that name: paths made from a row's values by templates.

use std::cell::RefCell;
use std::fmt::Write;

use lontra_plugin::{FileResolver, Files, Plan, Result, Row, Table, Value};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    paths: Vec<String>,
}

#[derive(serde::Deserialize)]
#[serde(try_from = "Config")]
struct Templates {
    /// Every column that a template names, once.
    columns: Vec<String>,
    templates: Vec<Vec<Part>>,
}

enum Part {
    Text(String),
    /// A place in `columns`.
    Column(usize),
}

impl TryFrom<Config> for Templates {
    type Error = String;

    fn try_from(config: Config) -> Result<Self, String> {
        let mut columns = Vec::new();
        let read = |path: &String| parse(path, &mut columns).map_err(|fault| format!("the template `{path}` {fault}"));
        Ok(Self { templates: config.paths.iter().map(read).collect::<Result<_, _>>()?, columns })
    }
}

fn parse(mut rest: &str, columns: &mut Vec<String>) -> Result<Vec<Part>, &'static str> {
    if rest.is_empty() {
        return Err("is empty");
    }
    let mut parts = Vec::new();
    while let Some(brace) = rest.find(['{', '}']) {
        if rest[brace..].starts_with("{{") || rest[brace..].starts_with("}}") {
            parts.push(Part::Text(rest[..=brace].into()));
            rest = &rest[brace + 2..];
            continue;
        }
        let inside = rest[brace..].strip_prefix('{').ok_or("has a `}` that closes nothing: write `}}` for a brace")?;
        let (name, tail) = inside.split_once('}').ok_or("has a `{` that is not closed: write `{{` for a brace")?;
        if name.is_empty() {
            return Err("has `{}` with no column in it");
        }
        let place = columns.iter().position(|known| known.to_lowercase() == name.to_lowercase());
        parts.extend([Part::Text(rest[..brace].into()), Part::Column(place.unwrap_or(columns.len()))]);
        columns.extend(place.is_none().then(|| name.to_owned()));
        rest = tail;
    }
    parts.push(Part::Text(rest.into()));
    Ok(parts)
}

impl Templates {
    /// False if a column is NULL or empty, so that the template names no file.
    fn fill(&self, template: &[Part], row: &Row, path: &mut String) -> Result<bool> {
        path.clear();
        for part in template {
            match *part {
                Part::Text(ref text) => path.push_str(text),
                Part::Column(place) => match row.get(place)? {
                    Value::Null | Value::Text("") | Value::Bytes([]) => return Ok(false),
                    Value::Signed(number) => write!(path, "{number}")?,
                    Value::Unsigned(number) => write!(path, "{number}")?,
                    Value::Double(number) => write!(path, "{number}")?,
                    Value::Text(text) => path.push_str(text),
                    Value::Bytes(bytes) => match str::from_utf8(bytes) {
                        Ok(text) => path.push_str(text),
                        Err(_) => {
                            return Err(format!("`{}` holds bytes that are not UTF-8", self.columns[place]).into());
                        }
                    },
                },
            }
        }
        Ok(true)
    }
}

thread_local! {
    static PATH: RefCell<String> = RefCell::default();
}

impl FileResolver for Templates {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads(&self.columns))
    }

    fn resolve(&self, row: &Row, files: &mut Files) -> Result<()> {
        PATH.with_borrow_mut(|path| {
            for template in &self.templates {
                if self.fill(template, row, path)? {
                    files.add(&path);
                }
            }
            Ok(())
        })
    }
}

lontra_plugin::export!(Templates: FileResolver);

#[cfg(test)]
mod tests {
    use lontra_plugin::{Value, configure, testing::Sample};

    fn files(paths: &[&str]) -> String {
        let product = Sample::new("shop", "products").with("Image", "a/{é}").with("version", 3).with("empty", "");
        let product = product.with("none", Value::Null).with("raw", b"r".to_vec()).with("junk", vec![0xffu8]);
        let files =
            configure::<super::Templates>(&format!(r#"{{"paths": {paths:?}}}"#)).and_then(|it| product.files(&it));
        files.map_or_else(|error| error.to_string(), |files| files.join(" "))
    }

    #[test]
    fn templates_take_values_as_they_are() {
        assert_eq!(files(&["{image}.{version}", "small/{IMAGE}", "{raw}"]), "a/{é}.3 small/a/{é} r");
        assert_eq!(files(&["{{x}}/{{{version}}}"]), "{x}/{3}");
    }

    #[test]
    fn a_null_or_empty_value_drops_only_its_template() {
        assert_eq!(files(&["{image}.{none}", "v{version}", "x{empty}"]), "v3");
    }

    #[test]
    fn each_slip_is_named() {
        for (template, fault) in [
            ("{imgae}", "no column `imgae` (the nearest is `Image`)"),
            ("{image", "not closed"),
            ("image}", "closes nothing"),
            ("{}", "no column in it"),
            ("", "is empty"),
            ("{junk}", "`junk` holds bytes that are not UTF-8"),
        ] {
            assert!(files(&[template]).contains(fault), "{template}: {}", files(&[template]));
        }
    }
}
