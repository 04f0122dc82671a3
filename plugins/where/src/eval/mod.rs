//! Evaluates a compiled predicate on a row, in SQL's logic of true, false and NULL.

mod collation;
mod exact;
mod number;
pub mod temporal;
pub mod text;
mod weights;

use std::borrow::Cow;
use std::cmp::Ordering;

pub use collation::Collation;
pub use exact::Exact;
use lontra_plugin::{Result, Row, Value};
pub use number::{Arithmetic, numeric_prefix, text_to_double};

/// Dates and times are text in their standard form, and truth values are 0 and 1.
#[derive(Clone)]
pub enum Datum<'a> {
    Null,
    Exact(Exact),
    Double(f64),
    /// UTF-8, unless its collation is `binary`.
    Text(Cow<'a, [u8]>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    /// `<=>`
    Same,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// These are never given NULL: the result is then NULL.
pub type Unary = Box<dyn for<'a> Fn(Datum<'a>) -> Result<Datum<'a>> + Send + Sync>;
pub type Binary = Box<dyn for<'a> Fn(Datum<'a>, Datum<'a>) -> Result<Datum<'a>> + Send + Sync>;

/// Operands have the types that their node needs, since the compiler has put in every conversion.
pub enum Node {
    Constant(Datum<'static>),
    /// A place among the plan's reads.
    Column(usize),
    DecimalColumn(usize),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    Concat(Vec<Node>),
    Coalesce(Vec<Node>),
    /// Each condition and its result, then the result if none is true.
    Case(Vec<[Node; 2]>, Box<Node>),
    Test(Box<Test>),
}

pub enum Test {
    /// AND if `decisive` is false, and OR if it is true.
    Chain {
        decisive: bool,
        operands: Vec<Node>,
    },
    Xor([Node; 2]),
    Not(Node),
    Is(bool, Node),
    IsNull(Node),
    Compare(Comparison, Collation, [Node; 2]),
    In {
        subject: Node,
        collation: Collation,
        sorted: Vec<Datum<'static>>,
        has_null: bool,
    },
}

impl Datum<'_> {
    #[inline(always)]
    pub fn order(&self, other: &Self, collation: &Collation) -> Option<Ordering> {
        match (self, other) {
            (Self::Exact(one), Self::Exact(other)) => Some(one.order(*other)),
            (Self::Double(one), Self::Double(other)) => one.partial_cmp(other),
            (Self::Text(one), Self::Text(other)) => Some(collation.order(one, other)),
            _ => None,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Text(text) = self { text } else { &[] }
    }

    pub fn exact(&self) -> Exact {
        if let Self::Exact(number) = self { *number } else { Exact::from(0) }
    }

    pub fn into_owned(self) -> Datum<'static> {
        match self {
            Self::Null => Datum::Null,
            Self::Exact(number) => Datum::Exact(number),
            Self::Double(number) => Datum::Double(number),
            Self::Text(text) => Datum::Text(Cow::Owned(text.into_owned())),
        }
    }
}

impl Node {
    /// Only a node that reads no column can do without a row.
    ///
    /// Most operands are leaves, and a call would cost more than reading one.
    #[inline(always)]
    pub fn value<'a>(&'a self, row: Option<&Row<'a>>) -> Result<Datum<'a>> {
        Ok(match self {
            Self::Constant(Datum::Text(text)) => Datum::Text(Cow::Borrowed(text)),
            Self::Constant(constant) => constant.clone(),
            Self::Column(place) | Self::DecimalColumn(place) => match row.ok_or("no row")?.get(*place)? {
                Value::Null => Datum::Null,
                Value::Signed(number) => Datum::Exact(number.into()),
                Value::Unsigned(number) => Datum::Exact(number.into()),
                Value::Double(number) => Datum::Double(number),
                Value::Text(text) if matches!(self, Self::DecimalColumn(_)) => {
                    Datum::Exact(Exact::parse(text.as_bytes()).ok_or("a DECIMAL column holds no decimal")?)
                }
                Value::Text(text) => Datum::Text(Cow::Borrowed(text.as_bytes())),
                Value::Bytes(bytes) => Datum::Text(Cow::Borrowed(bytes)),
            },
            _ => return self.computed(row),
        })
    }

