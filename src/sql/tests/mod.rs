//! Our planner and indexes against SQLite's own, on ordinary copies of the same tables.

mod formulas;
mod pushdown;

use std::cell::Cell as Shared;
use std::io;
use std::rc::Rc;
use std::sync::LazyLock;

use futures_lite::future::block_on;
use tracedrop_analysis::tables::Definition;
use tracedrop_base::TrackKind;
use tracedrop_base::table::{Cell, Unit, Value};
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{ArgsId, Host, Label, MemoryHost, OsId, Pace, Spill};
use tracedrop_protocol::sql::SqlError;
use tracedrop_trace::Trace;

use crate::Query;

/// Its clock advances by one each time that it is read, so a time limit counts SQLite's steps.
#[derive(Default)]
struct CountingHost(Shared<f64>);

impl Host for CountingHost {
    fn now_ms(&self) -> f64 {
        self.0.replace(self.0.get() + 1.0)
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        MemoryHost.spill()
    }
}

fn trace(families: i64) -> Rc<Trace> {
    let mut trace = Trace::default();
    for seed in [1_u64, 2] {
        let mut state = seed;
        let mut below = |limit: i64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as i64 % limit
        };
        let mut builder = RunBuilder::default();
        let labels = ["work", "Work", "wait_12", "7", "07", "", "é"]
            .map(|name| builder.run.labels.intern(Label::named(builder.run.strings.intern(name))));
        let (named, load) = (builder.run.strings.intern("gpu"), builder.run.strings.intern("load"));
        let counter = builder.track(TrackKey::new(TrackKind::Counter, load, None));
        for family in 0..families {
            let thread =
                builder.thread([OsId::Number(7), OsId::Text(named)][below(2) as usize], OsId::Number(below(3)));
            let (track, ts) = (builder.thread_track(thread), family * 100);
            let mixed =
                ["7", "7.0", r#""7""#, r#""07""#, r#""WORK""#, r#""work ""#, "0.1", "null"][family as usize % 8];
            let args =
                builder.run.args.add(format!(r#"{{"n":{family},"a":{{"b":[1.5,true,"7"]}},"v":{mixed}}}"#).as_bytes());
            builder.span(track, ts, Some(50 + below(40)), labels[below(7) as usize], args);
            builder.span(track, ts + below(10), Some(below(30)), labels[below(7) as usize], ArgsId::NONE);
            builder.instant(track, ts + 45, labels[below(7) as usize], ArgsId::NONE);
            builder.counter(counter, ts, if family % 9 == 0 { f64::NAN } else { below(20) as f64 / 4.0 });
            if family == families - 1 {
                builder.span(track, ts + 95, None, labels[0], ArgsId::NONE);
            }
        }
        trace.add_run(block_on(builder.finish(&Pace::uninterrupted())).0);
    }
    Rc::new(trace)
}

fn start(trace: &Rc<Trace>, sql: &str, time_limit: f64) -> Result<Query, SqlError> {
    static TABLES: LazyLock<Vec<Definition>> = LazyLock::new(|| crate::with_model_tables(Vec::new()));
    block_on(Query::start(&TABLES, trace, sql, time_limit, &Pace::new(Rc::new(CountingHost::default()), |_| {})))
}

fn run(trace: &Rc<Trace>, sql: &str, time_limit: f64) -> Result<Vec<Vec<Value>>, SqlError> {
    let mut query = start(trace, sql, time_limit)?;
    let mut rows = Vec::new();
    // One row at a time, which shows that reading goes on where it stopped.
    while query.read(|row| {
        rows.push(row.map(Cell::into_owned).collect());
        false
    })? {}
    Ok(rows)
}

fn rows(trace: &Rc<Trace>, sql: &str) -> Vec<Vec<Value>> {
    run(trace, sql, f64::INFINITY).unwrap_or_else(|error| panic!("{sql}: {error:?}"))
}

fn assert_agrees(trace: &Rc<Trace>, sql: &str) {
    let copies = ["slice", "counter", "track", "thread", "process"]
        .map(|table| format!("CREATE TEMP TABLE {table} AS SELECT * FROM main.{table};"));
    let [mut ours, mut plain] = [sql.to_owned(), copies.concat() + sql].map(|sql| rows(trace, &sql));
    if !sql.contains("ORDER BY") {
        [&mut ours, &mut plain].into_iter().for_each(|rows| rows.sort_by_cached_key(|row| format!("{row:?}")));
    }
    assert_eq!(ours, plain, "{sql}");
}

#[test]
fn every_constraint_finds_what_a_plain_table_does() {
    let trace = trace(20);
    let values =
        ["7", "'7'", "7.0", "2.5", "1045", "-1", "NULL", "'work'", "'gpu'", "x'37'", "1e300", "9223372036854775807"];
    let columns = [
        ("slice", &["id", "ts", "dur", "name", "track_id", "parent_id", "run_id"][..]),
        ("counter", &["ts", "value"]),
        ("process", &["pid"]),
    ];
    let list = values.map(|value| format!("({value})")).join(",");
    for (table, column) in columns.into_iter().flat_map(|(table, all)| all.iter().map(move |column| (table, column))) {
        for operator in ["=", "<", "<=", ">", ">="] {
            // The loop asks often enough for an index to be made, so scans with and without one are both compared.
            let looped =
                format!("SELECT column1, t.* FROM (VALUES {list}) CROSS JOIN {table} t ON {column} {operator} column1");
            assert_agrees(&trace, &looped);
        }
    }
}

#[test]
fn orders_groups_patterns_and_joins_agree_with_plain_tables() {
    let trace = trace(60);
    for sql in [
        "SELECT name, count(*), sum(dur) FROM slice GROUP BY name ORDER BY name",
        "SELECT name, count(*) FROM slice GROUP BY name ORDER BY name DESC",
        "SELECT lower(name), count(*) FROM slice GROUP BY name COLLATE NOCASE",
        "SELECT name, count(*) FROM slice WHERE run_id = 1 AND name LIKE 'w%' GROUP BY name",
        "SELECT name, count(*) FROM slice WHERE track_id IN (1, 3, 9) AND dur > 20 GROUP BY name",
        "SELECT parent_id, count(*) FROM slice GROUP BY parent_id",
        "SELECT dur, count(*) FROM slice WHERE dur < 20.5 GROUP BY dur",
        "SELECT track_id, max(name) FROM slice WHERE name GLOB '*[o7]*' GROUP BY track_id ORDER BY track_id",
        "SELECT category, name, count(*), sum(ts) FROM slice GROUP BY category, name",
        "SELECT track_id, name, depth, sum(ts) FROM slice WHERE run_id = 1 AND dur > 20 GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
        "SELECT name, track_id, sum(ts) FROM slice GROUP BY name, track_id ORDER BY name DESC, track_id",
        "SELECT name, track_id, sum(ts) FROM slice GROUP BY name, track_id ORDER BY track_id DESC, name DESC",
        "SELECT DISTINCT track_id, name FROM slice ORDER BY track_id, name",
        "SELECT DISTINCT category FROM slice",
        "SELECT DISTINCT name FROM slice ORDER BY name DESC",
        "SELECT name FROM slice ORDER BY name DESC",
        "SELECT name, sum(ts) FROM slice GROUP BY name ORDER BY 2 DESC",
        "SELECT track_id, sum(ts) FROM slice GROUP BY track_id ORDER BY 2 DESC",
        "SELECT track_id, sum(ts) FROM slice GROUP BY track_id ORDER BY track_id DESC",
        "SELECT Count( * ) FROM Slice",
        "SELECT count(*) AS n FROM counter;",
        "SELECT id FROM slice WHERE name LIKE '%R%' ORDER BY id",
        "SELECT id FROM slice WHERE name IN ('7', 'work') ORDER BY id",
        "SELECT id FROM slice WHERE name = 'work' COLLATE NOCASE OR id = 5 OR ts BETWEEN 300 AND 345",
        "SELECT id FROM slice WHERE name GLOB 'w*' AND track_id = 2 AND ts > 1000 AND id < 300",
        "SELECT id FROM slice WHERE name = 7",
        "SELECT s.id FROM process p JOIN slice s ON s.name = p.pid",
        "SELECT p.id, c.id FROM slice p LEFT JOIN slice c ON c.parent_id = p.id AND c.kind = 'span'",
        "SELECT s.id, sum(value) FROM slice s JOIN counter c ON c.ts BETWEEN s.ts AND s.ts + 250 GROUP BY s.id",
        "SELECT s.id, tid, pid FROM slice s JOIN track ON track.id = track_id JOIN thread USING (utid)
         JOIN process ON process.upid = thread.upid WHERE pid = 'gpu'",
    ] {
        assert_agrees(&trace, sql);
    }
}

#[test]
fn a_pattern_finds_the_same_in_an_index_whose_names_all_differ() {
    let mut builder = RunBuilder::default();
    let thread = builder.thread(OsId::Number(1), OsId::Number(1));
    let track = builder.thread_track(thread);
    for number in 0..1000 {
        let label = builder.run.labels.intern(Label::named(builder.run.strings.intern(&format!("job {number}"))));
        builder.span(track, number * 10, Some(5), label, ArgsId::NONE);
    }
    let mut trace = Trace::default();
    trace.add_run(block_on(builder.finish(&Pace::uninterrupted())).0);
    let trace = Rc::new(trace);
    // Sorting by name leaves the index behind.
    assert_eq!(rows(&trace, "SELECT name FROM slice ORDER BY name").len(), 1000);
    for (pattern, count) in [("GLOB '*99*'", 19), ("LIKE 'JOB 1_'", 10), ("GLOB 'job *'", 1000), ("LIKE 'x'", 0)] {
        let sql = format!("SELECT ts FROM slice WHERE name {pattern}");
        assert_eq!(rows(&trace, &sql).len(), count, "{sql}");
        assert_agrees(&trace, &format!("{sql} ORDER BY id DESC"));
    }
}

#[test]
fn aggregates_of_merged_rows_agree_with_plain_tables() {
    let trace = trace(200);
    let all =
        "count(*), count(dur), sum(dur), total(dur), avg(dur), min(ts), max(dur), count(category), sum(parent_id)";
    let merged = [
        format!("SELECT {all} FROM slice"),
        format!("SELECT {all} FROM slice WHERE name = 'no such name'"),
        format!("SELECT {all}, count(DISTINCT depth), max(depth + 1) FROM slice WHERE name GLOB '*o*' OR depth = 0"),
        format!("SELECT name, kind, {all} FROM slice GROUP BY 1, 2 HAVING count(*) > 1 ORDER BY 3 DESC, 1, 2 LIMIT 9"),
        format!("SELECT lower(name), run_id, {all} FROM slice AS s WHERE kind IN ('span', 'unfinished') GROUP BY 1, 2"),
        format!("SELECT kind, {all} FROM slice GROUP BY kind"),
        "SELECT tid, 2 * avg(s.dur), count() FROM slice s JOIN track t ON t.id = track_id JOIN thread USING (utid)
         GROUP BY tid"
            .to_owned(),
        "SELECT pid, count(1), sum(dur) FROM slice LEFT JOIN process ON pid = slice.name GROUP BY 1".to_owned(),
        format!("SELECT name, {all} FROM slice WHERE dur > 20 AND ts > (SELECT min(ts) + 50 FROM slice) GROUP BY 1"),
        format!("SELECT (ts - (SELECT min(ts) FROM slice)) / 10000, {all}, sum(dur > 20) FROM slice GROUP BY 1"),
        "SELECT CASE WHEN dur < 9 THEN 'short' ELSE kind END, max(ts + dur) FROM slice GROUP BY 1".to_owned(),
        "SELECT t.name, sum(dur) FROM track t JOIN slice s ON s.track_id = t.id GROUP BY 1".to_owned(),
        "WITH totals AS (SELECT name, sum(dur) AS total FROM slice GROUP BY 1)
         SELECT name, 100.0 * total / (SELECT sum(dur) FROM slice) FROM totals"
            .to_owned(),
        "SELECT count(DISTINCT name) FROM slice UNION ALL SELECT DISTINCT depth FROM slice".to_owned(),
    ];
    let unmerged = [
        "SELECT track_id, sum(value), min(value) FROM counter GROUP BY 1",
        "SELECT min(name), count(*) FROM slice",
        "SELECT name, count(*), sum(dur / 2), length(group_concat(depth)) FROM slice GROUP BY 1",
        "SELECT count(*), sum(p.dur) FROM slice c JOIN slice p ON p.id = c.parent_id",
        "SELECT count(*) FROM slice RIGHT JOIN process ON pid = slice.name",
        "SELECT count(*) FROM slice WHERE rowid % 2",
        "SELECT name, count(*) OVER () FROM slice",
        "SELECT count(*) FILTER (WHERE depth), sum(1) FROM slice",
        "SELECT ts / 3, count(*), avg(dur), max(ts + dur) FROM slice GROUP BY 1",
    ];
    for sql in merged.iter().map(String::as_str).chain(unmerged) {
        assert_agrees(&trace, sql);
    }
    // Stepping through these 12,000 rows would take over 10 ticks.
    let large = self::trace(2000);
    merged.iter().for_each(|sql| assert_eq!(run(&large, sql, 5.0).err(), None, "{sql}"));
}

#[test]
fn joins_take_steps_in_proportion_to_their_rows() {
    let trace = trace(2000);
    // 12,000 rows: a quadratic join takes over 1,000 of these ticks.
    let shapes = [
        "SELECT count(*) FROM slice c JOIN slice p ON p.id = c.parent_id WHERE p.name = 'work' AND c.name = '7'",
        "SELECT sum((SELECT count(*) FROM slice c WHERE c.parent_id = p.id AND c.depth = 1)) FROM slice p",
        "SELECT count(*) FROM slice s JOIN track t ON t.id = s.track_id JOIN thread USING (utid)",
        "SELECT count(*) FROM slice a JOIN slice b ON b.track_id = a.track_id AND b.ts BETWEEN a.ts AND a.ts + 200",
        "SELECT count(*) FROM slice JOIN counter USING (ts)",
        "SELECT sum((SELECT min(ts) FROM slice b WHERE b.track_id = a.track_id AND b.ts > a.ts)) FROM slice a",
        "SELECT sum((SELECT max(ts) FROM slice b WHERE b.ts < a.ts AND b.name = a.name)) FROM slice a",
        "SELECT sum((SELECT id FROM slice WHERE track_id = a.track_id AND ts >= a.ts + a.dur AND depth = a.depth
         ORDER BY ts, id LIMIT 1)) FROM slice a",
        "SELECT sum((SELECT value FROM counter c WHERE c.ts <= s.ts ORDER BY c.ts DESC LIMIT 1)) FROM slice s",
        "SELECT sum((SELECT value FROM counter c WHERE c.track_id = (SELECT id FROM track WHERE name = 'load')
         AND c.ts <= s.ts ORDER BY c.ts DESC LIMIT 1)) FROM slice s",
        "SELECT sum((SELECT value FROM counter c JOIN track t ON t.id = c.track_id WHERE t.name = 'load'
         AND c.ts <= s.ts ORDER BY c.ts DESC LIMIT 1)) FROM slice s",
        "SELECT count(*) FROM slice a JOIN slice b ON arg(a.id, 'n') = arg(b.id, 'n')",
        "SELECT count(*) FROM slice a, slice b WHERE a.depth = 0 AND (arg(b.id, 'n') == arg(a.id, 'n') + 1)",
        "WITH tops AS (SELECT * FROM slice WHERE depth = 0)
         SELECT count(*) FROM tops a LEFT JOIN tops b ON arg(a.id, 'n') = arg(b.id, 'n') AND a.run_id < b.run_id",
        "SELECT count(*) FROM (SELECT arg(id, 'n') AS n FROM slice WHERE run_id = 0)
         JOIN (SELECT arg(id, 'n') n FROM slice WHERE run_id = 1) USING (n)",
        "WITH b AS (SELECT ts, arg(id, 'n') AS n FROM slice), a AS (SELECT arg(id, 'n') AS m FROM slice)
         SELECT sum((SELECT max(ts) FROM b WHERE b.n = a.m)) FROM a",
        "CREATE TEMP TABLE pairs AS SELECT a.id FROM slice a JOIN slice b ON arg(a.id, 'n') = arg(b.id, 'n');
         SELECT count(*) FROM pairs",
    ];
    let too_slow: Vec<_> = shapes.into_iter().filter_map(|sql| Some((sql, run(&trace, sql, 600.0).err()?))).collect();
    assert_eq!(too_slow, []);
    // Here SQLite takes few steps, as our filter rejects every row.
    let rejected = "SELECT count(*) FROM slice a, slice b WHERE b.dur > a.ts + 100 AND b.self_dur > a.ts";
    assert!(run(&trace, rejected, 20.0).unwrap_err().timed_out);
    assert!(run(&trace, "SELECT count(*) FROM slice a, slice b WHERE a.ts + b.ts = 1", 600.0).unwrap_err().timed_out);
}

