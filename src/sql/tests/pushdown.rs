//! Generated queries, against plain SQLite with ordinary copies of our tables and the same attached databases.

use std::collections::HashMap;
use std::rc::Rc;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, params_from_iter};
use tracedrop_base::Role;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;
use tracedrop_model::{Bytes, DatabaseFiles, Source};
use tracedrop_trace::Trace;

use super::{rows, run, start, trace};
use crate::cursor::Output;

const QUERIES: usize = 5000;
/// Two of the users' databases have the names of our tables, and so do the tables in them.
const SCHEMAS: [&str; 3] = ["slice", "thread", "extra"];
const USERS_TABLES: &str = r#"
    CREATE TABLE {}.slice(name TEXT, dur INTEGER, depth INTEGER);
    INSERT INTO {}.slice VALUES ('work', 5, 0), ('work', NULL, 1), ('other', 7, 0), (NULL, 2, 0);
    CREATE TABLE {}.t(name TEXT, run_id INTEGER, "$0" INTEGER);
    INSERT INTO {}.t VALUES ('work', 0, 1), ('7', 1, 1), ('none', 1, 2);"#;

const OURS: &[&str] = &["slice", "slice", "slice", r#""Slice""#, "track", "thread", "counter"];
const OTHERS: &[&str] =
    &["main.slice", "slice.slice", "slice . t", r#""slice".slice"#, "thread.t", "extra.slice", "extra.t"];
const ALIASES: &[&str] = &["", "", "", "", " s", " AS s", " 's'", " AS slice", " thread", r#" "left""#, " NOT INDEXED"];
const JOINS: &[&str] = &[
    "",
    "",
    "",
    ", {}",
    " JOIN {} USING (name)",
    " LEFT JOIN {} USING (name)",
    " LEFT JOIN {} USING (run_id)",
    " LEFT JOIN {} ON 0",
    " NATURAL LEFT JOIN {}",
    " RIGHT JOIN {} USING (name)",
    " JOIN {} USING ('$0')",
];
const QUALIFIERS: &[&str] = &["", "", "", "", "", "", "slice.", "s.", "thread.", "main.slice."];
const KEYS: &[&str] = &["name", "name", "run_id", "depth", "kind"];
const MEASURED: &[&str] = &["dur", "dur", "ts", "depth", "parent_id", "run_id", "name", "value"];
const AGGREGATES: &[&str] = &[
    "count(*)",
    "count(*)",
    "count(1) + 1",
    "count({})",
    "sum({})",
    "total({})",
    "avg({})",
    "min({})",
    "max({})",
    "count(DISTINCT {})",
    "sum(DISTINCT {})",
    "max({}) IS NULL",
];
const FILTERS: &[&str] = &[
    "1",
    "1",
    "{} = 'work'",
    "{} IN (0, '7', 'span')",
    "{} IS NULL",
    "{} > 0 OR run_id = 0",
    "{} LIKE 'w%'",
    "{} = 'WORK' COLLATE NOCASE",
    r#""$0" = 1"#,
    r#""$0" > 1"#,
    "[$1] IS NULL",
    "slice.'rowid' % 2",
];

/// A linear congruential generator, so that every run tries the same queries.
pub struct Dice(pub u64);

impl Dice {
    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    fn table(&mut self, kinds: &[&[&str]]) -> String {
        [self.pick(&kinds.concat()), self.pick(ALIASES)].concat()
    }

    fn on_column(&mut self, forms: &[&str], columns: &[&str]) -> String {
        self.pick(forms).replace("{}", &[self.pick(QUALIFIERS), self.pick(columns)].concat())
    }

    fn query(&mut self) -> String {
        let from = self.table(&[OURS, OURS, OTHERS]) + &self.pick(JOINS).replace("{}", &self.table(&[OURS, OTHERS]));
        let aggregate = self.on_column(AGGREGATES, MEASURED) + self.pick(&["", "", ", count(*)", ", sum(run_id)"]);
        let rest = format!("{aggregate} FROM {from} WHERE {}", self.on_column(FILTERS, KEYS));
        let shapes =
            ["SELECT @", "SELECT {}, @ GROUP BY 1", "SELECT {}, @ GROUP BY 1 HAVING count(*) > 2 ORDER BY 2 DESC"];
        self.on_column(&shapes, KEYS).replace('@', &rest)
    }
}

/// The trace with the users' databases open, and plain SQLite with the same contents.
pub fn both_sides(families: i64) -> (Rc<Trace>, Connection) {
    let (mut ours, mut plain) = (Trace::clone(&trace(families)), Connection::open_in_memory().unwrap());
    for schema in SCHEMAS {
        plain.execute_batch(&format!("ATTACH ':memory:' AS {{}}; {USERS_TABLES}").replace("{}", schema)).unwrap();
        let main = Bytes::new(plain.serialize(schema).unwrap().to_vec());
        let database = Some(DatabaseFiles { schema: schema.into(), main, log: None });
        ours.sources.push(Source { database, ..Source::new(schema.into(), Role::Tables) });
    }
    let ours = Rc::new(ours);
    for table in crate::with_model_tables(Vec::new())
        .iter()
        .filter(|table| OURS.contains(&table.name) || table.name == "process")
    {
        let listed = |each: fn(&str, &str) -> String| -> String {
            table.columns.iter().map(|column| each(&column.name, column.kind.sql())).collect()
        };
        let (name, declared) = (table.name, listed(|name, kind| format!(", {name} {kind}")));
        plain.execute_batch(&format!("CREATE TABLE main.{name}({})", &declared[1..])).unwrap();
        let (names, places) = (listed(|name, _| format!(", {name}")), listed(|_, _| ", ?".into()));
        for row in rows(&ours, &format!("SELECT rowid, * FROM {name}")) {
            let values = row.into_iter().map(|cell| match cell {
                Cell::Integer(integer) => SqlValue::Integer(integer),
                Cell::Real(real) => SqlValue::Real(real),
                Cell::Text(text) => SqlValue::Text(text.into()),
                _ => SqlValue::Null,
            });
            plain
                .execute(&format!("INSERT INTO main.{name}(rowid{names}) VALUES (?{places})"), params_from_iter(values))
                .unwrap();
        }
    }
    add_arg_function(&ours, &plain);
    (ours, plain)
}

/// Gives plain SQLite an `arg()` that looks its values up in a copy of `slice_args`.
fn add_arg_function(ours: &Rc<Trace>, plain: &Connection) {
    let all = rows(ours, "SELECT id || key, value FROM slice, slice_args(id)");
    let values: HashMap<String, Value> = all.into_iter().map(|row| (row[0].text().into(), row[1].clone())).collect();
    let function = plain.create_scalar_function("arg", 2, FunctionFlags::SQLITE_DETERMINISTIC, move |call| {
        let key = format!("{}{}", cell(call.get_raw(0)).text(), cell(call.get_raw(1)).text());
        Ok(Output(values.get(&key).cloned().into()))
    });
    function.unwrap();
}

/// Floats that were added up in another order count as equal, if they differ only in their last bits.
fn shown(cell: &Cell) -> String {
    if let Cell::Real(real) = cell { format!("{real:.13e}") } else { format!("{cell:?}") }
}

type Answers = [Option<Vec<Vec<String>>>; 2];

/// Each side's rows, or `None` if it refuses the query.
fn ordered_answers(ours: &Rc<Trace>, plain: &Connection, sql: &str) -> Answers {
    let our_rows = run(ours, sql, f64::INFINITY).ok();
    let our_rows = our_rows.map(|rows| rows.iter().map(|row| row.iter().map(shown).collect()).collect());
    let plain_rows = plain.prepare(sql).and_then(|mut statement| {
        let width = statement.column_count();
        let rows =
            statement.query_map([], |row| (0..width).map(|column| Ok(shown(&cell(row.get_ref(column)?)))).collect());
        rows?.collect::<Result<Vec<Vec<_>>, _>>()
    });
    [our_rows, plain_rows.ok()]
}

/// As [`ordered_answers`], for a query that leaves the order open.
pub fn answers(ours: &Rc<Trace>, plain: &Connection, sql: &str) -> Answers {
    ordered_answers(ours, plain, sql).map(|mut rows| {
        rows.iter_mut().for_each(|rows| rows.sort());
        rows
    })
}

/// Returns how many of the queries had an answer and no error, and how many of those were pushed down.
pub fn assert_all_agree(ours: &Rc<Trace>, plain: &Connection, queries: impl Iterator<Item = String>) -> (usize, usize) {
    let (mut answered, mut pushed_down) = (0, 0);
    for sql in queries {
        let [our_rows, plain_rows] = answers(ours, plain, &sql);
        assert_eq!(our_rows, plain_rows, "{sql}");
        if our_rows.is_some() {
            answered += 1;
            pushed_down += usize::from(start(ours, &sql, f64::INFINITY).unwrap().is_pushed_down());
        }
    }
    (answered, pushed_down)
}

#[test]
fn generated_aggregates_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(6), Dice(1));
    let known_faults = [
        "SELECT count(*) FROM slice.slice b LEFT JOIN slice USING (name)",
        r#"SELECT count(*) FROM slice WHERE "$0" = 1"#,
    ];
    let queries = known_faults.map(str::to_owned).into_iter().chain((0..QUERIES).map(|_| dice.query()));
    let (answered, pushed_down) = assert_all_agree(&ours, &plain, queries);
    // Many queries name a column that their tables lack, so this makes sure that enough are left to mean something.
    assert!(answered > 950 && pushed_down > 250, "{answered} answered, {pushed_down} pushed down");
}

const TABLES_WITH_COLUMNS: &[(&str, &[&str])] = &[
    ("slice", &["id", "ts", "ts", "dur", "name", "category", "track_id", "track_id", "depth", "parent_id", "run_id"]),
    ("slice", &["ts", "track_id", "name"]),
    ("counter", &["ts", "track_id", "value", "run_id"]),
    ("process", &["upid", "pid", "name"]),
    ("track", &["id", "name", "utid", "run_id"]),
];
const CONDITIONS: &[&str] = &[
    "{} = @",
    "{} != @",
    "{} < @",
    "{} <= @",
    "{} > @",
    "@ <= {}",
    "{} BETWEEN 1 AND @",
    "{} IN (2, @)",
    "{} IS NULL",
    "{} NOT NULL",
    "{} LIKE @",
    "{} GLOB @",
    "{} = @ COLLATE NOCASE",
    "({} = @ OR {} > 1500)",
    "({}, run_id) > (@, 0)",
    "1",
    "1",
    "1",
];
const VALUES: &[&str] = &[
    "0",
    "1",
    "3",
    "7",
    "'7'",
    "' 7'",
    "7.0",
    "2.5",
    "45",
    "1045",
    "NULL",
    "'work'",
    "'gpu'",
    "'w%'",
    "'*o*'",
    "''",
    "x'37'",
    "1e300",
    "CAST(7 AS TEXT)",
    "(SELECT 3)",
    "(SELECT 'work')",
    "(SELECT max(pid) FROM process)",
];

#[test]
fn generated_filters_orders_and_limits_agree_with_plain_sqlite() {
    let (mut dice, mut with_rows) = (Dice(2), 0);
    for &(table, columns) in TABLES_WITH_COLUMNS {
        // Each table starts with no index, and gathers them from query to query.
        let (ours, plain) = both_sides(60);
        for _ in 0..QUERIES / 8 {
            let mut condition =
                || dice.pick(CONDITIONS).replace("{}", dice.pick(columns)).replace('@', dice.pick(VALUES));
            let rows = format!("FROM {table} WHERE {} AND {}", condition(), condition());
            let (first, second) = (dice.pick(columns), dice.pick(columns));
            let [one, other] = [first, second].map(|column| [column, dice.pick(&["", " DESC"])].concat());
            let limit = dice.pick(&["", "", "LIMIT 1", "LIMIT 7 OFFSET 3"]);
            // Only the sorted columns are selected, since rows that tie may come in any order.
            for sql in [
                format!("SELECT {first} {rows} ORDER BY {one} {limit}"),
                format!("SELECT {first}, {second} {rows} ORDER BY {one}, {other} {limit}"),
                format!("SELECT {}({first}) {rows}", dice.pick(&["min", "max"])),
                format!("SELECT {first}, sum(rowid) {rows} GROUP BY 1 ORDER BY 2, 1"),
                format!("SELECT {first}, {second}, sum(rowid) {rows} GROUP BY 1, 2 ORDER BY 3, 1, 2"),
            ] {
                let [our_rows, plain_rows] = ordered_answers(&ours, &plain, &sql).map(Option::unwrap);
                assert_eq!(our_rows, plain_rows, "{sql}");
                with_rows += usize::from(our_rows.len() > 1);
            }
        }
    }
    assert!(with_rows > QUERIES / 4, "{with_rows} had several rows");
}

#[test]
fn correlated_subqueries_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(20), Dice(3));
    for _ in 0..QUERIES / 20 {
        let same = dice.pick(&["track_id", "track_id", "name", "depth", "run_id", "parent_id"]);
        let (side, more) = (dice.pick(&["<", "<=", ">", ">="]), dice.pick(&["1", "b.dur > a.dur", "b.name LIKE 'w%'"]));
        let rows = format!("FROM slice b WHERE b.{same} = a.{same} AND b.ts {side} a.ts AND {more}");
        let first = dice.pick(&[
            "min(ts) @",
            "max(ts) @",
            "max(dur) @",
            "id @ ORDER BY ts, id LIMIT 1",
            "id @ ORDER BY ts DESC, id DESC LIMIT 1",
            "id @ ORDER BY ts DESC, id LIMIT 1",
        ]);
        let sql = format!("SELECT id, (SELECT {}) FROM slice a", first.replace('@', &rows));
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql).map(Option::unwrap);
        assert_eq!(our_rows, plain_rows, "{sql}");
    }
}

