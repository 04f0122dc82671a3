//! Copies a source's rows to the target while the stream flows, with no lock and no write on the source.
//!
//! ```text
//! capture ─▶ copier ─▶ merge ─▶ route ─▶ plan ─▶ load
//!              ▲
//!           readers
//! ```
//!
//! The copier holds back the stream's changes to rows that are not copied yet (`gate`). It reads chunks from
//! snapshots that lie between two `marks`, brings them up to the high mark (`window`), and puts them into the stream
//! exactly there. A chunk commits together with what is left of its `job`, so each row is written once.

mod copier;
mod display;
mod family;
mod gate;
mod job;
mod key;
mod marks;
mod notebook;
mod read;
mod status;
#[cfg(test)]
mod tests;
mod throttle;
mod window;

pub use copier::{Backlog, Copied, Copier, Delivery, Fed, Part};
pub use display::{Display, LogWriter};
pub use family::Family;
pub use job::{Indexes, Job, Rows};
pub use key::{Key, KeyColumn, Range};
pub use marks::{High, Low};
pub use notebook::{Contents, Notebook};
pub use read::{Layout, Reader, Size, estimates, lists_types, types_of};
pub use status::CopyStatus;
pub use throttle::Throttle;
