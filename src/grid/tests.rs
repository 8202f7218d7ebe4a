use futures_lite::future::block_on;
use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit, Value};
use tracedrop_protocol::grid::{Separator, Sort};

use super::*;

struct Grid {
    grids: Grids,
    table: TableId,
    arrangement: Arrangement,
}

impl Grid {
    fn new(rows: impl Rows + 'static) -> Self {
        let grids = Grids::default();
        Self { table: grids.hold(Slot(0), rows).id, grids, arrangement: Arrangement::default() }
    }

    fn page(&self) -> RowsPage {
        let request = GetRows { table: self.table, arrangement: self.arrangement.clone(), places: 0..u32::MAX };
        block_on(self.grids.page(request, &Pace::uninterrupted())).unwrap().unwrap()
    }

    fn numbers(&self) -> Vec<u32> {
        self.page().rows.iter().map(|row| row.number).collect()
    }

    fn sorted(&mut self, column: usize, descending: bool) -> Vec<u32> {
        self.arrangement.sort = Some(Sort { column, descending });
        self.numbers()
    }

    fn filtered(&mut self, column: usize, text: &str) -> Vec<u32> {
        self.arrangement.filters = [(column, text.to_owned())].into();
        self.numbers()
    }

    fn csv(&self) -> String {
        let (table, arrangement) = (self.table, self.arrangement.clone());
        let request = ExportRows { table, arrangement, places: 0..99, separator: Separator::Comma, with_header: true };
        block_on(self.grids.export(request, &Pace::uninterrupted())).unwrap()
    }
}

fn sample() -> Table {
    let columns = vec![
        ColumnInfo::new("Name", Unit::Plain, ""),
        ColumnInfo::new("Wall", Unit::Duration, "").with_sum().with_bar(),
        ColumnInfo::hidden("id"),
    ];
    let rows: [(Value, Value); 6] = [
        ("beta".into(), 2_000_000_i64.into()),
        (Cell::Null, 1500.5.into()),
        ("<Alpha>".into(), Cell::Null),
        ("10".into(), 2_000_000_i64.into()),
        ("-9".into(), (-3_i64).into()),
        ("=Gamma,\"1\"".into(), 7_i64.into()),
    ];
    Table { columns, rows: rows.into_iter().map(|(name, wall)| vec![name, wall, 1_i64.into()]).collect() }
}

#[test]
fn sorts_numbers_before_text_and_keeps_null_last_and_ties_in_order() {
    let mut grid = Grid::new(sample());
    assert_eq!(grid.sorted(0, false), [4, 3, 2, 5, 0, 1]);
    assert_eq!(grid.sorted(0, true), [0, 5, 2, 3, 4, 1]);
    assert_eq!(grid.sorted(1, true), [0, 3, 1, 5, 4, 2]);
}

#[test]
fn a_table_that_is_sorted_in_pieces_comes_out_whole() {
    let value = |row: u32| i64::from(row.wrapping_mul(2654435761) % 1000);
    let rows = (0..300_000).map(|row| vec![value(row).into()]).collect();
    let mut expected: Vec<u32> = (0..300_000).collect();
    expected.sort_by_key(|&row| -value(row));
    let mut grid = Grid::new(Table { columns: vec![ColumnInfo::default()], rows });
    grid.arrangement.sort = Some(Sort { column: 0, descending: true });
    for places in [0..50, 19_950..20_000, 19_990..20_040] {
        let request = GetRows { table: grid.table, arrangement: grid.arrangement.clone(), places: places.clone() };
        let page = block_on(grid.grids.page(request, &Pace::uninterrupted())).unwrap().unwrap();
        assert!(page.rows.iter().map(|row| row.number).eq(places.map(|place| expected[place as usize])));
    }
    assert!(grid.numbers() == expected);
}

#[test]
fn filters_take_text_comparisons_and_units() {
    let mut grid = Grid::new(sample());
    let cases: [(usize, &str, &[u32]); 9] = [
        (0, "A", &[0, 2, 5]),
        (0, "<alpha", &[2]),
        (0, "!a", &[1, 3, 4]),
        (0, "=BETA", &[0]),
        (0, "> 9.5", &[3]),
        (1, "=null", &[2]),
        (1, ">=1.5us", &[0, 1, 3]),
        (1, "<", &[0, 1, 2, 3, 4, 5]),
        (1, "2 ms", &[0, 3]),
    ];
    for (column, text, expected) in cases {
        assert_eq!(grid.filtered(column, text), expected, "{text}");
    }
    let page = grid.page();
    assert_eq!((page.sums[1].clone(), page.bar_scales[1], page.unfiltered), (4_000_000_i64.into(), 2e6, 6));
}

fn one_column(name: &str, unit: Unit, cells: impl IntoIterator<Item = impl Into<Value>>) -> Grid {
    let rows = cells.into_iter().map(|cell| vec![cell.into()]).collect();
    Grid::new(Table { columns: vec![ColumnInfo::new(name, unit, "")], rows })
}

