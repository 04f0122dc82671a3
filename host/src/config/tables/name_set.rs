//! Sets of table names, as automata, so that two entries can be compared before any table exists.

use std::collections::{HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures, pikevm::PikeVM};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, Input, MatchKind};

use super::{Part, Pattern};
use crate::change::TableName;
use crate::error::{Error, Result, printable};

const MAX_REGEX_BYTES: usize = 16 << 10;
const MAX_AUTOMATON_BYTES: usize = 1 << 20;
const MAX_SEARCHED_STATES: usize = 20_000;
/// No name holds it, so it parts the database from the table.
const BOUNDARY: u8 = 0;

#[derive(Debug)]
pub struct NameSet {
    matcher: PikeVM,
    automaton: DFA,
    /// What this set's regex expects between the two names.
    boundary: u8,
    /// What every member starts with, which settles most questions at once.
    prefix: String,
}

impl NameSet {
    pub fn of(pattern: &Pattern) -> Result<Self> {
        let Pattern { database, table } = pattern;
        let prefix = database.exact().map_or_else(|| database.prefix(), |exact| format!("{exact}\0{}", table.prefix()));
        Ok(Self { prefix, ..Self::new(&format!(r"{}\x00{}", database.regex(), table.regex()), BOUNDARY)? })
    }

    pub fn of_database(database: &str) -> Result<Self> {
        Self::of(&Pattern { database: Part::literal(database), table: Part::any() })
    }

    /// The names whose whole `database.table` matches.
    pub fn of_regex(regex: &str) -> Result<Self> {
        if regex.len() > MAX_REGEX_BYTES {
            return Err(too_intricate());
        }
        // Parsed alone and printed back, so that a stray `)` or a comment cannot escape the anchor.
        let parsed = syntax::parse(regex).map_err(|error| {
            let report = error.to_string();
            let fault = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format!("invalid regex: {}", printable(fault)))
                .help(r"write one for the whole of `database.table`, in single quotes: 'shop\.order_\d+'")
        })?;
        if parsed.properties().look_set().contains_word_unicode() {
            return Err(Error::usage(r"a regex cannot use `\b`").help(r"remove it, or write `(?-u:\b)`"));
        }
        Self::new(&parsed.to_string(), b'.')
    }

    fn new(regex: &str, boundary: u8) -> Result<Self> {
        let limits =
            thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES)).which_captures(WhichCaptures::None);
        let nfa = NFA::compiler().configure(limits).build(&format!(r"(?:{regex})\z")).map_err(|_| too_intricate())?;
        // Clearing the cache would void the states that a search holds, so it fails instead.
        let config =
            DFA::config().match_kind(MatchKind::All).cache_capacity(16 << 20).minimum_cache_clear_count(Some(0));
        let automaton = DFA::builder().configure(config).build_from_nfa(nfa.clone()).map_err(|_| too_intricate())?;
        Ok(Self {
            matcher: PikeVM::new_from_nfa(nfa).map_err(|_| too_intricate())?,
            automaton,
            boundary,
            prefix: String::new(),
        })
    }

    pub fn contains(&self, name: &TableName) -> bool {
        let text = [name.database.as_bytes(), &[self.boundary], name.table.as_bytes()].concat();
        text.starts_with(self.prefix.as_bytes())
            && self.matcher.is_match(&mut self.matcher.create_cache(), Input::new(&text).anchored(Anchored::Yes))
    }
}

/// One set's part in a search.
struct Walker<'a> {
    set: &'a NameSet,
    cache: Cache,
    wanted: bool,
}

/// A shortest name that is in every set of `inside` and in none of `outside`, found by walking them in step.
pub fn example(inside: &[&NameSet], outside: &[&NameSet]) -> Result<Option<TableName>> {
    static ANY_NAME: std::sync::LazyLock<Result<NameSet>> =
        std::sync::LazyLock::new(|| NameSet::new(r"[^\x00]+\x00[^\x00]+", BOUNDARY));
    let longest = inside.iter().map(|set| set.prefix.as_str()).max_by_key(|prefix| prefix.len()).unwrap_or_default();
    if !inside.iter().all(|set| longest.starts_with(&set.prefix)) {
        return Ok(None);
    }
    let inside = inside.iter().copied().chain([ANY_NAME.as_ref().map_err(Error::clone)?]);
    let sets = inside.map(|set| (set, true)).chain(outside.iter().map(|&set| (set, false)));
    let mut walkers: Vec<_> =
        sets.map(|(set, wanted)| Walker { set, cache: set.automaton.create_cache(), wanted }).collect();

    let first = walkers.iter_mut().map(Walker::start).collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::from([first.clone()]);
    let mut queue = VecDeque::from([(first, Vec::new())]);
    while let Some((states, text)) = queue.pop_front() {
        let verdicts = walkers.iter_mut().zip(&states).map(|(walker, &state)| walker.is_content(state));
        if !verdicts.collect::<Result<Vec<_>>>()?.contains(&false) {
            let text = String::from_utf8_lossy(&text);
            return Ok(text.split_once(char::from(BOUNDARY)).map(|(database, table)| TableName::new(database, table)));
        }
        // Letters come first, so that the example reads well.
        for byte in (b'a'..=b'z').chain(0..=u8::MAX) {
            let steps = walkers.iter_mut().zip(&states).map(|(walker, &state)| walker.step(state, byte));
            if let Some(next) = steps.collect::<Result<Option<Vec<_>>>>()?
                && seen.insert(next.clone())
            {
                queue.push_back((next, [&text[..], &[byte]].concat()));
            }
        }
        if seen.len() > MAX_SEARCHED_STATES {
            return Err(too_intricate());
        }
    }
    Ok(None)
}

impl Walker<'_> {
    fn start(&mut self) -> Result<LazyStateID> {
        let anchored = start::Config::new().anchored(Anchored::Yes);
        self.set.automaton.start_state(&mut self.cache, &anchored).map_err(|_| too_intricate())
    }

    /// `None` once a wanted set can no longer match.
    fn step(&mut self, state: LazyStateID, byte: u8) -> Result<Option<LazyStateID>> {
        let byte = if byte == BOUNDARY { self.set.boundary } else { byte };
        let next = self.set.automaton.next_state(&mut self.cache, state, byte).map_err(|_| too_intricate())?;
        Ok((!(self.wanted && next.is_dead())).then_some(next))
    }

    /// Whether a name may end here.
    fn is_content(&mut self, state: LazyStateID) -> Result<bool> {
        let end = self.set.automaton.next_eoi_state(&mut self.cache, state).map_err(|_| too_intricate())?;
        Ok(end.is_match() == self.wanted)
    }
}

fn too_intricate() -> Error {
    Error::usage("the table patterns are too intricate to check").help("use simpler patterns, or exact names")
}
