//! A table of edge values, and random predicates over it that keep to what `where` supports.

use fastrand::Rng;

use crate::differential::dice::Dice;

/// Columns of one sort, and the values that their rows and the predicates' constants share, parted by `|`.
struct Sort {
    columns: &'static [(&'static str, &'static str)],
    values: &'static str,
}

const SMALL: Sort = Sort { columns: &[("tiny", "TINYINT"), ("n", "INT")], values: "0|1|-1|2|3|7|-3|10|127|-128" };
const BIG: Sort = Sort {
    columns: &[("big", "BIGINT")],
    values: "0|-1|9007199254740992|9007199254740993|9223372036854775807|-9223372036854775808",
};
/// In IN, MySQL takes some unsigned values for the negative ones with their bits, so none here has such a twin.
const UNSIGNED: Sort = Sort {
    columns: &[("huge", "BIGINT UNSIGNED"), ("bits", "BIT(64)")],
    values: "0|1|6|9223372036854775813|18446744073709551000|18446744073709551001",
};
const MONEY: Sort = Sort { columns: &[("money", "DECIMAL(8,2)")], values: "0.00|0.10|-0.5|1|2.50|-7.25|999999.99" };
const WIDE: Sort = Sort {
    columns: &[("wide", "DECIMAL(45,20)")],
    values: "0.3|0.30000000000000000001|-2.5|9007199254740993|1234567890123456789012345.00000000000000000001",
};
const REAL: Sort = Sort { columns: &[("f", "FLOAT"), ("d", "DOUBLE")], values: "0e0|1e-1|25e-1|-3e0|1e30|1e-30|7e0" };
const TEXT: Sort = Sort {
    columns: &[
        ("ai", "VARCHAR(20) COLLATE utf8mb4_0900_ai_ci"),
        ("acc", "VARCHAR(20) COLLATE utf8mb4_0900_as_ci"),
        ("cs", "VARCHAR(20) COLLATE utf8mb4_0900_as_cs"),
        ("general", "VARCHAR(20) COLLATE utf8mb4_general_ci"),
        ("uni", "TEXT COLLATE utf8mb4_unicode_ci"),
        ("uni5", "VARCHAR(20) COLLATE utf8mb4_unicode_520_ci"),
        ("bin", "VARCHAR(20) COLLATE utf8mb4_bin"),
        ("bin9", "VARCHAR(20) COLLATE utf8mb4_0900_bin"),
        ("fixed", "CHAR(20) COLLATE utf8mb3_general_ci"),
        ("latin", "VARCHAR(20) CHARSET latin1"),
    ],
    values: r"''|' '|'a'|'A'|'a '|'a\t'|' a'|'ä'|'É'|'e'|'ab'|'aB'|'a_b'|'a%'|'a-b'|'Straße'|'strasse'|'y'|'ü'|'z'|'7'|'2.5x'|'it''s'|'a\\b'|'s'|'a,c'",
};
const RAW: Sort = Sort { columns: &[("raw", "VARBINARY(20)")], values: TEXT.values };
const EMOJI: Sort =
    Sort { columns: &[("emoji", "VARCHAR(20)")], values: "'😀'|'😁'|'a😀b'|'中文'|'A'|'Øre'|'ore'" };
const SIZE: Sort = Sort { columns: &[("size", "ENUM('s','M','a') COLLATE utf8mb4_bin")], values: "'s'|'M'|'a'" };
const TAGS: Sort = Sort { columns: &[("tags", "SET('a','b','c')")], values: "''|'a'|'a,c'|'b,c'" };
const MOMENT: Sort = Sort {
    columns: &[("day", "DATE"), ("at", "DATETIME(6)"), ("at0", "DATETIME"), ("stamp", "TIMESTAMP(2)")],
    values: "'0000-00-00'|'1999-12-31 23:59:59'|'2024-02-29'|'2024-2-29 0:00:00.5'|'2024-02-29 13:00:00'|'2024-03-01'",
};
const TIME: Sort = Sort {
    columns: &[("span", "TIME(3)"), ("clock", "TIME")],
    values: "'00:00:00'|'-00:00:00.5'|'-1:30:00'|'9:05:07'|'13:00:00.25'|'100:00:00'|'-838:59:59'",
};
const YEAR: Sort = Sort { columns: &[("y", "YEAR")], values: "0|1901|1999|2024|2155" };
const SORTS: [Sort; 14] = [SMALL, BIG, UNSIGNED, MONEY, WIDE, REAL, TEXT, RAW, EMOJI, SIZE, TAGS, MOMENT, TIME, YEAR];
const PATTERNS: &str =
    r"'a%'|'%B'|'_'|'a_b'|'a\_b'|'%\%'|'%a%e'|'stra_e'|'a _'|'%'|''|'a\\\\%'|'a!_%' ESCAPE '!'|'__%'";

