//! What the source holds, read from the source. The generator keeps no model, so it cannot drift from the server.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use testbed::Connection;

/// Characters from many scripts. Each character set keeps those that it can spell.
const SAMPLE: &str = "aAbBeéÉèßsø ıİ'\"\\%_\t\n€ЖжΩשعกաა中文表十ソｱあ한\u{301}\u{FEFF}\u{FFFD}🦦𠀀";

pub struct Charset {
    pub collations: Vec<String>,
    /// In hex. They include characters that Unicode has no match for.
    pub characters: Vec<String>,
    /// In hex: letters and a space, which collations confuse.
    pub lookalikes: Vec<String>,
}

#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    pub indexes: Vec<String>,
    pub transactional: bool,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// Such as `varchar`.
    pub kind: String,
    /// Such as `varchar(10)`.
    pub full_type: String,
    pub collation: Option<String>,
    pub charset: Option<String>,
    /// Characters, bytes, digits or bits.
    pub size: u64,
    pub scale: u64,
    pub nullable: bool,
    pub optional: bool,
    pub generated: bool,
    pub unique: bool,
    /// It is a unique key on its own, so a foreign key may refer to it.
    pub referable: bool,
    /// A table and its column.
    pub parent: Option<(String, String)>,
}

pub fn charsets(source: &mut Connection) -> Result<BTreeMap<String, Charset>> {
    let mut collations: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let all = "SELECT character_set_name, collation_name FROM information_schema.collations ORDER BY id";
    for (charset, collation) in source.rows::<(String, String)>(all)? {
        collations.entry(charset).or_default().push(collation);
    }
    collations.remove("binary");

    let mut random = Rng::with_seed(0);
    let spelled = |text: &str| text.chars().map(|c| format!("_utf8mb4 X'{}'", hex(c.to_string().as_bytes()))).collect();
    let mut probes: Vec<String> = spelled(SAMPLE);
    probes.extend((0..=255).step_by(5).map(|byte| format!("X'{byte:02X}'")));
    probes.extend((0..40).map(|_| format!("X'{:02X}{:02X}'", random.u8(0x81..), random.u8(0x40..))));
    let mut valid = |charset: &str, probes: &[String]| {
        let converted: Vec<_> =
            probes.iter().map(|probe| format!("SELECT CONVERT({probe} USING {charset}) c")).collect();
        let query =
            format!("SELECT DISTINCT HEX(c) FROM ({}) p WHERE CHAR_LENGTH(c) = 1", converted.join(" UNION ALL "));
        source.rows::<String>(&format!("{query} ORDER BY 1"))
    };
    let describe = |(name, collations): (String, _)| {
        let (characters, lookalikes) = (valid(&name, &probes)?, valid(&name, &spelled("aAáeE "))?);
        Ok((name, Charset { collations, characters, lookalikes }))
    };
    collations.into_iter().map(describe).collect()
}

/// The tables of the session's database whose names start with `t`.
pub fn tables(source: &mut Connection) -> Result<Vec<Table>> {
    let ours = "table_schema = DATABASE() AND table_name LIKE 't%'";
    let keys: Vec<(String, String, Option<String>, bool)> = source.rows(&format!(
        "SELECT table_name, index_name, column_name, non_unique = 0 FROM information_schema.statistics
         WHERE {ours} ORDER BY 1, 2, seq_in_index"
    ))?;
    let references: Vec<(String, String, String, String)> = source.rows(&format!(
        "SELECT table_name, column_name, referenced_table_name, referenced_column_name
         FROM information_schema.key_column_usage WHERE {ours} AND referenced_table_name IS NOT NULL ORDER BY 1, 2"
    ))?;
    let columns: Vec<(String, _, _, _, _, _, _, _, _, _, _)> = source.rows(&format!(
        "SELECT table_name, column_name, data_type, CONVERT(column_type USING utf8mb4), collation_name, character_set_name,
           COALESCE(character_maximum_length, numeric_precision, 0), COALESCE(numeric_scale, 0), is_nullable = 'YES',
           is_nullable = 'YES' OR column_default IS NOT NULL OR extra LIKE '%auto_increment%', generation_expression <> ''
         FROM information_schema.columns WHERE {ours} ORDER BY 1, ordinal_position"
    ))?;
    let listed = format!("SELECT table_name, engine = 'InnoDB' FROM information_schema.tables WHERE {ours} ORDER BY 1");

    let mut tables = Vec::new();
    for (table, transactional) in source.rows::<(String, bool)>(&listed)? {
        let parts: Vec<_> = keys.iter().filter(|part| part.0 == table).collect();
        let indexes: Vec<_> = parts.chunk_by(|a, b| a.1 == b.1).collect();
        let column = |(_, name, kind, full_type, collation, charset, size, scale, nullable, optional, generated)| {
            let covers =
                |(_, _, column, unique): &&(_, _, Option<String>, bool)| *unique && column.as_ref() == Some(&name);
            let reference = references.iter().find(|reference| reference.0 == table && reference.1 == name);
            Column {
                unique: parts.iter().any(covers),
                referable: indexes.iter().any(|parts| parts.len() == 1 && covers(&parts[0])),
                parent: reference.map(|(_, _, table, column)| (table.clone(), column.clone())),
                name,
                kind,
                full_type,
                collation,
                charset,
                size,
                scale,
                nullable,
                optional,
                generated,
            }
        };
        tables.push(Table {
            columns: columns.iter().filter(|column| column.0 == table).cloned().map(column).collect(),
            indexes: indexes.iter().map(|parts| parts[0].1.clone()).collect(),
            name: table,
            transactional,
        });
    }
    Ok(tables)
}

impl Table {
    pub fn writable(&self) -> Vec<&Column> {
        self.columns.iter().filter(|column| !column.generated).collect()
    }
}

impl Column {
    /// It can be indexed only by a prefix.
    pub fn is_long(&self) -> bool {
        self.kind.ends_with("text") || self.kind.ends_with("blob")
    }

    pub fn is_spatial(&self) -> bool {
        matches!(self.kind.as_str(), "geometry" | "point")
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}
