//! The standard `groups` plugin, behind the key of that name.

use lontra_plugin::{FieldGroups, Result, Table};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Groups {
    groups: Vec<Vec<String>>,
}

impl FieldGroups for Groups {
    fn groups(&self, _: &Table) -> Result<Vec<Vec<String>>> {
        Ok(self.groups.clone())
    }
}

lontra_plugin::export!(Groups: FieldGroups);

#[test]
fn columns_match_in_any_letter_case_and_a_missing_one_is_named() {
    let address = lontra_plugin::testing::Sample::new("shop", "addresses").with("City", "").with("province", "");
    let groups = |config| address.groups(&lontra_plugin::configure::<Groups>(config)?);
    assert_eq!(groups(r#"{"groups": [["PROVINCE", "city"]]}"#).unwrap(), [["province", "City"]]);
    let error = groups(r#"{"groups": [["city", "provence"]]}"#).unwrap_err().to_string();
    assert_eq!(error, "the table has no column `provence` (the nearest is `province`)");
}
