//! A predicate as it is written, in MySQL's default SQL mode.

mod function;
mod parser;
mod tokens;

pub use function::Function;
pub use parser::parse;

use crate::eval::{Arithmetic, Comparison, Exact};

pub struct Expr {
    /// The byte at which its operator or name starts.
    pub at: usize,
    pub kind: Kind,
    pub operands: Vec<Expr>,
    depth: usize,
}

pub enum Kind {
    Column(String),
    Literal(Literal),
    And,
    Or,
    Xor,
    Not,
    /// IS TRUE or IS FALSE.
    Is(bool),
    Compare(Comparison),
    /// The subject, then the list.
    In,
    Between,
    Like {
        escape: Option<char>,
    },
    Arithmetic(Arithmetic),
    Negate,
    Collate(String),
    /// The subject if it has one, each WHEN and its THEN, and the ELSE.
    Case {
        has_subject: bool,
    },
    Call(Function),
}

#[derive(Clone, PartialEq)]
pub enum Literal {
    Null,
    Exact(Exact),
    Double(f64),
    Text(String),
    /// Written in hexadecimal or in bits.
    Bytes(Vec<u8>),
    Moment(String),
    Time(String),
}
