//! The parser's tables that hold no timeline: its CSV files, and the `profiler.db` of early 2025.

use tracedrop_base::{Role, RunId};
use tracedrop_model::serving::is_capture;
use tracedrop_model::{Source, Trace, parse_datetime};

use crate::sqlite::tables::Tables;

/// Some tables round their times down to the second.
const SLACK_NS: i64 = 1_000_000_000;
const OWN_COLUMNS: [&str; 7] =
    ["http_rid", "res_list", "forward_iter", "device_kvcache_left", "kvcache_usage_rate", "hostuid", "block_tables"];
const TIME_COLUMNS: [&str; 4] = ["start_time", "start_time(ms)", "timestamp(ms)", "start_datetime"];

/// Moves such tables from runs of their own to their captures, whichever was opened first.
pub fn place_tables(trace: &mut Trace) {
    if !trace.runs().iter().any(|run| is_capture(run)) {
        return;
    }
    for index in 0..trace.sources.len() {
        let source = &trace.sources[index];
        let own = source
            .run
            .filter(|&run| source.role == Role::Tables && trace.run(run).is_some_and(|run| run.tracks.is_empty()));
        let Some((own, capture)) = own.and_then(|own| Some((own, capture_of_tables(trace, source)?))) else { continue };
        trace.remove_run(own);
        trace.sources.iter_mut().filter(|source| source.run == Some(own)).for_each(|source| source.run = Some(capture));
    }
}

fn capture_of_tables(trace: &Trace, source: &Source) -> Option<RunId> {
    let tables = Tables::open(source.database.as_ref()?).ok()?;
    let own: Vec<_> =
        tables.names().filter(|table| OWN_COLUMNS.iter().any(|column| tables.has(table, &[column]))).collect();
    let mut times = own.iter().flat_map(|table| tables.sample(table, TIME_COLUMNS, 1, 1)).flatten();
    (!own.is_empty()).then(|| capture_of(trace, &source.name, times.find_map(|time| table_time(&time.text()))))?
}

/// Of the captures that were recording at `time`, the one with a file nearest to `path`. A table with no rows, and so no
/// time, needs one in its own folder.
fn capture_of(trace: &Trace, path: &str, time: Option<i64>) -> Option<RunId> {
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

/// A moment as the producer's tables have it: an epoch time in any unit, or `2026-06-09 18:13:20:000709` at UTC+8.
fn table_time(text: &str) -> Option<i64> {
    const YEARS_2001_TO_2096: std::ops::Range<i64> = 1_000_000_000_000_000_000..4_000_000_000_000_000_000;
    let numbers = [0, 3, 6].map(|decimals| tracedrop_json::scaled(text.as_bytes(), decimals));
    numbers.into_iter().chain([parse_datetime(text, 8)]).flatten().find(|ts| YEARS_2001_TO_2096.contains(ts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_times_in_every_spelling() {
        let spellings =
            ["2026-06-09 18:13:20:000709", "1781000000000.709", "1781000000000709.0", "1781000000000709000"];
        assert_eq!(spellings.map(table_time), [Some(1_781_000_000_000_709_000); 4]);
        assert_eq!(table_time("2025-01-09 15:48:03"), Some(1_736_408_883_000_000_000));
        assert_eq!(["None", "355.0", "", "9999-99-99 99:99:99"].map(table_time), [None; 4]);
    }
}
