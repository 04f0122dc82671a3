//! A table of the target with the source tables that feed it, and how a row of either becomes a record.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use bytes::Bytes;

use super::digest::{ANY, Field, UNKNOWN};
use super::pile::{Fact, Record, Sighting, Subject};
use crate::change::{Binding, Cell, Change, Converted, Edit, Role, Route, Row, TableName, Txn};
use crate::copy::{Key, Layout};
use crate::error::{Error, Result, printable};
use crate::pipeline::Plugins;

pub struct Pair {
    /// Its first columns are the fields.
    pub target: Arc<Layout>,
    pub feeds: Vec<Feed>,
    pub fields: Vec<Field>,
    /// The fields that identify a row, or none.
    pub key: Vec<usize>,
    pub shared: bool,
    pub processed: bool,
    /// The target stores columns that no source table gives it.
    pub has_other_columns: bool,
    /// Both sides are read along the key, so only a change of key can move a row past a read.
    pub is_read_by_key: bool,
    hasher: RandomState,
}

pub struct Feed {
    pub layout: Arc<Layout>,
    pub route: Route,
    pub binding: Arc<Binding>,
    /// Those of all its source table's own routes, which a row that is sent again takes too.
    pub siblings: Vec<Arc<Binding>>,
    /// For each field, its column of the route. [`Pair::new`] fills it.
    pub places: Vec<Option<usize>>,
}

/// A row's key, unless part of that is unknown, and a digest of each field.
struct Image {
    key: Option<Bytes>,
    digests: Vec<u64>,
}

impl Feed {
    /// Otherwise a row that is sent again has nothing to find it by, or to overwrite.
    pub fn takes_single_rows(&self) -> bool {
        !self.layout.key.is_empty() && self.siblings.iter().all(|binding| !binding.key.is_empty())
    }

    /// Takes changes to its source table through the plugins, and keeps what reaches its route.
    pub async fn route(&self, plugins: &Plugins, changes: Vec<Change>, txns: Arc<[Txn]>) -> Result<Vec<Change>> {
        let routed = plugins.with(move |router| router.apply(changes, &txns)).await;
        let mut changes = routed.map_err(|fault| fault.error)?.changes;
        changes.retain(|change| Arc::ptr_eq(&change.table, &self.route.table));
        Ok(changes)
    }

    /// The source's column that reaches a field as it is.
    pub fn carrier(&self, field: usize) -> Option<usize> {
        self.places[field].filter(|&place| !self.route.computed[place]).and_then(|place| self.route.sources[place])
    }
}

impl Pair {
    /// There must be a feed.
    pub fn new(target: &Layout, mut feeds: Vec<Feed>, typed_json: bool) -> Result<Self> {
        let (mut fields, mut key) = (Vec::<Field>::new(), Vec::new());
        for Feed { route, binding, places, .. } in &mut feeds {
            key.clear();
            for (place, bound) in binding.columns.iter().enumerate() {
                if bound.column.generated && !binding.key.contains(&place) {
                    continue;
                }
                let index =
                    fields.iter().position(|field| field.column.name == bound.column.name).unwrap_or_else(|| {
                        let (column, detail) = (bound.column.clone(), bound.detail.clone());
                        fields.push(Field { column, detail, exact: true, masked: false, unique: false, typed_json });
                        fields.len() - 1
                    });
                let field = &mut fields[index];
                field.exact &= !bound.converted && !bound.by_label;
                field.masked |= route.computed[place] && route.sources[place].is_some();
                field.unique |=
                    binding.constraints.iter().any(|it| it.role == Role::Unique && it.columns.contains(&place));
                places.resize(places.len().max(index + 1), None);
                places[index] = Some(place);
                key.extend(binding.key.contains(&place).then_some(index));
            }
        }
        feeds.iter_mut().for_each(|feed| feed.places.resize(fields.len(), None));
        let columns = fields.iter().map(|field| target.table.column_index(&field.column.name));
        let columns =
            columns.collect::<Option<Vec<_>>>().ok_or_else(|| Error::data("DDL has changed it on the target"))?;

        let is_key = |columns: Vec<Option<usize>>, layout: &Layout| {
            columns.len() == layout.key_columns.len()
                && layout.key_columns.iter().all(|&it| columns.contains(&Some(it)))
        };
        let follows_key = |feed: &Feed| is_key(key.iter().map(|&field| feed.carrier(field)).collect(), &feed.layout);
        let stored = target.table.columns.iter().enumerate().filter(|(_, column)| !column.generated);
        Ok(Self {
            is_read_by_key: feeds.iter().all(follows_key)
                && is_key(key.iter().map(|&field| Some(columns[field])).collect(), target),
            has_other_columns: stored.map(|(index, _)| index).any(|index| !columns.contains(&index)),
            target: Arc::new(target.only(&columns)),
            shared: feeds.iter().any(|feed| feed.binding.shared),
            processed: feeds.iter().any(|feed| feed.route.processed),
            feeds,
            fields,
            key,
            hasher: RandomState::new(),
        })
    }

