//! The top of each domain's main table.

use futures_lite::future::block_on;
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, MemoryHost};
use tracedrop_protocol::domain::{GetMainTables, RankedTable};
use tracedrop_protocol::sql::Query;

use crate::{add, at, switches, text};

fn main_tables(files: Vec<(String, Bytes)>, most_rows: u32) -> Vec<RankedTable> {
    let engine = Engine::new(MemoryHost);
    add(&engine, files);
    block_on(engine.ask(GetMainTables { most_rows })).unwrap()
}

/// The cells of these columns, with `|` between them.
fn cells(ranked: &RankedTable, columns: &[usize]) -> Vec<String> {
    ranked
        .table
        .rows
        .iter()
        .map(|row| Vec::from_iter(columns.iter().map(|&column| row[column].text())).join("|"))
        .collect()
}

#[test]
fn a_profile_ranks_its_functions() {
    let [functions] = &main_tables(text("main;parse 3\nmain;draw 5\nmain 1\n".into()), 2)[..] else { panic!() };
    assert_eq!((&*functions.title, functions.row_count), ("Top functions", 3));
    assert_eq!(cells(functions, &[0, 5]), ["draw|5", "parse|3"]);
}

#[test]
fn a_schedule_ranks_its_threads_by_delay() {
    // `a` waits three times for 30 µs, and `b` twice for 10 µs.
    let [threads] = &main_tables(text(switches(6)), 9)[..] else { panic!() };
    assert_eq!(cells(threads, &[0, 2]), ["a|90000", "b|20000"]);
}

#[test]
fn the_main_tables_of_a_mesh_and_a_server_sum_up_their_detailed_ones() {
    for (path, columns, sql) in [
        (
            "www/examples/mesh-gpu",
            &[1][..],
            "SELECT sum(flits) FROM mesh_traffic GROUP BY source, target ORDER BY 1 DESC LIMIT 1",
        ),
        (
            "tests/fixtures/vllm-tiny",
            &[1, 4, 5],
            "SELECT CAST(round(median(ttft_ns)) AS INTEGER) || '|' || max(ttft_ns) || '|' || count(ttft_ns) FROM request",
        ),
    ] {
        let engine = Engine::new(MemoryHost);
        add(&engine, at(path));
        let expected = block_on(engine.ask(Query(sql.into()))).unwrap();
        let tables = block_on(engine.ask(GetMainTables { most_rows: 1 })).unwrap();
        assert_eq!(cells(&tables[0], columns), [expected.rows[0][0].text()], "{path}");
    }
}
