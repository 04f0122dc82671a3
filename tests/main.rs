//! Lontra as its users meet it: the binary named by `LONTRA_BIN`, between real servers, under least-grant accounts.
//!
//! Run these with `cargo xtask test`.

mod harness;

mod all_servers;
mod cases;
mod config_reload;
mod conformance;
mod conversions;
mod copy;
mod crashes;
mod ddl;
mod ddl_shards;
mod ddl_views;
mod dialects;
mod differential;
mod docs;
mod drift;
mod failpoints;
mod files;
mod guests;
mod languages;
mod long;
mod mapping;
mod mask;
mod operator;
mod ownership;
mod plugin_test;
mod predicates;
mod previews;
mod processors;
mod recovery;
mod refusals;
mod reload;
mod shards;
mod standard_plugins;
mod start;
mod tls;
mod transactions;
mod verify;
mod weights;
mod writes;
