//! CREATE TABLE.

use super::column::declare;
use super::names::{Context, Wording};
use super::view::{Fate, View};
use super::writer::{Writer, join, quote_table};
use super::{Job, present};
use crate::change::{ColumnType, Ddl, Statement};
use crate::error::{Error, Result, printable};
use crate::schema::Parsed;
use crate::schema::effect::Creation;
use crate::schema::parse::{Action, ColumnEdit, ColumnSpec, Subject};

impl Job<'_> {
    pub(super) fn create(&mut self, creation: &Creation) -> Result<Vec<Ddl>> {
        let mut steps = Vec::new();
        for view in self.views(&creation.table)?.iter().filter(|view| !view.is_stand_in()) {
            if creation.clears && !view.is_pooled() {
                steps.push(self.drop_on_target(vec![view.name().clone()]));
            }
            let (parsed, statement, defaults) = (self.parsed, self.statement, creation.defaults.as_ref());
            let context = Context { parsed, statement, view, others: &[], defaults };
            let ddl = match &creation.model {
                Some(model) => {
                    let models = self.views_or_names(model)?;
                    self.create_like(&context, &models)?
                }
                None => match self.wording(&context)? {
                    wording if wording.is_plain() && !view.is_pooled() => wording.writer.whole()?,
                    wording => wording.create(parsed, view.is_pooled())?,
                },
            };
            steps.push(Ddl { tables: vec![view.name().clone()], ..ddl });
        }
        Ok(steps)
    }

    fn create_like(&mut self, context: &Context<'_>, models: &[View]) -> Result<Ddl> {
        let (view, known) = (context.view, models.iter().filter(|model| model.is_known));
        let fitting = known.clone().filter(|model| model.has_shape_of(view));
        match fitting.min_by_key(|model| (model.name() != view.name(), model.to.entry != view.to.entry)) {
            Some(model) if view.is_pooled() && model.name() == view.name() => return Ok(Ddl::default()),
            Some(model) if view.is_pooled() => {
                let sql = format!(
                    "CREATE TABLE IF NOT EXISTS {} LIKE {}",
                    quote_table(view.name()),
                    quote_table(model.name())
                );
                return Ok(Writer::new(self.statement).own(sql, Vec::new()));
            }
            Some(model) => {
                let others = [(&model.source.name, model.name().clone())];
                return self.wording(&Context { others: &others, ..*context })?.writer.whole();
            }
            None => {}
        }
        // The statement has no columns to put through the view, but the target may have the whole model.
        let definitions = self.definitions;
        let printed = known.filter(|model| model.is_plain()).find_map(|model| definitions.get(model.name()));
        let printed = printed.ok_or_else(|| {
            Error::data("it is made LIKE a table whose columns reach the target in another way than its own")
                .help("give both tables entries with the same keys; or create it on the target, then run `lontra skip`")
        })?;
        let mut parsed = present::parse(printed)?;
        // LIKE copies no foreign keys, and gives checks new names.
        let writer = Writer::new(printed);
        parsed.clauses.retain(|clause| !writer.read(&clause.span).sees(&["CONSTRAINT"]));
        self.create_from(&parsed, printed, view)
    }

    /// From a definition that a server has printed.
    pub(super) fn create_from(&mut self, parsed: &Parsed, statement: &Statement, view: &View) -> Result<Ddl> {
        let mut wording = self.wording(&Context { parsed, statement, view, others: &[], defaults: None })?;
        specs(parsed).try_for_each(|spec| wording.restore_labels(spec))?;
        Ok(Ddl { tables: vec![view.name().clone()], ..wording.create(parsed, true)? })
    }
}

fn specs(parsed: &Parsed) -> impl Iterator<Item = &ColumnSpec> {
    let edits = match &*parsed.action {
        Action::CreateTable(create) => &create.layout.edits[..],
        _ => &[],
    };
    edits.iter().filter_map(ColumnEdit::spec)
}

impl Wording<'_> {
    fn create(mut self, parsed: &Parsed, if_missing: bool) -> Result<Ddl> {
        let view = self.view;
        let mut columns = vec![Vec::new(); view.columns().len()];
        for spec in specs(parsed) {
            let Some(index) = view.source.column_index(&spec.name) else { continue };
            if let Some((place, text)) = view.places[index].zip(self.column(spec, view.fate(index))?) {
                columns[place] = text;
            }
        }
        for (text, column) in columns.iter_mut().zip(view.columns()).filter(|(text, _)| text.is_empty()) {
            *text = self.writer.encode(&(declare(column, None)? + " NULL"))?;
        }
        if columns.is_empty() {
            return Err(Error::data("all of its columns are withheld").help("put the table in `skip`"));
        }
        let mut tail = Vec::new();
        for clause in &parsed.clauses {
            match clause.subject {
                Subject::Key => columns.extend(self.key(&clause.span)?.map(|key| key.text)),
                Subject::Options => tail.push(self.options(&clause.span)?),
                Subject::Partitioning => tail.extend(self.partitioning(&clause.span)?),
                _ => {}
            }
        }
        let stated = matches!(&*parsed.action, Action::CreateTable(create) if create.if_missing);
        let condition = if if_missing || stated { "IF NOT EXISTS " } else { "" };
        let head = self.writer.encode(&format!("CREATE TABLE {condition}{} (", quote_table(view.name())))?;
        let sql = [head, join(columns, ", "), join(tail, " ")].concat();
        Ok(Ddl { sql, settings: self.writer.settings_of_parts(), ..Ddl::default() })
    }

    /// A server prints each four-byte character of a label as `?`.
    fn restore_labels(&mut self, spec: &ColumnSpec) -> Result<()> {
        let Some(Fate::Passed(column)) = self.view.fate_of(&spec.name) else { return Ok(()) };
        let (printed, mut cursor) = (spec.kind.resolve("utf8mb4", None), self.writer.read(&spec.traits.kind));
        let Some((labels, printed)) = column.kind.labels().zip(printed.labels()) else { return Ok(()) };
        if labels.iter().any(|label| label.contains(ColumnType::UNKNOWN_IN_LABEL)) {
            return Err(Error::data(format!("the source cannot print the labels of `{}`", printable(&spec.name)))
                .help("create the table on the target yourself, with its true ENUM and SET labels"));
        }
        cursor.bump();
        if let Some(list) = cursor.group().filter(|_| printed.iter().any(|label| label.contains('?'))) {
            let quote = |label: &String| format!("'{}'", label.replace('\\', r"\\").replace('\'', "''"));
            self.writer.replace(&list.rest(), labels.iter().map(quote).collect::<Vec<_>>().join(","));
        }
        Ok(())
    }
}
