//! Exports every interface, masks `email`, and commits one `fault` in one `call` on one `table`.
//!
//! It goes around the SDK, to break the WIT's rules. A call that gets rows is faulty only for the id 2.
#![cfg(target_arch = "wasm32")]

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::hint::black_box;

use lontra_plugin::bindings::types::*;
use lontra_plugin::bindings::{compute, field_groups, file_resolver, filter, processor, setup, view};
use lontra_plugin::{Level, log};
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags};
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, tcp_create_socket};

const HUGE: usize = 129 << 20;

#[derive(Clone, serde::Deserialize)]
struct Hostile {
    table: String,
    call: String,
    fault: String,
    /// The test's own file and loopback port.
    path: String,
    port: u16,
}

thread_local! {
    static CONFIG: OnceCell<Hostile> = const { OnceCell::new() };
    static TABLES: RefCell<BTreeMap<(&'static str, u32), String>> = RefCell::default();
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}

fn truncate(folder: &Descriptor, path: &str) -> bool {
    folder.open_at(PathFlags::empty(), path, OpenFlags::TRUNCATE, DescriptorFlags::WRITE).is_ok()
}

fn connect(port: u16) -> Option<()> {
    let socket = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).ok()?;
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    socket.start_connect(&instance_network::instance_network(), address).ok()?;
    socket.subscribe().block();
    socket.finish_connect().ok().map(drop)
}

/// Commits a fault that any call can. Gives the name of one that is the caller's to commit, or an empty one.
fn misbehave(call: &str, table: &str) -> Result<String, String> {
    let config = CONFIG.with(|config| config.get().cloned()).filter(|it| it.call == call && it.table == table);
    let Some(Hostile { fault, path, port, .. }) = config else { return Ok(String::new()) };
    let flood = || log(Level::Warn, &"flood".repeat(1_000));
    match fault.as_str() {
        "loop" => while black_box(true) {},
        "memory" => loop {
            black_box(Vec::<u8>::with_capacity(32 << 20)).leak();
        },
        "stack" => drop(black_box(recurse(0).to_string())),
        "flood" => loop {
            flood();
        },
        "file" => {
            let folders = wasip2::filesystem::preopens::get_directories();
            let opens = |(folder, name): &(Descriptor, String)| {
                truncate(folder, path.strip_prefix(name).unwrap_or(&path).trim_start_matches('/'))
            };
            folders.iter().any(opens).then_some(()).ok_or("the file was refused")?;
        }
        // SAFETY: none. The host must refuse a handle that it never gave.
        "forged-file" => drop(truncate(&unsafe { Descriptor::from_handle(3) }, &path).to_string()),
        "socket" => connect(port).ok_or("the socket was refused")?,
        _ => {}
    }
    Ok(fault)
}

/// Reads `id`.
fn plan(interface: &'static str, id: u32, table: &Table) -> Result<Reads, String> {
    TABLES.with_borrow_mut(|tables| tables.insert((interface, id), table.name.table.clone()));
    let columns = match misbehave(&format!("{interface}.plan"), &table.name.table)?.as_str() {
        "malformed" => vec![99],
        "huge" => vec![0; HUGE / 4],
        _ => vec![0],
    };
    Ok(Reads { columns, text_form: TextForm::Packed })
}

fn on_rows(interface: &'static str, id: u32, ids: &Cells) -> Result<String, String> {
    if !matches!(&ids.values, Values::Signed(ids) if ids.contains(&2)) {
        return Ok(String::new());
    }
    misbehave(interface, &TABLES.with_borrow(|tables| tables[&(interface, id)].clone()))
}

fn all(count: usize) -> Vec<u32> {
    (0..count).step_by(32).map(|first| u32::MAX >> 32_usize.saturating_sub(count - first)).collect()
}

fn huge_text(count: usize) -> Values {
    Values::Text(Packed { offsets: [vec![0; count], vec![HUGE as u32]].concat(), data: vec![0; HUGE] })
}

impl setup::Guest for Hostile {
    fn configure(config: String) -> Result<(), String> {
        let config = lontra_plugin::configure(&config).map_err(|error| error.to_string())?;
        CONFIG.with(|cell| cell.set(config)).map_err(|_| "it was set up twice".into())
    }
}