#[test]
fn a_filter_takes_the_unit_from_the_name_of_a_users_column() {
    let mut grid = one_column("during_time(ms)", Unit::Plain, [0.5, 30.0, 30.1, 1500.0]);
    let cases: [(&str, &[u32]); 6] =
        [(">30 ms", &[2, 3]), (">30", &[2, 3]), ("<=500us", &[0]), (">1 s", &[3]), ("=30.1ms", &[2]), (">1,000", &[3])];
    for (text, expected) in cases {
        assert_eq!(grid.filtered(0, text), expected, "{text}");
    }
    assert_eq!(one_column("rss_kb", Unit::Plain, [900_i64, 2500]).filtered(0, ">2 MB"), [1]);
    assert_eq!(one_column("Use (%)", Unit::Plain, [4_i64, 50]).filtered(0, ">5%"), [1]);
    let mut long = one_column("Wall", Unit::Duration, [124_000_000_000_i64, 126_000_000_000, 5_001_234]);
    assert_eq!([long.filtered(0, "> 2 min 5 s"), long.filtered(0, "=5 ms")], [[1], [2]]);
}

#[test]
fn a_filter_compares_dates_however_they_are_spelled() {
    let dates =
        ["2025-01-09 15:48:03:999999", "2025-01-09 15:48:04:000001", "2025/01/09 23:00:00", "2025-01-10T00:00:00"];
    let mut grid = one_column("start_datetime", Unit::Plain, dates);
    assert_eq!(grid.filtered(0, ">2025-01-09 15:48:04"), [1, 2, 3]);
    assert_eq!(grid.filtered(0, "<2025-01-09 15:49"), [0, 1]);
    assert_eq!(grid.filtered(0, "=2025-01-09"), [0, 1, 2]);
    assert_eq!(grid.filtered(0, ">2025-01-09"), [3]);
}

#[test]
fn a_filter_that_is_not_understood_says_so_and_hides_nothing() {
    let cases = [
        ("n", "7", ">abc", "After >, type a number with no unit"),
        ("n", "7", ">30 ms", "After >, type a number with no unit"),
        ("n", "7", ">1,5", "After >, type a number with no unit"),
        ("wait_ms", "7", "<= 3 MB", "After <=, type a time"),
        ("n", "7", ">2025-01-09", "n holds no dates"),
        ("day", "2025-01-09", ">5", "day holds no numbers"),
    ];
    for (name, cell, text, refusal) in cases {
        let mut grid = one_column(name, Unit::Plain, [cell]);
        assert_eq!(grid.filtered(0, text), [0], "{text}");
        assert!(grid.page().refusals[&0].starts_with(refusal), "{text}");
    }
}

#[test]
fn export_keeps_text_as_text_and_numbers_as_numbers() {
    let expected = "Name,Wall (ns)\nbeta,2000000\n,1500.5\n<Alpha>,\n10,2000000\n-9,-3\n\"'=Gamma,\"\"1\"\"\",7\n";
    assert_eq!(Grid::new(sample()).csv(), expected);
}

#[test]
fn no_cell_or_heading_is_exported_as_a_formula() {
    for text in ["=A1", "+A1", "-A1", "@A1", " =A1", "\tA1"] {
        let table = Table { columns: vec![ColumnInfo::new(text, Unit::Plain, "")], rows: vec![vec![text.into()]] };
        assert_eq!(Grid::new(table).csv(), format!("'{text}\n").repeat(2));
    }
}

/// Row `n` has the children `2n + 2` and `2n + 3`, without end.
struct Endless(Vec<ColumnInfo>, i64);

impl Rows for Endless {
    fn columns(&self) -> &[ColumnInfo] {
        &self.0
    }

    fn row_count(&self) -> usize {
        2
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        if column == 0 { ["left", "right"][row % 2].into() } else { (row as i64 * self.1).into() }
    }

    fn has_children(&self, _: usize) -> bool {
        true
    }

    fn children(&self, row: usize) -> Range<usize> {
        2 * row + 2..2 * row + 4
    }
}

#[test]
fn a_tree_opens_row_by_row_and_stays_open_when_its_figures_change() {
    let columns = vec![ColumnInfo::new("Side", Unit::Plain, ""), ColumnInfo::new("n", Unit::Count, "")];
    let mut grid = Grid::new(Endless(columns.clone(), 1));
    for place in [0, 2] {
        let key = grid.page().rows[place].branch.unwrap().key;
        grid.arrangement.open.insert(key);
    }
    assert_eq!(grid.numbers(), [0, 2, 3, 8, 9, 1]);
    assert_eq!(grid.sorted(1, true), [1, 0, 3, 9, 8, 2]);
    let later = Grid { arrangement: grid.arrangement, ..Grid::new(Endless(columns, 10)) };
    assert_eq!(later.csv(), "Side,n\nright,10\nleft,0\n  right,30\n    right,90\n    left,80\n  left,20\n");
}
