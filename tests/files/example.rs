use std::fs;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;

use anyhow::{Result, ensure};
use testbed::wait_until;

use crate::harness::Example;

const KILLS: u32 = 6;
const PRODUCTS: u32 = 20;

fn image(id: u32, version: u32) -> Vec<u8> {
    format!("{id:04}{version:04}").repeat(20_000).into_bytes()
}

#[test]
fn a_reader_that_sees_a_product_always_finds_its_whole_image() -> Result<()> {
    let example = Example::open("product-images", "gallery", "gallery")?;
    let path = |name: &str| example.lontra.folder().join(name);
    example.on_source("schema.sql")?;
    example.on_target("schema.sql")?;
    example.catch_up()?;
    example.on_source("changes.sql")?;
    example.catch_up()?;
    assert_eq!(fs::read(path("mirror/lamp.svg.1"))?, fs::read(path("images/lamp.svg.1"))?);
    assert!(example.spawn(&["status"])?.wait()?.stdout.contains("desk.svg.1"));
    fs::copy(path("images/lamp.svg.1"), path("images/desk.svg.1"))?;
    example.catch_up()?;
    assert!(path("mirror/desk.svg.1").exists());

    let (stop, seen) = (AtomicBool::new(false), AtomicU32::new(0));
    let read = || -> Result<()> {
        let mut target = example.target.connect()?;
        while !stop.load(Ordering::Relaxed) {
            for (id, version) in
                target.rows::<(u32, u32)>("SELECT id, image_version FROM gallery.product WHERE id > 2")?
            {
                let found = fs::read(path(&format!("mirror/{id}/main.{version}"))).ok();
                ensure!(found == Some(image(id, version)), "product {id} is visible without version {version}");
                seen.fetch_max(version, Ordering::Relaxed);
            }
        }
        Ok(())
    };
    let mut source = example.source.connect()?;
    let mut publish = |version: u32| {
        (3..3 + PRODUCTS).try_for_each(|id| {
            fs::create_dir_all(path(&format!("images/{id}")))?;
            fs::write(path(&format!("images/{id}/main.{version}")), image(id, version))?;
            source.run(&format!("REPLACE INTO gallery.product VALUES ({id}, 'x', '{id}/main', {version})"))
        })
    };
    thread::scope(|scope| {
        let reader = scope.spawn(read);
        let written = (1..=KILLS).try_for_each(|round| {
            let _killed_at_the_end = example.spawn(&["run"])?;
            publish(2 * round - 1)?;
            wait_until("the reader sees it", || {
                Ok(seen.load(Ordering::Relaxed) >= 2 * round - 1 || reader.is_finished())
            })?;
            publish(2 * round)
        });
        let caught_up = written.and_then(|()| example.catch_up());
        stop.store(true, Ordering::Relaxed);
        reader.join().expect("the reader does not panic").and(caught_up)
    })?;
    assert_eq!(fs::read_dir(path("mirror/.lontra"))?.count(), 0);
    testbed::compare::same(&example.source, "gallery", &example.target, "gallery")
}
