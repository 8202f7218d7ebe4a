//! The views of the serving profiler's `profiler.db`, as the page shows them.
//!
//! The producer breaks some views, garbles the times of others and mislabels units. Those are read through a query of
//! ours on their tables. The database is not changed, so SQL still gives the originals.

use tracedrop_base::RunId;
use tracedrop_database::{Database, quote};
use tracedrop_model::{DatabaseFiles, Source};
use tracedrop_sql::qualified;

/// The System View's usual tabs, each with its table and its description for a database that has none.
const TABS: [(&str, &str, &str); 4] = [
    ("request_data", "request", "Each request's tokens and latencies"),
    ("batch_info", "batch", "The scheduling and the execution of each batch"),
    ("kvcache_usage", "kvcache", "The KV cache's blocks at each change"),
    ("forward_info", "forward", "Each worker's forward passes, and the bubbles between them"),
];

const CURVES: [(&str, &str); 10] = [
    ("Batch_Size_curve", "Requests in each batch"),
    ("Batch_Size_by_Batch_ID_curve", "Requests in each batch"),
    ("Batch_Token_curve", "Tokens in each batch"),
    ("Kvcache_Usage_Percent_curve", "The KV cache in use over time"),
    ("Request_Status_curve", "Requests in each state over time"),
    ("First_Token_Latency_curve", "Time to first token over time"),
    ("Request_Latency_curve", "End-to-end latency over time"),
    ("Prefill_Generate_Speed_Latency_curve", "The speed of prefill over time"),
    ("Decode_Generate_Speed_Latency_curve", "The speed of decoding over time"),
    ("Coordinator_curve", "Requests on each node over time"),
];

pub struct ProfilerDb<'a> {
    files: &'a DatabaseFiles,
    database: Database,
    run: Option<RunId>,
}

pub struct Correction {
    pub sql: String,
    /// What was wrong.
    note: &'static str,
    /// Whether a value holds until the next.
    pub is_stepped: bool,
}

impl<'a> ProfilerDb<'a> {
    /// `None` for any other source.
    pub fn open(source: &'a Source) -> Option<Self> {
        let files = source.database.as_ref()?;
        let this = Self { files, database: Database::open(files).ok()?, run: source.run };
        (this.has("data_table", "view_name") || this.has("request", "http_rid")).then_some(this)
    }

    fn columns(&self, table: &str) -> Vec<String> {
        self.database.columns(table).unwrap_or_default().into_iter().map(|column| column.name).collect()
    }

    fn has(&self, table: &str, column: &str) -> bool {
        self.columns(table).iter().any(|name| name.eq_ignore_ascii_case(column))
    }

