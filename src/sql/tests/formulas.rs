//! Generated aggregates and window functions, with arithmetic, joins and subqueries, against plain SQLite.

use super::pushdown::{Dice, answers, assert_all_agree, both_sides};
use super::start;

const QUERIES: usize = 3000;

/// In each, `@` stands for an operand.
const EXPRESSIONS: &[&str] = &[
    "@",
    "@ / 500",
    "@ / @",
    "@ % @",
    "@ + @ * @",
    "(@ - @) / 300",
    "@ - @ - @",
    "@ * @ / @",
    "@ > @",
    "@ + @ <= @",
    "@ < @ = @ >= @",
    "@ <> @ + @",
    "@ / 9 || @ / 9",
    "@ > @ << 1",
    "-@ / 400",
    "NOT @ > @",
    "@ / 10 = name",
    "CAST(@ / 10 AS INT) = name",
    "CAST(@ / @ AS INTEGER)",
    "CAST(@ / 20 AS TEXT)",
    "round(@ / 1e3)",
    "@ / 50 BETWEEN 1 AND @ > 2",
    "CASE WHEN @ > @ AND @ < 60 THEN name ELSE @ / 700 END",
];
const OPERANDS: &[&str] = &[
    "ts",
    "ts",
    "dur",
    "dur",
    "dur",
    "s.dur",
    "(s.ts)",
    "self_dur",
    "depth",
    "0",
    "7",
    "30",
    "1e3",
    "20.0",
    "2.5",
    "1e-1",
    "9223372036854775807",
    "(0 - 9223372036854775807 - 1)",
    "(0 - 1)",
    "(SELECT min(ts) + 40 FROM slice)",
    "(SELECT avg(dur) FROM slice WHERE depth = 1)",
    "(SELECT NULL)",
    "(SELECT '12')",
    "(SELECT s.depth + 1)",
];
const AGGREGATES: &[&str] = &[
    "count(*)",
    "count(@)",
    "sum(@)",
    "total(@)",
    "avg(@)",
    "min(@)",
    "max(@)",
    "count(DISTINCT @)",
    "count(DISTINCT name)",
];
const CONDITIONS: &[&str] = &[
    "1",
    "1",
    "@",
    "dur > 20",
    "20 >= dur AND name LIKE 'w%'",
    "ts BETWEEN 300 AND (SELECT max(ts) - 500 FROM slice)",
    "dur BETWEEN 5 AND ts",
    "dur > 60 OR name = 'work'",
    "dur IN (0, 3, 55, 60) AND s.kind = 'span'",
    "dur IS NULL OR ts < 200",
    "track_id IN (1, 2, 4)",
    "s.id < 99",
    "s.id = 7",
    "name IN ('work', '7') AND @",
    "name = 'WORK' COLLATE NOCASE AND dur > 9",
];
const TABLES: &[&str] = &[
    "slice s",
    "slice s",
    "slice s",
    "slice AS s LEFT JOIN (SELECT id AS t, utid FROM track) ON t = track_id AND dur > 30",
    "(SELECT id AS t FROM track) JOIN slice s ON t = s.track_id",
    "(SELECT id AS t FROM track) LEFT JOIN slice s ON t = s.track_id",
    "(SELECT 0 AS low UNION ALL SELECT 40) CROSS JOIN slice s ON dur >= low",
    "(SELECT DISTINCT name FROM slice) JOIN slice s USING (name)",
];
/// `{key}` and `{sum}` are expressions, and `{rows}` is a `FROM` with its `WHERE`.
const SHAPES: &[&str] = &[
    "SELECT {sum}, count(*) {rows}",
    "SELECT {key}, {sum} {rows} GROUP BY 1",
    "SELECT {key}, {sum} {rows} GROUP BY {key}",
    "SELECT name, {sum} {rows} GROUP BY name HAVING max(dur) > 30",
    "SELECT track_id, name, {key} AS dur, {sum} {rows} GROUP BY 1, 2, 3 ORDER BY 1 DESC, 2, 3 LIMIT 20",
    "SELECT DISTINCT {key} {rows}",
    "SELECT {sum} {rows} UNION ALL SELECT count(*) FROM slice WHERE dur < 10",
    "WITH sums AS (SELECT {key} AS k, {sum} AS v {rows} GROUP BY 1) SELECT count(*), min(k), max(v) FROM sums",
    "WITH slice AS (SELECT * FROM main.slice WHERE depth = 0) SELECT {sum}, count(*) {rows}",
    r#"SELECT "count(*)", "count(DISTINCT name)" FROM (SELECT count(*), count(DISTINCT name) {rows})"#,
    "SELECT count(*), (SELECT sum(s.depth) FROM track LIMIT 1) {rows}",
    "SELECT o.id, (SELECT {sum} {rows} AND s.track_id = o.id) FROM track o",
    "SELECT o.id, (SELECT {sum} {rows} AND s.ts < o.id * 400) FROM track o",
];

