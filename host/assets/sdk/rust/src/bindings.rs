//! The WIT as Rust. Each exported interface has a world of its own, so a plugin exports only what it implements.

wit_bindgen::generate!({
    path: "wit",
    inline: "package lontra:sdk-imports; world imports {
        import lontra:plugin/types@1.0.0;
        import lontra:plugin/log@1.0.0;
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

pub use lontra::plugin::types;
