//! The type of each expression, and the conversions that MySQL makes between types.

use lontra_plugin::{Column, ColumnType};

use crate::eval::temporal::{self, DATE_LENGTH, ZERO_MOMENT};
use crate::eval::{Collation, Datum, Exact, Node, text_to_double};

pub type Result<T> = std::result::Result<T, String>;

#[derive(Clone, PartialEq)]
pub enum Type {
    Null,
    Integer,
    Year,
    Decimal,
    Double,
    Text(Text),
    /// An ENUM or SET, which is its label. MySQL would take its number where it needs one, so that is refused.
    Label(Text),
    /// A literal in hexadecimal or in bits, which is a number beside a number.
    Hex,
    /// A date, with or without a time, whose text has this length.
    Moment(usize),
    /// With this many digits of fraction.
    Time(usize),
    /// Good only for IS NULL.
    Opaque,
}

#[derive(Clone, PartialEq)]
pub struct Text {
    pub collation: String,
    pub claim: Claim,
}

/// Of two collations, the one with the earlier claim applies.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Claim {
    Explicit,
    Column,
    Literal,
    Number,
}

impl Text {
    pub fn new(collation: &str, claim: Claim) -> Self {
        Self { collation: collation.into(), claim }
    }

    /// The collation of a connection to MySQL 8.
    pub fn literal(claim: Claim) -> Self {
        Self::new("utf8mb4_0900_ai_ci", claim)
    }

    pub fn charset(&self) -> &str {
        self.collation.split('_').next().unwrap_or_default()
    }

    pub fn rules(&self) -> Collation {
        Collation::named(&self.collation)
    }

    /// Whether its bytes on the server are the bytes that it has here.
    pub fn keeps_its_bytes(&self) -> bool {
        matches!(self.charset(), "utf8mb4" | "utf8mb3" | "utf8" | "ascii" | "binary")
    }

    fn with(self, other: Self) -> Result<Self> {
        let reach = |text: &Self| match text.charset() {
            "binary" => 4,
            "utf8mb4" | "utf16" | "utf16le" | "utf32" => 3,
            "utf8mb3" | "ucs2" => 2,
            "ascii" => 0,
            _ => 1,
        };
        let rank = |text: &Self| (std::cmp::Reverse(text.claim as u8), reach(text), text.collation.ends_with("_bin"));
        if rank(&self) == rank(&other) && self.collation != other.collation {
            return Err(format!("`{}` and `{}` do not mix: choose one with COLLATE", self.collation, other.collation));
        }
        Ok(if rank(&self) < rank(&other) { other } else { self })
    }
}

impl Type {
    pub fn of(column: &Column) -> Self {
        let text = |charset: Option<&str>, collation: Option<&str>| match (collation, charset) {
            (Some(collation), _) => Text::new(collation, Claim::Column),
            (None, None | Some("utf8mb4")) => Text::literal(Claim::Column),
            (None, Some("latin1")) => Text::new("latin1_swedish_ci", Claim::Column),
            (None, Some(charset)) => Text::new(&format!("{charset}_general_ci"), Claim::Column),
        };
        match &column.kind {
            ColumnType::SignedInt(_) | ColumnType::UnsignedInt(_) | ColumnType::Bit(_) => Self::Integer,
            ColumnType::Year => Self::Year,
            ColumnType::Decimal(_) => Self::Decimal,
            ColumnType::Float | ColumnType::Double => Self::Double,
            ColumnType::Date => Self::Moment(DATE_LENGTH),
            ColumnType::Datetime(0) | ColumnType::Timestamp(0) => Self::Moment(ZERO_MOMENT.len() - 7),
            ColumnType::Datetime(digits) | ColumnType::Timestamp(digits) => {
                Self::Moment(ZERO_MOMENT.len() - 6 + usize::from(*digits).min(6))
            }
            ColumnType::Time(digits) => Self::Time((*digits).into()),
            ColumnType::Text(kind) => Self::Text(text(kind.charset.as_deref(), kind.collation.as_deref())),
            ColumnType::Enumeration(_) | ColumnType::Set(_) => {
                let collation = column.attributes.iter().find(|(key, _)| key == "collation");
                Self::Label(text(None, collation.map(|(_, name)| name.as_str())))
            }
            ColumnType::Binary => Self::Text(Text::new("binary", Claim::Column)),
            ColumnType::Json | ColumnType::Geometry | ColumnType::Vector | ColumnType::Other(_) => Self::Opaque,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Year | Self::Decimal | Self::Double)
    }

