//! The tables that gh-ost and pt-online-schema-change build beside the table that they alter.

use crate::change::TableName;

const MAX_NAME_CHARS: usize = 64;
const CHANGELOG: &str = "_ghc";
/// `_YYYYMMDDhhmmss`
const STAMP_BYTES: usize = 15;

/// One reading of a helper's name.
pub struct Helper<'a> {
    prefix: &'a str,
    /// The table that it stands in for.
    pub original: TableName,
    suffix: &'a str,
}

impl<'a> Helper<'a> {
    /// Every reading, with the shortest original first: `__t_new` may serve `t` or `_t`.
    pub fn readings(name: &'a TableName) -> Vec<Self> {
        let table = name.table.as_str();
        let underscores = table.bytes().take_while(|&byte| byte == b'_').count();
        let Some(end) = table.rfind('_').filter(|_| underscores > 0) else { return Vec::new() };
        let stamp = end
            .checked_sub(STAMP_BYTES)
            .filter(|&at| table.as_bytes()[at] == b'_' && table.as_bytes()[at + 1..end].iter().all(u8::is_ascii_digit));
        let bounds: Vec<(usize, usize)> = match &table[end..] {
            "_gho" | CHANGELOG => vec![(1, end)],
            "_del" => stamp.into_iter().chain([end]).map(|end| (1, end)).collect(),
            "_new" | "_old" => (1..=underscores).rev().map(|start| (start, end)).collect(),
            _ => Vec::new(),
        };
        let reading = |(start, end)| Self {
            prefix: &table[..start],
            original: TableName::new(&name.database, &table[start..end]),
            suffix: &table[end..],
        };
        bounds.into_iter().filter(|(start, end)| start < end).map(reading).collect()
    }

    /// gh-ost's changelog has columns of its own.
    pub fn is_changelog(&self) -> bool {
        self.suffix == CHANGELOG
    }

    /// gh-ost cuts a long name to fit, and then the helper may serve any table that starts the same.
    pub fn may_abbreviate(&self, table: &TableName) -> bool {
        self.prefix.len() + self.original.table.chars().count() + self.suffix.len() == MAX_NAME_CHARS
            && table.database == self.original.database
            && table.table.strip_prefix(&self.original.table).is_some_and(|rest| !rest.is_empty())
    }

    /// The same helper of another table.
    pub fn of(&self, table: TableName) -> TableName {
        TableName::new(table.database, [self.prefix, &table.table, self.suffix].concat())
    }
}
