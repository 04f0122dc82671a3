//! Two throw-away servers, a live load on one, and Lontra copying it and masking card numbers on the way to the other.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use testbed::{Lontra, Options, Server, compare};

use crate::cargo::Host;

const LOAD_TIME: Duration = Duration::from_secs(10);

const SCHEMA: &str = "CREATE DATABASE shop; CREATE TABLE shop.orders (
    id INT AUTO_INCREMENT PRIMARY KEY, card VARCHAR(16), total DECIMAL(8, 2), state ENUM('paid', 'shipped'))";

const ONE_ROUND: &str = "BEGIN;
    INSERT INTO orders (card, total, state)
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
        SELECT CONCAT('4', LPAD(FLOOR(RAND() * 1e15), 15, '0')), ROUND(RAND() * 500, 2), 'paid' FROM n;
    SET @first = CAST(LAST_INSERT_ID() AS SIGNED);
    UPDATE orders SET state = 'shipped' WHERE id BETWEEN @first - 100 AND @first - 70;
    DELETE FROM orders WHERE id = @first - 64;
    COMMIT;
    DO SLEEP(0.005)";

/// What the target should hold, worked out by the source in SQL.
const EXPECTED: &str = "SET sql_log_bin = 0; CREATE DATABASE expected; CREATE TABLE expected.orders LIKE shop.orders;
    INSERT INTO expected.orders SELECT id, LPAD(RIGHT(card, 4), 16, '*'), total, state FROM shop.orders";

pub fn run() -> Result<()> {
    let host = Host::dev()?;
    println!("Starting two MySQL servers on loopback");
    let (source, target) = Server::start_pair(Options::default(), Options::default())?;
    source.run(SCHEMA)?;
    source.connect_to("shop")?.run(&[ONE_ROUND; 100].join(";"))?;

    let config = format!(
        r#"[pipelines.shop]
source = "{}"
target = "{}"

[[pipelines.shop.tables]]
from = "shop.orders"
plugins = [{{ use = "mask", config = {{ columns = {{ card = {{ keep_last = 4 }} }} }} }}]
"#,
        source.reader("shop")?.url(),
        target.writer("shop")?.url(),
    );
    println!("\n$ cat lontra.toml\n{config}\n$ lontra run");
    let lontra = Lontra::new(host.binary())?;
    lontra.configure(&config)?;
    let mut daemon = lontra.spawn(&["run"])?;
    daemon.wait_for_log("the copy is complete")?;
    print!("{}", daemon.log());

    watch_under_load(&source, &target, &lontra)?;
    daemon.terminate()?.success()?;
    lontra.run(&["run", "--until-caught-up"])?.success()?;

    for (side, server) in [("source", &source), ("target", &target)] {
        println!("\nThe first orders on the {side}:");
        let rows = "SELECT id, card, total, state FROM shop.orders ORDER BY id LIMIT 3";
        for (id, card, total, state) in server.connect()?.rows::<(u32, String, String, String)>(rows)? {
            println!("{id:>4}  {card}  {total:>6}  {state}");
        }
    }
    source.run(EXPECTED)?;
    compare::same(&source, "expected", &target, "shop")?;
    println!("\nAll {} orders agree, byte for byte, with the cards masked. Removing both servers.", orders(&target)?);
    Ok(())
}

fn watch_under_load(source: &Server, target: &Server, lontra: &Lontra) -> Result<()> {
    let began = Instant::now();
    thread::scope(|scope| {
        let load = scope.spawn(|| {
            let mut shop = source.connect_to("shop")?;
            while began.elapsed() < LOAD_TIME {
                shop.run(ONE_ROUND)?;
            }
            Ok(())
        });
        println!("\n{:>13} {:>13} {:>10} {:>7}", "source orders", "target orders", "changes/s", "lag");
        while !load.is_finished() {
            thread::sleep(Duration::from_secs(1));
            let status = lontra.status()?;
            let [rate, lag] = ["rows_per_second", "lag_seconds"].map(|key| status[key].as_f64().unwrap_or(f64::NAN));
            let (arrived, written) = (orders(target)?, orders(source)?);
            println!("{written:>13} {arrived:>13} {rate:>10.0} {lag:>6.2}s");
        }
        load.join().expect("the load does not panic")
    })
}

fn orders(server: &Server) -> Result<u64> {
    server.value("SELECT COUNT(*) FROM shop.orders")
}