    fn is_not(&self, wanted: &str) -> String {
        match self {
            Self::Opaque => "a JSON, geometry or other such column can only be tested by IS NULL".into(),
            Self::Label(_) => format!("an ENUM or SET is not {wanted}: use its label, in quotes"),
            Self::Moment(_) => {
                format!("a date is not {wanted}: compare it with a date in quotes, or take YEAR() of it")
            }
            Self::Time(_) => format!("a time is not {wanted}: compare it with a time in quotes, or take HOUR() of it"),
            Self::Text(_) => format!("this text is not {wanted}"),
            Self::Double => format!("a FLOAT or DOUBLE is not {wanted}"),
            Self::Decimal => format!("this decimal is not {wanted}"),
            _ => format!("a number is not {wanted}"),
        }
    }
}

pub struct Typed {
    pub node: Node,
    pub kind: Type,
}

impl Typed {
    pub fn constant(&self) -> Option<&Datum<'static>> {
        if let Node::Constant(constant) = &self.node { Some(constant) } else { None }
    }

    fn literal_text(&self) -> Option<&str> {
        let (Type::Text(_), Some(Datum::Text(text))) = (&self.kind, self.constant()) else { return None };
        str::from_utf8(text).ok()
    }

    /// A constant is worked out here, once.
    pub fn map(
        self,
        kind: Type,
        function: impl for<'a> Fn(Datum<'a>) -> lontra_plugin::Result<Datum<'a>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_constant = self.constant().is_some();
        Self { node: Node::Unary(Box::new(function), Box::new(self.node)), kind }.folded_if(is_constant)
    }

    pub fn combine(
        self,
        other: Self,
        kind: Type,
        function: impl for<'a> Fn(Datum<'a>, Datum<'a>) -> lontra_plugin::Result<Datum<'a>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_constant = self.constant().and(other.constant()).is_some();
        Self { node: Node::Binary(Box::new(function), Box::new([self.node, other.node])), kind }.folded_if(is_constant)
    }

    pub fn folded_if(self, is_constant: bool) -> Result<Self> {
        if !is_constant {
            return Ok(self);
        }
        let value = self.node.value(None).map_err(|error| error.to_string())?.into_owned();
        Ok(Self { node: Node::Constant(value), kind: self.kind })
    }

    /// As an Integer, a Decimal or a Double.
    pub fn number(self) -> Result<Self> {
        match self.kind {
            Type::Integer | Type::Decimal | Type::Double => Ok(self),
            Type::Null | Type::Year => Ok(Self { kind: Type::Integer, ..self }),
            Type::Text(_) => self.map(Type::Double, |text| Ok(Datum::Double(text_to_double(text.bytes())))),
            Type::Hex => self.map(Type::Integer, |hex| match hex.bytes() {
                bytes if bytes.len() > 8 => Err("this is too long for a number".into()),
                bytes => Ok(Datum::Exact(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)).into())),
            }),
            _ => Err(self.kind.is_not("a number")),
        }
    }

    pub fn integer(self) -> Result<Self> {
        let refusal = self.kind.is_not("an integer");
        self.number().and_then(|number| if number.kind == Type::Integer { Ok(number) } else { Err(refusal) })
    }

    fn double(self) -> Result<Self> {
        match self.number()? {
            number if number.kind == Type::Double => Ok(number),
            exact => exact.map(Type::Double, |exact| Ok(Datum::Double(exact.exact().to_double()))),
        }
    }

    /// A number in quotes keeps every digit beside an exact one. Any other quoted text there is taken for a slip.
    pub fn unquoted(self) -> Result<Self> {
        let Some(text) = self.literal_text().map(str::trim) else { return Ok(self) };
        match Exact::parse(text.as_bytes()) {
            Some(number) => Ok(Self { node: Node::Constant(Datum::Exact(number)), kind: Type::Decimal }),
            None if text.parse().is_ok_and(f64::is_finite) => Ok(self),
            None => Err("text that is not a number is compared with a number".into()),
        }
    }

    pub fn text(self) -> Result<Self> {
        let converted = Type::Text(Text::literal(Claim::Number));
        let kind = match &self.kind {
            Type::Text(text) | Type::Label(text) => Type::Text(text.clone()),
            Type::Hex => Type::Text(Text::new("binary", Claim::Literal)),
            Type::Null | Type::Moment(_) | Type::Time(_) => converted,
            // MySQL prints a computed decimal with other digits than it computes with.
            Type::Decimal if !matches!(self.node, Node::DecimalColumn(_) | Node::Constant(_)) => {
                return Err(self.kind.is_not("text"));
            }
            Type::Integer | Type::Year | Type::Decimal => {
                let width = if self.kind == Type::Year { 4 } else { 0 };
                let print = move |number: Exact| format!("{:0>width$}", number.to_string()).into_bytes();
                return self.map(converted, move |number| Ok(Datum::Text(print(number.exact()).into())));
            }
            Type::Double | Type::Opaque => return Err(self.kind.is_not("text")),
        };
        Ok(Self { kind, ..self })
    }

    /// As a date, or as a time if `is_time`. Text in quotes is read as one.
    pub fn temporal(self, is_time: bool) -> Result<Self> {
        match (&self.kind, self.literal_text()) {
            (Type::Null, _) => Ok(self),
            (Type::Moment(_), _) if !is_time => Ok(self),
            (Type::Time(_), _) if is_time => Ok(self),
            (_, Some(text)) if is_time => Ok(Self::time(temporal::read_time(text)?)),
            (_, Some(text)) => Ok(Self::moment(temporal::read_moment(text)?)),
            _ => Err(self.kind.is_not(if is_time { "a time" } else { "a date" })),
        }
    }

    pub fn moment(text: String) -> Self {
        Self { kind: Type::Moment(text.len()), node: Node::Constant(Datum::Text(text.into_bytes().into())) }
    }

    pub fn time(text: String) -> Self {
        let digits = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        Self { kind: Type::Time(digits), node: Node::Constant(Datum::Text(text.into_bytes().into())) }
    }
}

