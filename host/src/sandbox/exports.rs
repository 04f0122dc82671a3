//! The interfaces that a plugin exports: found once in its code, then loaded into each instance.

use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Result, Store};

use super::bindings::exports::lontra::plugin::{compute, field_groups, file_resolver, filter, processor, setup, view};
use super::instance::State;

macro_rules! optional_interfaces {
    ($($module:ident $name:literal),+) => {
        /// What a plugin may export beside `setup`, in the order in which they run.
        pub const JOBS: &[&str] = &[$($name),+];

        pub struct Indices {
            setup: setup::GuestIndices,
            $($module: Option<$module::GuestIndices>),+
        }

        pub struct Exports {
            pub setup: setup::Guest,
            $(pub $module: Option<$module::Guest>),+
        }

        impl Indices {
            pub fn find(linked: &InstancePre<State>, exported: &[&str]) -> Result<Self> {
                Ok(Self {
                    setup: setup::GuestIndices::new(linked)?,
                    $($module: exported.contains(&$name).then(|| $module::GuestIndices::new(linked)).transpose()?),+
                })
            }

            /// Only this checks the functions' types.
            pub fn load(&self, store: &mut Store<State>, instance: &Instance) -> Result<Exports> {
                Ok(Exports {
                    setup: self.setup.load(&mut *store, instance)?,
                    $($module: self.$module.as_ref().map(|found| found.load(&mut *store, instance)).transpose()?),+
                })
            }
        }
    };
}

optional_interfaces!(
    filter "filter",
    compute "compute",
    processor "processor",
    file_resolver "file-resolver",
    field_groups "field-groups",
    view "view"
);
