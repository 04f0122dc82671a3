//! Runs DDL in a session like the source's.

use std::sync::LazyLock;

use mysql_async::prelude::Queryable;
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::change::{Ddl, ServerKind, Settings};
use crate::error::{Class, Error, Result};
use crate::mysql::catalog::show_create;
use crate::mysql::{Session, ZONE_SAMPLES, classify, quote_name, quote_table, quote_text};

/// The bits of `sql_mode` that every supported server numbers alike.
const COMMON_MODES: u64 = 0b1110_0111_1111_1000_0000_0000_1110_1111;
const MYSQL_TIME_TRUNCATE_FRACTIONAL: u64 = 1 << 32;

static COUNTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" AUTO_INCREMENT=\d+").expect("the pattern is constant"));

pub async fn fingerprint(session: &mut Session, ddl: &Ddl) -> Result<String> {
    let mut hasher = Sha256::new();
    if let Some(database) = &ddl.database {
        hasher.update(show_create(session, &format!("DATABASE {}", quote_name(database))).await?.unwrap_or_default());
    }
    for table in ddl.tables.iter().map(quote_table) {
        let Some(definition) = show_create(session, &format!("TABLE {table}")).await? else { continue };
        // The counter moves without DDL.
        hasher.update(COUNTER.replace(&definition, "").as_bytes());
        if ddl.moves_rows_only {
            let (_, sum): (String, Option<u64>) = session.one(&format!("CHECKSUM TABLE {table}")).await?;
            hasher.update(sum.unwrap_or(0).to_le_bytes());
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

pub async fn run(session: &mut Session, ddl: &Ddl) -> Result<()> {
    if let Some(database) = ddl.database.as_ref().filter(|_| ddl.drops_database) {
        let count = |view, column| {
            format!("(SELECT COUNT(*) FROM information_schema.{view} WHERE {column} = {})", quote_text(database))
        };
        let objects =
            [count("TABLES", "TABLE_SCHEMA"), count("ROUTINES", "ROUTINE_SCHEMA"), count("EVENTS", "EVENT_SCHEMA")];
        if session.one::<u64>(&format!("SELECT {}", objects.join(" + "))).await? > 0 {
            return Ok(());
        }
    }
    set_time_zone(session, &ddl.settings).await?;
    if !session.kind.mariadb {
        set_restricted(session, ddl).await?;
    }
    session.run(&format!("SET {}", assignments(ddl, session.kind).join(", "))).await?;
    session.conn.query_drop(ddl.sql.as_slice()).await.map_err(|error| {
        let mut error = classify(error);
        // The operator may rather run the statement by hand than widen the account, and that needs a pause.
        if error.class == Class::Setup {
            error.class = Class::Data;
        }
        error
    })
}

async fn set_time_zone(session: &mut Session, settings: &Settings) -> Result<()> {
    let Some(zone) = &settings.time_zone else { return Ok(()) };
    if zone == "SYSTEM" && session.system_offsets(&ZONE_SAMPLES).await? != settings.system_offsets {
        return Err(Error::data("it depends on the source's system time zone, which the target does not share").help(
            "run it on the target in a session with that zone; a named `default_time_zone` on the source avoids this",
        ));
    }
    session.run(&format!("SET time_zone = {}", quote_text(zone))).await.map_err(|error| match error.class {
        Class::Data => error.help("load the time zone tables on the target, with `mysql_tzinfo_to_sql`"),
        _ => error,
    })
}

/// These need a privilege of their own, so they are set only when they matter.
async fn set_restricted(session: &mut Session, ddl: &Ddl) -> Result<()> {
    let mut wanted = Vec::new();
    if ddl.sql.windows(7).any(|word| word.eq_ignore_ascii_case(b"utf8mb4")) {
        let source = ddl.settings.server_kind;
        let implied =
            if source.mariadb || source.version < 80_000 { "utf8mb4_general_ci" } else { "utf8mb4_0900_ai_ci" };
        let collation = ddl.settings.utf8mb4_default.as_ref().map_or(implied, |collation| &collation.name);
        wanted.push(("default_collation_for_utf8mb4", quote_text(collation)));
    }
    // The logged statement already names a key that the source generated.
    if session.kind.version >= 80_030 {
        wanted.push(("sql_generate_invisible_primary_key", "0".to_owned()));
    }
    for (variable, value) in wanted {
        if session.one(&format!("SELECT @@{variable} <> {value}")).await? {
            session.run(&format!("SET {variable} = {value}")).await.map_err(|error| match error.class {
                Class::Setup => Error::data(format!("it needs {variable} = {value}, which the account may not set"))
                    .help("GRANT SESSION_VARIABLES_ADMIN ON *.* to the target's account"),
                _ => error,
            })?;
        }
    }
    Ok(())
}

fn assignments(ddl: &Ddl, target: ServerKind) -> Vec<String> {
    let settings = &ddl.settings;
    let modes = match (settings.server_kind.mariadb, target.mariadb) {
        (true, true) => u64::MAX,
        (false, false) => COMMON_MODES | MYSQL_TIME_TRUNCATE_FRACTIONAL,
        _ => COMMON_MODES,
    };
    let mut assignments = vec![
        format!("sql_mode = {}", settings.sql_mode & modes),
        format!("timestamp = {}.{:06}", settings.timestamp / 1_000_000, settings.timestamp % 1_000_000),
        format!("lc_time_names = {}", settings.locale),
        format!("foreign_key_checks = {}", u8::from(settings.foreign_key_checks)),
    ];
    let (increment, offset) = settings.auto_increment.unwrap_or((1, 1));
    assignments.push(format!("auto_increment_increment = {increment}, auto_increment_offset = {offset}"));
    assignments.extend(
        settings
            .explicit_defaults_for_timestamp
            .map(|on| format!("explicit_defaults_for_timestamp = {}", u8::from(on))),
    );
    assignments
        .extend(settings.client.iter().map(|client| format!("character_set_client = {}", quote_text(&client.charset))));
    // MySQL and MariaDB each have collations that the other lacks.
    assignments.extend(settings.connection.iter().map(|connection| {
        match settings.server_kind.mariadb == target.mariadb {
            true => format!("collation_connection = {}", quote_text(&connection.name)),
            false => format!("character_set_connection = {}", quote_text(&connection.charset)),
        }
    }));
    let server = settings.server.iter().filter(|_| ddl.database.is_some());
    assignments.extend(server.map(|server| format!("collation_server = {}", quote_text(&server.name))));
    assignments
}