/// Replaces each `@` with a pick of its own.
fn fill(form: &str, mut pick: impl FnMut() -> String) -> String {
    form.split('@').map(str::to_owned).reduce(|text, piece| text + &pick() + &piece).unwrap_or_default()
}

fn expression(dice: &mut Dice) -> String {
    fill(dice.pick(EXPRESSIONS), || dice.pick(OPERANDS).to_owned())
}

#[test]
fn generated_formulas_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(25), Dice(5));
    let queries = (0..QUERIES).map(|_| {
        let [sum, condition] = [AGGREGATES, CONDITIONS].map(|forms| fill(dice.pick(forms), || expression(&mut dice)));
        let rows = format!("FROM {} WHERE ({condition})", dice.pick(TABLES));
        let key = expression(&mut dice);
        dice.pick(SHAPES).replace("{key}", &key).replace("{sum}", &sum).replace("{rows}", &rows)
    });
    let (answered, pushed_down) = assert_all_agree(&ours, &plain, queries);
    assert!(answered > 2500 && pushed_down > 1000, "{answered} answered, {pushed_down} pushed down");
}

#[test]
fn generated_joins_by_id_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(25), Dice(6));
    let joins = [
        "slice s JOIN slice p ON p.id = s.parent_id",
        "slice p INNER JOIN slice AS s ON s.parent_id = p.id",
        "slice s, slice p ON p.id = s.depth",
        "slice s JOIN slice p ON p.id = s.parent_id JOIN slice q ON q.id = s.track_id",
        "slice s JOIN slice p ON p.id = s.parent_id JOIN slice q ON q.id = p.depth",
        "slice s JOIN slice p ON p.id = s.parent_id JOIN track ON track.id = p.track_id",
        "slice s JOIN slice p ON p.id = s.parent_id OR s.id = 1",
        "slice s JOIN slice p ON p.id = s.parent_id + 1",
        "slice s JOIN slice p ON p.id >= s.parent_id",
        "slice s LEFT JOIN slice p ON p.id = s.parent_id",
        "counter s JOIN slice p ON p.id = s.track_id",
        "counter s JOIN slice p ON p.id = s.value",
    ];
    let values = [
        "p.name",
        "p.name",
        "(p.depth)",
        "s.run_id",
        "p.dur",
        "p.ts - s.ts",
        "p.dur / 9",
        "p.id",
        "dur",
        "'a' || p.kind",
        "(SELECT p.name)",
    ];
    let conditions = [
        "1",
        "1",
        "p.name = 7",
        "p.depth = '0'",
        "p.dur > 60",
        "s.ts > 900",
        "p.name LIKE 'w%' OR s.ts < 99",
        "p.id < 40",
    ];
    let shapes = [
        "SELECT {sum} {rows}",
        "SELECT {key}, {sum} {rows} GROUP BY 1",
        "SELECT DISTINCT {key} {rows}",
        "SELECT DISTINCT * {rows}",
    ];
    let mut looked_up = 0;
    for _ in 0..QUERIES / 3 {
        let sum = dice.pick(AGGREGATES).replace('@', dice.pick(&values));
        let rows = format!("FROM {} WHERE {}", dice.pick(&joins), dice.pick(&conditions));
        let sql =
            dice.pick(&shapes).replace("{key}", dice.pick(&values)).replace("{sum}", &sum).replace("{rows}", &rows);
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql);
        assert_eq!(our_rows, plain_rows, "{sql}");
        looked_up +=
            usize::from(start(&ours, &sql, f64::INFINITY).is_ok_and(|query| query.text().contains("(SELECT 1)")));
    }
    assert!(looked_up > 100, "{looked_up} had no join left");
}

