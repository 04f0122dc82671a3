//! Each function, for the types of its arguments.

use std::ops::Range;

use super::types::{Result, Type, Typed, convert, numbers, text_of, texts};
use super::{arithmetic, condition, exactly, nodes, test};
use crate::eval::temporal::{self, DATE_LENGTH, ZERO_MOMENT};
use crate::eval::text::{self, char_count, offset, slice};
use crate::eval::{Arithmetic, Datum, Exact, Node, Test};
use crate::syntax::Function::{self, *};

const MULTIBYTE: &str = "big5 cp932 eucjpms euckr gb18030 gb2312 gbk sjis ujis";

pub fn call(function: Function, mut arguments: Vec<Typed>) -> Result<Typed> {
    match function {
        IsNull => Ok(test(Test::IsNull(arguments.remove(0).node))),
        Mod => arithmetic(Arithmetic::Remainder, arguments),
        If => choice(vec![condition(arguments.remove(0))?], arguments),
        NullIf => Err("this lacks an operand".into()),
        Coalesce => one_of(results(arguments)?, Node::Coalesce),
        Concat => {
            let is_constant = arguments.iter().all(|argument| argument.constant().is_some());
            one_of(texts(arguments)?, Node::Concat)?.folded_if(is_constant)
        }
        FindInSet => {
            let [member, set] = exactly(texts(arguments)?)?;
            let rules = text_of(&set).rules().unpadded();
            member.combine(set, Type::Integer, move |member, set| {
                Ok(count(text::find_in_set(member.bytes(), set.bytes(), &rules)))
            })
        }
        Abs | Sign | Floor | Ceiling => of_number(function, arguments.remove(0).number()?),
        Date | Year | Month | Day | Hour | Minute | Second => of_temporal(function, arguments.remove(0)),
        Left | Right | Substring => part(function, arguments.remove(0).text()?, convert(arguments, Typed::integer)?),
        Length | CharLength | Lower | Upper | Trim | Ltrim | Rtrim => of_text(function, arguments.remove(0).text()?),
    }
}

/// There is one more result than conditions.
pub fn choice(conditions: Vec<Node>, choices: Vec<Typed>) -> Result<Typed> {
    one_of(results(choices)?, |mut results| {
        let otherwise = Box::new(results.remove(conditions.len()));
        Node::Case(conditions.into_iter().zip(results).map(Into::into).collect(), otherwise)
    })
}

/// The operands have one type, but for any NULL.
fn one_of(operands: Vec<Typed>, node: impl FnOnce(Vec<Node>) -> Node) -> Result<Typed> {
    let kind = operands.iter().map(|operand| &operand.kind).find(|kind| **kind != Type::Null).cloned();
    Ok(Typed { kind: kind.unwrap_or(Type::Null), node: node(nodes(operands)) })
}

/// Brings the values that an expression may give to one type.
fn results(choices: Vec<Typed>) -> Result<Vec<Typed>> {
    let kinds: Vec<_> = choices.iter().map(|choice| choice.kind.clone()).filter(|kind| *kind != Type::Null).collect();
    let lengths = kinds.iter().map(|kind| if let Type::Moment(length) = kind { Some(*length) } else { None });
    match (kinds.first(), lengths.collect::<Option<Vec<_>>>().and_then(|lengths| lengths.into_iter().max())) {
        (None, _) => Ok(choices),
        (_, Some(length)) => convert(choices, |choice| match choice.kind {
            Type::Moment(own) if own < length => choice.map(Type::Moment(length), move |text| {
                Ok(Datum::Text([text.bytes(), &ZERO_MOMENT.as_bytes()[own..length]].concat().into()))
            }),
            _ => Ok(choice),
        }),
        (Some(first @ (Type::Time(_) | Type::Opaque)), _) if kinds.iter().all(|kind| kind == first) => Ok(choices),
        _ if kinds.iter().all(|kind| matches!(kind, Type::Time(_) | Type::Moment(_))) => {
            Err("these times are of different types".into())
        }
        _ if kinds.iter().all(Type::is_number) => numbers(choices),
        _ => texts(choices),
    }
}

fn count(count: usize) -> Datum<'static> {
    Datum::Exact((count as u64).into())
}

