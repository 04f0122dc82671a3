//! Parses by precedence, with the levels of MySQL's grammar.

use super::function::{CLOCKS, Signature};
use super::tokens::{Placed, Token, tokens};
use super::{Expr, Function, Kind, Literal};
use crate::Fault;
use crate::eval::{Arithmetic, Comparison, Exact, temporal};

const MAX_BYTES: usize = 1 << 20;
/// Parsing, compiling and evaluating all recurse, on the sandbox's small stack.
const MAX_DEPTH: usize = 100;
const RESERVED: &str = "AND BETWEEN BINARY COLLATE DISTINCT DIV ELSE EXISTS FROM IN INTERVAL IS LIKE MOD NOT OR REGEXP \
    RLIKE SELECT THEN WHEN WHERE XOR";

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    Xor,
    And,
    Not,
    Comparison,
    /// IN, BETWEEN and LIKE.
    Predicate,
    BitOr,
    BitAnd,
    Sum,
    Product,
    Sign,
}

pub fn parse(text: &str) -> Result<Expr, Fault> {
    if text.len() > MAX_BYTES {
        return Err(Fault::new(0, "the predicate is longer than 1 MiB"));
    }
    let mut parser = Parser { tokens: tokens(text)?, next: 0, nesting: 0 };
    let predicate = parser.expression(Level::Or)?;
    if *parser.peek() == Token::End { Ok(predicate) } else { Err(parser.expected("an operator or the end")) }
}

struct Parser<'a> {
    tokens: Vec<Placed<'a>>,
    next: usize,
    nesting: usize,
}

fn too_deep(at: usize) -> Fault {
    Fault::new(at, format!("the predicate is nested more than {MAX_DEPTH} deep"))
}

fn node(at: usize, kind: Kind, operands: impl Into<Vec<Expr>>) -> Result<Expr, Fault> {
    let operands = operands.into();
    let depth = operands.iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
    if depth > MAX_DEPTH { Err(too_deep(at)) } else { Ok(Expr { at, kind, operands, depth }) }
}