impl filter::Guest for Hostile {
    fn plan(id: u32, table: Table) -> Result<Option<Reads>, String> {
        plan("filter", id, &table).map(Some)
    }

    fn keep(id: u32, rows: Rows) -> Result<Vec<u32>, String> {
        Ok(match on_rows("filter", id, &rows.columns[0])?.as_str() {
            "malformed" => Vec::new(),
            "huge" => vec![0; HUGE / 4],
            _ => all(rows.count as usize),
        })
    }
}

impl compute::Guest for Hostile {
    fn plan(id: u32, table: Table) -> Result<Option<compute::Columns>, String> {
        let writes = vec![WrittenColumn { name: "email".into(), kind: ColumnType::TEXT }];
        Ok(Some(compute::Columns { reads: plan("compute", id, &table)?, writes }))
    }

    fn evaluate(id: u32, rows: Rows) -> Result<Vec<Cells>, String> {
        let values = match on_rows("compute", id, &rows.columns[0])?.as_str() {
            "malformed" => Values::Strings(Vec::new()),
            "huge" => huge_text(rows.count as usize),
            _ => Values::Strings(vec!["masked".into(); rows.count as usize]),
        };
        Ok(vec![Cells { values, nulls: Vec::new() }])
    }
}

impl processor::Guest for Hostile {
    fn plan(id: u32, table: Table) -> Result<Option<processor::Needs>, String> {
        let (reads, writes, other_tables) = (plan("processor", id, &table)?, Vec::new(), Vec::new());
        Ok(Some(processor::Needs { reads, writes, other_tables, every_change: true, partial_images: false }))
    }

    fn process(id: u32, changes: processor::Changes) -> Result<processor::Outcome, String> {
        let inputs = match on_rows("processor", id, &changes.after[0].cells)?.as_str() {
            "malformed" => vec![u32::MAX],
            "huge" => vec![0; HUGE / 4],
            _ => Vec::new(),
        };
        let kinds = vec![processor::ChangeKind::Insert; inputs.len().min(1)];
        let emitted = processor::Emitted { destination: None, inputs, kinds, before: Vec::new(), after: Vec::new() };
        Ok(processor::Outcome { passed: all(changes.kinds.len()), emitted: vec![emitted] })
    }
}

impl file_resolver::Guest for Hostile {
    fn plan(id: u32, table: Table) -> Result<Option<Reads>, String> {
        let is_tested = CONFIG.with(|config| config.get().is_some_and(|it| it.call.starts_with("file-resolver")));
        plan("file-resolver", id, &table).map(|reads| is_tested.then_some(reads))
    }

    fn resolve(id: u32, rows: Rows) -> Result<file_resolver::Files, String> {
        let (owners, paths) = match on_rows("file-resolver", id, &rows.columns[0])?.as_str() {
            "malformed" => (vec![0], Values::Strings(Vec::new())),
            "huge" => (vec![0], huge_text(1)),
            _ => (Vec::new(), Values::Strings(Vec::new())),
        };
        Ok(file_resolver::Files { owners, paths })
    }
}

impl field_groups::Guest for Hostile {
    fn plan(table: Table) -> Result<Vec<Vec<u32>>, String> {
        Ok(vec![plan("field-groups", 0, &table)?.columns])
    }
}

impl view::Guest for Hostile {
    fn plan(table: Table) -> Result<Option<view::Projection>, String> {
        let (source, name) = match misbehave("view.plan", &table.name.table)?.as_str() {
            "malformed" => (99, "id".into()),
            "huge" => (0, "x".repeat(HUGE)),
            _ => return Ok(None),
        };
        let columns = vec![view::PassedColumn { source, name, kind: None }];
        Ok(Some(view::Projection { target: table.target, columns }))
    }
}

setup::export_setup!(Hostile);
filter::export_filter!(Hostile);
compute::export_compute!(Hostile);
processor::export_processor!(Hostile);
file_resolver::export_file_resolver!(Hostile);
field_groups::export_field_groups!(Hostile);
view::export_view!(Hostile);
