//! Shows a copy's progress: as bars on a terminal, and otherwise as a line in the log now and then.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::info;

use super::{CopyStatus, Delivery};
use crate::error::{Error, printable};

const LOG_EVERY: Duration = Duration::from_secs(10);
const TOTAL: &str = "{prefix:24!.bold} {wide_bar:.green} {percent:>3}%  {msg:52!}";
const TABLE: &str = "  {prefix:22!} {wide_bar} {percent:>3}%  {msg:52!}";

/// Those of all pipelines, on standard error.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error, for whole lines that are to appear above the bars.
pub struct LogWriter;

impl LogWriter {
    pub fn error(error: &Error) {
        BARS.suspend(|| eprintln!("error: {error}"));
    }
}

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        BARS.suspend(|| std::io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct Display {
    pipeline: String,
    /// Committed in this session.
    rows: u64,
    began: Option<Instant>,
    logged: Instant,
    total: Option<ProgressBar>,
    tables: BTreeMap<String, ProgressBar>,
}

fn bar(template: &str, name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is constant");
    BARS.add(ProgressBar::new(1).with_style(style).with_prefix(printable(name)).with_finish(ProgressFinish::AndClear))
}

impl Display {
    pub fn new(pipeline: &str) -> Self {
        let (pipeline, logged) = (pipeline.to_owned(), Instant::now());
        Self { pipeline, rows: 0, began: None, logged, total: None, tables: BTreeMap::new() }
    }

    /// The rows that the delivery came with are written.
    pub fn acknowledge(&mut self, delivery: Delivery) {
        self.rows += delivery.rows as u64;
        delivery.finished.iter().for_each(|table| info!("copied {table}"));
        match (&delivery.status, self.began.map(|began| began.elapsed())) {
            (Some(status), elapsed) => {
                self.began.get_or_insert_with(Instant::now);
                self.show(status, elapsed);
            }
            (None, None) => {}
            (None, Some(elapsed)) => {
                let rows = self.rows;
                *self = Self::new(&self.pipeline);
                info!("the copy is complete: {rows} rows in {:.1} s", elapsed.as_secs_f64());
            }
        }
        let _ = delivery.committed.send(());
    }

    fn show(&mut self, status: &CopyStatus, elapsed: Option<Duration>) {
        let rate = elapsed.map_or(0.0, |elapsed| self.rows as f64 / elapsed.as_secs_f64());
        let time_left = Duration::try_from_secs_f64(status.rows_left as f64 / rate).ok().map(HumanDuration);
        let pace = time_left.filter(|_| status.tables_left > 0).map(|left| format!("{rate:.0} rows/s, {left} left"));
        if BARS.is_hidden() {
            if elapsed.is_none() || self.logged.elapsed() >= LOG_EVERY {
                self.logged = Instant::now();
                info!("copying: {status}{}", pace.map_or(String::new(), |pace| format!("; {pace}")));
            }
            return;
        }
        let set = |bar: &ProgressBar, rows: u64, estimate: u64, message: String| {
            bar.update(|state| {
                state.set_len(estimate.max(1));
                state.set_pos(rows);
            });
            bar.set_message(message);
        };
        let total = self.total.get_or_insert_with(|| bar(TOTAL, &format!("copying {}", self.pipeline)));
        set(total, self.rows, self.rows + status.rows_left, pace.unwrap_or_else(|| status.to_string()));
        self.tables.retain(|name, _| status.tables.iter().any(|table| table.table == *name));
        for table in &status.tables {
            let bar = self.tables.entry(table.table.clone()).or_insert_with(|| bar(TABLE, &table.table));
            set(bar, table.rows, table.estimate, format!("{} of about {} rows", table.rows, table.estimate));
        }
    }
}