fn of_number(function: Function, number: Typed) -> Result<Typed> {
    let keeps_type = function == Abs || function != Sign && number.kind == Type::Double;
    let kind = if keeps_type { number.kind.clone() } else { Type::Integer };
    number.map(kind, move |number| {
        let exact = match (function, &number, number.exact()) {
            (Abs, Datum::Double(number), _) => return Ok(Datum::Double(number.abs())),
            (Floor, Datum::Double(number), _) => return Ok(Datum::Double(number.floor())),
            (Ceiling, Datum::Double(number), _) => return Ok(Datum::Double(number.ceil())),
            (_, &Datum::Double(number), _) => Some((i8::from(number > 0.0) - i8::from(number < 0.0)).into()),
            (Abs, _, exact) => Some(if exact.sign() < 0 { exact.negated() } else { exact }),
            (Floor, _, exact) => exact.floor(),
            (Ceiling, _, exact) => exact.negated().floor().map(Exact::negated),
            (_, _, exact) => Some(exact.sign().into()),
        };
        Ok(Datum::Exact(exact.ok_or("a number needs more than 76 digits")?))
    })
}

fn of_temporal(function: Function, value: Typed) -> Result<Typed> {
    let is_time = matches!(value.kind, Type::Time(_)) && matches!(function, Hour | Minute | Second);
    let value = value.temporal(is_time)?;
    if function == Date {
        return value.map(Type::Moment(DATE_LENGTH), |text| Ok(slice(text, |text| 0..DATE_LENGTH.min(text.len()))));
    }
    value.map(Type::Integer, move |text| {
        let text = text.bytes();
        let time = if is_time { text } else { text.get(DATE_LENGTH + 1..).unwrap_or_default() };
        Ok(Datum::Exact(Exact::from(match function {
            Year => temporal::field(text, 0),
            Month => temporal::field(text, 5),
            Day => temporal::field(text, 8),
            Hour => temporal::hours(time),
            Minute => temporal::field(time, temporal::minutes_at(time)),
            _ => temporal::field(time, temporal::minutes_at(time) + 3),
        })))
    })
}

/// LEFT, RIGHT or SUBSTRING.
fn part(function: Function, text: Typed, mut numbers: Vec<Typed>) -> Result<Typed> {
    let (kind, binary) = (text.kind.clone(), text_of(&text).rules().is_binary());
    let range = move |text: &[u8], number: i64| -> Range<usize> {
        let length = || char_count(text, binary) as i64;
        match (function, number) {
            (Left, _) => 0..offset(text, number, binary),
            (Right, _) => offset(text, length() - number.max(0), binary)..text.len(),
            (_, 1..) => offset(text, number - 1, binary)..text.len(),
            _ if number < -length() => 0..0,
            _ => offset(text, length() + number, binary)..text.len(),
        }
    };
    let cut = text.combine(numbers.remove(0), kind, move |text, number| {
        Ok(slice(text, |text| range(text, number.exact().clamped())))
    })?;
    if numbers.is_empty() { Ok(cut) } else { part(Left, cut, numbers) }
}

fn of_text(function: Function, text: Typed) -> Result<Typed> {
    let (kind, encoding) = (text.kind.clone(), text_of(&text));
    let binary = encoding.rules().is_binary();
    let width: fn(char) -> usize = match encoding.charset() {
        "utf32" => |_| 4,
        "ucs2" | "utf16" | "utf16le" => |c| 2 * c.len_utf16(),
        _ => |_| 1,
    };
    match function {
        CharLength => text.map(Type::Integer, move |text| Ok(count(char_count(text.bytes(), binary)))),
        Length if encoding.keeps_its_bytes() => text.map(Type::Integer, |text| Ok(count(text.bytes().len()))),
        Length if MULTIBYTE.split(' ').any(|charset| charset == encoding.charset()) => {
            Err(format!("LENGTH of text in `{}` is not supported: use CHAR_LENGTH", encoding.charset()))
        }
        Length => text.map(Type::Integer, move |text| Ok(count(text::chars(text.bytes(), false).map(width).sum()))),
        Lower | Upper if binary => Ok(text),
        Lower | Upper => text.map(kind, move |text| {
            let (text, change) = (text.bytes(), if function == Lower { text::lower } else { text::upper });
            Ok(Datum::Text(match (text.is_ascii(), function) {
                (true, Lower) => text.to_ascii_lowercase().into(),
                (true, _) => text.to_ascii_uppercase().into(),
                _ => text::chars(text, false).map(change).collect::<String>().into_bytes().into(),
            }))
        }),
        _ => text.map(kind, move |text| {
            Ok(slice(text, |text| {
                let is_space = |byte: &&u8| **byte == b' ';
                let start = if function == Rtrim { 0 } else { text.iter().take_while(is_space).count() };
                let cut = if function == Ltrim { 0 } else { text[start..].iter().rev().take_while(is_space).count() };
                start..text.len() - cut
            }))
        }),
    }
}
