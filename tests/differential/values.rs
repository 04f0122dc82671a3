//! Values for a column, leaning on its type's edges.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::catalog::{Charset, Column, hex};
use super::dice::Dice;

const JSON_SCALARS: &[&str] = &[
    "NULL",
    "TRUE",
    "-32769",
    "4294967295",
    "4294967296",
    "-9223372036854775808",
    "18446744073709551615",
    "CAST(7 AS UNSIGNED)",
    "-0e0",
    "4e0",
    "5e-324",
    "12.500",
    "5.",
    "1 / 3",
    "12345678901234567890.0123456789",
    "DATE'2020-02-29'",
    "TIMESTAMP'2020-02-29 01:02:03.000004'",
    "TIME'-30:00:00.5'",
    "TIME'838:59:59'",
    "X'00FF27'",
    "''",
    "'null'",
    "_utf8mb4 X'275C22000A1FF09FA6A6'",
    "REPEAT('long ', 40)",
];
/// Only a column can have these types.
const JSON_COLUMN_SCALARS: &[(&str, &str)] = &[
    ("BIT(16)", "5"),
    ("TINYBLOB", "X'00FF'"),
    ("BLOB", "X''"),
    ("MEDIUMBLOB", "X'27'"),
    ("LONGBLOB", "X'5C'"),
    ("BINARY(3)", "X'61'"),
    ("TIMESTAMP(3)", "'2020-01-01 01:01:01.5'"),
];
const JSON_KEYS: &[&str] = &["'a'", "'b'", "'list'", "''", "'odd \"key\"]'", "'键🦦'"];
const POINTS: &[&str] = &["POINT(0, -0e0)", "POINT(1.5e300, 5e-324)", "ST_GeomFromText('POINT(45 90)', 4326)"];
const SHAPES: &[&str] = &[
    "ST_GeomFromText('LINESTRING(0 0, 0.1 0.3)')",
    "ST_GeomFromText('POLYGON((0 0, 0 9, 9 9, 0 0))', 3857)",
    "ST_GeomFromText('GEOMETRYCOLLECTION EMPTY')",
];

#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub charsets: &'a BTreeMap<String, Charset>,
    /// The session takes zero dates and unknown labels.
    pub lax: bool,
    /// How many values a unique column is given.
    pub key_space: u64,
}

