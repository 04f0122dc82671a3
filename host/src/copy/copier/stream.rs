//! Passes the stream on, less its changes to rows that are not copied yet.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::{Copier, Fed, Flow, Stop};
use crate::capture::Item;
use crate::change::{Batch, Change, Edit, Note, Origin, Table, TableName};
use crate::copy::gate::{Pending, Verdict, keys_of};
use crate::copy::job::Extent;
use crate::copy::window::Window;
use crate::copy::{High, Key, KeyColumn, Rows, key};

/// They are stored with each transaction that changes them.
const MOST_HOLES: usize = 10_000;

/// What a batch needs to know of a table that is partly copied.
struct Edge {
    key: Vec<usize>,
    ahead: HashSet<Key>,
    holes: HashSet<Key>,
}

impl Copier {
    /// Passes on all that the mark contains and no more, and returns the window with those changes in it.
    pub(super) async fn advance(&mut self, window: Window, high: &High) -> Flow<Window> {
        self.window = Some(window);
        while self.mid_transaction || !high.is_reached(&self.progress.position) {
            let mut item = match self.put_back.take() {
                Some(item) => item,
                None => self.input.recv().await.ok_or(Stop::Ended)?,
            };
            let is_past = match &mut item {
                Item::Batch(batch) => match batch.txns.iter().position(|txn| !high.contains(txn)) {
                    Some(count) => {
                        let inside = Batch { progress: Some(self.progress.clone()), ..batch.take_first(count) };
                        self.pass(Item::Batch(inside)).await?;
                        true
                    }
                    None => false,
                },
                Item::Fragment(part) => !self.mid_transaction && !high.contains(&part.txns[0]),
                Item::Definition(definition) => !high.contains(&definition.txn),
                Item::Abandon | Item::Unprepared { .. } | Item::Fault(_) => false,
            };
            if is_past {
                self.put_back = Some(item);
                break;
            }
            self.pass(item).await?;
        }
        self.seen.place = high.0.place.clone();
        Ok(self.window.take().expect("nothing else takes the window"))
    }

    pub(super) async fn pass(&mut self, item: Item) -> Flow {
        match item {
            Item::Batch(batch) => self.pass_changes(batch, false).await,
            Item::Fragment(batch) => self.pass_changes(batch, true).await,
            Item::Abandon => {
                self.mid_transaction = false;
                self.window.iter_mut().for_each(Window::spoil);
                if self.spool.is_some() || !self.new_holes.is_empty() {
                    return Err(Stop::Reopen(Vec::new()));
                }
                self.send(Fed::Stream(item)).await
            }
            Item::Definition(definition) => self.pass_definition(definition).await,
            Item::Unprepared { .. } | Item::Fault(_) => self.send(Fed::Stream(item)).await.and(Err(Stop::Ended)),
        }
    }

    pub(super) fn see(&mut self, txn: &crate::change::Txn) {
        self.seen.gtids.iter_mut().for_each(|gtids| gtids.add(txn.id));
        // It is just past its start, which is enough to tell whether a source has committed it.
        self.seen.place = crate::change::Place { offset: txn.place.offset + 1, ..txn.place.clone() };
    }

    async fn pass_changes(&mut self, mut batch: Batch, is_fragment: bool) -> Flow {
        let progress = batch.progress.clone();
        self.mid_transaction = is_fragment && progress.is_none();
        if !self.jobs.is_empty() {
            batch = self.gate(batch, is_fragment).await?;
        }
        if let Some(progress) = progress.filter(|progress| *progress != self.progress) {
            self.seen.clone_from(&progress.position);
            self.progress = progress;
        }
        self.send(Fed::Stream(if is_fragment { Item::Fragment(batch) } else { Item::Batch(batch) })).await
    }

    /// A transaction that changes the holes must commit together with them, so it is sent by itself, after those
    /// before it. Returns the rest.
    async fn gate(&mut self, batch: Batch, is_fragment: bool) -> Flow<Batch> {
        let mut edges = self.edges(&batch.changes).await?;
        let (mut gated, mut changes) = (Batch::default(), batch.changes.into_iter().peekable());
        for (index, txn) in batch.txns.into_iter().enumerate() {
            self.see(&txn);
            let (mut written, mut unwritten) = (Vec::new(), Vec::new());
            while let Some(mut change) = changes.next_if(|change| change.txn as usize == index) {
                self.check_cascade(&change)?;
                if let Some(window) = &mut self.window {
                    window.note(&txn, &change, self.family.reached_by(&change));
                }
                match self.judge(&mut change, &mut edges)? {
                    Verdict::Pass => written.push(change),
                    Verdict::Hold => unwritten.push(change),
                    Verdict::Instead(edit) => {
                        written.push(Change { table: change.table.clone(), edit, origin: Origin::Copy, ..change });
                        unwritten.push(change);
                    }
                }
            }
            let notes = self.keep_holes(&edges)?;
            let earlier = (!notes.is_empty() && !is_fragment).then(|| std::mem::take(&mut gated));
            gated.push(txn, written);
            gated.push_unwritten(unwritten);
            gated.notes = notes;
            if let Some(earlier) = earlier {
                let with_progress = |batch| Batch { progress: Some(self.progress.clone()), ..batch };
                self.send(Fed::Stream(Item::Batch(with_progress(earlier)))).await?;
                self.send(Fed::Stream(Item::Fragment(with_progress(std::mem::take(&mut gated))))).await?;
            }
        }
        Ok(Batch { progress: batch.progress, ..gated })
    }

