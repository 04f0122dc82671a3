use std::fs;

use sha2::{Digest, Sha256};

use super::*;
use crate::error::Class;

fn file(path: &Path) -> String {
    format!("{{ path = '{}' }}", path.display())
}

#[test]
fn a_bad_file_or_config_is_a_usage_error() {
    let folder = tempfile::tempdir().unwrap();
    let holding = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        file(&folder.path().join(name))
    };
    let whole = fs::read(guest_file("at_least")).unwrap();
    for (plugin, cause) in [
        (file(&folder.path().join("missing.wasm")), "missing.wasm`: cannot read it"),
        (file(folder.path()), "it is not a file"),
        (holding("source.wasm", b"fn main() {}"), "it is not WebAssembly"),
        (holding("cut.wasm", &whole[..whole.len() / 2]), "may be cut short"),
        (holding("module.wasm", b"\0asm\x01\0\0\0"), "it is not a Lontra plugin"),
        (holding("component.wasm", b"\0asm\x0d\0\x01\0"), "it is not a Lontra plugin"),
        (guest("next_major", ""), "exports `lontra:plugin/compute@2.0.0`, which"),
        (guest("at_least", "column = 'age'"), "missing field `least`"),
        ("{ use = 'masc' }".into(), "`masc`"),
        (mask("email = 'Jefe'"), "tables `shop.*`: plugin `mask`: column `email`: this is not a rule"),
    ] {
        let error = try_router(&[plugin], quiet()).err().unwrap();
        assert_eq!(error.class, Class::Usage, "{error}");
        assert_says(&error, &[cause]);
        assert!(!error.to_string().contains("Jefe"));
    }
}

#[test]
fn a_module_that_lost_part_of_its_wit_is_not_taken_for_a_smaller_plugin() {
    let whole = fs::read(guest_file("email_domain")).unwrap();
    // Renaming a section hides it as a cut would, wherever the linker put it.
    let mut unnamed = whole.clone();
    for at in memchr::memmem::find_iter(&whole, b"component-type") {
        if memchr::memmem::find(&whole[at..at + 80], b"sdk-compute").is_some() {
            unnamed[at] = b'_';
        }
    }
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, unnamed).unwrap();
    let error = try_router(&[file(saved.path())], quiet()).err().unwrap();
    assert_says(error, &["exports `lontra:plugin/compute@1.0.0` without its WIT"]);
}

#[test]
fn a_component_runs_like_a_core_module_and_has_its_files_hash() {
    let module = fs::read(guest_file("email_domain")).unwrap();
    let component = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, &component).unwrap();
    let mut router = router(&[file(saved.path()), file(saved.path())]);
    assert_eq!(route(&mut router, &["+ 1 a@x 30"]).unwrap(), ["+ 1 a@x 30 x"]);
    let version = router.version();
    let codes: Vec<_> = version.plugins_of(&version.tables.entries()[0]).map(|(code, _)| code).collect();
    assert!(Arc::ptr_eq(codes[0], codes[1]));
    assert_eq!(codes[0].hash, hex::encode(Sha256::digest(component)));
}

#[test]
fn old_versions_of_a_table_are_forgotten_and_a_held_one_is_not() {
    let mut router = router(&[mask("email = 'redact'")]);
    let held = table("shop", &[("email", text_in("utf8mb4"))]);
    let first = router.first_route(&held).unwrap();
    for _ in 0..200 {
        assert_eq!(route(&mut router, &["+ 1 a 30"]).unwrap(), ["+ 1 *** 30"]);
    }
    assert!(router.fans.len() <= 5, "{} fans", router.fans.len());
    assert!(Arc::ptr_eq(&first.table, &router.first_route(&held).unwrap().table));
    assert_eq!(show(&router.through(changes(&held, [edit("+ a")])).unwrap()[0]), "+ ***");
}

#[test]
fn a_table_that_no_entry_maps_is_an_error() {
    let mut router = router(&[]);
    let elsewhere = std::thread::spawn(move || router.first_route(&table("other", &[("id", INT)])));
    assert_says(elsewhere.join().unwrap().unwrap_err(), &["no entry of the config maps `other.members`"]);
}
