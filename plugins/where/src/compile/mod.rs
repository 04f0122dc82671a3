//! Turns a predicate into nodes for one table.

mod compare;
mod functions;
mod types;

use lontra_plugin::{Plan, Table};
use types::{Claim, Result, Text, Type, Typed, convert, numbers, text_of, texts};

use crate::Fault;
use crate::eval::{Arithmetic, Comparison, Datum, Node, Test, text};
use crate::syntax::{Expr, Function, Kind, Literal};

/// BETWEEN and the like compile their subject more than once, which nesting would multiply. A long literal
/// counts as several.
const MAX_NODES: usize = 1_000_000;

pub fn plan(predicate: &Expr, table: &Table) -> std::result::Result<Plan, Fault> {
    let mut compiler = Compiler { table, reads: Vec::new(), nodes: 0, at: predicate.at };
    let root = compiler.compile(predicate).and_then(condition).map_err(|cause| Fault::new(compiler.at, cause))?;
    Ok(Plan::reads(compiler.reads.iter().map(|&index| &table.columns[index].name)).with_state(root))
}

struct Compiler<'a> {
    table: &'a Table,
    reads: Vec<usize>,
    nodes: usize,
    /// The place of the expression in hand, which an error leaves as it is.
    at: usize,
}

fn condition(operand: Typed) -> Result<Node> {
    Ok(operand.number()?.node)
}

fn test(test: Test) -> Typed {
    Typed { node: Node::Test(Box::new(test)), kind: Type::Integer }
}

fn exactly<const N: usize, T>(operands: Vec<T>) -> Result<[T; N]> {
    operands.try_into().map_err(|_| format!("this needs {N} operands"))
}

fn nodes(operands: Vec<Typed>) -> Vec<Node> {
    operands.into_iter().map(|operand| operand.node).collect()
}

impl Compiler<'_> {
    fn compile(&mut self, expr: &Expr) -> Result<Typed> {
        let outer = std::mem::replace(&mut self.at, expr.at);
        self.nodes += 1 + match &expr.kind {
            Kind::Literal(Literal::Text(text)) => text.len() / 64,
            Kind::Literal(Literal::Bytes(bytes)) => bytes.len() / 64,
            _ => 0,
        };
        if self.nodes > MAX_NODES {
            return Err("the predicate is too complex".into());
        }
        let typed = match (&expr.kind, expr.operands.as_slice()) {
            (Kind::Column(name), _) => self.column(name),
            (Kind::In, [subject, list @ ..]) => self.is_in(subject, list),
            (Kind::Between, [subject, low, high]) => compare::between(self.all([subject, low, subject, high])?),
            (Kind::Case { has_subject }, operands) => self.case(*has_subject, operands),
            (Kind::Call(Function::NullIf), [value, other]) => {
                let equal = compare::pair(Comparison::Equal, self.all([value, other])?)?;
                functions::choice(vec![equal.node], vec![literal(&Literal::Null), self.compile(value)?])
            }
            (kind, operands) => operator(kind, self.all(operands)?),
        }?;
        self.at = outer;
        Ok(typed)
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.compile(expr)).collect()
    }

    fn column(&mut self, name: &str) -> Result<Typed> {
        let index = self.table.index_of(name).map_err(|error| error.to_string())?;
        let place = self.reads.iter().position(|&read| read == index).unwrap_or_else(|| {
            self.reads.push(index);
            self.reads.len() - 1
        });
        let kind = Type::of(&self.table.columns[index]);
        Ok(Typed { node: if kind == Type::Decimal { Node::DecimalColumn(place) } else { Node::Column(place) }, kind })
    }

    fn is_in(&mut self, subject: &Expr, list: &[Expr]) -> Result<Typed> {
        if let Some(searched) = compare::search(self.all([subject].into_iter().chain(list))?)? {
            return Ok(searched);
        }
        Ok(test(Test::Chain { decisive: true, operands: self.equalities(subject, list.iter())? }))
    }

    fn equalities<'e>(&mut self, subject: &'e Expr, others: impl Iterator<Item = &'e Expr>) -> Result<Vec<Node>> {
        compare::equalities(self.all(others.flat_map(|other| [subject, other]))?)
    }

    fn case(&mut self, has_subject: bool, operands: &[Expr]) -> Result<Typed> {
        let arms = &operands[usize::from(has_subject)..];
        let whens = arms.as_chunks().0.iter().map(|[when, _]| when);
        let conditions = match has_subject {
            true => self.equalities(&operands[0], whens)?,
            false => self.all(whens)?.into_iter().map(condition).collect::<Result<_>>()?,
        };
        functions::choice(conditions, self.all(arms.chunks(2).filter_map(<[_]>::last))?)
    }
}