    pub fn name(&self) -> &TableName {
        &self.target.table.name
    }

    /// Two rows of the source could have one key on the target.
    pub fn may_collide(&self) -> bool {
        !self.key.is_empty() && (self.feeds.len() > 1 || self.feeds[0].binding.key_may_collide)
    }

    /// `cell` gives a column of the feed's route, or with no feed one of the target's.
    fn image<'a>(&self, feed: Option<&Feed>, cell: impl Fn(usize) -> Cell<'a>) -> Result<Image> {
        let (mut key, mut is_named, mut spelled) = (Vec::new(), true, Vec::new());
        let mut digests = Vec::with_capacity(self.fields.len());
        for (index, field) in self.fields.iter().enumerate() {
            let place = feed.map_or(Some(index), |feed| feed.places[index]);
            let digest = match (place.map(&cell), feed.zip(place)) {
                (Some(Cell::Null), _) => self.hasher.hash_one(()) | 2,
                (Some(Cell::Value(encoded)), routed) => {
                    let kind = routed.map_or(&field.column.kind, |(feed, place)| &feed.route.table.columns[place].kind);
                    let value = match routed {
                        Some((feed, place)) => feed.binding.columns[place].convert(kind, encoded),
                        None => encoded.decode().map(Converted::Value),
                    };
                    let about = |error: Error| error.about(format_args!("column `{}`", printable(&field.column.name)));
                    field.spell(kind, value.map_err(about)?, &mut spelled)?;
                    self.hasher.hash_one(&spelled) | 2
                }
                _ => UNKNOWN,
            };
            if self.key.contains(&index) {
                is_named &= digest != UNKNOWN;
                key.extend((spelled.len() as u32).to_be_bytes());
                key.extend(&spelled);
            } else if self.key.is_empty() && self.feeds.iter().all(|feed| feed.places[index].is_some()) {
                is_named &= digest != UNKNOWN;
                key.extend(digest.to_le_bytes());
            }
            spelled.clear();
            digests.push(digest);
        }
        Ok(Image { key: is_named.then(|| key.into()), digests })
    }

    /// A row that was read: from the source and routed, or with no feed from the target. `index` is the pair's own.
    pub fn sight(&self, index: usize, feed: Option<usize>, row: &Row, locator: Option<Key>) -> Result<Record> {
        let Image { key, digests } = self.image(feed.map(|feed| &self.feeds[feed]), |column| row.cell(column))?;
        let sighting = Sighting { feed: feed.unwrap_or(0), digests, locator };
        let fact = if feed.is_some() { Fact::Source(sighting) } else { Fact::Target(sighting) };
        Ok(Record { subject: Subject { pair: index, key: key.ok_or_else(unnamed)? }, fact })
    }

    /// A record for each image of a routed change.
    pub fn trace(&self, index: usize, feed: &Feed, edit: &Edit) -> Result<Vec<Record>> {
        let old = edit.before().map(|_| self.image(Some(feed), |column| edit.old_cell(column))).transpose()?;
        let new = edit.after().map(|_| self.image(Some(feed), |column| edit.new_cell(column))).transpose()?;
        let comes_or_goes = old.as_ref().map(|image| &image.key) != new.as_ref().map(|image| &image.key);
        let record = |Image { key, mut digests }| {
            for (digest, place) in digests.iter_mut().zip(&feed.places) {
                if *digest == UNKNOWN && (comes_or_goes || place.is_some_and(|place| edit.changes(place))) {
                    *digest = ANY;
                }
            }
            let subject = Subject { pair: index, key: key.ok_or_else(unnamed)? };
            Ok(Record { subject, fact: Fact::Change { digests, comes_or_goes } })
        };
        old.into_iter().chain(new).map(record).collect()
    }

    /// An extra row may be from before its key was masked, so that part of it is not shown.
    pub fn show_key(&self, mut key: &[u8], is_extra: bool) -> serde_json::Map<String, serde_json::Value> {
        let mut fields: Vec<usize> = self.key.clone();
        fields.sort_unstable();
        let part = |field: usize| {
            let (length, rest) = key.split_first_chunk()?;
            let (spelled, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            let field = &self.fields[field];
            key = rest;
            Some((field.column.name.clone(), (!(is_extra && field.masked)).then(|| field.show(spelled)).into()))
        };
        fields.into_iter().map_while(part).collect()
    }
}

fn unnamed() -> Error {
    Error::data("it has changed meanwhile, and the binlog does not hold enough of the row to find it on the target")
        .help("let every session of the source use binlog_row_image = FULL, or verify it while it is not written")
}
