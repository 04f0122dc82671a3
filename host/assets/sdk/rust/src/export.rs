//! What [`export!`](crate::export!) expands to: the WIT's functions over a plugin's traits.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::bindings::types::{Cells, Reads, Rows};
use crate::bindings::{compute, field_groups, file_resolver, filter, processor, setup, view};
use crate::cells::Slice;
use crate::change::Changes;
use crate::plan::Bound;
use crate::{Compute, FieldGroups, FileResolver, Filter, Level, Processor, Result, Table, View};

/// Makes a type the plugin of this crate, with the traits that it exports: `export!(Name: Filter + Compute)`.
/// The type is deserialized from the plugin's `config`.
///
/// List each [`Counter`](crate::Counter) after the traits: `export!(Name: Filter, counters = [DROPPED])`.
#[macro_export]
macro_rules! export {
    ($plugin:ty: $first:ident $(+ $rest:ident)* $(, counters = [$($counter:path),* $(,)?])?) => {
        const _: () = {
            type Exported = $crate::export::Exported<$plugin>;
            struct ExportedSetup;
            impl $crate::bindings::setup::Guest for ExportedSetup {
                fn configure(config: ::std::string::String) -> ::std::result::Result<(), ::std::string::String> {
                    $($($counter.declare()?;)*)?
                    <Exported as $crate::bindings::setup::Guest>::configure(config)
                }
            }
            $crate::export!(@Setup ExportedSetup);
            $crate::export!(@$first Exported);
            $($crate::export!(@$rest Exported);)*
        };
    };
    (@Setup $exported:ident) => { $crate::export!(@interface $exported setup export_setup); };
    (@Filter $exported:ident) => { $crate::export!(@interface $exported filter export_filter); };
    (@Compute $exported:ident) => { $crate::export!(@interface $exported compute export_compute); };
    (@Processor $exported:ident) => { $crate::export!(@interface $exported processor export_processor); };
    (@FileResolver $exported:ident) => { $crate::export!(@interface $exported file_resolver export_file_resolver); };
    (@FieldGroups $exported:ident) => { $crate::export!(@interface $exported field_groups export_field_groups); };
    (@View $exported:ident) => { $crate::export!(@interface $exported view export_view); };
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
    processors: Plans,
    resolvers: Plans,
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
        let (filters, computes, processors, resolvers) = Default::default();
        INSTANCE.set(Box::new(Instance { plugin, filters, computes, processors, resolvers }));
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
        with_instance::<P, _>(|it| it.filters.get(id)?.keep(&it.plugin, &Slice::new(rows)?))
    }
}

impl<P: Compute + 'static> compute::Guest for Exported<P> {
    fn plan(id: u32, table: Table) -> Result<Option<compute::Columns>, String> {
        with_instance::<P, _>(|it| {
            Ok(it.computes.replace(id, Bound::for_compute(&it.plugin, table)?).map(Bound::declared_columns))
        })
    }

    fn evaluate(id: u32, rows: Rows) -> Result<Vec<Cells>, String> {
        with_instance::<P, _>(|it| it.computes.get(id)?.evaluate(&it.plugin, &Slice::new(rows)?))
    }
}

impl<P: Processor + 'static> processor::Guest for Exported<P> {
    fn plan(id: u32, table: Table) -> Result<Option<processor::Needs>, String> {
        with_instance::<P, _>(|it| {
            Ok(it.processors.replace(id, Bound::for_processor(&it.plugin, table)?).map(Bound::declared_needs))
        })
    }

    fn process(id: u32, changes: processor::Changes) -> Result<processor::Outcome, String> {
        with_instance::<P, _>(|it| it.processors.get(id)?.process(&it.plugin, &Changes::new(changes)?))
    }
}

impl<P: FileResolver + 'static> file_resolver::Guest for Exported<P> {
    fn plan(id: u32, table: Table) -> Result<Option<Reads>, String> {
        with_instance::<P, _>(|it| {
            Ok(it.resolvers.replace(id, Bound::for_resolver(&it.plugin, table)?).map(Bound::declared_reads))
        })
    }

    fn resolve(id: u32, rows: Rows) -> Result<file_resolver::Files, String> {
        with_instance::<P, _>(|it| it.resolvers.get(id)?.resolve(&it.plugin, &Slice::new(rows)?))
    }
}

impl<P: FieldGroups + 'static> field_groups::Guest for Exported<P> {
    fn plan(table: Table) -> Result<Vec<Vec<u32>>, String> {
        with_instance::<P, _>(|it| it.plugin.groups(&table)?.iter().map(|group| table.indexes(group)).collect())
    }
}

impl<P: View + 'static> view::Guest for Exported<P> {
    fn plan(table: Table) -> Result<Option<view::Projection>, String> {
        with_instance::<P, _>(|it| it.plugin.view(&table)?.finish().map(Some))
    }
}
