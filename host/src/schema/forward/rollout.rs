//! Applies an ALTER to a merged table once, however its shards take turns.
//!
//! When a shard runs a clause that it does not owe, the clause is new: its first stage runs, and every other shard
//! then owes it. A shard that runs a clause which it owes only pays. When nobody owes it any more, its last stage
//! runs. Debts are stored with the definitions, in the commit that passes the statement, so a restart changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Job;
use super::alter::assemble;
use super::names::Wording;
use super::piece::{Change, Piece, Role};
use super::stage::{self, Stages};
use super::view::View;
use super::writer::quote_table;
use crate::change::{Ddl, Settings, Statement, TableName};
use crate::error::{Error, Result};
use crate::schema::effect::{Creation, Move};
use crate::schema::lex::{Cursor, Dialect, Shape};
use crate::schema::{History, Revision};

/// A clause that a shard has yet to run. It holds only text that the target may see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Debt {
    target: TableName,
    /// Numbers the statements that are being rolled out, in order.
    round: u64,
    /// The clause, in a spelling that the shards have in common.
    mark: String,
    /// The columns and keys that it is about, in lower case.
    names: Vec<String>,
    pub(super) adds: bool,
    drops: bool,
    pub(super) rename: Option<Rename>,
    /// The last stage, which may be empty, with the table's name as it is written under `settings`.
    pub(super) last: Vec<u8>,
    table: Vec<u8>,
    settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rename {
    pub old: String,
    pub new: String,
}

impl Debt {
    fn is(&self, other: &Self) -> bool {
        (self.round, &self.mark, &self.target) == (other.round, &other.mark, &other.target)
    }
}

impl History {
    /// The name that a shard's column has on the target, where other shards may have renamed it already.
    pub fn current_name(&self, shard: &TableName, target: &TableName, column: &str) -> String {
        let debts = self.debts.get(shard).map_or(&[][..], Vec::as_slice);
        debts.chunk_by(|one, other| one.round == other.round).fold(column.to_owned(), |name, round| {
            let mut renames =
                round.iter().filter(|debt| debt.target == *target).filter_map(|debt| debt.rename.as_ref());
            renames
                .find(|rename| rename.old.to_lowercase() == name.to_lowercase())
                .map_or(name, |rename| rename.new.clone())
        })
    }
}

