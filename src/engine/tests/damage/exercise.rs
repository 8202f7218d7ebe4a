//! What is done with each damaged file, here and by the fuzzer.

use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_engine::{Engine, own_schema};
use tracedrop_model::{Bytes, MemoryHost};
use tracedrop_protocol::finding::GetFindings;
use tracedrop_protocol::session::Opened;

/// Imports `files` and runs the report's analyses.
pub fn open(files: Vec<(String, Bytes)>) -> (Rc<Engine>, Opened) {
    let engine = Engine::new(MemoryHost);
    let opened = block_on(engine.open(files, Default::default(), |_| {}));
    block_on(engine.ask(GetFindings)).expect("findings can be had of anything that opens");
    (engine, opened)
}

/// Reads every cell of each of our tables.
pub fn scan_tables(engine: &Rc<Engine>) {
    let scans = own_schema().into_iter().map(|table| {
        let cells: Vec<_> = table.columns.iter().map(|column| format!("count({})", column.reference)).collect();
        let all_time = format!("({}, {})", -i64::MAX, i64::MAX);
        let table = match table.reference.split_once('(') {
            Some((name, parameters)) => format!("{name}{}", if parameters.contains(',') { &all_time } else { "(0)" }),
            None => table.reference,
        };
        format!("SELECT {} FROM {table}", cells.join(" + "))
    });
    let sql = scans.collect::<Vec<_>>().join(" UNION ALL ");
    if let Err(error) = block_on(engine.query(&sql, f64::INFINITY)).and_then(|mut query| query.read(|_| true)) {
        // A mesh's tables ask for longer frames when its times are far apart.
        assert!(error.message.starts_with("Frames of"), "{error:?}");
    }
}
