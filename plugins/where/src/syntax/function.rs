//! The functions that a predicate may call.

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Abs,
    Ceiling,
    CharLength,
    Coalesce,
    Concat,
    Date,
    Day,
    FindInSet,
    Floor,
    Hour,
    If,
    IsNull,
    Left,
    Length,
    Lower,
    Ltrim,
    Minute,
    Mod,
    Month,
    NullIf,
    Right,
    Rtrim,
    Second,
    Sign,
    Substring,
    Trim,
    Upper,
    Year,
}

pub struct Signature {
    pub function: Function,
    pub arguments: std::ops::RangeInclusive<usize>,
}

/// These need no parentheses.
pub const CLOCKS: &str = "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER LOCALTIME LOCALTIMESTAMP UTC_DATE \
    UTC_TIME UTC_TIMESTAMP";
const OTHER_UNREPEATABLE: &str = "CONNECTION_ID CURDATE CURTIME NOW RAND RANDOM_BYTES SYSDATE USER UUID UUID_SHORT";

impl Signature {
    /// `name` is in upper case.
    pub fn of(name: &str) -> Result<Self, String> {
        use Function::*;
        let (function, arguments) = match name {
            "ABS" => (Abs, 1..=1),
            "CEIL" | "CEILING" => (Ceiling, 1..=1),
            "CHAR_LENGTH" | "CHARACTER_LENGTH" => (CharLength, 1..=1),
            "COALESCE" => (Coalesce, 1..=usize::MAX),
            "CONCAT" => (Concat, 1..=usize::MAX),
            "DATE" => (Date, 1..=1),
            "DAY" | "DAYOFMONTH" => (Day, 1..=1),
            "FIND_IN_SET" => (FindInSet, 2..=2),
            "FLOOR" => (Floor, 1..=1),
            "HOUR" => (Hour, 1..=1),
            "IF" => (If, 3..=3),
            "IFNULL" => (Coalesce, 2..=2),
            "ISNULL" => (IsNull, 1..=1),
            "LEFT" => (Left, 2..=2),
            "LENGTH" | "OCTET_LENGTH" => (Length, 1..=1),
            "LOWER" | "LCASE" => (Lower, 1..=1),
            "LTRIM" => (Ltrim, 1..=1),
            "MINUTE" => (Minute, 1..=1),
            "MOD" => (Mod, 2..=2),
            "MONTH" => (Month, 1..=1),
            "NULLIF" => (NullIf, 2..=2),
            "RIGHT" => (Right, 2..=2),
            "RTRIM" => (Rtrim, 1..=1),
            "SECOND" => (Second, 1..=1),
            "SIGN" => (Sign, 1..=1),
            "SUBSTRING" | "SUBSTR" | "MID" => (Substring, 2..=3),
            "TRIM" => (Trim, 1..=1),
            "UPPER" | "UCASE" => (Upper, 1..=1),
            "YEAR" => (Year, 1..=1),
            _ if CLOCKS.split(' ').chain(OTHER_UNREPEATABLE.split(' ')).any(|known| known == name) => {
                return Err(format!(
                    "`{name}` is not repeatable, and a row must always get the same answer: write a constant"
                ));
            }
            _ => return Err(format!("the function `{name}` is not supported: write a filter plugin for it")),
        };
        Ok(Self { function, arguments })
    }
}
