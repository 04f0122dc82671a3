//! The SQL condition that an operator gives. It runs only in read-only transactions, and is never stored.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Class, Error, Result, printable};
use crate::verify::compare::{Feed, Pair, Side};

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"#).expect("the pattern is constant")
});
/// What could end the condition, hide part of it, write a file or take a lock.
static FORBIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)[;#?'"`\\]|--|/\*|:=|\b(outfile|dumpfile|into|for\s+(update|share)|lock\s+in)\b"#)
        .expect("the pattern is constant")
});

pub struct Condition(String);

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |what: String| {
            Err(Error::usage(format!("the condition {what}"))
                .help("give one expression, such as \"id BETWEEN 1 AND 9\""))
        };
        let bare = QUOTED.replace_all(text, " ");
        let nest = |depth: usize, c| match c {
            '(' => Some(depth + 1),
            ')' => depth.checked_sub(1),
            _ => Some(depth),
        };
        match FORBIDDEN.find(&bare) {
            Some(found) => refuse(format!("may not hold {} outside closed quotes", printable(found.as_str()))),
            None if bare.chars().try_fold(0, nest) != Some(0) => refuse("has a bracket with no partner".to_owned()),
            None if text.trim().is_empty() => refuse("is empty".to_owned()),
            None => Ok(Self(text.to_owned())),
        }
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Whether it names only columns that reach the target as they are. Otherwise it is not even sent there.
    pub(in crate::verify) async fn holds_on_target(&self, pair: &Pair, target: &mut Side) -> Result<bool> {
        let is_altered = |feed: &Feed| {
            let arrives = |index: usize, name: &str| {
                (0..pair.fields.len())
                    .any(|it| feed.carrier(it) == Some(index) && pair.fields[it].column.is_named(name))
            };
            let mut columns = feed.layout.table.columns.iter().enumerate();
            columns.any(|(index, column)| self.mentions(&column.name) && !arrives(index, &column.name))
        };
        if self.mentions("select") || pair.feeds.iter().any(is_altered) {
            return Ok(false);
        }
        match target.try_condition(pair.name(), &self.0).await {
            Err(error) if error.class == Class::Data => Ok(false),
            tried => tried.map(|()| true),
        }
    }

    /// Whether it may name that column. A quoted string that spells the name counts too.
    fn mentions(&self, name: &str) -> bool {
        let (text, name) = (self.0.to_lowercase().replace("``", "`"), name.to_lowercase());
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        text.match_indices(&name)
            .any(|(at, _)| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_expression_is_taken() {
        for text in
            ["id < 5", r"note = 'a;b)\' -- ' AND (`for update` IN (1, 2))", "SUBSTRING(a FROM 1 FOR 2) = 'it''s'"]
        {
            assert!(Condition::parse(text).is_ok(), "{text}");
        }
        let refused = [
            "",
            "1; DELETE FROM t",
            "1) OR (1",
            "1 -- x",
            "1 /*! x */",
            "a = 'open",
            "1 INTO OUTFILE 'f'",
            "id IN (SELECT 1 FROM t FOR\nUPDATE)",
            "(@a := 1)",
        ];
        for text in refused {
            assert!(Condition::parse(text).is_err(), "{text}");
        }
        let condition = Condition::parse("`Email` = 1 AND paid").unwrap();
        assert!(condition.mentions("email") && !condition.mentions("id"));
    }
}