    /// Two columns of a catalogue. It must be a table, since reading a view may never end.
    fn catalogue(&self, table: &str, columns: &str) -> Vec<(String, String)> {
        let read = || {
            let is_table = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?";
            self.database.query_row(is_table, [table], |_| Ok(())).ok()?;
            let mut statement =
                self.database.prepare(&format!("SELECT {columns} FROM {table} ORDER BY rowid LIMIT 200")).ok()?;
            let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).ok()?;
            Some(rows.filter_map(Result::ok).collect())
        };
        read().unwrap_or_default()
    }

    /// Each tab's name and what to read for it. The list may name a view that is missing, or miss a table that is there.
    pub fn tabs(&self) -> Vec<(String, String)> {
        let mut tabs = Vec::<(String, String)>::new();
        let usual = TABS.iter().map(|&(name, ..)| (name.to_owned(), name.to_owned()));
        for (name, view) in self.catalogue("data_table", "name, view_name").into_iter().chain(usual) {
            let table = TABS.iter().find(|(usual, ..)| *usual == view).map(|&(_, table, _)| table);
            let readable = [view.as_str()].into_iter().chain(table).find(|table| !self.columns(table).is_empty());
            if let Some(table) = readable.filter(|_| tabs.iter().all(|(known, _)| *known != name)) {
                tabs.push((name, table.to_owned()));
            }
        }
        tabs
    }

    /// The place of the column that says when a row began.
    pub fn time_column(&self, table: &str) -> Option<usize> {
        self.columns(table).iter().position(|name| name.starts_with("start_") || name.starts_with("real_start"))
    }

    pub fn describe(&self, view: &str) -> String {
        let translated = self.catalogue("translate", "key, value_en").into_iter().find(|(key, _)| key == view);
        let mut known = CURVES.into_iter().chain(TABS.map(|(name, _, description)| (name, description)));
        let description =
            translated.map(|(_, text)| text).or_else(|| Some(known.find(|(name, _)| *name == view)?.1.into()));
        let parts = description.as_deref().into_iter().chain(self.correction(view).map(|correction| correction.note));
        parts.collect::<Vec<_>>().join(". ")
    }

    pub fn correction(&self, view: &str) -> Option<Correction> {
        // Only the newer parser has this column, and it measures other things under the same names.
        let is_newer = |table| self.has(table, "p50_alltime");
        const TIMES: &str = "Rebuilt from its table, in ms";
        match view {
            "Request_Status_curve" => self.request_states(),
            "Kvcache_Usage_Percent_curve" => self.kv_usage(),
            "First_Token_Latency_curve" if is_newer("first_token_latency") && self.has("slice", "timestamp") => {
                self.first_tokens()
            }
            "First_Token_Latency_curve" => self.statistics("first_token_latency", 1.0, "ms", TIMES),
            "Request_Latency_curve" => self.statistics("req_latency", 1000.0, "ms", TIMES),
            "Prefill_Generate_Speed_Latency_curve" if is_newer("prefill_gen_speed") => self.statistics(
                "prefill_gen_speed",
                1.0,
                "requests/s",
                "The parser labels these tokens/s, but counts requests",
            ),
            "Prefill_Generate_Speed_Latency_curve" => self.statistics(
                "prefill_gen_speed",
                1.0,
                "ms",
                "Rebuilt from its table, which holds the time to first token",
            ),
            "Decode_Generate_Speed_Latency_curve" if !is_newer("decode_gen_speed") => self.statistics(
                "decode_gen_speed",
                1000.0,
                "ms",
                "Rebuilt from its table, which holds the time of a step",
            ),
            "request_data" => self.requests(view),
            "batch_info" => self.batches(view),
            _ => None,
        }
    }

    fn select(&self, columns: impl IntoIterator<Item = String>, table: &str) -> String {
        format!("SELECT {} FROM {}", Vec::from_iter(columns).join(", "), qualified(self.files, table))
    }

    fn statistics(&self, table: &str, divisor: f64, unit: &str, note: &'static str) -> Option<Correction> {
        let present = ["avg", "p99", "p90", "p50", "min_value"].into_iter().filter(|column| self.has(table, column));
        let series = present.map(|column| {
            format!("round({} / {divisor:?}, 4) AS \"{}({unit})\"", number(column), column.trim_end_matches("_value"))
        });
        let sql = self.select(["timestamp AS time".into()].into_iter().chain(series), table) + " ORDER BY timestamp";
        self.has(table, "timestamp").then_some(Correction { sql, note, is_stepped: false })
    }

    /// The newer parser gives some requests a far too large TTFT. Like it, this takes each 100 ms of arrivals together.
    fn first_tokens(&self) -> Option<Correction> {
        let series = [("p99", 99), ("p90", 90), ("p50", 50), ("min", 0)]
            .map(|(name, percent)| format!("percentile(ttft_ns, {percent}) / 1e6 AS \"{name}(ms)\""));
        let sql = format!(
            "SELECT min(ts) AS time, {} FROM main.request WHERE run_id = {} AND ttft_ns NOT NULL GROUP BY ts / 100000000 ORDER BY 1",
            series.join(", "),
            self.run?.0
        );
        Some(Correction {
            sql,
            note: "Worked out from the slices, since the parser's values have false spikes",
            is_stepped: false,
        })
    }

    /// The view cuts times to the second. In newer files so does its table, but the run has the same readings.
    fn kv_usage(&self) -> Option<Correction> {
        let sql = if self.has("kvcache", "total_blocks") && self.has("counter", "timestamp") {
            let run = self.run?.0;
            format!(
                "SELECT ts AS time, used * 100 AS kvcache_usage_percent FROM main.serving_kv_cache WHERE run_id = {run}"
            )
        } else {
            let usage = format!("{} * 100 AS kvcache_usage_percent", number("kvcache_usage_rate"));
            self.select(["start_datetime AS time".into(), usage], "kvcache")
        };
        (self.has("kvcache", "start_datetime") && self.has("kvcache", "kvcache_usage_rate")).then_some(Correction {
            sql: sql + " ORDER BY 1",
            note: "Rebuilt with exact times, which the view cuts to the second",
            is_stepped: true,
        })
    }

    /// Each row of the table gives only the count that changed, so the others are carried forward.
    fn request_states(&self) -> Option<Correction> {
        const TABLE: &str = "request_status";
        let counts: Vec<_> = if self.has(TABLE, "status") && self.has(TABLE, "QueueSize=") {
            let count =
                |state| (state, format!("CASE WHEN upper(status) = '{state}' THEN {} END", number("QueueSize=")));
            ["WAITING", "RUNNING", "SWAPPED"].map(count).into()
        } else if self.columns("Request_Status_curve").is_empty() {
            let present = ["WAITING", "RUNNING", "PENDING"].into_iter().filter(|state| self.has(TABLE, state));
            present.map(|state| (state, number(state))).collect()
        } else {
            return None;
        };
        let changes = counts.iter().map(|(state, count)| {
            format!("{count} AS now_{state}, count({count}) OVER (ORDER BY timestamp, rowid) AS seen_{state}")
        });
        let changes = self.select(["timestamp, rowid AS place".into()].into_iter().chain(changes), TABLE);
        let carried = counts
            .iter()
            .map(|(state, _)| format!(", coalesce(max(now_{state}) OVER (PARTITION BY seen_{state}), 0) AS {state}"));
        let sql = format!(
            "SELECT timestamp AS time{} FROM ({changes}) ORDER BY timestamp, place",
            String::from_iter(carried)
        );
        self.has(TABLE, "timestamp").then_some(Correction {
            sql,
            note: "Rebuilt from its table, since the parser's view is broken",
            is_stepped: true,
        })
    }

    fn requests(&self, view: &str) -> Option<Correction> {
        let run = self.run.filter(|_| self.has(view, "http_rid"))?.0;
        let ours = |column| {
            format!("(SELECT {column} FROM main.request WHERE rid = CAST(http_rid AS TEXT) AND run_id = {run}) / 1e6")
        };
        // The parser writes 0 for what it does not know.
        let corrected =
            |name: &String, column| format!("coalesce({}, nullif({1}, 0)) AS {1}", ours(column), quote(name));
        let columns = self.columns(view).into_iter().map(|name| match name {
            _ if name.starts_with("first_token_latency") => corrected(&name, "ttft_ns"),
            _ if name.starts_with("queue_wait_time") => {
                format!("{} AS \"before_enqueue(ms)\", {}", ours("before_enqueue_ns"), corrected(&name, "queue_ns"))
            }
            _ => quote(&name),
        });
        let note = "TTFT and the waits are worked out from the slices; SQL has the parser's own";
        Some(Correction { sql: self.select(columns, view), note, is_stepped: false })
    }

    /// The newer parser puts microseconds in two columns that it labels `(ms)`.
    fn batches(&self, view: &str) -> Option<Correction> {
        let columns = self.columns(view).into_iter().map(|name| match (name.as_str(), quote(&name)) {
            ("start_time(ms)" | "end_time(ms)", quoted) => {
                format!("iif({} > 1e14, {quoted} / 1000.0, {quoted}) AS {quoted}", number(&name))
            }
            (_, quoted) => quoted,
        });
        let note = "The parser's start and end times are µs, and are shown as the ms that they are labelled";
        self.has(view, "start_datetime").then(|| Correction {
            sql: self.select(columns, view),
            note,
            is_stepped: false,
        })
    }
}

/// A column as a number. The parser writes some as text, and NULL as `None`, `nan` or `<NA>`.
fn number(column: &str) -> String {
    format!("CASE WHEN {0} GLOB '[0-9-]*' THEN CAST({0} AS REAL) END", quote(column))
}
