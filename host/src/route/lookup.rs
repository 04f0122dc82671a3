//! Runs the SELECT statements that the config gives a processor, on connections that cannot write.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use mysql_async::consts::{ColumnFlags, ColumnType as Wire};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Statement, Value};
use tokio::runtime::Handle;

use crate::change::{Date, DateTime, Time};
use crate::config::{Endpoint, Lookup, Side};
use crate::error::{Class, Error, Result, printable};
use crate::metrics::lock;
use crate::mysql::{Session, classify};
use crate::sandbox::Lookups;
use crate::sandbox::wit::{self, Answer, Carried, Cells, ColumnType, Rows, TextForm};

const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
const BINARY_CHARSET: u16 = 63;

/// One plugin's lookups. It connects when the first is made.
pub struct ServerLookups {
    statements: BTreeMap<String, Lookup>,
    sources: Vec<Endpoint>,
    target: Endpoint,
    runtime: Handle,
    sessions: Mutex<BTreeMap<Side, Session>>,
}

impl ServerLookups {
    pub fn new(statements: BTreeMap<String, Lookup>, sources: &[Endpoint], target: &Endpoint, runtime: Handle) -> Self {
        Self { statements, sources: sources.to_vec(), target: target.clone(), runtime, sessions: Mutex::default() }
    }

    /// Has the servers read each statement, and runs none.
    pub async fn check(&self) -> Result<()> {
        for (name, lookup) in &self.statements {
            let prepared = async { prepare(&mut self.connect(lookup.on).await?, lookup).await };
            prepared.await.map_err(|error| blame(error, name))?;
        }
        Ok(())
    }

    async fn connect(&self, side: Side) -> Result<Session> {
        let mut opened = Err(Error::transient("there is no server to ask"));
        for endpoint in if side == Side::Source { &self.sources } else { std::slice::from_ref(&self.target) } {
            opened = Session::open(endpoint).await.map_err(|error| error.about(endpoint));
            if opened.is_ok() {
                break;
            }
        }
        let mut session = opened?;
        session.run("SET SESSION TRANSACTION READ ONLY").await.map(|()| session)
    }

    /// The session is kept only after success, since a failure may leave half an answer on it.
    async fn run(&self, lookup: &Lookup, arguments: &Rows, form: TextForm) -> Result<Result<Answer, String>> {
        let kept = lock(&self.sessions).remove(&lookup.on);
        let mut session = if let Some(kept) = kept { kept } else { self.connect(lookup.on).await? };
        let statement = prepare(&mut session, lookup).await?;
        let (wanted, given) = (usize::from(statement.num_params()), arguments.columns.len());
        let answer = if wanted == given {
            Ok(execute(&mut session, &statement, arguments, form).await?)
        } else {
            Err(format!("the lookup takes {wanted} arguments, and was given {given}"))
        };
        lock(&self.sessions).insert(lookup.on, session);
        Ok(answer)
    }
}

impl Lookups for ServerLookups {
    fn query(&self, name: &str, arguments: &Rows, form: TextForm) -> Result<Result<Answer, String>> {
        let Some(lookup) = self.statements.get(name) else { return Ok(Err(no_such_lookup(name))) };
        let timed =
            self.runtime.block_on(async { tokio::time::timeout(MAX_TIME, self.run(lookup, arguments, form)).await });
        let late = || Error::transient(format!("no answer within {MAX_TIME:?}")).help("give it an index to use");
        timed.unwrap_or_else(|_| Err(late())).map_err(|error| blame(error, name))
    }
}

pub fn no_such_lookup(name: &str) -> String {
    format!("there is no lookup `{name}`")
}

fn blame(mut error: Error, name: &str) -> Error {
    error.help.get_or_insert_with(|| "correct the statement in the plugin's `lookups`".into());
    error.about(format_args!("lookup `{}`", printable(name)))
}

/// The driver keeps what it has prepared.
async fn prepare(session: &mut Session, lookup: &Lookup) -> Result<Statement> {
    session.conn.prep(&lookup.sql).await.map_err(classify)
}

async fn execute(session: &mut Session, statement: &Statement, arguments: &Rows, form: TextForm) -> Result<Answer> {
    let mut answer = Answer::of(statement.columns().iter().map(describe).collect(), form);
    let mut bytes = 0;
    for owner in 0..arguments.count {
        let parameters: Vec<_> = arguments.columns.iter().map(|cells| parameter(cells.get(owner as usize))).collect();
        let mut found = session.conn.exec_iter(statement, parameters).await.map_err(without_values)?;
        // The types that were only guessed while the parameters were unknown.
        if owner == 0 {
            answer = Answer::of(found.columns_ref().iter().map(describe).collect(), form);
        }
        while let Some(row) = found.next().await.map_err(without_values)? {
            for ((value, column), cells) in row.unwrap().into_iter().zip(&answer.columns).zip(&mut answer.rows.columns)
            {
                bytes += size_of::<u64>() + push(value, &column.kind, answer.owners.len(), cells)?;
            }
            answer.end_row(owner);
            if bytes > MAX_ANSWER_BYTES {
                return Err(Error::data(format!("it found more than {} MiB", MAX_ANSWER_BYTES >> 20)));
            }
        }
    }
    Ok(answer)
}