#[test]
fn filters_and_limits_keep_rows_from_sqlite() {
    let trace = trace(2000);
    // Stepping through these 12,000 rows would take over 10 ticks.
    for sql in [
        "SELECT id FROM slice ORDER BY dur DESC LIMIT 2",
        "SELECT id FROM slice ORDER BY ts LIMIT 10",
        "SELECT (SELECT min(ts) FROM slice), (SELECT max(dur) FROM slice)",
        "SELECT id FROM slice WHERE dur IS NULL",
        "SELECT id FROM slice WHERE dur > 88 AND name LIKE 'w%' AND kind = 'span'",
    ] {
        assert_eq!(run(&trace, sql, 5.0).err(), None, "{sql}");
    }
}

#[test]
fn grouping_by_name_or_track_needs_no_sort() {
    for column in ["name", "track_id"] {
        for order in ["", "ORDER BY 1", "ORDER BY 1 DESC LIMIT 20"] {
            let plan =
                rows(&trace(60), &format!("EXPLAIN QUERY PLAN SELECT sum(dur) FROM slice GROUP BY {column} {order}"));
            assert!(!format!("{plan:?}").contains("FOR GROUP BY"), "{plan:?}");
        }
    }
}

#[test]
fn arguments_keep_their_types() {
    let trace = trace(1);
    let sql = "SELECT arg(id, 'n'), arg(id, 'a.b[0]'), arg(id, 'a.b[1]'), arg(id, 'a.b[2]'), arg(id, 'a.b'),
               arg(id, 'no'), arg(-1, 'n') FROM slice WHERE id = 0";
    let list = r#"[1.5,true,"7"]"#;
    let expected: [Value; 7] =
        [0_i64.into(), 1.5.into(), 1_i64.into(), "7".into(), list.into(), Cell::Null, Cell::Null];
    assert_eq!(rows(&trace, sql), [expected]);
    let keys = rows(&trace, "SELECT key, count(*) FROM slice, slice_args(id) GROUP BY key");
    assert_eq!(keys, [["a".into(), 2_i64.into()], ["n".into(), 2_i64.into()], ["v".into(), 2_i64.into()]]);
}