    fn computed<'a>(&'a self, row: Option<&Row<'a>>) -> Result<Datum<'a>> {
        Ok(match self {
            Self::Constant(_) | Self::Column(_) | Self::DecimalColumn(_) => self.value(row)?,
            Self::Unary(function, operand) => match operand.value(row)? {
                Datum::Null => Datum::Null,
                operand => function(operand)?,
            },
            Self::Binary(function, operands) => match (operands[0].value(row)?, operands[1].value(row)?) {
                (Datum::Null, _) | (_, Datum::Null) => Datum::Null,
                (left, right) => function(left, right)?,
            },
            Self::Concat(parts) => {
                let mut joined = Vec::new();
                for part in parts {
                    let Datum::Text(part) = part.value(row)? else { return Ok(Datum::Null) };
                    joined.extend_from_slice(&part);
                }
                Datum::Text(joined.into())
            }
            Self::Coalesce(choices) => {
                let mut values = choices.iter().map(|choice| choice.value(row));
                values.find(|value| !matches!(value, Ok(Datum::Null))).unwrap_or(Ok(Datum::Null))?
            }
            Self::Case(arms, otherwise) => {
                for [condition, result] in arms {
                    if condition.truth(row)? == Some(true) {
                        return result.value(row);
                    }
                }
                otherwise.value(row)?
            }
            Self::Test(test) => test.truth(row)?.map_or(Datum::Null, |truth| Datum::Exact(truth.into())),
        })
    }

    #[inline]
    pub fn truth(&self, row: Option<&Row>) -> Result<Option<bool>> {
        if let Self::Test(test) = self {
            return test.truth(row);
        }
        Ok(match self.value(row)? {
            Datum::Null => None,
            Datum::Exact(number) => Some(!number.is_zero()),
            Datum::Double(number) => Some(number != 0.0),
            Datum::Text(text) => Some(text_to_double(&text) != 0.0),
        })
    }
}

impl Test {
    fn truth(&self, row: Option<&Row>) -> Result<Option<bool>> {
        Ok(match self {
            Self::Chain { decisive, operands } => {
                let mut result = Some(!decisive);
                for operand in operands {
                    match operand.truth(row)? {
                        Some(truth) if truth == *decisive => return Ok(Some(truth)),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Xor([left, right]) => left.truth(row)?.zip(right.truth(row)?).map(|(left, right)| left != right),
            Self::Not(operand) => operand.truth(row)?.map(|truth| !truth),
            Self::Is(wanted, operand) => Some(operand.truth(row)? == Some(*wanted)),
            Self::IsNull(operand) => Some(matches!(operand.value(row)?, Datum::Null)),
            Self::Compare(comparison, collation, [left, Node::Constant(right)]) => {
                comparison.holds(&left.value(row)?, right, collation)
            }
            Self::Compare(comparison, collation, [left, right]) => {
                comparison.holds(&left.value(row)?, &right.value(row)?, collation)
            }
            Self::In { subject, collation, sorted, has_null } => {
                let subject = subject.value(row)?;
                let found = sorted.binary_search_by(|item| item.order(&subject, collation).unwrap_or(Ordering::Less));
                (found.is_ok() || !(*has_null || matches!(subject, Datum::Null))).then_some(found.is_ok())
            }
        })
    }
}

impl Comparison {
    #[inline(always)]
    fn holds(self, left: &Datum, right: &Datum, collation: &Collation) -> Option<bool> {
        let Some(order) = left.order(right, collation) else {
            return (self == Self::Same).then_some(matches!((left, right), (Datum::Null, Datum::Null)));
        };
        Some(match self {
            Self::Equal | Self::Same => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        })
    }
}
