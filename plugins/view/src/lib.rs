//! The standard `view` plugin, behind the keys `include`, `exclude` and `rename`.

use std::collections::BTreeMap;

use lontra_plugin::{Projection, Result, Table, View};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Columns {
    include: Option<Vec<String>>,
    exclude: Vec<String>,
    rename: BTreeMap<String, String>,
}

impl View for Columns {
    fn view<'a>(&self, table: &'a Table) -> Result<Projection<'a>> {
        let mut projection = Projection::of(table).exclude(&self.exclude)?;
        if let Some(include) = &self.include {
            projection = projection.include(include)?;
        }
        let mut renamed = BTreeMap::new();
        for (column, name) in &self.rename {
            if let Some(other) = renamed.insert(table.index_of(column)?, column) {
                return Err(format!("`rename` names one column twice, as `{other}` and `{column}`").into());
            }
            if name.is_empty() {
                return Err(format!("`rename` gives `{column}` an empty name").into());
            }
            projection = projection.rename(column, name)?;
        }
        Ok(projection)
    }
}

lontra_plugin::export!(Columns: View);

#[cfg(test)]
mod tests {
    use lontra_plugin::{configure, testing::Sample};

    fn passed(config: &str) -> String {
        let member = Sample::new("shop", "members").with("id", 1).with("Name", "Li").with("phone", "555");
        let viewed = configure::<super::Columns>(config).and_then(|view| member.view(&view));
        viewed.map_or_else(|error| error.to_string(), |row| row.columns().join(" "))
    }

    #[test]
    fn columns_match_in_any_letter_case_and_keep_their_order() {
        assert_eq!(passed("{}"), "id Name phone");
        assert_eq!(passed(r#"{"include": ["name", "ID"]}"#), "id Name");
        assert_eq!(passed(r#"{"include": ["name", "id"], "exclude": ["NAME"]}"#), "id");
        assert_eq!(passed(r#"{"rename": {"name": "phone", "phone": "name"}}"#), "id phone name");
        assert_eq!(passed(r#"{"exclude": ["phone"], "rename": {"name": "phone"}}"#), "id phone");
    }

    #[test]
    fn each_slip_is_named() {
        for (config, fault) in [
            (r#"{"exclude": ["phnoe"]}"#, "no column `phnoe` (the nearest is `phone`)"),
            (r#"{"include": ["id", "nam"]}"#, "no column `nam` (the nearest is `Name`)"),
            (r#"{"rename": {"idd": "x"}}"#, "no column `idd`"),
            (r#"{"rename": {"phone": "ID"}}"#, "`id` and `phone` would both be `ID`"),
            (r#"{"rename": {"id": "a", "ID": "b"}}"#, "one column twice"),
            (r#"{"rename": {"id": ""}}"#, "empty name"),
            (r#"{"exclude": ["id"], "rename": {"id": "a"}}"#, "`id` is renamed, but it is withheld"),
            (r#"{"include": []}"#, "every column is withheld"),
            (r#"{"exlude": ["phone"]}"#, "unknown field `exlude`"),
        ] {
            assert!(passed(config).contains(fault), "{config}: {}", passed(config));
        }
    }
}
