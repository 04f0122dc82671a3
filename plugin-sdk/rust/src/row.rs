//! One row of a slice, as a plugin reads and writes it. No error here quotes a value.

use std::any::{Any, type_name};
use std::fmt::Display;

use crate::cells::{Builder, Reader, bit};
use crate::plan::Bound;
use crate::{Error, FromValue, Result, Table, ToValue, Value};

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
pub(crate) fn undeclared(column: impl Key, list: &str) -> Error {
    format!("the plan's {list} do not include `{column}`").into()
}

/// One row image.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(crate) plan: &'a Bound,
    pub(crate) columns: &'a [Reader],
    pub(crate) index: usize,
}

impl<'a> Row<'a> {
    /// Reads a column as an integer, `f64`, `bool`, `&str`, `&[u8]` or [`Value`].
    /// Ask for an `Option` if it may be NULL.
    #[inline]
    pub fn get<T: FromValue<'a>>(&self, column: impl Key) -> Result<T> {
        let place = column.find_in(&self.plan.reads).ok_or_else(|| undeclared(column, "reads"))?;
        let cells = &self.columns[place];
        if bit(&cells.absent, self.index) {
            return Err(self.absent(place));
        }
        let value = cells.value(self.index);
        T::from_value(value).ok_or_else(|| self.misfit(place, value, type_name::<T>()))
    }

    /// Whether the image holds the column. Only [`Plan::partial_images`](crate::Plan::partial_images) lets one be absent.
    #[inline]
    pub fn has(&self, column: impl Key) -> Result<bool> {
        let place = column.find_in(&self.plan.reads).ok_or_else(|| undeclared(column, "reads"))?;
        Ok(!bit(&self.columns[place].absent, self.index))
    }

    /// What the plan kept for this table by [`Plan::with_state`](crate::Plan::with_state).
    #[inline]
    pub fn state<T: Any>(&self) -> Result<&'a T> {
        self.plan.state()
    }

    #[cold]
    fn absent(&self, place: usize) -> Error {
        format!("this partial row image lacks `{}`: ask `has` first", self.plan.reads[place]).into()
    }

    #[cold]
    fn misfit(&self, place: usize, value: Value, wanted: &str) -> Error {
        format!("`{}` holds {}, which does not fit `{wanted}`", self.plan.reads[place], value.description()).into()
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
        builder.push(value).ok_or_else(|| cannot_hold(name, value))
    }
}

#[cold]
pub(crate) fn cannot_hold(column: &str, value: Value) -> Error {
    format!("`{column}` was given {} that its type cannot hold", value.description()).into()
}

/// The files that a row image refers to.
pub struct Files {
    pub(crate) owners: Vec<u32>,
    pub(crate) paths: Builder,
    pub(crate) index: usize,
}

impl Files {
    /// The path lies below the pipeline's roots, with `/` between folders.
    #[inline]
    pub fn add(&mut self, path: impl AsRef<str>) {
        self.owners.push(self.index as u32);
        self.paths.push(Value::Text(path.as_ref()));
    }
}
