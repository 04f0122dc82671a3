//! Counts events for the daemon's metrics.

use std::sync::OnceLock;

use crate::bindings::lontra::plugin::counter;

/// A counter, which is a `static` that [`export!`](crate::export!) lists.
///
/// ```
/// use lontra_plugin::{Counter, testing};
///
/// static DROPPED: Counter = Counter::new("dropped");
///
/// DROPPED.add(2);
/// assert_eq!(testing::counted(&DROPPED), 2);
/// ```
#[derive(Debug)]
pub struct Counter {
    pub(crate) name: &'static str,
    id: OnceLock<u32>,
}

impl Counter {
    /// The name is made of lower-case ASCII letters, digits and `_`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, id: OnceLock::new() }
    }

    /// A call that the daemon repeats counts again.
    #[inline]
    pub fn add(&self, amount: u64) {
        if cfg!(target_arch = "wasm32") {
            let Some(&id) = self.id.get() else { panic!("`export!` does not list the counter `{}`", self.name) };
            counter::add(id, amount);
        } else {
            crate::testing::host::count(self.name, amount);
        }
    }

    #[doc(hidden)]
    pub fn declare(&self) -> Result<(), String> {
        let id = counter::declare(self.name)?;
        self.id.get_or_init(|| id);
        Ok(())
    }
}
