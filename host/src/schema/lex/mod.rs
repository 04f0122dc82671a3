//! Bytes to tokens, by the rules of the session that wrote them.

mod charset;
mod cursor;
mod dialect;
mod token;

pub use charset::Charset;
pub use cursor::{Cursor, Span, unreadable};
pub use dialect::Dialect;
pub use token::{Lexer, Shape};