impl Values<'_> {
    pub fn any(&self, column: &Column, random: &mut Rng) -> String {
        if column.nullable && random.one_in(8) {
            "NULL".into()
        } else if let Some((table, key)) = &column.parent {
            // Materialised, since a table may refer to itself.
            let rows =
                format!("SELECT `{key}` k FROM {table} ORDER BY 1 LIMIT {}, 1", random.u64(..self.key_space.min(12)));
            format!("(SELECT k FROM ({rows}) parent)")
        } else if column.unique {
            self.key(column, random)
        } else {
            self.fresh(column, random)
        }
    }

    /// One of few values, so that rows collide.
    pub fn key(&self, column: &Column, random: &mut Rng) -> String {
        let same = &mut Rng::with_seed(random.u64(..self.key_space));
        match (self.charset(column), column.kind.as_str()) {
            (Some((name, charset)), kind) if !matches!(kind, "enum" | "set") && !same.one_in(4) => {
                let length = same.u64(0..=column.size.min(5));
                format!("_{name} X'{}'", (0..length).map(|_| same.pick(&charset.lookalikes)).collect::<String>())
            }
            _ => self.fresh(column, same),
        }
    }

    fn charset<'a>(&'a self, column: &'a Column) -> Option<(&'a str, &'a Charset)> {
        let name = column.charset.as_deref()?;
        Some((name, self.charsets.get(name)?))
    }

    fn fresh(&self, column: &Column, random: &mut Rng) -> String {
        let unsigned = column.full_type.contains("unsigned");
        let labels = column.full_type.matches("','").count() as u32 + 1;
        match column.kind.as_str() {
            "tinyint" => integer(8, unsigned, random),
            "smallint" => integer(16, unsigned, random),
            "mediumint" => integer(24, unsigned, random),
            "int" => integer(32, unsigned, random),
            "bigint" => integer(64, unsigned, random),
            "bit" => integer(column.size as u32, true, random),
            "set" => integer(labels, true, random),
            "enum" => random.u32(u32::from(!self.lax)..=labels).to_string(),
            "decimal" => decimal(column, random),
            "float" => format!("{:e}", f64::from(float(random))),
            "double" => format!("{:e}", double(random)),
            "year" => {
                if random.one_in(4) { random.pick(&[0, 1901, 2155]) } else { random.u16(1901..=2155) }.to_string()
            }
            "date" => format!("'{}'", self.date(random)),
            "datetime" if random.one_in(10) => "'9999-12-31 23:59:59'".into(),
            "datetime" => format!("'{} {}'", self.date(random), clock(23, random)),
            "timestamp" if self.lax && random.one_in(8) => "0".into(),
            "timestamp" if random.one_in(6) => format!("FROM_UNIXTIME({})", random.pick(&[1, i32::MAX])),
            "timestamp" => format!("FROM_UNIXTIME({}.{:06})", random.i32(1..i32::MAX), random.u32(..1_000_000)),
            "time" if random.one_in(4) => random.pick(&["'-838:59:59'", "'838:59:59'", "'-00:00:00.51'", "0"]).into(),
            "time" => format!("'{}{}'", random.pick(&["", "-"]), clock(837, random)),
            "json" => json_document(random),
            "geometry" if random.bool() => random.pick(SHAPES).into(),
            "geometry" | "point" => random.pick(POINTS).into(),
            _ => self.string(column, random),
        }
    }

    fn date(&self, random: &mut Rng) -> String {
        match random.u8(..8) {
            0 if self.lax => random.pick(&["0000-00-00", "2020-00-00", "2021-02-30", "0000-01-01"]).into(),
            1 => random
                .pick(&["0001-01-01", "1000-01-01", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-30"])
                .into(),
            _ => format!("{:04}-{:02}-{:02}", random.u16(1..9999), random.u8(1..=12), random.u8(1..=28)),
        }
    }

    fn string(&self, column: &Column, random: &mut Rng) -> String {
        // The size of a TEXT is in bytes.
        let room = if column.is_long() { column.size / 4 } else { column.size };
        let length = if random.one_in(8) { room.min(300) } else { random.u64(..=room.min(12)) };
        let literal = match self.charset(column) {
            Some((name, charset)) => {
                format!("_{name} X'{}'", (0..length).map(|_| random.pick(&charset.characters)).collect::<String>())
            }
            None => {
                let byte = |_| if random.bool() { random.pick(b"\0 '\\\xFF") } else { random.u8(..) };
                format!("X'{}'", hex(&(0..length).map(byte).collect::<Vec<_>>()))
            }
        };
        if room > 100_000 && !column.unique && random.one_in(40) { format!("REPEAT({literal}, 300)") } else { literal }
    }
}

fn integer(bits: u32, unsigned: bool, random: &mut Rng) -> String {
    let least = if unsigned { 0 } else { -(1i128 << (bits - 1)) };
    let most = least + (1i128 << bits) - 1;
    let number = match random.u8(..5) {
        0 => random.pick(&[least, least + 1, -1, 0, most / 2, most / 2 + 1, most - 1, most]),
        1 | 2 => random.i128(-3..400),
        _ => random.i128(least..=most),
    };
    number.clamp(least, most).to_string()
}

fn decimal(column: &Column, random: &mut Rng) -> String {
    let (sign, style) = (random.pick(&["", "-"]), random.u8(..5));
    let digit = |_| match style {
        0 => '9',
        1 if !random.one_in(9) => '0',
        _ => random.digit(10),
    };
    let digits: String = (0..column.size).map(digit).collect();
    let (whole, fraction) = digits.split_at((column.size - column.scale) as usize);
    format!("{sign}{whole}.{fraction}")
}

fn float(random: &mut Rng) -> f32 {
    match f32::from_bits(random.u32(..)) {
        any if any.is_finite() && !random.one_in(3) => any,
        _ => random.pick(&[0.0, -0.0, 0.1, 16_777_216.0, 1e-45, f32::MAX, f32::MIN]),
    }
}

fn double(random: &mut Rng) -> f64 {
    match f64::from_bits(random.u64(..)) {
        _ if random.one_in(3) => f64::from(random.i32(..)) / 1000.0,
        any if any.is_finite() && !random.one_in(3) => any,
        _ => random.pick(&[0.0, -0.0, 0.1 + 0.2, 1e15, 1e23, 5e-324, f64::MAX, f64::MIN]),
    }
}

fn clock(hours: u16, random: &mut Rng) -> String {
    format!("{:02}:{:02}:{:02}.{:06}", random.u16(..=hours), random.u8(..60), random.u8(..60), random.u32(..1_000_000))
}

/// Most have the members that partial updates aim at, and enough padding to make an edit shorter than the whole.
fn json_document(random: &mut Rng) -> String {
    if random.one_in(3) {
        return format!("JSON_EXTRACT(JSON_ARRAY({}), '$[0]')", json_value(2, random));
    }
    let list = random.list(0, 4, |random| json_value(1, random));
    format!("JSON_OBJECT('pad', REPEAT('p', 400), 'a', {}, 'list', JSON_ARRAY({list}))", json_value(2, random))
}

pub fn json_value(depth: u8, random: &mut Rng) -> String {
    match random.u8(..12) {
        0 | 1 if depth > 0 => format!("JSON_ARRAY({})", random.list(0, 4, |random| json_value(depth - 1, random))),
        2 | 3 if depth > 0 => {
            let member = |random: &mut Rng| format!("{}, {}", random.pick(JSON_KEYS), json_value(depth - 1, random));
            format!("JSON_OBJECT({})", random.list(0, 4, member))
        }
        4 | 5 => format!("{:e}", double(random)),
        6 if random.one_in(3) => {
            let (kind, value) = random.pick(JSON_COLUMN_SCALARS);
            format!(
                "(SELECT CAST(v AS JSON) FROM JSON_TABLE(JSON_ARRAY({value}), '$[0]' COLUMNS (v {kind} PATH '$')) j)"
            )
        }
        _ => random.pick(JSON_SCALARS).into(),
    }
}
