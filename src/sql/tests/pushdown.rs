//! Generated aggregate queries, against plain SQLite with ordinary copies of our tables and the same attached databases.

use std::rc::Rc;

use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, params_from_iter};
use tracedrop_base::Role;
use tracedrop_base::table::Cell;
use tracedrop_database::cell;
use tracedrop_model::{Bytes, DatabaseFiles, Source};
use tracedrop_trace::Trace;

use super::{rows, run, start, trace};

const QUERIES: usize = 4000;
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
struct Dice(u64);

impl Dice {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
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
fn both_sides() -> (Rc<Trace>, Connection) {
    let (mut ours, mut plain) = (Trace::clone(&trace(6)), Connection::open_in_memory().unwrap());
    for schema in SCHEMAS {
        plain.execute_batch(&format!("ATTACH ':memory:' AS {{}}; {USERS_TABLES}").replace("{}", schema)).unwrap();
        let main = Bytes::new(plain.serialize(schema).unwrap().to_vec());
        let database = Some(DatabaseFiles { schema: schema.into(), main, log: None });
        ours.sources.push(Source { database, ..Source::new(schema.into(), Role::Tables) });
    }
    let ours = Rc::new(ours);
    for table in crate::with_model_tables(Vec::new()).iter().filter(|table| OURS.contains(&table.name)) {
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
    (ours, plain)
}

/// Floats that were added up in another order count as equal.
fn shown(cell: &Cell) -> String {
    if let Cell::Real(real) = cell { format!("{real:.9e}") } else { format!("{cell:?}") }
}

/// Each side's rows in sorted order, or `None` if it refuses the query.
fn answers(ours: &Rc<Trace>, plain: &Connection, sql: &str) -> [Option<Vec<Vec<String>>>; 2] {
    let our_rows = run(ours, sql, f64::INFINITY).ok();
    let our_rows = our_rows.map(|rows| rows.iter().map(|row| row.iter().map(shown).collect()).collect());
    let plain_rows = plain.prepare(sql).and_then(|mut statement| {
        let width = statement.column_count();
        let rows =
            statement.query_map([], |row| (0..width).map(|column| Ok(shown(&cell(row.get_ref(column)?)))).collect());
        rows?.collect::<Result<Vec<Vec<_>>, _>>()
    });
    [our_rows, plain_rows.ok()].map(|mut rows| {
        rows.iter_mut().for_each(|rows| rows.sort());
        rows
    })
}

#[test]
fn generated_aggregates_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(), Dice(1));
    let known_faults = [
        "SELECT count(*) FROM slice.slice b LEFT JOIN slice USING (name)",
        r#"SELECT count(*) FROM slice WHERE "$0" = 1"#,
    ];
    let (mut answered, mut pushed_down) = (0, 0);
    for sql in known_faults.map(str::to_owned).into_iter().chain((0..QUERIES).map(|_| dice.query())) {
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql);
        assert_eq!(our_rows, plain_rows, "{sql}");
        if our_rows.is_some() {
            answered += 1;
            pushed_down += usize::from(start(&ours, &sql, f64::INFINITY).unwrap().is_pushed_down());
        }
    }
    // Many queries name a column that their tables lack, so this makes sure that enough are left to mean something.
    assert!(answered > QUERIES / 5 && pushed_down > QUERIES / 20, "{answered} answered, {pushed_down} pushed down");
}
