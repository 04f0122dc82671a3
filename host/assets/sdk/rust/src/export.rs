//! What [`export!`](crate::export!) expands to: the WIT's functions over a plugin's traits.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::bindings::types::{Cells, Reads, Rows};
use crate::bindings::{compute, filter, setup};
use crate::plan::Bound;
use crate::{Compute, Filter, Level, Result, Table};

/// Makes a type the plugin of this crate: `export!(Name: Filter)`, `export!(Name: Compute)` or
/// `export!(Name: Filter + Compute)`. The type is deserialized from the plugin's `config`.
#[macro_export]
macro_rules! export {
    ($plugin:ty: $first:ident $(+ $rest:ident)*) => {
        const _: () = {
            type Exported = $crate::export::Exported<$plugin>;
            $crate::export!(@Setup Exported);
            $crate::export!(@$first Exported);
            $($crate::export!(@$rest Exported);)*
        };
    };
    (@Setup $exported:ident) => { $crate::export!(@interface $exported setup export_setup); };
    (@Filter $exported:ident) => { $crate::export!(@interface $exported filter export_filter); };
    (@Compute $exported:ident) => { $crate::export!(@interface $exported compute export_compute); };
    (@interface $exported:ident $module:ident $export:ident) => {
        #[cfg(target_arch = "wasm32")]
        $crate::bindings::$module::$export!($exported with_types_in $crate::bindings::$module);
        // A native linker refuses the WIT's symbol names, so there the traits are only checked.
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            const fn implements<T: $crate::bindings::$module::Guest>() {}
            implements::<$exported>();
        };
    };
}

pub struct Exported<P>(PhantomData<P>);

#[derive(Default)]
struct Plans(BTreeMap<u32, Option<Bound>>);

impl Plans {
    fn replace(&mut self, id: u32, plan: Option<Bound>) -> Option<&Bound> {
        self.0.insert(id, plan);
        self.0[&id].as_ref()
    }

    fn get(&self, id: u32) -> Result<&Bound> {
        Ok(self.0.get(&id).and_then(Option::as_ref).ok_or("the host sent rows of a table with no plan")?)
    }
}

struct Instance<P> {
    plugin: P,
    filters: Plans,
    computes: Plans,
}

thread_local! {
    static INSTANCE: RefCell<Box<dyn Any>> = RefCell::new(Box::new(()));
}

fn with_instance<P: 'static, T>(call: impl FnOnce(&mut Instance<P>) -> Result<T>) -> Result<T, String> {
    INSTANCE.with_borrow_mut(|instance| {
        call(instance.downcast_mut().ok_or("the host did not call `setup`")?).map_err(|error| error.to_string())
    })
}

impl<P: DeserializeOwned + 'static> setup::Guest for Exported<P> {
    fn configure(config: String) -> Result<(), String> {
        std::panic::set_hook(Box::new(|panic| crate::log(Level::Error, &panic.to_string())));
        let plugin: P = crate::configure(&config).map_err(|error| error.to_string())?;
        INSTANCE.set(Box::new(Instance { plugin, filters: Plans::default(), computes: Plans::default() }));
        Ok(())
    }
}

impl<P: Filter + 'static> filter::Guest for Exported<P> {
    fn plan(id: u32, table: Table) -> Result<Option<Reads>, String> {
        with_instance::<P, _>(|it| {
            Ok(it.filters.replace(id, Bound::for_filter(&it.plugin, table)?).map(Bound::declared_reads))
        })
    }

    fn keep(id: u32, rows: Rows) -> Result<Vec<u32>, String> {
        with_instance::<P, _>(|it| it.filters.get(id)?.keep(&it.plugin, &rows))
    }
}

impl<P: Compute + 'static> compute::Guest for Exported<P> {
    fn plan(id: u32, table: Table) -> Result<Option<compute::Columns>, String> {
        with_instance::<P, _>(|it| {
            Ok(it.computes.replace(id, Bound::for_compute(&it.plugin, table)?).map(Bound::declared_columns))
        })
    }

    fn evaluate(id: u32, rows: Rows) -> Result<Vec<Cells>, String> {
        with_instance::<P, _>(|it| it.computes.get(id)?.evaluate(&it.plugin, &rows))
    }
}
