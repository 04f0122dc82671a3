//! Row images: slices of their event's buffer, with an overlay for the cells written since.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Encoded, Encoding};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell<'a> {
    /// A minimal or no-blob image left it out.
    Absent,
    Null,
    Value(Encoded<'a>),
    /// Edits to the JSON document that the row held before, as the binlog lists them.
    JsonDiff(&'a [u8]),
}

impl Cell<'_> {
    /// Whether the cell says, alone, what the column holds.
    pub fn is_known(&self) -> bool {
        matches!(self, Cell::Null | Cell::Value(_))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Content {
    Absent,
    Null,
    Value(Encoding),
    JsonDiff,
}

/// Where one cell lies. Offsets past the event's bytes continue in the overlay.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub content: Content,
    pub start: u32,
    pub end: u32,
}

impl Slot {
    pub const ABSENT: Self = Self { content: Content::Absent, start: 0, end: 0 };
    pub const NULL: Self = Self { content: Content::Null, start: 0, end: 0 };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    event: Bytes,
    overlay: Vec<u8>,
    slots: Vec<Slot>,
}

impl Row {
    /// The slots must lie inside `event`.
    pub fn over(event: Bytes, slots: Vec<Slot>) -> Self {
        Self { event, overlay: Vec::new(), slots }
    }

    /// A column past the row's end is absent.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'_> {
        let slot = self.slots.get(column).unwrap_or(&Slot::ABSENT);
        match slot.content {
            Content::Absent => Cell::Absent,
            Content::Null => Cell::Null,
            Content::Value(encoding) => Cell::Value(Encoded { encoding, bytes: self.bytes(slot) }),
            Content::JsonDiff => Cell::JsonDiff(self.bytes(slot)),
        }
    }

    #[inline]
    fn bytes(&self, slot: &Slot) -> &[u8] {
        let (start, end) = (slot.start as usize, slot.end as usize);
        match start.checked_sub(self.event.len()) {
            Some(start) => &self.overlay[start..end - self.event.len()],
            None => &self.event[start..end],
        }
    }

    /// Replaces a cell, or adds one past the row's end.
    #[inline]
    pub fn set(&mut self, column: usize, cell: Cell<'_>) {
        let (content, bytes) = match cell {
            Cell::Absent => (Content::Absent, &[][..]),
            Cell::Null => (Content::Null, &[][..]),
            Cell::Value(value) => (Content::Value(value.encoding), value.bytes),
            Cell::JsonDiff(diff) => (Content::JsonDiff, diff),
        };
        if column >= self.slots.len() {
            self.slots.resize(column + 1, Slot::ABSENT);
        }
        // An event is at most 1 GiB and a plugin's output is limited, so the offsets fit.
        let start = (self.event.len() + self.overlay.len()) as u32;
        self.overlay.extend_from_slice(bytes);
        self.slots[column] = Slot { content, start, end: start + bytes.len() as u32 };
    }

    /// Keeps only these cells, in this order. `spare` passes its room on from one row to the next.
    pub fn project(&mut self, columns: &[usize], spare: &mut Vec<Slot>) {
        spare.clear();
        spare.extend(columns.iter().map(|&column| self.slots.get(column).unwrap_or(&Slot::ABSENT)));
        std::mem::swap(&mut self.slots, spare);
    }

    pub fn width(&self) -> usize {
        self.slots.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn has_json_diff(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.content, Content::JsonDiff))
    }

    /// The heap bytes that it keeps alive.
    pub fn weight(&self) -> usize {
        self.event.len() + self.overlay.len() + size_of_val(self.slots.as_slice())
    }
}

/// By what the cells hold, wherever they lie.
impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        (0..self.width().max(other.width())).all(|column| self.cell(column) == other.cell(column))
    }
}

impl<'a> FromIterator<Cell<'a>> for Row {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut row = Self::default();
        for (column, cell) in cells.into_iter().enumerate() {
            row.set(column, cell);
        }
        row
    }
}
