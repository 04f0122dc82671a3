pub mod change;
pub mod config;
pub mod error;
pub mod schema;
