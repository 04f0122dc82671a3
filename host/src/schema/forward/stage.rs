//! Splits a clause so that a merged table takes the rows of shards that have run it and of shards that have not.
//!
//! What widens runs with the first shard, and what narrows runs with the last:
//!
//! | Clause | With the first | With the last |
//! | --- | --- | --- |
//! | Add a column | Added. | |
//! | Drop a column | | Dropped. |
//! | Rename a column | Renamed. The other shards' rows are written under the new name. | |
//! | Retype a column | If it holds all that it did, without a new NOT NULL. | Otherwise, or with one. |
//! | Plain index, dropped key, option | Run. | |
//! | Other key or constraint, default, partitioning | | Run. |

use super::names::Wording;
use super::piece::{Change, Piece, Role};
use super::present::Present;
use super::rollout::{Debt, Rename};
use super::view::Fate;
use super::writer::{Writer, join, quote};
use crate::change::{Column, ColumnType};
use crate::error::{Error, Result, printable};
use crate::schema::lex::{Shape, Span};
use crate::schema::parse::{ColumnSpec, KeyKind};

#[derive(Default)]
pub struct Stages {
    pub first: Vec<u8>,
    pub last: Vec<u8>,
    pub rename: Option<Rename>,
    /// Why the first shard pauses.
    pub refusal: Option<Error>,
}

/// `pending` are the earlier clauses on the same column or key that some shard has yet to run.
pub fn split(change: &Change<'_>, wording: &Wording<'_>, piece: &Piece<'_>, pending: &[&Debt]) -> Result<Stages> {
    let (text, present) = (piece.text.clone(), change.present.as_ref());
    let is_held_up = pending.iter().any(|debt| !debt.last.is_empty());
    let (first, last) =
        (Stages { first: text.clone(), ..Stages::default() }, Stages { last: text, ..Stages::default() });
    let has = |name: &str| present.is_some_and(|present| present.column(name).is_some());
    Ok(match &piece.role {
        Role::Add { column, spec, place } => {
            let name = printable(&column.name);
            let differs = spec.traits.volatile || (spec.traits.fills_itself && change.after.to.merged);
            let refusal =
                differs.then(|| format!("the target would not fill the new column `{name}` as each source table does"));
            let help = "add the column on the target yourself and run `lontra skip`; once every shard has it, \
                        run `lontra verify --repair`";
            // The statement itself may drop or rename the column that had the name.
            let is_there = has(&column.name) && change.before.projection.table.column_index(&column.name).is_none();
            let first = if is_there { Vec::new() } else { join([&piece.text, place], " ") };
            Stages { first, refusal: refusal.map(|cause| Error::data(cause).help(help)), ..Stages::default() }
        }
        Role::Drop(name) if change.after.to.shared => {
            let error = Error::data(format!(
                "dropping `{}` would destroy the values of other writers in {}",
                printable(name),
                change.after.name()
            ))
            .help("drop the column on the target yourself, or let it be NULL there; then run `lontra skip`");
            Stages { refusal: Some(error), ..Stages::default() }
        }
        Role::Drop(name) if present.is_some() && !has(name) => Stages::default(),
        Role::Change { old, column, spec } => {
            redefine(change, wording, &piece.text, Redefined { old, column, spec: *spec }, pending)?
        }
        Role::Key { kind: KeyKind::Plain | KeyKind::Special, .. } | Role::KnownKey(_) if is_held_up => last,
        Role::KnownKey(name) if present.is_some_and(|present| !present.has_key(name)) => Stages::default(),
        Role::KnownKey(name) if name.eq_ignore_ascii_case("PRIMARY") => last,
        Role::Key { kind: KeyKind::Plain | KeyKind::Special, .. } | Role::KnownKey(_) | Role::Other => first,
        Role::Conversion if change.after.source.charset == "utf8mb4" => first,
        Role::Drop(_) | Role::Key { .. } | Role::Setting(_) | Role::Conversion | Role::Partitioning => last,
    })
}

struct Redefined<'a> {
    old: &'a str,
    column: &'a Column,
    spec: Option<&'a ColumnSpec>,
}

