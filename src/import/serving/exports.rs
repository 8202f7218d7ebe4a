//! The parser's tables that hold no timeline: its CSV files, and the `profiler.db` of early 2025.

use tracedrop_model::serving::{is_capture, table_time};
use tracedrop_model::{Source, Trace};
use tracedrop_protocol::RunId;

use crate::sqlite::tables::Tables;

/// Some tables round their times down to the second.
const SLACK_NS: i64 = 1_000_000_000;

fn is_serving_csv(head: &[u8]) -> bool {
    const OWN_COLUMNS: [&[u8]; 7] = [
        b"http_rid",
        b"res_list",
        b"forward_iter",
        b"device_kvcache_left",
        b"kvcache_usage_rate",
        b"hostuid",
        b"block_tables",
    ];
    let header = head.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    header.split(|byte| b",;".contains(byte)).any(|column| OWN_COLUMNS.contains(&column))
}

/// The open capture that a CSV file is a table of.
pub fn capture_of_csv(trace: &Trace, path: &str, head: &[u8]) -> Option<RunId> {
    let time = || String::from_utf8_lossy(head).split([',', ';', '\n', '\r']).find_map(table_time);
    is_serving_csv(head).then(|| capture_of(trace, path, time()))?
}

/// A moment in a `profiler.db`'s tables, if it is one.
pub fn database_time(tables: &Tables) -> Option<i64> {
    let own_tables = [("request", "http_rid"), ("batch", "res_list")];
    let own_tables = own_tables.into_iter().filter(|(table, column)| tables.has(table, &[column]));
    let rows = own_tables.flat_map(|(table, _)| tables.sample(table, ["start_time", "start_time(ms)"], 1, 1));
    rows.flatten().find_map(|time| table_time(&time.text()))
}

/// Of the captures that were recording at `time`, the one with a file nearest to `path`. A table with no rows, and so no
/// time, needs one in its own folder.
pub fn capture_of(trace: &Trace, path: &str, time: Option<i64>) -> Option<RunId> {
    let fits = |source: &&Source| {
        let range = source.run.and_then(|run| trace.run(run).filter(|run| is_capture(run))?.range);
        range.is_some_and(|range| match time {
            Some(time) => (range.start - SLACK_NS..=range.end).contains(&time),
            None => super::folder(&source.name) == super::folder(path),
        })
    };
    let nearness = |source: &&Source| {
        let (ours, theirs) = (super::folder(path), super::folder(&source.name));
        (ours == theirs, ours.split('/').zip(theirs.split('/')).take_while(|(a, b)| a == b).count())
    };
    trace.sources.iter().filter(fits).max_by_key(nearness)?.run
}