#[test]
fn errors_point_at_their_words() {
    let trace = trace(1);
    for (sql, words) in [
        ("SELECT 'é;'; SELECT s.nmae FROM slice s", "s.nmae"),
        ("SELECT * FROM slices", "slices"),
        ("SELECT * FORM slice", "FORM"),
        ("SELECT * FROM slice WHERE -- nothing", "WHERE"),
        ("SELECT 1; CREATE TABLE t(a);", "CREATE TABLE t(a)"),
    ] {
        let error = run(&trace, sql, f64::INFINITY).unwrap_err();
        assert_eq!(error.place.map(|place| &sql[place]), Some(words), "{}", error.message);
    }
    let error = run(&trace, "SELECT * FROM slice_args", f64::INFINITY).unwrap_err();
    assert_eq!(error.message, "slice_args needs its arguments: slice_args(id)");
}

#[test]
fn only_sure_durations_get_a_unit() {
    let sql = "SELECT dur AS d, sum(s.dur), dur * 2 AS wait_ns, dur / 1e6 AS dur, sum(dur) / 1e6, ts FROM slice s";
    let units: Vec<_> = start(&trace(1), sql, 1e9).unwrap().columns().iter().map(|column| column.unit).collect();
    assert_eq!(units, [[Unit::Duration; 3], [Unit::Plain; 3]].concat());
}

