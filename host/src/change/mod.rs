//! The model that every stage shares. No I/O.

mod batch;
mod catalog;
mod charset;
mod convert;
mod ddl;
mod decimal;
mod edit;
pub mod json;
mod number;
mod position;
mod route;
mod row;
mod row_set;
mod table;
mod temporal;
mod txn;
mod value;
mod write;

pub use batch::{Batch, Fault, Note, Obstacle, Prepared, Progress, TemporaryTable, Txn};
pub use catalog::{ColumnDetail, Described, Fit, ForeignKey, IndexPart, Reaction, UniqueIndex};
pub use charset::Charset;
pub use convert::Converted;
pub use ddl::{Collation, Ddl, ServerKind, Settings, Statement};
pub use decimal::Decimal;
pub use edit::{Change, Edit, Origin};
pub use number::Number;
pub use position::{BinlogFile, Gtids, Place, Position};
pub use route::{FileUse, Route, Rules};
pub use row::{Cell, Content, Row, Slot};
pub use row_set::RowSet;
pub use table::{Column, ColumnType, Table, TableName};
pub use temporal::{Date, DateTime, Time, fraction_size};
pub use txn::{Series, Tag, TxnId, TxnSet};
pub use value::{Encoded, Encoding, Value, big_endian, little_endian};
pub use write::{Action, Binding, BoundColumn, Constraint, IfTaken, Role, Write};