/// What follows `CREATE TABLE name`.
pub fn definition() -> String {
    let columns = SORTS.iter().flat_map(|sort| sort.columns).map(|(name, kind)| format!(", {name} {kind} NULL"));
    format!("(id INT PRIMARY KEY{}) COLLATE utf8mb4_0900_ai_ci", columns.collect::<String>())
}

/// What follows `VALUES`. Each column holds each of its values.
pub fn rows(random: &mut Rng, count: usize) -> String {
    let mut rows: Vec<_> = (0..count).map(|id| id.to_string()).collect();
    for sort in SORTS.iter().flat_map(|sort| sort.columns.iter().map(move |_| sort)) {
        let mut values: Vec<_> = sort.values.split('|').chain(["NULL"]).cycle().take(count).collect();
        random.shuffle(&mut values);
        rows.iter_mut().zip(values).for_each(|(row, value)| row.extend([", ", value]));
    }
    format!("({})", rows.join("), ("))
}

fn choose(random: &mut Rng, choices: &'static str) -> &'static str {
    random.pick(&choices.split('|').collect::<Vec<_>>())
}

impl Sort {
    fn column(&self, random: &mut Rng) -> String {
        random.pick(self.columns).0.into()
    }

    fn value(&self, random: &mut Rng) -> String {
        if random.one_in(15) { "NULL".into() } else { choose(random, self.values).into() }
    }

    fn either(&self, random: &mut Rng) -> String {
        if random.one_in(3) { self.column(random) } else { self.value(random) }
    }
}

/// Puts a result of `make` in the place of each `?`.
fn fill(random: &mut Rng, forms: &'static str, mut make: impl FnMut(&mut Rng) -> String) -> String {
    let mut parts = choose(random, forms).split('?');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| text + &make(random) + part)
}

pub fn predicate(random: &mut Rng, depth: u32) -> String {
    if depth > 0 && random.one_in(3) {
        // MySQL's optimizer gets IS NULL wrong on some XORs.
        let forms = "? AND ?|? OR ?|? XOR ?|NOT ?|? or not ? && ?|(? OR ?) AND ?|!(?)|(?) <=> NULL|(?) IS NOT TRUE|\
            (?) IS FALSE|(?) = (?)|IF(?, ?, ?)|CASE WHEN ? THEN ? WHEN ? THEN 0 END";
        return fill(random, forms, |random| predicate(random, depth - 1));
    }
    match random.u8(..12) {
        0..=2 => compared(random, |random| number(random, 2), |random| number(random, 0)),
        3 => {
            let sort = random.pick(&[&SMALL, &BIG, &UNSIGNED, &MONEY, &WIDE, &REAL, &YEAR]);
            compared(random, |random| sort.column(random), |random| sort.value(random))
        }
        4..=6 => {
            let sort = random.pick(&[&TEXT, &TEXT, &TEXT, &TEXT, &RAW, &EMOJI, &SIZE, &TAGS]);
            let mixes = sort.columns != RAW.columns && random.one_in(6);
            let other =
                |random: &mut Rng| if mixes && random.bool() { TEXT.column(random) } else { sort.value(random) };
            compared(random, |random| text(random, sort), other)
        }
        7 => {
            let sort = random.pick(&[&TEXT, &TEXT, &RAW, &EMOJI, &TAGS]);
            format!("{} {} {}", text(random, sort), choose(random, "LIKE|NOT LIKE"), choose(random, PATTERNS))
        }
        8 => {
            let subject = |random: &mut Rng| fill(random, "?|?|DATE(?)|COALESCE(?, ?)", |random| MOMENT.column(random));
            compared(random, subject, |random| MOMENT.either(random))
        }
        // In IN and BETWEEN, MySQL compares some times as text.
        9 => format!(
            "{} {}",
            TIME.column(random),
            fill(random, "= ?|<> ?|< ?|>= ?|<=> ?", |random| TIME.either(random).replacen('\'', "TIME '", 1))
        ),
        10 => fill(random, "? IS NULL|? IS NOT NULL|ISNULL(?)", |random| random.pick(&SORTS.each_ref()).column(random)),
        _ => {
            let forms = "(?)|wide * 3 - money > 0.9|wide % 0.1 = 0|wide / 7 < n|raw < bin|\
                bits & 6|n & 0x03 = 2|raw = x'6162'|ai = 0x41|bits = b'110'|big = '9007199254740993'|\
                money > '2.5'|FIND_IN_SET('C', tags)|FIND_IN_SET(ai, 'a,e,z') = 2|ai COLLATE utf8mb4_bin = 'a'|ai = 7|\
                latin > 2|day LIKE '2024-%'|CONCAT(y, money, span) LIKE '%0-%'|at >= TIMESTAMP '2024-02-29 13:00:00'|\
                day = DATE '2024-02-29'|span < '9:05:07'|`n` = \"7\"|CASE size WHEN 's' THEN n WHEN 'm' THEN 1 END";
            fill(random, forms, |random| number(random, 2))
        }
    }
}