#[test]
fn percentiles_interpolate_and_pass_over_nulls() {
    let (trace, values) = (trace(1), "(SELECT column1 AS x FROM (VALUES (40), (NULL), (10), (20.5), (30)))");
    let reals = |sql: &str| Vec::from_iter(rows(&trace, sql).concat().iter().map(Cell::real));
    // The ranks of these among the four numbers are 1.5, 0, 0.75 and 3.
    let sql = format!("SELECT median(x), percentile(x, 0), percentile(x, 25), percentile(x, '100') FROM {values}");
    assert_eq!(reals(&sql), [25.25, 10.0, 17.875, 40.0].map(Some));
    assert_eq!(
        reals(&format!("SELECT median(x) FROM {values} WHERE x IS NULL UNION ALL SELECT median(1) WHERE 0")),
        [None; 2]
    );
    let sliding = format!("SELECT median(x) OVER (ROWS 2 PRECEDING) FROM {values}");
    assert_eq!(reals(&sliding), [40.0, 40.0, 25.0, 15.25, 20.5].map(Some));
    for call in
        ["percentile(x, 101)", "percentile(x, NULL)", "percentile(x, coalesce(x, 1))", "median('7')", "median(9e999)"]
    {
        let error = run(&trace, &format!("SELECT {call} FROM {values}"), f64::INFINITY).unwrap_err();
        assert!(error.message.contains("() takes"), "{call}: {}", error.message);
    }
}

#[test]
fn a_table_is_found_in_any_spelling_and_listed_without_being_named() {
    let trace = trace(1);
    for sql in [
        r#"SELECT count(*) > 0 FROM "SLICE""#,
        "SELECT count(*) FROM SQLITE_MASTER WHERE name = 'sli' || 'ce'",
        "SELECT count(*) FROM pragma_table_info('sli' || 'ce') WHERE name = 'dur'",
    ] {
        assert_eq!(run(&trace, sql, f64::INFINITY).unwrap(), [[Cell::Integer(1)]], "{sql}");
    }
}
