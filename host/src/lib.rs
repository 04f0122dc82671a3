pub mod change;
pub mod error;