fn redefine(
    change: &Change<'_>,
    wording: &Wording<'_>,
    text: &[u8],
    redefined: Redefined<'_>,
    pending: &[&Debt],
) -> Result<Stages> {
    let (Redefined { old, column, spec }, present) = (redefined, change.present.as_ref());
    let has = |name: &str| present.is_some_and(|present| present.column(name).is_some());
    // The column may have its new name already, from before a crash or the pipeline's start.
    let current = if has(old) || !has(&column.name) { old } else { &column.name };
    let renaming = (current != column.name).then(|| format!("RENAME COLUMN {} TO {}", quote(old), quote(&column.name)));
    let rename = (!column.is_named(old)).then(|| Rename { old: old.to_owned(), new: column.name.clone() });
    let renamed = Stages { first: wording.writer.encode(&renaming.unwrap_or_default())?, rename, ..Stages::default() };
    let Some(spec) = spec else { return Ok(renamed) };

    let head = |name: &str| wording.writer.encode(&format!("CHANGE COLUMN {}", quote(name)));
    let definition = &text[head(old)?.len()..];
    let (first, last) = ([&head(current)?, definition].concat(), [&head(&column.name)?, definition].concat());
    let Some((present, was)) = present.and_then(|present| Some((present, present.column(current)?))) else {
        return Ok(Stages { last, ..renamed });
    };
    // The rows of shards that lack the column must go on getting the default that their own ALTER will give them.
    let keeps_default = spelling(&present.writer, &was.traits.default)
        == spelling(&wording.writer, &spec.traits.default)
        && spec.traits.not_null.is_some() == was.traits.not_null.is_some();
    if !holds_all(column, spec, present, was) || (!keeps_default && pending.iter().any(|debt| debt.adds)) {
        return Ok(Stages { last, ..renamed });
    }
    let passes = matches!(change.after.fate_of(&spec.name), Some(Fate::Passed(_)));
    Ok(match spec.traits.not_null.as_ref().filter(|_| passes && was.traits.not_null.is_none()) {
        Some(not_null) => {
            let Span { start, end } = spec.traits.attributes;
            let spans = [&spec.traits.kind, &(start..not_null.start), &(not_null.end..end)];
            let first =
                wording.compose(&format!("CHANGE COLUMN {} {}", quote(current), quote(&column.name)), &spans)?;
            Stages { first, last, ..renamed }
        }
        // An earlier clause that is still to run would undo this one.
        None if pending.iter().any(|debt| !debt.last.is_empty()) => Stages { first, last, ..renamed },
        None => Stages { first, ..renamed },
    })
}

/// A default without its quotes, which a server puts around numbers too.
fn spelling(writer: &Writer<'_>, default: &Option<Span>) -> Vec<u8> {
    let mut cursor = writer.read(default.as_ref().unwrap_or(&(0..0)));
    let mut text = Vec::new();
    while !cursor.is_done() && !cursor.eat("NULL") {
        match cursor.shape() {
            Some(Shape::Text) => text.extend(cursor.bytes().unwrap_or_default()),
            _ => text.extend(cursor.token().unwrap_or_default()),
        }
    }
    text
}

fn holds_all(column: &Column, spec: &ColumnSpec, present: &Present<'_>, was: &ColumnSpec) -> bool {
    use ColumnType::{Binary, Bit, DateTime, Decimal, Double, Enum, Float, Int, Set, Text, Time, Timestamp};
    let is_roomy = spec.kind.capacity >= was.kind.capacity;
    spec.generated == was.generated
        && match (&column.kind, &was.kind.resolve(present.charset(), None)) {
            (Int { bytes, unsigned }, Int { bytes: had, unsigned: was_unsigned }) => {
                if unsigned == was_unsigned {
                    bytes >= had
                } else {
                    *was_unsigned && bytes > had
                }
            }
            (Decimal { precision, scale }, Decimal { precision: digits, scale: places }) => {
                scale >= places && precision.saturating_sub(*scale) >= digits.saturating_sub(*places)
            }
            (Time { fsp }, Time { fsp: had })
            | (DateTime { fsp }, DateTime { fsp: had })
            | (Timestamp { fsp }, Timestamp { fsp: had })
            | (Bit { bits: fsp }, Bit { bits: had }) => fsp >= had,
            (Text { charset }, Text { charset: had }) => is_roomy && (charset == had || charset == "utf8mb4"),
            (Binary, Binary) => is_roomy,
            (Enum { labels }, Enum { labels: had }) | (Set { labels }, Set { labels: had }) => {
                had.iter().all(|label| labels.contains(label))
            }
            (Double, Float) => true,
            (kind, had) => kind == had,
        }
}
