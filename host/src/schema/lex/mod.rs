//! Bytes to tokens, by the rules of the session that wrote them.

mod cursor;
mod dialect;
mod token;

pub use cursor::{Cursor, Span, unreadable};
pub use dialect::{Dialect, is_servers_own};
pub use token::{Lexer, Shape};
