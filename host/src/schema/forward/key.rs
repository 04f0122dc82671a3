//! Indexes, constraints and partitioning, through a view.
//!
//! | It names a column that is | Primary or unique key | Plain index | CHECK, foreign key, partitioning, other |
//! | --- | --- | --- | --- |
//! | renamed | passes | passes | passes |
//! | rewritten | a unique one becomes plain, since masks collide | passes | left out |
//! | withheld | becomes plain, on the other columns | passes, on the other columns | left out |

use super::column::is_indexable;
use super::names::Wording;
use super::view::{Fate, View};
use super::writer::{Writer, join, quote};
use crate::change::ColumnType;
use crate::error::{Error, Result};
use crate::schema::lex::{Shape, Span};
use crate::schema::parse::{Key, KeyKind, Reference};

/// How much of a long text an index takes.
const PREFIX: u32 = 191;

/// Gives the columns in an expression or a list their target names. Fails with the first that does not pass as it is.
pub fn translate(writer: &mut Writer<'_>, view: &View, span: &Span) -> Result<(), String> {
    let mut cursor = writer.read(span);
    let mut qualifier = None;
    while !cursor.is_done() {
        // These are followed by a word that may only look like a column.
        if cursor.eat_any(&["AS", "COLLATE", "USING", "PARTITION", "SUBPARTITION"]) && !cursor.sees_symbol(b'(') {
            cursor.bump();
            continue;
        }
        let (start, is_quoted) = (cursor.here(), cursor.shape() == Some(Shape::QuotedName));
        if !is_quoted && cursor.word().is_none_or(|word| word.iter().all(u8::is_ascii_digit)) {
            cursor.bump();
            continue;
        }
        let name = cursor.name().unwrap_or_default();
        let whole = cursor.since(qualifier.take().unwrap_or(start));
        if cursor.eat_symbol(b'.') {
            qualifier = Some(whole.start);
            continue;
        }
        let is_call = !is_quoted && (cursor.sees_symbol(b'(') || cursor.shape() == Some(Shape::Text));
        match view.fate_of(&name).filter(|_| !is_call) {
            Some(Fate::Passed(column)) if !column.is_named(&name) || whole.start < start => {
                writer.replace(&whole, quote(&column.name));
            }
            Some(Fate::Withheld | Fate::Rewritten(_)) => return Err(name),
            _ => {}
        }
    }
    Ok(())
}

pub struct WordedKey {
    pub text: Vec<u8>,
    pub kind: KeyKind,
    pub names: Vec<String>,
}