fn literal(literal: &Literal) -> Typed {
    let (value, kind) = match literal.clone() {
        Literal::Null => (Datum::Null, Type::Null),
        Literal::Exact(number) => (Datum::Exact(number), if number.scale == 0 { Type::Integer } else { Type::Decimal }),
        Literal::Double(number) => (Datum::Double(number), Type::Double),
        Literal::Text(text) => (Datum::Text(text.into_bytes().into()), Type::Text(Text::literal(Claim::Literal))),
        Literal::Bytes(bytes) => (Datum::Text(bytes.into()), Type::Hex),
        Literal::Moment(text) => return Typed::moment(text),
        Literal::Time(text) => return Typed::time(text),
    };
    Typed { node: Node::Constant(value), kind }
}

/// Those that take each operand once.
fn operator(kind: &Kind, operands: Vec<Typed>) -> Result<Typed> {
    let conditions = |operands: Vec<Typed>| operands.into_iter().map(condition).collect::<Result<Vec<_>>>();
    let only_condition = |operands| exactly(conditions(operands)?).map(|[only]| only);
    match kind {
        Kind::Literal(value) => Ok(literal(value)),
        Kind::And => Ok(test(Test::Chain { decisive: false, operands: conditions(operands)? })),
        Kind::Or => Ok(test(Test::Chain { decisive: true, operands: conditions(operands)? })),
        Kind::Xor => Ok(test(Test::Xor(exactly(conditions(operands)?)?))),
        Kind::Not => Ok(test(Test::Not(only_condition(operands)?))),
        Kind::Is(truth) => Ok(test(Test::Is(*truth, only_condition(operands)?))),
        Kind::Compare(comparison) => compare::pair(*comparison, operands),
        Kind::Arithmetic(operation) => arithmetic(*operation, operands),
        Kind::Negate => {
            let zero = literal(&Literal::Exact(0.into()));
            arithmetic(Arithmetic::Subtract, [zero].into_iter().chain(operands).collect())
        }
        &Kind::Like { escape } => {
            let [subject, pattern] = exactly(texts(operands)?)?;
            let rules = text_of(&subject).rules();
            subject.combine(pattern, Type::Integer, move |subject, pattern| {
                Ok(Datum::Exact(text::like(subject.bytes(), pattern.bytes(), escape, &rules).into()))
            })
        }
        Kind::Collate(name) => {
            let ([operand], wanted) = (exactly(texts(operands)?)?, Text::new(name, Claim::Explicit));
            let (own, is_known) =
                (text_of(&operand), ["_ci", "_cs", "_ks", "_bin"].iter().any(|end| name.ends_with(end)));
            if !is_known || wanted.charset() != own.charset() {
                return Err(format!("`{name}` is not a collation of `{}`", own.charset()));
            }
            Ok(Typed { kind: Type::Text(wanted), ..operand })
        }
        Kind::Call(function) => functions::call(*function, operands),
        Kind::Column(_) | Kind::In | Kind::Between | Kind::Case { .. } => Err("this lacks an operand".into()),
    }
}

fn arithmetic(operation: Arithmetic, operands: Vec<Typed>) -> Result<Typed> {
    let on_bits = matches!(operation, Arithmetic::BitAnd | Arithmetic::BitOr);
    let [left, right] = exactly(if on_bits { convert(operands, Typed::integer)? } else { numbers(operands)? })?;
    let kind = match (operation, &left.kind) {
        (Arithmetic::Quotient, Type::Double) => return Err("DIV takes integers and decimals: use FLOOR(a / b)".into()),
        (Arithmetic::Quotient, _) => Type::Integer,
        (Arithmetic::Divide, Type::Integer) => Type::Decimal,
        (_, kind) => kind.clone(),
    };
    left.combine(right, kind, move |left, right| operation.apply(&left, &right))
}
