//! The model's tables, bound under random settings.

use std::sync::Arc;

use super::memory::value;
use super::model::*;
use crate::change::{
    Change, Column, ColumnDetail, ColumnType, Described, Edit, ForeignKey, IndexPart, Reaction, Route, Rules, Table,
    TableName, UniqueIndex,
};
use crate::merge::key_cell;
use crate::plan::{Bindings, Routed, bind};

/// What the config says about one source table.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// It is bound as if it had a filter, and so may be merged before the plan.
    pub filtered: bool,
    /// A processor writes its changes to `LOG` and `LATEST`.
    pub processed: bool,
    pub grouped: bool,
    pub whole_rows: bool,
    pub merges: bool,
    pub weight: i64,
}

pub struct Setup {
    pub settings: Vec<Settings>,
    pub sources: Vec<Arc<Table>>,
    /// For each source, its own table and then any others.
    routes: Vec<Vec<Arc<Table>>>,
    pub bindings: Bindings,
}

fn name(table: usize) -> TableName {
    TableName::new("d", table.to_string())
}

fn table(index: usize, order: [usize; 3]) -> Table {
    let kind = match index {
        COLLATED => ColumnType::Text { charset: "latin1".into() },
        _ => ColumnType::Int { bytes: 1, unsigned: true },
    };
    let columns = order.map(|column| Column::new(column.to_string(), kind.clone())).to_vec();
    Table { name: name(index), columns, charset: "latin1".into(), ..Table::default() }
}

fn described(index: usize) -> Described {
    let unique = |&column: &usize| {
        let parts = vec![IndexPart { column: Some(column.to_string()), prefix: false }];
        UniqueIndex { name: column.to_string(), primary: column == 0, visible: true, parts }
    };
    Described {
        table: table(index, [0, 1, 2]),
        details: (0..3).map(|column| ColumnDetail { nullable: column > 0, ..ColumnDetail::default() }).collect(),
        unique_indexes: unique_columns(index).iter().map(unique).collect(),
        triggers: Vec::new(),
        transactional: true,
        zoned: false,
    }
}

impl Setup {
    pub fn new(dice: &mut fastrand::Rng) -> Self {
        let (weighted, processes, varied) = (dice.bool(), dice.u8(..5) == 0, dice.bool());
        let settings = |table: usize| Settings {
            filtered: table == PLAIN && dice.bool(),
            processed: processes && table != KEYLESS && dice.u8(..3) == 0,
            grouped: varied && dice.u8(..4) == 0,
            whole_rows: varied && dice.u8(..4) == 0,
            merges: !varied || dice.u8(..4) > 0,
            weight: if weighted { dice.i64(1..4) } else { 5 },
        };
        let mut setup = Self {
            settings: (0..SOURCES).map(settings).collect(),
            sources: Vec::new(),
            routes: Vec::new(),
            bindings: Bindings::default(),
        };
        (0..SOURCES)
            .for_each(|index| setup.add(index, if index == SHARDS[2] && varied { [2, 0, 1] } else { [0, 1, 2] }));
        setup
    }

    fn add(&mut self, index: usize, order: [usize; 3]) {
        let cascade = ForeignKey {
            name: "up".into(),
            child: name(CHILD),
            columns: vec!["1".into()],
            parent: name(UNIQUE),
            parent_columns: vec!["0".into()],
            on_delete: Reaction::Cascade,
            on_update: Reaction::Cascade,
        };
        let (source, settings) = (Arc::new(table(index, order)), self.settings[index]);
        let others = [LOG, LATEST].into_iter().filter(|_| settings.processed);
        let targets: Vec<usize> = [target_of(index)].into_iter().chain(others).collect();
        let route = |&target: &usize| Arc::new(table(target, if target < SOURCES { order } else { [0, 1, 2] }));
        let routes: Vec<_> = targets.iter().map(route).collect();
        let groups = [["1", "2"].map(|column| source.column_index(column).unwrap()).to_vec()];
        let bound = |(&target, table): (&usize, &Arc<Table>)| {
            let own = target < SOURCES;
            let (weight, whole_rows, merges) = (settings.weight, settings.whole_rows, settings.merges);
            let route = Route {
                sources: [0, 1, 2].map(|column| own.then_some(column)).into(),
                computed: vec![!own; 3],
                filtered: settings.filtered,
                processed: settings.processed,
                own,
                groups: if settings.grouped && own { groups.to_vec() } else { Vec::new() },
                merged: target == SHARDS[0],
                rules: Rules { weight, whole_rows, merges, shared: target == SHARED, ..Rules::default() },
                ..Route::plain(Arc::clone(table))
            };
            let routed = Routed { source: &source, route: &route, source_keys: None };
            bind(&routed, &described(target), std::slice::from_ref(&cascade)).unwrap()
        };
        self.bindings.insert(&source, targets.iter().zip(&routes).map(bound).collect());
        self.sources.push(source);
        self.routes.push(routes);
    }

    /// Stands in for the router.
    pub fn route(&self, changes: Vec<Change>) -> Vec<Change> {
        let mut routed = Vec::new();
        for change in changes {
            let index: usize = change.table.name.table.parse().unwrap();
            routed.push(Change { table: self.routes[index][0].clone(), ..change.clone() });
            for table in &self.routes[index][1..] {
                let key = value(key_cell(&change.edit, change.table.column_index("0").unwrap()));
                let after = row(Logged::note(index, key, change.edit.after().is_none()), table, |_| true);
                routed.push(Change { table: table.clone(), edit: Edit::Insert { after }, ..change });
            }
        }
        routed
    }
}