    async fn edges(&mut self, changes: &[Change]) -> Flow<BTreeMap<TableName, Edge>> {
        let mut edits: BTreeMap<&TableName, (&Arc<Table>, Vec<&Edit>)> = BTreeMap::new();
        for change in changes.iter().filter(|change| self.jobs.extent(&change.table.name) == Extent::Part) {
            edits.entry(&change.table.name).or_insert_with(|| (&change.table, Vec::new())).1.push(&change.edit);
        }
        let mut edges = BTreeMap::new();
        for (name, (table, edits)) in edits {
            let (mut columns, mut ranges, mut holes) = (&[][..], Vec::new(), HashSet::new());
            for job in self.jobs.copies(name) {
                columns = &job.key;
                match &job.rows {
                    Rows::Range(range) => ranges.push(range),
                    Rows::Keys(keys) => holes.extend(keys.iter().cloned()),
                    Rows::Snapshot => {}
                }
            }
            let keys = |key: Vec<usize>| {
                let keys = edits.iter().flat_map(|edit| keys_of(edit, &key)).collect::<Option<HashSet<Key>>>()?;
                Some((key, keys))
            };
            let Some((key, keys)) = KeyColumn::find(columns, table).and_then(keys) else {
                let why = "the binlog does not name a row by the key that the copy follows";
                return Err(self.restart(std::slice::from_ref(name), &Rows::Snapshot, why));
            };
            let ahead = key::within(&mut self.source.session, columns, &ranges, keys).await;
            edges.insert(name.clone(), Edge { key, ahead: ahead.map_err(|error| self.source.blame(error))?, holes });
        }
        Ok(edges)
    }

    fn judge(&mut self, change: &mut Change, edges: &mut BTreeMap<TableName, Edge>) -> Flow<Verdict> {
        let name = &change.table.name;
        if let Some(Edge { key, ahead, holes }) = edges.get_mut(name) {
            // Its children have no rows yet, and its own parents may be missing.
            change.cascades = false;
            let mut pending = Pending { table: &change.table, key, ahead, holes, holes_changed: false };
            let verdict = pending.judge(&change.edit);
            if pending.holes_changed {
                self.new_holes.insert(name.clone());
            }
            return Ok(verdict);
        }
        if let Some(spool) = self.spool.as_mut().filter(|spool| spool.table == *name) {
            spool.keep(change.clone())?;
        }
        Ok(if self.jobs.extent(name) == Extent::All { Verdict::Pass } else { Verdict::Hold })
    }

    /// Puts the holes that have changed back into the jobs. Once their transaction is whole, returns them as notes.
    fn keep_holes(&mut self, edges: &BTreeMap<TableName, Edge>) -> Flow<Vec<Note>> {
        for (name, edge) in edges.iter().filter(|(name, _)| self.new_holes.contains(name)).collect::<Vec<_>>() {
            if edge.holes.len() > MOST_HOLES {
                let why = "many of its rows have changed their keys, and the binlog holds only part of each";
                return Err(self.restart(std::slice::from_ref(name), &Rows::Snapshot, why));
            }
            let mut lists: Vec<_> =
                self.jobs.copies(name).filter(|job| matches!(job.rows, Rows::Keys(_))).cloned().collect();
            if lists.is_empty() {
                lists.extend(self.jobs.copies(name).next().map(|job| job.with_rows(Rows::Snapshot, 0)));
            }
            // An empty list ends with the next round.
            let mut holes = edge.holes.clone();
            for list in lists {
                self.jobs.put(crate::copy::Job { rows: Rows::Keys(std::mem::take(&mut holes)), ..list });
            }
        }
        let tables = if self.mid_transaction { BTreeSet::new() } else { std::mem::take(&mut self.new_holes) };
        let lists =
            tables.iter().flat_map(|name| self.jobs.copies(name)).filter(|job| matches!(job.rows, Rows::Keys(_)));
        Ok(lists.map(|job| self.notebook.job(job)).collect())
    }

    /// The target cannot repeat a cascade through rows that it lacks, nor one that moves rows across the edge.
    fn check_cascade(&mut self, change: &Change) -> Flow {
        let reached = self.family.reached_by(change);
        let is_incomplete = |table: &&TableName| self.jobs.extent(table) != Extent::All;
        let gaps = reached.iter().chain([&change.table.name]).filter(is_incomplete);
        let cut_off = gaps.flat_map(|table| self.family.descendants(table)).filter(|table| reached.contains(table));
        let is_moved = |table: &&TableName| {
            matches!(change.edit, Edit::Update { .. })
                && self.jobs.copies(table).any(|job| self.family.moves_rows(table, &job.key))
        };
        let has_rows =
            |table: &&TableName| self.history.table(table).is_some() && self.jobs.extent(table) != Extent::Nothing;
        let harmed: BTreeSet<_> = cut_off.chain(reached.iter().filter(is_moved)).filter(has_rows).cloned().collect();
        if harmed.is_empty() {
            return Ok(());
        }
        let why = format!("a change to {} has cascaded in a way that the target cannot repeat yet", change.table.name);
        Err(self.restart(&Vec::from_iter(harmed), &Rows::Snapshot, &why))
    }
}
