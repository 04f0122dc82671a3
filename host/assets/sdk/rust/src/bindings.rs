//! The WIT as Rust. Each exported interface has a world of its own, so a plugin exports only what it implements.

wit_bindgen::generate!({
    path: "wit",
    inline: "package lontra:sdk-imports; world imports {
        import lontra:plugin/types@1.0.0;
        import lontra:plugin/log@1.0.0;
        import lontra:plugin/counter@1.0.0;
        import lontra:plugin/lookup@1.0.0;
    }",
    generate_all,
    generate_unused_types: true,
    additional_derives: [PartialEq],
});

pub mod setup {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-setup; world only-setup { export lontra:plugin/setup@1.0.0; }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_setup",
        default_bindings_module: "::lontra_plugin::bindings::setup",
    });
    pub use exports::lontra::plugin::setup::Guest;
}

pub mod filter {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-filter; world only-filter { export lontra:plugin/filter@1.0.0; }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_filter",
        default_bindings_module: "::lontra_plugin::bindings::filter",
    });
    pub use exports::lontra::plugin::filter::Guest;
}

pub mod compute {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-compute; world only-compute { export lontra:plugin/compute@1.0.0; }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_compute",
        default_bindings_module: "::lontra_plugin::bindings::compute",
    });
    pub use exports::lontra::plugin::compute::{Columns, Guest};
}

pub mod processor {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-processor; world only-processor { export lontra:plugin/processor@1.0.0; }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_processor",
        default_bindings_module: "::lontra_plugin::bindings::processor",
    });
    pub use exports::lontra::plugin::processor::*;
}

pub mod file_resolver {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-file-resolver; world only-file-resolver {
            export lontra:plugin/file-resolver@1.0.0;
        }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_file_resolver",
        default_bindings_module: "::lontra_plugin::bindings::file_resolver",
    });
    pub use exports::lontra::plugin::file_resolver::{Files, Guest};
}

pub mod field_groups {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-field-groups; world only-field-groups {
            export lontra:plugin/field-groups@1.0.0;
        }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_field_groups",
        default_bindings_module: "::lontra_plugin::bindings::field_groups",
    });
    pub use exports::lontra::plugin::field_groups::Guest;
}

pub mod view {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package lontra:sdk-view; world only-view { export lontra:plugin/view@1.0.0; }",
        with: { "lontra:plugin/types@1.0.0": crate::bindings::lontra::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_view",
        default_bindings_module: "::lontra_plugin::bindings::view",
    });
    pub use exports::lontra::plugin::view::{Guest, PassedColumn, Projection};
}

pub use lontra::plugin::types;
