//! The parser's tables that hold no timeline: its CSV files, and the `profiler.db` of early 2025.

use tracedrop_model::{Source, parse_datetime};

use crate::sqlite::tables::Tables;

const OWN_COLUMNS: [&str; 7] =
    ["http_rid", "res_list", "forward_iter", "device_kvcache_left", "kvcache_usage_rate", "hostuid", "block_tables"];
const TIME_COLUMNS: [&str; 4] = ["start_time", "start_time(ms)", "timestamp(ms)", "start_datetime"];

/// A file of such tables.
pub struct Export {
    /// Of a first row. A table with no rows has none.
    pub time: Option<i64>,
}

impl Export {
    pub fn of(source: &Source) -> Option<Self> {
        let tables = Tables::open(source.database.as_ref()?).ok()?;
        let own: Vec<_> =
            tables.names().filter(|table| OWN_COLUMNS.iter().any(|column| tables.has(table, &[column]))).collect();
        let mut times = own.iter().flat_map(|table| tables.sample(table, TIME_COLUMNS, 1, 1)).flatten();
        (!own.is_empty()).then(|| Self { time: times.find_map(|time| table_time(&time.text())) })
    }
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