fn compared(random: &mut Rng, subject: impl Fn(&mut Rng) -> String, other: impl Fn(&mut Rng) -> String) -> String {
    let forms =
        "= ?|= ?|<> ?|!= ?|< ?|<= ?|> ?|>= ?|<=> ?|IN (?, ?, ?)|NOT IN (?, ?)|BETWEEN ? AND ?|NOT BETWEEN ? AND ?";
    let (subject, test) = (subject(random), fill(random, forms, other));
    // A NULL written as one end makes MySQL compare a BIGINT with the other as doubles.
    format!("{subject} {}", if test.contains("BETWEEN") && test.contains("NULL") { "<=> NULL" } else { &test })
}

fn number(random: &mut Rng, depth: u32) -> String {
    let sort = random.pick(&[&SMALL, &SMALL, &SMALL, &MONEY, &MONEY, &BIG, &UNSIGNED, &REAL]);
    match if depth == 0 { 9 } else { random.u8(..10) } {
        0..=3 => {
            let forms = "? + ?|? - ?|? * ?|(? + ?) * ?|? % ?|MOD(?, ?)|-(?)|ABS(?)|SIGN(?)|FLOOR(?)|CEIL(?)|\
                COALESCE(?, ?)|IFNULL(?, ?)|NULLIF(?, ?)";
            fill(random, forms, |random| number(random, depth - 1))
        }
        4 => fill(random, "(? / ?)|(? DIV ?)|(? / ? * ?)", |random| random.pick(&[&SMALL, &MONEY]).either(random)),
        5 => fill(random, "LENGTH(?)|CHAR_LENGTH(?)", |random| {
            let sort = random.pick(&[&TEXT, &RAW, &EMOJI]);
            text(random, sort)
        }),
        6 => fill(random, "YEAR(?)|MONTH(?)|DAY(?)|HOUR(?)|SECOND(?)", |random| MOMENT.column(random)),
        7 => fill(random, "HOUR(?)|MINUTE(?)|SECOND(?)", |random| TIME.column(random)),
        8 => sort.column(random),
        _ => sort.either(random),
    }
}

fn text(random: &mut Rng, sort: &Sort) -> String {
    let forms = "?|?|?|?|?|?|LOWER(?)|UPPER(?)|LEFT(?, 1)|LEFT(?, n)|RIGHT(?, tiny)|SUBSTRING(?, n)|SUBSTR(?, -2, n)|\
        TRIM(?)|LTRIM(?)|RTRIM(?)|CONCAT(?, 'b')|CONCAT(n, ?)|IFNULL(?, 'a')|NULLIF(?, 'a')|IF(n > 0, ?, 'E')";
    fill(random, forms, |random| sort.column(random))
}
