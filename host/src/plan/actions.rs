//! What a target has to do for one net change.

use crate::change::{Action, Binding, Cell, Edit, IfTaken, Origin, Role};
use crate::error::{Error, Result, printable};

/// An update that changes nothing needs nothing. `cascading` says that the batch runs this table's foreign keys.
pub fn actions(
    binding: &Binding,
    mut edit: Edit,
    origin: Origin,
    cascading: bool,
) -> Result<impl Iterator<Item = (Action, Edit)> + use<>> {
    if let (Edit::Update { before, after }, false) = (&mut edit, binding.own) {
        // A processor may name the row in the new image alone.
        let unnamed: Vec<_> = binding.key.iter().filter(|&&column| before.cell(column) == Cell::Absent).collect();
        unnamed.into_iter().for_each(|&column| before.set(column, after.cell(column)));
    }
    check_identity(binding, &edit)?;
    let insert = Action::Insert(if_taken(binding, origin));
    let steps = match edit {
        Edit::Insert { .. } => [Some((insert, edit)), None],
        Edit::Delete { .. } => [Some((Action::Delete, edit)), None],
        Edit::Replace { before, after } => {
            [Some((Action::Delete, Edit::Delete { before })), Some((insert, Edit::Insert { after }))]
        }
        Edit::Update { .. } => {
            let assigned = assigned(binding, &edit, cascading)?;
            [(!assigned.is_empty()).then_some((Action::Update(assigned), edit)), None]
        }
    };
    Ok(steps.into_iter().flatten())
}

fn if_taken(binding: &Binding, origin: Origin) -> IfTaken {
    match origin {
        _ if !binding.own => IfTaken::Overwrite,
        Origin::Repair => IfTaken::Overwrite,
        _ if binding.shared && !binding.key_may_collide => IfTaken::AcceptSame,
        // The stream never writes a row before the copy does, so even an identical one is a rival's.
        _ if binding.has_rivals() => IfTaken::Fail,
        Origin::Copy => IfTaken::Overwrite,
        Origin::Stream => IfTaken::Heal,
    }
}

fn assigned(binding: &Binding, edit: &Edit, cascading: bool) -> Result<Vec<usize>> {
    // A session in another time zone can change a stored column alone. Assigning its inputs computes it again.
    let stored = |column: usize| binding.columns[column].detail.stored;
    let recomputed = binding.zoned && (0..binding.columns.len()).any(|column| stored(column) && edit.changes(column));
    // A cascade may have changed a reference since the image was taken.
    let refers =
        |column| binding.constraints.iter().any(|key| key.role == Role::Child && key.columns.contains(&column));
    let input = |column| recomputed && edit.new_cell(column).is_known() && !refers(column);
    let mut assigned: Vec<usize> = binding.writable().filter(|&column| edit.changes(column) || input(column)).collect();

    for group in binding.groups.iter().filter(|group| group.iter().any(|&column| edit.changes(column))) {
        let follows = |&&column: &&usize| {
            let is_settled = binding.columns[column].column.generated || binding.key.contains(&column);
            !(is_settled || edit.changes(column) || cascading && refers(column))
        };
        for &column in group.iter().filter(follows) {
            if edit.new_cell(column) == Cell::Absent {
                return Err(lacks(binding, column, "which `groups` or `write = \"row\"` writes with a changed column"));
            }
            assigned.push(column);
        }
        assigned.sort_unstable();
        assigned.dedup();
    }
    Ok(assigned)
}

/// Without the key, part of an old image could pick some other row.
fn check_identity(binding: &Binding, edit: &Edit) -> Result<()> {
    if binding.identity.is_empty() || edit.before().is_none() || binding.finds_by_key(edit) {
        return Ok(());
    }
    match binding.identity.iter().find(|&&column| !edit.old_cell(column).is_known()) {
        Some(&column) => {
            Err(lacks(binding, column, "and without the target's key its row is known only by its values"))
        }
        None => Ok(()),
    }
}

fn lacks(binding: &Binding, column: usize, need: &str) -> Error {
    let (table, name) = (&binding.table.name, printable(&binding.table.columns[column].name));
    Error::data(format!("a change to {table} lacks the column `{name}`, {need}")).help(match binding.own {
        true => "let every session of the source use binlog_row_image = FULL, and make this change by hand",
        false => "let the plugin give the row's key, or all of its old values",
    })
}
