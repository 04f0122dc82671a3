//! Which collation a table or a column takes.

use crate::change::{ColumnType, ServerKind};
use crate::schema::parse::{Charsets, TypeSpec};

/// A character set, and its collation if that is known.
#[derive(Clone, Debug)]
pub struct Alphabet {
    pub charset: String,
    pub collation: Option<String>,
}

/// What a source's session takes where a statement names a character set alone.
pub struct Collations {
    pub server: ServerKind,
    pub utf8mb4: Option<String>,
}

impl Collations {
    pub fn default_of(&self, charset: &str) -> Option<String> {
        let is_unicode = matches!(charset, "utf8mb3" | "utf8mb4" | "ucs2" | "utf16" | "utf32");
        let suffix = match charset {
            "binary" => return Some(charset.to_owned()),
            // These versions let each session choose, and the choice is not read.
            _ if is_unicode && self.server.mariadb && self.server.version >= 110_200 => return None,
            "utf8mb4" => return self.utf8mb4.clone(),
            "latin1" | "dec8" | "swe7" => "swedish",
            "big5" | "gb2312" | "gbk" | "gb18030" => "chinese",
            "ujis" | "sjis" | "cp932" | "eucjpms" => "japanese",
            "euckr" => "korean",
            "tis620" => "thai",
            "latin5" => "turkish",
            "hp8" => "english",
            _ => "general",
        };
        Some(format!("{charset}_{suffix}_ci"))
    }

    /// What table options choose, if they are about `charset`.
    pub fn chosen(&self, charsets: &Charsets, charset: String) -> Alphabet {
        let collation = charsets.full_collation_name(&charset).or_else(|| self.default_of(&charset));
        Alphabet { charset, collation }
    }

    /// `table` is the table's default, and `converted` that of a CONVERT TO in the same statement.
    pub fn of_column(
        &self,
        spec: &TypeSpec,
        kind: &ColumnType,
        table: &Alphabet,
        converted: Option<&Alphabet>,
    ) -> Option<String> {
        let own = spec.charsets.charset_name();
        let converted = converted.filter(|_| own != Some("binary"));
        let charset = converted.map(|to| to.charset.as_str()).or(own).unwrap_or(&table.charset);
        if !kind.is_collated() || charset == "binary" {
            return None;
        }
        let named = spec.charsets.full_collation_name(charset);
        match converted {
            // MySQL settles BINARY before a conversion if the column names a character set, and after it if not.
            Some(_) if spec.compares_bytes && own.is_none() && !self.server.mariadb => Some(format!("{charset}_bin")),
            Some(converted) => converted.collation.clone(),
            None if spec.compares_bytes && named.is_none() => Some(format!("{charset}_bin")),
            None if own.is_none() && spec.charsets.collation.is_none() => table.collation.clone(),
            None => named.or_else(|| self.default_of(charset)),
        }
    }
}
