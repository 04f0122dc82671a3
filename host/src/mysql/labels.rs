//! The true labels of ENUM and SET columns. A catalog prints each four-byte character in them as `?`.

use super::catalog::charset_of;
use super::{Session, quote_name, quote_table};
use crate::change::{ColumnType, Described, TableName};
use crate::error::Result;

const WIDE_CHARSETS: [&str; 5] = ["utf8mb4", "utf16", "utf16le", "utf32", "gb18030"];

pub async fn restore(session: &mut Session, described: &mut Described) -> Result<()> {
    let table = &mut described.table;
    for (column, detail) in table.columns.iter_mut().zip(&described.details) {
        let is_set = matches!(column.kind, ColumnType::Set { .. });
        let (ColumnType::Enum { labels } | ColumnType::Set { labels }) = &mut column.kind else { continue };
        if !detail.collation.as_deref().is_some_and(|name| WIDE_CHARSETS.contains(&charset_of(name).as_str())) {
            continue;
        }
        let number = |place: usize| if is_set { 1 << place } else { place as u64 + 1 };
        let doubtful: Vec<_> = labels.iter_mut().enumerate().filter(|(_, label)| label.contains('?')).collect();
        let numbers: Vec<u64> = doubtful.iter().map(|(place, _)| number(*place)).collect();
        let spelled = spell(session, &table.name, &column.name, &numbers).await?;
        for ((_, label), number) in doubtful.into_iter().zip(numbers) {
            let unknown = label.replace('?', &ColumnType::UNKNOWN_IN_LABEL.to_string());
            let found =
                spelled.iter().find(|(member, text)| *member == number && ColumnType::same_label(&unknown, text));
            *label = found.map_or(unknown, |(_, text)| text.clone());
        }
    }
    Ok(())
}

/// A recursive query stores its rows under the types of its first part, so a member's number comes back as its
/// label though no row holds it. MySQL keeps the column's type only if a NULL comes first, and 5.7 has no such query.
async fn spell(session: &mut Session, table: &TableName, column: &str, numbers: &[u64]) -> Result<Vec<(u64, String)>> {
    if numbers.is_empty() || session.kind.version < 80000 {
        return Ok(Vec::new());
    }
    let wanted: Vec<_> = numbers.iter().map(|number| format!("SELECT CAST({number} AS UNSIGNED) AS n")).collect();
    // The first part marks its row with `~0`, which is no member's number, and makes `n` 64 bits wide.
    let sql = format!(
        "WITH RECURSIVE lontra_labels (n, label) AS (SELECT ~0, NULL \
         UNION ALL SELECT ~0, {} FROM {} WHERE FALSE \
         UNION ALL SELECT wanted.n, wanted.n FROM lontra_labels, ({}) wanted WHERE lontra_labels.n = ~0) \
         SELECT n, label FROM lontra_labels WHERE n <> ~0",
        quote_name(column),
        quote_table(table),
        wanted.join(" UNION ALL ")
    );
    session.all(&sql).await
}