#[test]
fn generated_window_functions_agree_with_plain_sqlite() {
    let ((ours, plain), mut dice) = (both_sides(25), Dice(7));
    let functions = ["row_number()", "lag(@)", "lead(@)", "lag(name)", "lag(ts + dur)", "lag(@, 2)", "rank()"];
    // Each order leaves no ties.
    let windows = [
        "PARTITION BY track_id ORDER BY ts, id",
        "PARTITION BY s.name, depth ORDER BY dur DESC, id",
        "PARTITION BY parent_id ORDER BY id DESC",
        "ORDER BY dur ASC, id",
        "ORDER BY dur NULLS LAST, id",
        "PARTITION BY name COLLATE NOCASE ORDER BY id",
        "PARTITION BY ts / 500 ORDER BY id",
        "ORDER BY id ROWS 1 PRECEDING",
    ];
    let shapes = [
        "SELECT * FROM (SELECT id, {call} AS w {rows})",
        "SELECT * FROM (SELECT *, {call} AS w {rows}) WHERE w > 2 AND dur > 9",
        "SELECT count(*) FROM (SELECT id, {call} AS w {rows})",
        "SELECT id, {call} = '7', lead(id) OVER ({window}) {rows} ORDER BY id LIMIT 30",
        "SELECT id, {call}, lag(id) OVER (ORDER BY id DESC) {rows} ORDER BY 1",
        "SELECT id, dur AS d {rows} AND d > 9 ORDER BY {call}, id LIMIT 9",
        "WITH a AS (SELECT id, track_id, {call} AS w {rows}) SELECT a.id, w, t.name FROM track t JOIN a ON t.id = track_id",
        "SELECT DISTINCT {call} {rows} ORDER BY 1",
        "SELECT id, {call} {rows} UNION ALL SELECT 1, 2 ORDER BY 1",
        "SELECT o.id, (SELECT {call} {rows} AND s.track_id = o.id ORDER BY s.id DESC) FROM track o",
    ];
    let mut pushed_down = 0;
    for _ in 0..QUERIES / 3 {
        let [function, condition] =
            [&functions[..], CONDITIONS].map(|forms| fill(dice.pick(forms), || expression(&mut dice)));
        let (window, rows) = (dice.pick(&windows), format!("FROM slice s WHERE ({condition})"));
        let sql = dice.pick(&shapes).replace("{call}", &format!("{function} OVER ({window})"));
        let sql = sql.replace("{window}", window).replace("{rows}", &rows).replace(" WHERE (1))", ")");
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql);
        assert_eq!(our_rows, plain_rows, "{sql}");
        pushed_down +=
            usize::from(start(&ours, &sql, f64::INFINITY).is_ok_and(|query| query.text().contains("row_list")));
    }
    assert!(pushed_down > 150, "{pushed_down} pushed down");
}

#[test]
fn statements_with_words_missing_or_out_of_place_agree_with_plain_sqlite() {
    let (ours, plain) = both_sides(2);
    for sql in [
        "SELECT p . name , sum ( s . ts - p . ts ) FROM slice s JOIN slice p ON p . id = s . parent_id GROUP BY 1",
        "SELECT id , lag ( ts + 1 ) OVER ( PARTITION BY name ORDER BY id ) FROM slice WHERE dur > 1 ORDER BY id",
        "SELECT DISTINCT CAST ( ( ts - ( SELECT min ( ts ) FROM slice ) ) / 9 AS INT ) FROM slice",
    ] {
        let words = Vec::from_iter(sql.split(' '));
        for (start, end) in (1..words.len()).flat_map(|start| (start + 1..=words.len()).map(move |end| (start, end))) {
            let (before, middle, after) = (&words[..start], &words[start..end], &words[end..]);
            for sql in [[before, after].concat(), [before, after, middle].concat()].map(|words| words.join(" ")) {
                let [our_rows, plain_rows] = answers(&ours, &plain, &sql).map(|rows| rows.map(|rows| rows.len()));
                assert_eq!(our_rows, plain_rows, "{sql}");
            }
        }
    }
}

#[test]
fn distinct_counts_agree_with_plain_sqlite() {
    let (ours, plain) = both_sides(9);
    let values = "(VALUES (1), (1.0), ('1'), (x'31'), (NULL), (0), (-0.0), (0.5), (0.5), (-1), (63), (64), (-64), (65), ('a'), ('A'), (''), (x''),
        (9007199254740993), (9007199254740992.0), (9223372036854775807), (9223372036854775808.0),
        (-9223372036854775808), (-9223372036854775808.0), (9e999), (CAST(x'ff' AS TEXT)), (CAST(x'fe' AS TEXT)))";
    for sql in [
        format!("SELECT count(DISTINCT column1), count(DISTINCT column1) FILTER (WHERE column1 > 0) FROM {values}"),
        format!("SELECT count(DISTINCT folded) FROM (SELECT column1 COLLATE NOCASE AS folded FROM {values})"),
        "SELECT run_id, count(DISTINCT arg(id, 'v')) FROM slice GROUP BY 1".to_owned(),
        "SELECT count(DISTINCT ts) FROM slice WHERE 0".to_owned(),
    ] {
        let [our_rows, plain_rows] = answers(&ours, &plain, &sql).map(Option::unwrap);
        assert_eq!(our_rows, plain_rows, "{sql}");
    }
}
