//! TOML values that know their key and their line.
//!
//! The document is walked by hand because serde's errors quote the values that they refuse.

use std::ops::RangeInclusive;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::variables::{self, Environment};
use super::{nearest, quoted, shown_path, unsupported};
use crate::error::{Error, Result, printable};

pub struct Document<'a> {
    path: &'a Path,
    line_starts: Vec<usize>,
    root: DeValue<'a>,
    environment: Environment,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    /// An array's items have the array's key.
    pub key: &'a str,
    offset: usize,
    pub value: &'a DeValue<'a>,
}

/// A table with no unknown key.
pub struct Section<'a> {
    node: Node<'a>,
    members: Vec<Node<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &'a Path, environment: Environment) -> Result<Self> {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut document = Self { path, line_starts, root: DeValue::Boolean(false), environment };
        let root = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.split('\n').nth(document.line(offset) - 1).unwrap_or_default();
            let help = match line.chars().find(|c| "\u{A0}\u{200B}\u{3000}“”‘’".contains(*c)) {
                Some(pasted) => {
                    format!("the line has U+{:04X}; retype it with plain spaces and quotes", u32::from(pasted))
                }
                None => "put text in quotes ('single' ones if it has a backslash), and give each key once".to_owned(),
            };
            Error::usage(format!("invalid TOML: {}", printable(error.message())))
                .about(document.place(offset))
                .help(help)
        })?;
        document.root = DeValue::Table(root.into_inner());
        Ok(document)
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { document: self, key: "", offset: 0, value: &self.root }
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", shown_path(self.path), self.line(offset))
    }

    fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

impl<'a> Node<'a> {
    /// `FILE:LINE`
    pub fn place(&self) -> String {
        self.document.place(self.offset)
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(self.place())
    }

    pub fn must_be(&self, what: &str) -> Error {
        self.blame(Error::usage(format!("{} has a value that it cannot take", quoted(self.key))))
            .help(format!("make it {what}"))
    }

    pub fn unsupported(&self) -> Error {
        self.blame(unsupported(quoted(self.key)).help("remove it"))
    }

    /// What relative paths start from.
    pub fn folder(&self) -> &'a Path {
        self.document.path.parent().unwrap_or(Path::new(""))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        (self.document.environment)(name).ok()
    }

    /// Reads a string as typed, with the means to expand its variables.
    pub fn template<T>(&self, read: impl FnOnce(&str, Environment) -> Result<T>) -> Result<T> {
        let text = self.value.as_str().ok_or_else(|| self.must_be("a string in quotes"))?;
        read(text, self.document.environment).map_err(|error| self.blame(error.about(quoted(self.key))))
    }

    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        self.template(|text, environment| parse(&variables::expand(text, environment)?))
    }

    pub fn string(&self) -> Result<String> {
        self.template(variables::expand)
    }

    pub fn boolean(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.must_be("`true` or `false`, without quotes"))
    }

    /// A string of digits also serves, so that a number can come from a variable.
    pub fn integer(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let number = match self.value {
            DeValue::Integer(number) => u64::from_str_radix(number.as_str(), number.radix()).ok(),
            DeValue::String(_) => self.string()?.parse().ok(),
            _ => None,
        };
        number
            .filter(|number| range.contains(number))
            .ok_or_else(|| self.must_be(&format!("a whole number from {} to {}", range.start(), range.end())))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.value.is_str().then(|| self.string()).transpose()?.unwrap_or_default();
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            self.must_be(&choices.iter().map(|(name, _)| format!("\"{name}\"")).collect::<Vec<_>>().join(" or "))
        })
    }

    /// An array's items. Any other value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Some(items) = self.value.as_array() else { return vec![*self] };
        items.iter().map(|item| Self { offset: item.span().start, value: item.get_ref(), ..*self }).collect()
    }

    /// A table's values, in the order of the file.
    pub fn members(&self) -> Result<Vec<Self>> {
        let table = self.value.as_table().ok_or_else(|| self.must_be("a table of keys and values"))?;
        let mut members: Vec<_> = table
            .iter()
            .map(|(key, value)| Self { key: key.get_ref(), offset: key.span().start, value: value.get_ref(), ..*self })
            .collect();
        members.sort_by_key(|member| member.offset);
        Ok(members)
    }

    pub fn table(&self, keys: &[&str]) -> Result<Section<'a>> {
        let members = self.members()?;
        if let Some(unknown) = members.iter().find(|member| !keys.contains(&member.key)) {
            let help =
                format!("the nearest valid key is `{}`; valid here: {}", nearest(unknown.key, keys), keys.join(", "));
            return Err(unknown.blame(Error::usage(format!("unknown key {}", quoted(unknown.key))).help(help)));
        }
        Ok(Section { node: *self, members })
    }
}

impl<'a> Section<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.members.iter().find(|member| member.key == key).copied()
    }

    pub fn read<T>(&self, key: &str, read: impl FnOnce(&Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn items(&self, key: &str) -> Vec<Node<'a>> {
        self.get(key).map_or(Vec::new(), |list| list.items())
    }

    pub fn require(&self, key: &str, example: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| {
            let cause = format!("{} lacks `{key}`", quoted(self.node.key));
            self.node.blame(Error::usage(cause).help(format!("add `{key} = {example}`")))
        })
    }

    /// For a key of which only the default is supported.
    pub fn refuse_unless(&self, key: &str, is_default: impl FnOnce(&Node<'a>) -> Result<bool>) -> Result<()> {
        match self.get(key) {
            Some(node) if !is_default(&node)? => Err(node.unsupported()),
            _ => Ok(()),
        }
    }

    pub fn refuse_unless_empty(&self, keys: &[&str]) -> Result<()> {
        let is_empty = |node: &Node| Ok(node.items().is_empty() || node.value.as_table().is_some_and(|t| t.is_empty()));
        keys.iter().try_for_each(|key| self.refuse_unless(key, is_empty))
    }
}
