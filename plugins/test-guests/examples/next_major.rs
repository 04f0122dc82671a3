//! Built for a major version of the WIT that the host does not know.
#![cfg(target_arch = "wasm32")]

wit_bindgen::generate!({
    inline: "package lontra:plugin@2.0.0; interface compute { run: func(); } world next { export compute; }",
});

struct Next;

impl exports::lontra::plugin::compute::Guest for Next {
    fn run() {}
}

export!(Next);
