//! A filter that calls the WASI function which each row's `email` names, and keeps the row if that was granted.
#![cfg(target_arch = "wasm32")]

use lontra_plugin::{Filter, Plan, Result, Row, Table};
use wasip2::sockets::network::IpAddressFamily::Ipv4;
use wasip2::{cli, clocks, filesystem, random, sockets};

#[derive(serde::Deserialize)]
struct WasiUser {}

impl Filter for WasiUser {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads(["email"]))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(match row.get("email")? {
            "files" => !filesystem::preopens::get_directories().is_empty(),
            "environment" => !cli::environment::get_environment().is_empty(),
            "tcp" => sockets::tcp_create_socket::create_tcp_socket(Ipv4).is_ok(),
            "udp" => sockets::udp_create_socket::create_udp_socket(Ipv4).is_ok(),
            "clock" => clocks::wall_clock::now().seconds > 0,
            "random" => random::random::get_random_bytes(8).len() == 8,
            "sleep" => {
                clocks::monotonic_clock::subscribe_duration(u64::MAX).block();
                clocks::monotonic_clock::subscribe_instant(u64::MAX).block();
                true
            }
            other => cli::stdout::get_stdout().blocking_write_and_flush(format!("{other}\n").as_bytes()).is_ok(),
        })
    }
}

lontra_plugin::export!(WasiUser: Filter);
