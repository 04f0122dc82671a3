//! Makes changes of what a processor emitted.

use foldhash::HashMap;

use super::Process;
use super::inputs::kind_of;
use crate::change::{Change, Edit, Row};
use crate::error::{Error, Result};
use crate::route::RouteFault;
use crate::route::columns::store;
use crate::route::step::filter::{complete, require_whole};
use crate::route::work::Work;
use crate::sandbox::wit::{ChangeKind, Emitted, ImageColumn, Outcome, bit};

impl Process {
    pub(super) fn place_outputs(
        &self,
        members: &[usize],
        outcome: &Outcome,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault> {
        let lists = outcome.emitted.iter();
        let mut outputs: Vec<_> = lists.flat_map(|list| (0..list.inputs.len()).map(move |row| (list, row))).collect();
        outputs.sort_by_key(|(list, row)| list.inputs[*row]);
        let mut outputs = outputs.into_iter().peekable();
        // A dropped change's files stay with the first change to its own table that came from it.
        let mut heirs = HashMap::default();
        for (input, &member) in members.iter().enumerate() {
            let (passes, mut last) = (bit(&outcome.passed, input), member);
            work.dropped[member] = !passes;
            onward.extend(passes.then_some(member));
            while let Some((list, row)) = outputs.next_if(|(list, row)| list.inputs[*row] as usize == input) {
                let change = self.output(&work.changes[member], list, row);
                let change = change.and_then(|change| work.count_output(change.weight()).map(|()| change));
                let change = change.map_err(|error| work.fault(member, error))?;
                last = work.insert_after(last, change);
                if list.destination.is_none() {
                    onward.push(last);
                    if !passes && !work.files.is_empty() {
                        heirs.entry(member).or_insert(last);
                    }
                }
            }
            if passes {
                let retype = |image: &mut Row| self.retypes.iter().try_for_each(|retype| retype.convert(image));
                let retyped = work.changes[member].edit.images_mut().try_for_each(retype);
                retyped.map_err(|error| work.fault(member, error))?;
            }
        }
        if !heirs.is_empty() {
            work.files
                .iter_mut()
                .for_each(|file| file.change = heirs.get(&file.change).copied().unwrap_or(file.change));
        }
        Ok(())
    }

    fn output(&self, input: &Change, list: &Emitted, row: usize) -> Result<Change> {
        let (kind, other) = (list.kinds[row], list.destination.map(|index| &self.other_tables[index as usize]));
        let before = || match other {
            Some(_) => Some(other_image(&list.before, row)).filter(|image| image.width() > 0).ok_or_else(|| {
                Error::data("it updates or deletes a row of another table, and does not say which")
                    .help("give the row's key in the change's `before`")
            }),
            None => self.own_image(input.edit.before().or(input.edit.after()).cloned(), &list.before, row),
        };
        let after = || match other {
            Some(_) => Ok(other_image(&list.after, row)),
            None => self.own_image(Some(whole_after(&input.edit)), &list.after, row),
        };
        let edit = match kind {
            ChangeKind::Insert => Edit::Insert { after: after()? },
            ChangeKind::Update => Edit::Update { before: before()?, after: after()? },
            ChangeKind::Delete => Edit::Delete { before: before()? },
        };
        let is_same_kind = kind == kind_of(&input.edit);
        if let (Edit::Insert { after }, None, false) = (&edit, other, is_same_kind) {
            require_whole(after, &self.columns).map_err(|error| error.about("it made an insert of another change"))?;
        }
        let table = other.unwrap_or(&input.table).clone();
        Ok(Change { table, edit, cascades: input.cascades && other.is_none() && is_same_kind, ..*input })
    }

    fn own_image(&self, copied: Option<Row>, columns: &[ImageColumn], row: usize) -> Result<Row> {
        let mut image = copied.unwrap_or_default();
        for (nth, &place) in self.writes.iter().enumerate() {
            if let Some(column) = columns.get(nth).filter(|column| !bit(&column.absent, row)) {
                store(column.cells.get(row), &mut image, place);
            } else if let Some(retype) = self.retypes.iter().find(|retype| retype.column() == place) {
                retype.convert(&mut image)?;
            }
        }
        Ok(image)
    }
}

fn whole_after(edit: &Edit) -> Row {
    let mut image = edit.after().or(edit.before()).cloned().unwrap_or_default();
    if let Edit::Update { before, .. } = edit {
        complete(&mut image, before);
    }
    image
}

fn other_image(columns: &[ImageColumn], row: usize) -> Row {
    let mut image = Row::default();
    for (place, column) in columns.iter().enumerate().filter(|(_, column)| !bit(&column.absent, row)) {
        store(column.cells.get(row), &mut image, place);
    }
    image
}