impl Job<'_> {
    /// The clauses that are to run now.
    pub(super) fn roll_out(
        &mut self,
        change: &Change<'_>,
        wording: &Wording<'_>,
        pieces: Vec<Piece<'_>>,
    ) -> Result<Vec<Vec<u8>>> {
        let (shard, target, settings) =
            (&change.after.source.name, change.after.name(), wording.writer.settings_of_parts());
        let marked = pieces.into_iter().map(|piece| (mark(&piece.text, &settings), piece));
        let new: Vec<_> = marked.filter(|(mark, _)| !self.pay(shard, target, mark)).collect();
        if new.is_empty() {
            return Ok(Vec::new());
        }
        let mut siblings = self.siblings(change.after);
        siblings.retain(|sibling| !sibling.is_retired());
        let (open, table) = (self.open_debts(target), wording.writer.encode(&quote_table(target))?);
        let round =
            self.history.debts.values().flatten().chain(&self.released).map(|debt| debt.round + 1).max().unwrap_or(0);
        let (mut now, mut taken, mut refusal) = (Vec::new(), Vec::new(), None::<Error>);
        let mut owed = BTreeMap::<_, Vec<Debt>>::new();
        for (mark, piece) in new {
            let names = names(&piece.role);
            let pending: Vec<_> =
                open.iter().filter(|debt| debt.names.iter().any(|name| names.contains(name))).collect();
            let Stages { first, last, rename, refusal: refused } = stage::split(change, wording, &piece, &pending)?;
            let (adds, drops) = (matches!(piece.role, Role::Add { .. }), matches!(piece.role, Role::Drop(_)));
            taken.extend(names.last().filter(|_| adds || rename.is_some()).cloned());
            let (target, table, settings) = (target.clone(), table.clone(), settings.clone());
            let debt = Debt { target, round, mark, names, adds, drops, rename, last, table, settings };
            let debtors: Vec<_> =
                siblings.iter().filter(|sibling| !pending.is_empty() || lags(sibling, &piece.role)).collect();
            for sibling in &debtors {
                owed.entry(sibling.source.name.clone()).or_default().push(debt.clone());
            }
            refusal = refusal.or(refused);
            now.push(if debtors.is_empty() && !debt.last.is_empty() { piece.text } else { first });
        }
        for (name, debts) in owed {
            self.set_debts(&name, [self.debts_of(&name), debts].concat());
        }
        self.free_names(target, &taken)?;
        refusal.map_or(Ok(now), Err)
    }

    fn open_debts(&self, target: &TableName) -> Vec<Debt> {
        let debts = self.history.debts.values().flatten().filter(|debt| debt.target == *target);
        debts.map(|debt| ((debt.round, &debt.mark), debt)).collect::<BTreeMap<_, _>>().into_values().cloned().collect()
    }

    /// Fails if a column takes the name of one that is still to be dropped, and sees that it is not dropped instead.
    fn free_names(&mut self, target: &TableName, taken: &[String]) -> Result<()> {
        let is_in_the_way = |debt: &Debt| {
            debt.drops
                && !debt.last.is_empty()
                && debt.target == *target
                && debt.names.iter().any(|name| taken.contains(name))
        };
        if !self.history.debts.values().flatten().any(is_in_the_way) {
            return Ok(());
        }
        for (name, mut debts) in self.history.debts.clone() {
            debts.iter_mut().filter(|debt| is_in_the_way(debt)).for_each(|debt| debt.last.clear());
            self.set_debts(&name, debts);
        }
        Err(Error::data("it reuses the name of a dropped column, which other shards still have").help(
            "drop the old column and make the change on the target yourself, and run `lontra skip`; once every shard \
             has followed, run `lontra verify --repair`",
        ))
    }

    fn set_debts(&mut self, table: &TableName, debts: Vec<Debt>) {
        if self.history.debts.get(table).map_or(&[][..], Vec::as_slice) != debts {
            let revision = Revision::Debts(table.clone(), debts);
            self.revisions.push(revision.clone());
            self.history.revise(revision);
        }
    }

    fn debts_of(&self, table: &TableName) -> Vec<Debt> {
        self.history.debts.get(table).cloned().unwrap_or_default()
    }

    /// Returns whether the shard owed the clause.
    fn pay(&mut self, shard: &TableName, target: &TableName, mark: &str) -> bool {
        let mut debts = self.debts_of(shard);
        let Some(index) = debts.iter().position(|debt| debt.target == *target && debt.mark == mark) else {
            return false;
        };
        self.released.push(debts.remove(index));
        self.set_debts(shard, debts);
        true
    }

    pub(super) fn forgive(&mut self, table: &TableName) {
        self.released.extend(self.debts_of(table));
        self.set_debts(table, Vec::new());
    }

    /// A new shard owes what the table that it copies owes, or else one with the same columns.
    pub(super) fn inherit_debts(&mut self, creation: &Creation) {
        let (table, followed) = (&creation.table, self.mapping.fan_out(&creation.table.name));
        let is_twin = |name: &&TableName| self.history.table(name).is_some_and(|other| other.columns == table.columns);
        let model = creation.model.as_ref().map(|model| model.name.clone()).or_else(|| self.served_by(&table.name));
        let has_target = |debt: &Debt| followed.iter().any(|to| to.target == debt.target);
        let twin = || {
            self.history
                .debts
                .iter()
                .filter(|(_, debts)| debts.iter().any(has_target))
                .map(|(name, _)| name)
                .find(is_twin)
                .cloned()
        };
        let debts = model.or_else(twin).map(|name| self.debts_of(&name)).unwrap_or_default();
        self.set_debts(&table.name, debts.into_iter().filter(has_target).collect());
    }

    /// The table that a migration leaves behind owes nothing.
    pub(super) fn move_debts(&mut self, moves: &[Move]) {
        let carried: Vec<_> = moves.iter().map(|moved| self.debts_of(&moved.before.name)).collect();
        moves.iter().for_each(|moved| self.forgive(&moved.before.name));
        for (Move { after, .. }, debts) in moves.iter().zip(carried) {
            let followed = self.mapping.fan_out(&after.name);
            let is_due = |debt: &Debt| {
                followed.iter().any(|to| to.stands_in_for.is_none() && (to.target == debt.target || to.may_redirect))
            };
            self.set_debts(&after.name, debts.into_iter().filter(is_due).collect());
        }
    }

    /// The last stages of the clauses that nobody owes any more, as one statement for each round.
    pub(super) fn deferred_steps(&mut self) -> Vec<Ddl> {
        let (mut rounds, mut seen) = (BTreeMap::<_, Vec<Debt>>::new(), BTreeSet::new());
        for debt in std::mem::take(&mut self.released).into_iter().filter(|debt| !debt.last.is_empty()) {
            let is_owed = self.history.debts.values().flatten().any(|other| other.is(&debt));
            if !is_owed && seen.insert((debt.round, debt.target.clone(), debt.mark.clone())) {
                rounds.entry((debt.round, debt.target.clone())).or_default().push(debt);
            }
        }
        let step = |debts: Vec<Debt>| {
            let Debt { target, table, settings, .. } = debts[0].clone();
            let sql = assemble(table, debts.into_iter().map(|debt| debt.last).collect());
            Ddl { sql, settings, tables: vec![target], ..Ddl::default() }
        };
        rounds.into_values().map(step).collect()
    }
}

/// A shard may have run the clause before the pipeline's start, which shows if it is about a column.
fn lags(sibling: &View, role: &Role<'_>) -> bool {
    let has = |name: &str| sibling.projection.table.column_index(name).is_some();
    match role {
        Role::Add { column, .. } => !has(&column.name),
        Role::Change { old, .. } | Role::Drop(old) => has(old),
        _ => true,
    }
}

fn names(role: &Role<'_>) -> Vec<String> {
    let column = |name: &str| format!("column {}", name.to_lowercase());
    let key = |name: &str| format!("key {}", name.to_lowercase());
    match role {
        Role::Add { column: added, .. } => vec![column(&added.name)],
        Role::Change { old, column: new, .. } => vec![column(old), column(&new.name)],
        Role::Drop(name) | Role::Setting(name) => vec![column(name)],
        Role::Key { names, .. } => names.iter().map(|name| key(name)).collect(),
        Role::KnownKey(name) => vec![key(name)],
        Role::Conversion | Role::Partitioning | Role::Other => Vec::new(),
    }
}

/// The clause without its layout, its quotes and the letter case of its words.
fn mark(text: &[u8], settings: &Settings) -> String {
    let statement = Statement { settings: settings.clone(), ..Statement::default() };
    let dialect = Dialect::of(&statement);
    let (mut cursor, mut words) = (Cursor::new(text, dialect), Vec::new());
    while !cursor.is_done() {
        match cursor.shape() {
            _ if cursor.eat_any(&["KEY", "INDEX"]) || cursor.eat_symbol(b'=') => {}
            Some(Shape::Word | Shape::QuotedName) => words.push(cursor.name().unwrap_or_default().to_lowercase()),
            _ => words.push(dialect.charset.decode(cursor.token().unwrap_or_default())),
        }
    }
    words.join(" ")
}
