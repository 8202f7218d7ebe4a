//! The analyses that a query starts pause, can be cancelled, and stop at its time limit.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use futures_lite::future::{BoxedLocal, block_on, poll_once, yield_now};
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, Host, MemoryHost, Spill};
use tracedrop_protocol::sql::Query;

use crate::{add, at, switches, text};

const STEP_MS: f64 = 30.0;
/// Each pause takes this long, so that a time limit counts pauses.
const PAUSE_MS: f64 = 1e9;

/// A host on which a step is over whenever the clock is read, so that work takes every pause that it offers.
#[derive(Clone, Default)]
struct SlowHost {
    now_ms: Rc<Cell<f64>>,
    pauses: Rc<Cell<u32>>,
}

impl Host for SlowHost {
    fn now_ms(&self) -> f64 {
        self.now_ms.replace(self.now_ms.get() + STEP_MS)
    }

    fn pause(&self) -> BoxedLocal<()> {
        self.pauses.update(|pauses| pauses + 1);
        self.now_ms.update(|now| now + PAUSE_MS);
        Box::pin(yield_now())
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        MemoryHost.spill()
    }
}

fn assert_pauses(files: Vec<(String, Bytes)>, tables: &[&str]) {
    for table in tables {
        let (host, undisturbed) = (SlowHost::default(), Engine::new(MemoryHost));
        let (engine, sql) = (Engine::new(host.clone()), format!("SELECT * FROM {table}"));
        [&engine, &undisturbed].into_iter().for_each(|engine| add(engine, files.clone()));

        // Dropping the query at its first pause cancels it.
        assert!(block_on(poll_once(engine.query(&sql, f64::INFINITY))).is_none(), "{table} does not pause");

        host.pauses.set(0);
        let late = block_on(engine.query(&sql, PAUSE_MS / 2.0)).err();
        assert!(late.is_some_and(|error| error.timed_out) && host.pauses.take() == 1, "{table} outlasts its limit");

        // Neither of those ran to its end, or left a part of a result behind.
        assert!(block_on(engine.query(&sql, f64::INFINITY)).is_ok() && host.pauses.take() > 0, "{table}");
        let mut query = block_on(engine.query(&sql, f64::INFINITY)).unwrap();
        assert_eq!(host.pauses.get(), 0, "{table} is not cached");
        let mut rows = Vec::new();
        let read = query.read(|row| {
            rows.push(Vec::from_iter(row.map(|cell| cell.into_owned())));
            true
        });
        assert!(read == Ok(false) && rows == block_on(undisturbed.ask(Query(sql))).unwrap().rows, "{table}");
    }
}

#[test]
fn the_tables_of_a_profile_pause() {
    let sample = |number| {
        format!(
            "app 7 [000] 1.{:06}: 10000 cpu-clock:\n\t{:x} f{} (/app)\n\n",
            number * 10,
            16 + number % 7,
            number % 7
        )
    };
    let tables = ["finding", "function_stats", "line_stats", "instruction_stats", "concurrency"];
    assert_pauses(text((0..20_000).map(sample).collect()), &tables);
}

#[test]
fn the_tables_of_a_schedule_pause() {
    assert_pauses(text(switches(20_000)), &["finding", "thread_sched", "cpu_sched"]);
}

#[test]
fn the_tables_of_a_server_pause() {
    assert_pauses(at("tests/fixtures/vllm-tiny"), &["finding", "request", "serving_step", "serving_latency"]);
}

#[test]
fn the_tables_of_a_mesh_pause() {
    assert_pauses(
        at("www/examples/mesh-gpu"),
        &["finding", "mesh", "mesh_link", "mesh_traffic", "mesh_recorded", "mesh_flit"],
    );
}

#[test]
fn reading_a_large_database_for_its_key_pauses() {
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch("CREATE TABLE t AS SELECT zeroblob(17000000) AS content").unwrap();
    let files = vec![("large.db".to_owned(), Bytes::new(database.serialize("main").unwrap().to_vec()))];
    assert_pauses(files, &["(SELECT key FROM run)"]);
}

#[test]
fn a_statement_that_waits_for_an_analysis_runs_once() {
    let engine = Engine::new(SlowHost::default());
    add(&engine, text(switches(4)));
    let sql =
        "CREATE TABLE t(n); CREATE VIEW v AS SELECT 1 FROM thread_sched, cpu_sched; INSERT INTO t SELECT * FROM v;
               SELECT count(*) FROM t LEFT JOIN request";
    let (mut query, mut count) = (block_on(engine.query(sql, f64::INFINITY)).unwrap(), None);
    let read = query.read(|row| {
        count = row.next().and_then(|cell| cell.integer());
        true
    });
    assert_eq!((read, count), (Ok(false), Some(2)));
}