pub fn convert(operands: Vec<Typed>, conversion: impl FnMut(Typed) -> Result<Typed>) -> Result<Vec<Typed>> {
    operands.into_iter().map(conversion).collect()
}

/// All Integers, all Decimals or all Doubles.
pub fn numbers(operands: Vec<Typed>) -> Result<Vec<Typed>> {
    let operands = convert(operands, Typed::number)?;
    let any = |kind| operands.iter().any(|operand| operand.kind == kind);
    match (any(Type::Double), any(Type::Decimal)) {
        (true, _) => convert(operands, Typed::double),
        (_, true) => convert(operands, |operand| Ok(Typed { kind: Type::Decimal, ..operand })),
        _ => Ok(operands),
    }
}

/// All text, in the one collation that MySQL would choose.
pub fn texts(operands: Vec<Typed>) -> Result<Vec<Typed>> {
    let operands = convert(operands, Typed::text)?;
    let chosen =
        operands.iter().try_fold(Text::literal(Claim::Number), |chosen, operand| chosen.with(text_of(operand)))?;
    convert(operands, |operand| {
        let own = text_of(&operand);
        let is_text = operand.literal_text().is_some() || own.charset() != "binary" || chosen.charset() == "binary";
        let meets_bytes = (own.charset() == "binary") != (chosen.charset() == "binary");
        if !is_text || meets_bytes && !(own.keeps_its_bytes() && chosen.keeps_its_bytes()) {
            return Err("text can meet bytes only if both are UTF-8".into());
        }
        Ok(Typed { kind: Type::Text(chosen.clone()), ..operand })
    })
}

/// Of an operand that was made text.
pub fn text_of(operand: &Typed) -> Text {
    if let Type::Text(text) = &operand.kind { text.clone() } else { Text::literal(Claim::Number) }
}
