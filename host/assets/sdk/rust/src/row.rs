//! One row of a slice, as a plugin reads and writes it. No error here quotes a value.

use std::any::type_name;
use std::fmt::Display;

use crate::cells::{Builder, Reader};
use crate::plan::Bound;
use crate::{Error, FromValue, Result, Table, ToValue};

/// A declared column: its name as the [`Plan`](crate::Plan) spells it, or its place among the plan's reads or writes.
pub trait Key: Display + Copy {
    #[doc(hidden)]
    fn find_in(self, names: &[String]) -> Option<usize>;
}

impl Key for &str {
    #[inline]
    fn find_in(self, names: &[String]) -> Option<usize> {
        names.iter().position(|name| name == self)
    }
}

impl Key for &String {
    #[inline]
    fn find_in(self, names: &[String]) -> Option<usize> {
        self.as_str().find_in(names)
    }
}

impl Key for usize {
    #[inline]
    fn find_in(self, names: &[String]) -> Option<usize> {
        (self < names.len()).then_some(self)
    }
}

#[cold]
fn undeclared(column: impl Key, list: &str) -> Error {
    format!("the plan's {list} do not include `{column}`").into()
}

/// One row image.
pub struct Row<'a> {
    pub(crate) plan: &'a Bound,
    pub(crate) columns: &'a [Reader<'a>],
    pub(crate) index: usize,
}

impl<'a> Row<'a> {
    /// Reads a column as an integer, `f64`, `bool`, `&str`, `&[u8]` or [`Value`](crate::Value).
    /// Ask for an `Option` if it may be NULL.
    #[inline]
    pub fn get<T: FromValue<'a>>(&self, column: impl Key) -> Result<T> {
        let place = column.find_in(&self.plan.reads).ok_or_else(|| undeclared(column, "reads"))?;
        let value = self.columns[place].value(self.index);
        T::from_value(value).ok_or_else(|| {
            let (name, held) = (&self.plan.reads[place], value.description());
            format!("`{name}` holds {held}, which does not fit `{}`", type_name::<T>()).into()
        })
    }

    pub fn table(&self) -> &'a Table {
        &self.plan.table
    }
}

/// The new values for one row image.
pub struct Output<'a> {
    pub(crate) names: &'a [String],
    pub(crate) columns: &'a mut [Builder],
    pub(crate) index: usize,
}

impl Output<'_> {
    /// The value must suit the type that the plan gave the column.
    #[inline]
    pub fn set(&mut self, column: impl Key, value: impl ToValue) -> Result<()> {
        let place = column.find_in(self.names).ok_or_else(|| undeclared(column, "writes"))?;
        let (name, builder, value) = (&self.names[place], &mut self.columns[place], value.to_value());
        if builder.len != self.index {
            return Err(format!("`compute` set `{name}` twice").into());
        }
        builder
            .push(value)
            .ok_or_else(|| format!("`{name}` was given {} that its type cannot hold", value.description()).into())
    }
}