fn negated_if(negated: bool, expr: Expr) -> Result<Expr, Fault> {
    if negated { node(expr.at, Kind::Not, [expr]) } else { Ok(expr) }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].token
    }

    fn at(&self) -> usize {
        self.tokens[self.next].at
    }

    /// The next word or symbol in upper case, or else nothing.
    fn spelling(&self) -> String {
        if let Token::Word(text) | Token::Symbol(text) = self.peek() {
            text.to_ascii_uppercase()
        } else {
            String::new()
        }
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let found = matches!(self.peek(), Token::Word(text) | Token::Symbol(text) if text.eq_ignore_ascii_case(wanted));
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, wanted: &str) -> Result<(), Fault> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, wanted: &str) -> Fault {
        let found = match self.peek() {
            Token::Word(text) | Token::Symbol(text) => format!("`{text}`, which is not supported here"),
            Token::Backticked(name) => format!("`{name}`"),
            Token::Literal(_) => "a constant".into(),
            Token::End => "the end".into(),
        };
        Fault::new(self.at(), format!("expected {wanted}, but found {found}"))
    }

    /// Adjacent strings are one.
    fn string(&mut self) -> Option<String> {
        let mut joined = None::<String>;
        while let Token::Literal(Literal::Text(text)) = self.peek() {
            joined.get_or_insert_default().push_str(text);
            self.next += 1;
        }
        joined
    }

    /// Takes the operators of this level and tighter ones.
    fn expression(&mut self, level: Level) -> Result<Expr, Fault> {
        self.nesting += 1;
        if self.nesting > MAX_DEPTH {
            return Err(too_deep(self.at()));
        }
        let mut left = self.operand(level)?;
        loop {
            let (at, operator) = (self.at(), self.spelling());
            let arithmetic = |level, right, operation| (level, Some((right, Kind::Arithmetic(operation))));
            let comparison = |comparison| (Level::Comparison, Some((Level::Predicate, Kind::Compare(comparison))));
            let (own_level, binary) = match operator.as_str() {
                "OR" | "||" => (Level::Or, Some((Level::Xor, Kind::Or))),
                "XOR" => (Level::Xor, Some((Level::And, Kind::Xor))),
                "AND" | "&&" => (Level::And, Some((Level::Not, Kind::And))),
                "=" => comparison(Comparison::Equal),
                "<=>" => comparison(Comparison::Same),
                "<>" | "!=" => comparison(Comparison::Unequal),
                "<" => comparison(Comparison::Less),
                "<=" => comparison(Comparison::AtMost),
                ">" => comparison(Comparison::Greater),
                ">=" => comparison(Comparison::AtLeast),
                "IS" => (Level::Comparison, None),
                "NOT" | "IN" | "BETWEEN" | "LIKE" => (Level::Predicate, None),
                "|" => arithmetic(Level::BitOr, Level::BitAnd, Arithmetic::BitOr),
                "&" => arithmetic(Level::BitAnd, Level::Sum, Arithmetic::BitAnd),
                "+" => arithmetic(Level::Sum, Level::Product, Arithmetic::Add),
                "-" => arithmetic(Level::Sum, Level::Product, Arithmetic::Subtract),
                "*" => arithmetic(Level::Product, Level::Sign, Arithmetic::Multiply),
                "/" => arithmetic(Level::Product, Level::Sign, Arithmetic::Divide),
                "DIV" => arithmetic(Level::Product, Level::Sign, Arithmetic::Quotient),
                "%" | "MOD" => arithmetic(Level::Product, Level::Sign, Arithmetic::Remainder),
                "COLLATE" => (Level::Sign, None),
                _ => break,
            };
            if own_level < level {
                break;
            }
            left = match binary {
                Some((right_level, kind)) => {
                    self.next += 1;
                    join(at, kind, left, self.expression(right_level)?)?
                }
                None => self.suffix(left)?,
            };
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn suffix(&mut self, subject: Expr) -> Result<Expr, Fault> {
        let at = self.at();
        if self.eat("COLLATE") {
            let name = self.string().unwrap_or_else(|| self.spelling());
            self.next += usize::from(matches!(self.peek(), Token::Word(word) if word.eq_ignore_ascii_case(&name)));
            return node(at, Kind::Collate(name.to_ascii_lowercase()), [subject]);
        }
        let is = self.eat("IS");
        let (negated, mut operands) = (self.eat("NOT"), vec![subject]);
        let kind = if is {
            let kind = match self.spelling().as_str() {
                "NULL" | "UNKNOWN" => Kind::Call(Function::IsNull),
                truth @ ("TRUE" | "FALSE") => Kind::Is(truth == "TRUE"),
                _ => return Err(self.expected("NULL, TRUE or FALSE")),
            };
            self.next += 1;
            kind
        } else if self.eat("IN") {
            self.expect("(")?;
            operands.extend(self.list()?);
            Kind::In
        } else if self.eat("BETWEEN") {
            operands.push(self.expression(Level::BitOr)?);
            self.expect("AND")?;
            operands.push(self.expression(Level::Predicate)?);
            Kind::Between
        } else if self.eat("LIKE") {
            operands.push(self.expression(Level::Sign)?);
            let escape = if self.eat("ESCAPE") { self.string() } else { Some("\\".into()) };
            let escape = escape.filter(|escape| escape.len() <= 1);
            let escape = escape.ok_or_else(|| Fault::new(at, "ESCAPE takes one ASCII character in quotes"))?;
            Kind::Like { escape: escape.chars().next() }
        } else {
            return Err(self.expected("IN, BETWEEN or LIKE"));
        };
        negated_if(negated, node(at, kind, operands)?)
    }

    /// What follows a `(`.
    fn list(&mut self) -> Result<Vec<Expr>, Fault> {
        let mut items = vec![self.expression(Level::Or)?];
        while self.eat(",") {
            items.push(self.expression(Level::Or)?);
        }
        self.expect(")").map(|()| items)
    }

    fn operand(&mut self, level: Level) -> Result<Expr, Fault> {
        let at = self.at();
        if level <= Level::Not && self.eat("NOT") {
            node(at, Kind::Not, [self.expression(Level::Not)?])
        } else if self.eat("!") {
            node(at, Kind::Not, [self.expression(Level::Sign)?])
        } else if self.eat("-") {
            node(at, Kind::Negate, [self.expression(Level::Sign)?])
        } else if self.eat("+") {
            self.expression(Level::Sign)
        } else if self.eat("(") {
            let inner = self.expression(Level::Or)?;
            self.expect(")").map(|()| inner)
        } else if self.eat("CASE") {
            self.case(at)
        } else if let Some(text) = self.string() {
            node(at, Kind::Literal(Literal::Text(text)), [])
        } else {
            let kind = match self.peek().clone() {
                Token::Literal(literal) => Kind::Literal(literal),
                Token::Backticked(name) => Kind::Column(name),
                Token::Word(word) => return self.word(word),
                Token::Symbol(_) | Token::End => return Err(self.expected("a column or a value")),
            };
            self.next += 1;
            node(at, kind, [])
        }
    }

    fn word(&mut self, word: &str) -> Result<Expr, Fault> {
        let (at, name) = (self.at(), self.spelling());
        let (is_call, among) =
            (self.tokens[self.next + 1].token == Token::Symbol("("), |list: &str| list.split(' ').any(|it| it == name));
        if among(RESERVED) && !(is_call && name == "MOD") {
            return Err(self.expected("a column or a value"));
        }
        self.next += 1;
        let fault = |cause: String| Fault::new(at, cause);
        if self.eat("(") || among(CLOCKS) {
            let signature = Signature::of(&name).map_err(fault)?;
            let arguments = if self.eat(")") { Vec::new() } else { self.list()? };
            if !signature.arguments.contains(&arguments.len()) {
                return Err(fault(format!("`{name}` cannot take {} arguments", arguments.len())));
            }
            return node(at, Kind::Call(signature.function), arguments);
        }
        let text = if among("DATE TIME TIMESTAMP") { self.string() } else { None };
        let literal = match (name.as_str(), text) {
            ("NULL", _) => Literal::Null,
            ("TRUE" | "FALSE", _) => Literal::Exact(Exact::from(name == "TRUE")),
            ("TIME", Some(text)) => Literal::Time(temporal::read_time(&text).map_err(fault)?),
            (_, Some(text)) => Literal::Moment(temporal::read_moment(&text).map_err(fault)?),
            _ => return node(at, Kind::Column(word.into()), []),
        };
        node(at, Kind::Literal(literal), [])
    }

    fn case(&mut self, at: usize) -> Result<Expr, Fault> {
        let (has_subject, mut operands) = (self.spelling() != "WHEN", Vec::new());
        if has_subject {
            operands.push(self.expression(Level::Or)?);
        }
        while operands.len() < 2 || self.spelling() == "WHEN" {
            for keyword in ["WHEN", "THEN"] {
                self.expect(keyword)?;
                operands.push(self.expression(Level::Or)?);
            }
        }
        operands.push(if self.eat("ELSE") {
            self.expression(Level::Or)?
        } else {
            node(at, Kind::Literal(Literal::Null), [])?
        });
        self.expect("END")?;
        node(at, Kind::Case { has_subject }, operands)
    }
}

/// A chain of ANDs or of ORs is one node, so that its length is no nesting.
fn join(at: usize, kind: Kind, mut left: Expr, right: Expr) -> Result<Expr, Fault> {
    if !matches!((&left.kind, &kind), (Kind::And, Kind::And) | (Kind::Or, Kind::Or)) {
        return node(at, kind, [left, right]);
    }
    left.depth = left.depth.max(right.depth + 1);
    left.operands.push(right);
    Ok(left)
}
