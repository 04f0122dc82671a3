//! Brings the operands of a comparison to one type, as MySQL does.

use std::cmp::Ordering;

use super::types::{Result, Type, Typed, convert, numbers, text_of, texts};
use super::{exactly, nodes, test};
use crate::eval::{Collation, Comparison, Datum, Node, Test, temporal};

struct Comparable {
    nodes: Vec<Node>,
    collation: Collation,
}

fn comparable(mut operands: Vec<Typed>) -> Result<Comparable> {
    let any = |wanted: fn(&Type) -> bool| operands.iter().any(|operand| wanted(&operand.kind));
    let (has_date, has_time) = (any(|kind| matches!(kind, Type::Moment(_))), any(|kind| matches!(kind, Type::Time(_))));
    let mut collation = Collation::BINARY;
    if has_date || has_time {
        let digits = |operand: &Typed| if let Type::Time(digits) = operand.kind { Some(digits) } else { None };
        let column_digits = operands.iter().filter(|it| matches!(it.node, Node::Column(_))).find_map(digits);
        let ordinal = if has_date { temporal::ordinal } else { temporal::microseconds };
        operands = convert(operands, |operand| {
            let (is_quoted, operand) = (digits(&operand).is_none(), operand.temporal(!has_date)?);
            // MySQL would round it in some comparisons, and not in others.
            if is_quoted && column_digits.is_some() && digits(&operand) > column_digits {
                return Err("this time has more digits than its column: cut them, or write TIME before it".into());
            }
            operand.map(Type::Integer, move |text| Ok(Datum::Exact(ordinal(text.bytes()).into())))
        })?;
    } else if any(Type::is_number) {
        let has_year = any(|kind| *kind == Type::Year);
        operands = convert(operands, Typed::unquoted)?;
        // MySQL would read it as a year of two digits.
        let is_short = |number: &Datum| (1.0..100.0).contains(&number.exact().to_double());
        if has_year && operands.iter().filter_map(Typed::constant).any(is_short) {
            return Err("write a year with four digits".into());
        }
        operands = numbers(operands)?;
    } else {
        operands = texts(operands)?;
        collation = operands.first().map_or(collation, |operand| text_of(operand).rules());
    }
    Ok(Comparable { nodes: nodes(operands), collation })
}

pub fn pair(comparison: Comparison, operands: Vec<Typed>) -> Result<Typed> {
    let Comparable { nodes, collation } = comparable(operands)?;
    Ok(test(Test::Compare(comparison, collation, exactly(nodes)?)))
}

/// Compares the operands two by two. Each pair has a type of its own, but texts share one collation.
pub fn equalities(operands: Vec<Typed>) -> Result<Vec<Node>> {
    let all_text = operands.iter().all(|operand| matches!(operand.kind, Type::Text(_) | Type::Label(_) | Type::Null));
    let mut operands = if all_text { texts(operands)? } else { operands }.into_iter();
    let pairs = std::iter::from_fn(|| Some(vec![operands.next()?, operands.next()?]));
    pairs.map(|operands| Ok(pair(Comparison::Equal, operands)?.node)).collect()
}

/// The operands are the subject, the low end, the subject again, and the high end.
pub fn between(operands: Vec<Typed>) -> Result<Typed> {
    let Comparable { nodes, collation } = comparable(operands)?;
    let [subject, low, again, high] = exactly(nodes)?;
    let ends = [(Comparison::AtLeast, [subject, low]), (Comparison::AtMost, [again, high])];
    let operands = ends.map(|(comparison, pair)| test(Test::Compare(comparison, collation, pair)).node).into();
    Ok(test(Test::Chain { decisive: false, operands }))
}

/// IN as a binary search for the first operand. `None` unless the others are constants of one sort.
pub fn search(operands: Vec<Typed>) -> Result<Option<Typed>> {
    let sort = |item: &Typed| (item.kind.is_number(), item.kind == Type::Double);
    let mut sorts = operands[1..].iter().filter(|item| item.kind != Type::Null).map(sort);
    let first = sorts.next();
    if sorts.any(|sort| Some(sort) != first) || operands[1..].iter().any(|item| item.constant().is_none()) {
        return Ok(None);
    }
    let Comparable { mut nodes, collation } = comparable(operands)?;
    let (subject, count) = (nodes.remove(0), nodes.len());
    let value = |node| if let Node::Constant(value) = node { Some(value) } else { None };
    let mut sorted: Vec<_> = nodes.into_iter().filter_map(value).filter(|it| !matches!(it, Datum::Null)).collect();
    sorted.sort_unstable_by(|one, other| one.order(other, &collation).unwrap_or(Ordering::Equal));
    Ok(Some(test(Test::In { subject, collation, has_null: sorted.len() < count, sorted })))
}
