//! The model that every stage shares. No I/O.

mod ddl;
mod decimal;
mod edit;
mod row;
mod table;
mod temporal;
mod value;

pub use ddl::{Collation, Ddl, ServerKind, Settings, Statement};
pub use decimal::Decimal;
pub use edit::{Change, Edit, Origin};
pub use row::{Cell, Content, Row, Slot};
pub use table::{Column, ColumnType, Table, TableName};
pub use temporal::{Date, DateTime, Time, fraction_size};
pub use value::{Encoded, Encoding, Value, big_endian, little_endian};