impl Wording<'_> {
    /// `None` if it is left out.
    pub fn key(&mut self, span: &Span) -> Result<Option<WordedKey>> {
        let key = Key::read(self.writer.read(span))?;
        self.writer.replace(&key.table, " ");
        if matches!(key.kind, KeyKind::Primary | KeyKind::Unique | KeyKind::Plain) && !key.parts.is_empty() {
            return self.index(span, key);
        }
        let passes = translate(&mut self.writer, self.view, &key.parts).is_ok();
        let passes = key.reference.as_ref().map_or(Ok(passes), |reference| self.refers(reference, passes))?;
        let text = passes.then(|| self.writer.part(span)).transpose()?;
        Ok(text.map(|text| WordedKey { text, kind: key.kind, names: key.names }))
    }

    /// Whether the target can have a foreign key, given whether the child's columns pass.
    pub fn refers(&mut self, reference: &Reference, child_passes: bool) -> Result<bool> {
        let parent = self
            .parents
            .iter()
            .find(|parent| (&parent.database, &parent.table) == (&reference.database, &reference.table));
        let passes = child_passes
            && parent.is_none_or(|parent| translate(&mut self.writer, &parent.view, &reference.columns).is_ok());
        if !passes && reference.cascades {
            return Err(Error::data(
                "a cascading foreign key is on a withheld or rewritten column, and the binlog leaves cascades out",
            )
            .help("let the columns at both ends pass as they are, or put the table in `skip`"));
        }
        Ok(passes)
    }

    fn index(&mut self, span: &Span, key: Key) -> Result<Option<WordedKey>> {
        let (mut list, mut parts, mut stays_unique) = (self.writer.read(&key.parts), Vec::new(), true);
        while let Some(mut part) = list.item() {
            let whole = part.rest();
            if part.sees_symbol(b'(') {
                match translate(&mut self.writer, self.view, &whole) {
                    Ok(()) => parts.push(self.writer.part(&whole)?),
                    Err(_) => stays_unique = false,
                }
                continue;
            }
            match self.view.fate_of(&part.name()?) {
                None => parts.push(self.writer.part(&whole)?),
                Some(Fate::Passed(column)) => parts.push(self.compose(&quote(&column.name), &[&part.rest()])?),
                Some(Fate::Rewritten(column)) if is_indexable(&column.kind) => {
                    let is_string = matches!(column.kind, ColumnType::Text { .. } | ColumnType::Binary);
                    let is_cut = is_string && (key.kind != KeyKind::Primary || part.sees_symbol(b'('));
                    let prefix = if is_cut { format!("({PREFIX})") } else { String::new() };
                    parts.push(self.writer.encode(&format!("{}{prefix}", quote(&column.name)))?);
                    stays_unique &= key.kind == KeyKind::Primary;
                }
                Some(_) => stays_unique = false,
            }
        }
        if parts.is_empty() {
            return Ok(None);
        }
        let mut tail = self.writer.read(&(key.parts.end..span.end));
        tail.bump();
        let (kind, head) = match stays_unique || key.kind == KeyKind::Plain {
            true => (key.kind, self.writer.part(&(span.start..key.parts.start))?),
            false => {
                let name = key.names.last().filter(|_| key.kind == KeyKind::Unique).map(|name| quote(name));
                (KeyKind::Plain, self.writer.encode(&format!("KEY {} (", name.unwrap_or_default()))?)
            }
        };
        let text = join([[head, join(parts, ", "), b")".to_vec()].concat(), self.writer.part(&tail.rest())?], " ");
        Ok(Some(WordedKey { text, kind, names: key.names }))
    }

    /// `None` if it is left out. Its bounds would be values of a column that does not pass.
    pub fn partitioning(&mut self, span: &Span) -> Result<Option<Vec<u8>>> {
        let (mut cursor, view) = (self.writer.read(span), self.view);
        let key_passes =
            view.source.primary_key.iter().flatten().all(|&part| matches!(view.fate(part), Fate::Passed(_)));
        let mut follows_function = false;
        while !cursor.is_done() {
            follows_function |= cursor.sees(&["BY"]);
            let Some(inside) = cursor.group() else {
                cursor.bump();
                continue;
            };
            // KEY () stands for the primary key.
            let passes =
                |writer| if inside.is_done() { key_passes } else { translate(writer, view, &inside.rest()).is_ok() };
            if std::mem::take(&mut follows_function) && !passes(&mut self.writer) {
                return Ok(None);
            }
        }
        self.writer.part(span).map(Some)
    }

    /// A counter is a shard's own affair, and a value of its column.
    pub fn options(&mut self, span: &Span) -> Result<Vec<u8>> {
        let mut key = self.view.source.primary_key.iter().flatten();
        let keeps_counter = !self.view.is_pooled() && key.all(|&part| !self.view.hides(part));
        let mut cursor = self.writer.read(span);
        while !cursor.is_done() {
            let start = cursor.here();
            if !keeps_counter && cursor.eat("AUTO_INCREMENT") {
                cursor.eat_symbol(b'=');
                cursor.bump();
                self.writer.replace(&cursor.since(start), " ");
            } else {
                cursor.bump();
            }
        }
        self.writer.part(span)
    }
}