const ARG_OPERANDS: &[&str] = &[
    "arg(a.id, 'v')",
    "arg(a.id, 'n')",
    "arg(a.parent_id, 'n') + 1",
    "a.name",
    "a.depth",
    "a.name COLLATE NOCASE",
    "CAST(arg(a.id, 'v') AS TEXT)",
    "(a.name || ' ')",
    "a.folded",
    "a.n",
];
const ARG_CONDITIONS: &[&str] = &[
    "{} = @",
    "@ == {}",
    "({} = @)",
    "b.depth = 0 AND {} = @ AND a.id < b.id",
    "{} = @ OR b.id = 3",
    "NOT {} = @",
    "b.id = 3 OR a.depth AND {} = @",
    "a.depth BETWEEN 0 AND {} = @",
    "({} = @) IS NULL",
    "{} = @ = 0",
    "{} >= @",
    "{} = @ IS NOT 1",
    "NOT (1 AND {} = @)",
    "CASE WHEN 1 AND {} = @ THEN 0 ELSE 1 END",
    "{} = @ -- note\n",
];

#[test]
fn generated_joins_on_arguments_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice, mut rewritten) = (both_sides(9), Dice(4), 0);
    for _ in 0..QUERIES / 8 {
        let call = dice.pick(&["arg(b.id, 'v')", "arg(b.id, 'n')", "arg(b.parent_id, 'v')"]);
        let condition = dice.pick(ARG_CONDITIONS).replace("{}", call).replace('@', dice.pick(ARG_OPERANDS));
        let join =
            dice.pick(&["CROSS JOIN slice b ON", "LEFT JOIN slice b ON", "LEFT JOIN slice b ON b.depth = 0 WHERE"]);
        let sql = format!(
            "SELECT a.id, b.id FROM (SELECT *, name COLLATE NOCASE AS folded, arg(id, 'v') AS n FROM slice) a {join} {condition}"
        );
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql).map(Option::unwrap);
        assert_eq!(our_rows, plain_rows, "{sql}");
        rewritten += usize::from(crate::arg_joins::rewrite(&sql).is_some());
    }
    assert!(rewritten > QUERIES / 40, "{rewritten} were rewritten");
}