/// The server's message may quote an argument, which has not passed the later plugins.
fn without_values(error: mysql_async::Error) -> Error {
    let code = if let mysql_async::Error::Server(failure) = &error { Some(failure.code) } else { None };
    match (classify(error), code) {
        (error, Some(code)) if error.class == Class::Data => Error::data(format!("it failed with error {code}")),
        (error, _) => error,
    }
}

fn parameter(argument: Carried<'_>) -> Value {
    match argument {
        Carried::Null => Value::NULL,
        Carried::Signed(number) => Value::Int(number),
        Carried::Unsigned(number) => Value::UInt(number),
        Carried::Double(number) => Value::Double(number),
        Carried::Text(bytes) | Carried::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
    }
}

fn describe(column: &Column) -> wit::Column {
    let unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let integer = if unsigned { ColumnType::UnsignedInt } else { ColumnType::SignedInt };
    let digits = column.decimals().min(6);
    let kind = match column.column_type() {
        Wire::MYSQL_TYPE_TINY => integer(1),
        Wire::MYSQL_TYPE_SHORT => integer(2),
        Wire::MYSQL_TYPE_INT24 => integer(3),
        Wire::MYSQL_TYPE_LONG => integer(4),
        Wire::MYSQL_TYPE_LONGLONG => integer(8),
        Wire::MYSQL_TYPE_BIT => ColumnType::Bit(column.column_length().clamp(1, 64) as u8),
        Wire::MYSQL_TYPE_YEAR => ColumnType::Year,
        Wire::MYSQL_TYPE_FLOAT => ColumnType::Float,
        Wire::MYSQL_TYPE_DOUBLE => ColumnType::Double,
        Wire::MYSQL_TYPE_NEWDECIMAL => {
            ColumnType::Decimal(wit::DecimalType { precision: 65, scale: column.decimals() })
        }
        Wire::MYSQL_TYPE_DATE => ColumnType::Date,
        Wire::MYSQL_TYPE_TIME => ColumnType::Time(digits),
        Wire::MYSQL_TYPE_DATETIME => ColumnType::Datetime(digits),
        Wire::MYSQL_TYPE_TIMESTAMP => ColumnType::Timestamp(digits),
        Wire::MYSQL_TYPE_JSON => ColumnType::Json,
        Wire::MYSQL_TYPE_GEOMETRY => ColumnType::Geometry,
        Wire::MYSQL_TYPE_VECTOR => ColumnType::Vector,
        _ if column.character_set() == BINARY_CHARSET => ColumnType::Binary,
        _ => ColumnType::Text(wit::TextType { charset: None, collation: None }),
    };
    wit::Column { name: column.name_str().into_owned(), kind, generated: false, attributes: Vec::new() }
}

/// Gives the value's size.
fn push(value: Value, kind: &ColumnType, row: usize, cells: &mut Cells) -> Result<usize> {
    let text;
    let clock = |negative, hour, minute, second, micros| match *kind {
        ColumnType::Time(fsp) | ColumnType::Datetime(fsp) | ColumnType::Timestamp(fsp) => {
            Time { negative, hour, minute, second, micros, fsp }
        }
        _ => Time::default(),
    };
    let carried = match &value {
        Value::NULL => Carried::Null,
        &Value::Int(number) => Carried::Signed(number),
        &Value::UInt(number) => Carried::Unsigned(number),
        &Value::Float(number) => Carried::Double(number.into()),
        &Value::Double(number) => Carried::Double(number),
        Value::Bytes(bytes) if matches!(kind, ColumnType::Bit(_)) => {
            Carried::Unsigned(crate::change::big_endian(bytes).unwrap_or(0))
        }
        Value::Bytes(bytes) => Carried::Bytes(bytes),
        &Value::Date(year, month, day, hour, minute, second, micros) => {
            let (date, time) = (Date { year, month, day }, clock(false, hour.into(), minute, second, micros));
            text = if *kind == ColumnType::Date { date.to_string() } else { DateTime { date, time }.to_string() };
            Carried::Text(text.as_bytes())
        }
        &Value::Time(negative, days, hours, minute, second, micros) => {
            text = clock(negative, (days as u16).saturating_mul(24) + u16::from(hours), minute, second, micros)
                .to_string();
            Carried::Text(text.as_bytes())
        }
    };
    cells.push(row, carried).ok_or_else(|| {
        Error::data("it found values of several types in one column").help("give the column a type with CAST")
    })
}
