//! Gives the tables, constraints and defaults that a statement names their meaning on the target.

use super::Job;
use super::view::View;
use super::writer::{Writer, charset_and_collation, charset_clause, quote, quote_table};
use crate::change::{Statement, TableName};
use crate::error::Result;
use crate::schema::lex::Span;
use crate::schema::parse::{Action, Patch};
use crate::schema::{DatabaseDefaults, Parsed};

/// What a statement about one table refers to.
pub struct Context<'a> {
    pub parsed: &'a Parsed,
    pub statement: &'a Statement,
    /// That of the table after the statement.
    pub view: &'a View,
    /// The target's names for the other tables that it names, but for the parents of foreign keys.
    pub others: &'a [(&'a TableName, TableName)],
    pub defaults: Option<&'a DatabaseDefaults>,
}

/// The text of a statement on its way to one table of the target.
pub struct Wording<'a> {
    pub writer: Writer<'a>,
    pub view: &'a View,
    /// The parents of its foreign keys that have a known view, by the name that the statement gives them.
    pub parents: Vec<Parent>,
    /// What comes before the name of each constraint on the target.
    prefix: String,
}

pub struct Parent {
    pub database: Option<String>,
    pub table: String,
    pub view: View,
}

impl Job<'_> {
    pub(super) fn wording<'a>(&mut self, context: &Context<'a>) -> Result<Wording<'a>> {
        let Context { parsed, statement, view, others, defaults } = *context;
        if let Some(error) = parsed.obscurity.as_ref().or(parsed.hazard.as_ref()) {
            return Err(error.clone());
        }
        // A constraint's name must be unique in its database, where the table may arrive more than once.
        let mut earlier =
            self.mapping.fan_out(&view.source.name).into_iter().take_while(|to| to.entry != view.to.entry);
        let has_twin = earlier.any(|to| to.target.database == view.name().database);
        let prefix = if has_twin { format!("{}_", view.name().table) } else { String::new() };
        let mut wording = Wording { writer: Writer::new(statement), view, parents: Vec::new(), prefix };
        for (span, patch) in &parsed.patches {
            let text = match patch {
                Patch::Remove | Patch::DatabaseHead => Some(" ".to_owned()),
                Patch::TableKeyword => Some("TABLE".to_owned()),
                Patch::Table(table) => {
                    let other = others.iter().find(|(source, _)| *source == table);
                    Some(quote_table(other.map_or(view.name(), |(_, target)| target)))
                }
                Patch::Parent { database, table } => {
                    Some(quote_table(&self.parent(database, table, parsed, &mut wording)))
                }
                Patch::Constraint(name) => {
                    Some(wording.constraint(name)).filter(|new| new != name).map(|new| quote(&new))
                }
                Patch::OptionsStart | Patch::DefaultCharset => {
                    defaults.and_then(|defaults| inherited(patch, context, defaults))
                }
            };
            text.into_iter().for_each(|text| wording.writer.replace(span, text));
        }
        Ok(wording)
    }

    fn parent(
        &mut self,
        database: &Option<String>,
        table: &str,
        parsed: &Parsed,
        wording: &mut Wording<'_>,
    ) -> TableName {
        let child = wording.view;
        let home = parsed.subject().map_or(&child.source.name, |(_, new_name)| new_name);
        let name = TableName::new(database.as_ref().unwrap_or(&home.database), table);
        // Of several targets, a child refers to the one that lies beside it.
        let rank =
            |to: &crate::schema::Followed| (to.entry != child.to.entry, to.target.database != child.name().database);
        let followed = self.mapping.fan_out(&name).into_iter().min_by_key(rank);
        let view = match (self.history.table(&name).cloned(), &followed) {
            _ if name == child.source.name => Some(child.clone()),
            (Some(parent), Some(to)) => View::new(&parent, to.clone(), self.projector).ok(),
            _ => None,
        };
        // The target need not have a parent that is not replicated, nor all the rows of one that is filtered.
        wording.writer.settings.foreign_key_checks &=
            followed.is_some() && view.as_ref().is_none_or(|view| !view.projection.filtered);
        let target = view.as_ref().map(|view| view.name().clone()).or(followed.map(|to| to.target));
        wording.parents.extend(view.map(|view| Parent { database: database.clone(), table: table.to_owned(), view }));
        target.unwrap_or_else(|| self.unmapped_name(&name, child))
    }

    /// A table that is not mapped keeps its name, beside `neighbour` if the two share a database on the source.
    pub(super) fn unmapped_name(&self, name: &TableName, neighbour: &View) -> TableName {
        let database = match name.database == neighbour.source.name.database {
            true => neighbour.name().database.clone(),
            false => self.mapping.database(&name.database).map_or_else(|| name.database.clone(), |to| to.target),
        };
        TableName::new(database, &name.table)
    }
}

impl Wording<'_> {
    pub fn constraint(&self, name: &str) -> String {
        let source = &self.view.to.stands_in_for.as_ref().unwrap_or(&self.view.source.name).table;
        let target = &self.view.name().table;
        match name.strip_prefix(source.as_str()).filter(|suffix| is_generated_suffix(suffix)) {
            Some(suffix) => format!("{target}{suffix}"),
            // Shards in one database must name the same constraint differently, and do so after themselves.
            None if self.view.to.merged => format!("{}{}", self.prefix, name.replace(source.as_str(), target)),
            None => format!("{}{name}", self.prefix),
        }
    }

    /// Whether the columns that the statement names, here or in a parent, are the same on the target.
    pub fn is_plain(&self) -> bool {
        self.view.is_plain() && self.parents.iter().all(|parent| parent.view.is_plain())
    }

    /// Our own words, and then parts of the source's text.
    pub fn compose(&self, head: &str, spans: &[&Span]) -> Result<Vec<u8>> {
        let parts = spans.iter().map(|span| self.writer.part(span));
        Ok(super::writer::join([self.writer.encode(head)].into_iter().chain(parts).collect::<Result<Vec<_>>>()?, " "))
    }
}

/// Writes out what the source's database decided, since the target's might decide otherwise.
fn inherited(patch: &Patch, context: &Context<'_>, defaults: &DatabaseDefaults) -> Option<String> {
    let charsets = match &*context.parsed.action {
        Action::CreateTable(create) => &create.layout.defaults,
        Action::AlterTable(alter) => {
            alter.layout.convert_to.as_ref().filter(|to| to.asks_for_default()).unwrap_or(&alter.layout.defaults)
        }
        _ => return None,
    };
    // A collation of the statement's own replaces the database's.
    let defaults = DatabaseDefaults {
        charset: charsets.charset_name().unwrap_or(&defaults.charset).to_owned(),
        collation: defaults.collation.clone().filter(|_| charsets.collation.is_none()),
    };
    match patch {
        Patch::OptionsStart if charsets.charset.is_some() || charsets.charset_name().is_some() => None,
        Patch::OptionsStart => Some(format!(") {}", charset_clause(&defaults))),
        // MariaDB takes the database's character set, but not its collation.
        _ if context.statement.settings.server_kind.mariadb => Some(quote(&defaults.charset)),
        _ => Some(charset_and_collation(&defaults)),
    }
}

/// The server names a constraint after its table, as in `item_ibfk_1` and `item_chk_1`.
fn is_generated_suffix(suffix: &str) -> bool {
    let number = suffix.strip_prefix("_ibfk_").or_else(|| suffix.strip_prefix("_chk_"));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}
