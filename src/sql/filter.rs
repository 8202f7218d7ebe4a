//! Checks a query's constraints on rows before SQLite sees them, which takes a tenth of the time.

use std::borrow::Cow;
use std::cell::Cell as Shared;
use std::cmp::Ordering;
use std::ffi::CString;

use rusqlite::ffi;
use rustc_hash::FxHashMap;
use tracedrop_analysis::tables::Kind;
use tracedrop_base::table::{Cell, Value};

use crate::plan::Operator;
use crate::relation::Relation;

const MOST_MATCHES_REMEMBERED: usize = 1 << 16;
/// Verdicts are remembered by marks up to this many times the number of rows that were checked.
const MARKS_PER_ROW: usize = 64;

/// One constraint. It gives the same verdict on every cell as SQLite would, so SQLite need not check it again.
pub struct Filter {
    pub column: usize,
    rule: Rule,
    /// For a column of text whose marks are small integers, the verdict on each mark that was seen.
    verdicts: Vec<Option<bool>>,
    rows_checked: usize,
}

enum Rule {
    /// A column of numbers gives both sides numeric affinity: <https://sqlite.org/datatype3.html#comparison_expressions>.
    Compare(Operator, Value),
    Text(String),
    Pattern(Pattern),
    IsNull(bool),
}

impl Filter {
    /// `None` when the verdict depends on more than the value, such as the affinity of the column that it came from.
    pub fn new(column: usize, kind: Kind, operator: Operator, value: &Cell) -> Option<Self> {
        let rule = match (operator, kind, value) {
            (Operator::IsNull | Operator::IsNotNull, ..) => Rule::IsNull(operator == Operator::IsNull),
            (Operator::Glob | Operator::Like, Kind::Text, _) => Rule::Pattern(Pattern::new(operator, value)?),
            (Operator::Equal, Kind::Text, Cell::Text(text)) if value.number().is_none() => Rule::Text(text.to_string()),
            (_, Kind::Integer | Kind::Duration | Kind::Real, _) if operator.is_comparison() => {
                Rule::Compare(operator, value.number().unwrap_or_else(|| value.clone().into_owned()))
            }
            _ => return None,
        };
        Some(Self { column, rule, verdicts: Vec::new(), rows_checked: 0 })
    }

    /// Removes the rows that do not meet it.
    pub fn keep_accepted(&mut self, relation: &Relation, rows: &mut Vec<u32>) {
        self.rows_checked = self.rows_checked.saturating_add(rows.len());
        if let Rule::Text(_) | Rule::Pattern(_) = self.rule {
            let (marks, near) = (relation.marks(rows, self.column), Shared::new(0));
            retain(rows, &marks, |row, mark| match *mark {
                Cell::Integer(mark) => {
                    self.verdict_on(mark, |this| this.accepts(&relation.cell_near(&near, row, this.column)))
                }
                _ => self.accepts(&relation.cell_near(&near, row, self.column)),
            });
        } else {
            let cells = relation.cells(rows, self.column);
            retain(rows, &cells, |_, cell| match (&self.rule, cell) {
                (Rule::Compare(operator, Cell::Integer(value)), Cell::Integer(own)) => operator.allows(own.cmp(value)),
                _ => self.accepts(cell),
            });
        }
    }

    #[inline]
    fn verdict_on(&mut self, mark: i64, judge: impl FnOnce(&mut Self) -> bool) -> bool {
        let place = usize::try_from(mark).unwrap_or(usize::MAX);
        if let Some(&Some(verdict)) = self.verdicts.get(place) {
            return verdict;
        }
        let verdict = judge(self);
        if place / MARKS_PER_ROW < self.rows_checked {
            self.verdicts.resize(self.verdicts.len().max(place + 1), None);
            self.verdicts[place] = Some(verdict);
        }
        verdict
    }

    #[inline]
    pub fn accepts(&mut self, cell: &Cell) -> bool {
        match (&mut self.rule, cell) {
            (Rule::IsNull(wanted), _) => matches!(cell, Cell::Null) == *wanted,
            (_, Cell::Null) => false,
            (Rule::Compare(operator, value), _) => operator.allows(compare_with_affinity(cell, value)),
            (Rule::Text(value), Cell::Text(own)) => own == value,
            (Rule::Text(_), _) => false,
            (Rule::Pattern(pattern), _) => pattern.matches_cell(cell),
        }
    }
}

/// With no branch on the verdict, which the processor could not predict.
#[inline]
fn retain(rows: &mut Vec<u32>, cells: &[Cell], mut accepts: impl FnMut(u32, &Cell) -> bool) {
    let mut kept = 0;
    for (place, cell) in cells.iter().enumerate() {
        let row = rows[place];
        rows[kept] = row;
        kept += usize::from(accepts(row, cell));
    }
    rows.truncate(kept);
}

/// Numbers come before text, and text before blobs.
pub fn compare_with_affinity(cell: &Cell, value: &Cell) -> Ordering {
    if let (&Cell::Integer(integer), Cell::Real(real)) = (cell, value)
        && integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS
        && let Some(ordering) = (integer as f64).partial_cmp(real)
    {
        return ordering;
    }
    match (cell.number_key(), value.number_key()) {
        (Some(left), Some(right)) => left.cmp(&right),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => byte_key(cell).cmp(&byte_key(value)),
    }
}

/// Orders text and blobs as SQLite's `BINARY` collation does. It is `None` for any other cell.
pub fn byte_key<'a>(cell: &'a Cell) -> Option<(bool, &'a [u8])> {
    match cell {
        Cell::Text(text) => Some((false, text.as_bytes())),
        Cell::Blob(blob) => Some((true, blob)),
        _ => None,
    }
}

/// The right side of `GLOB` or `LIKE`.
pub struct Pattern {
    is_glob: bool,
    text: CString,
    /// By the address and length of interned text, since a table repeats a few names many times.
    matches: FxHashMap<(usize, usize), bool>,
    /// The latest text, with the zero that SQLite needs at its end.
    terminated: Vec<u8>,
}

impl Pattern {
    pub fn new(operator: Operator, value: &Cell) -> Option<Self> {
        let Cell::Text(text) = value else { return None };
        let text = CString::new(text.as_bytes()).ok()?;
        Some(Self { is_glob: operator == Operator::Glob, text, matches: FxHashMap::default(), terminated: Vec::new() })
    }

    /// `terminated` ends in a zero byte.
    pub fn matches(&self, terminated: &[u8]) -> bool {
        assert_eq!(terminated.last(), Some(&0));
        let (pattern, text) = (self.text.as_ptr(), terminated.as_ptr().cast());
        // SAFETY: both strings end in a zero byte, and SQLite only reads them.
        0 == unsafe {
            if self.is_glob { ffi::sqlite3_strglob(pattern, text) } else { ffi::sqlite3_strlike(pattern, text, 0) }
        }
    }

    fn matches_text(&mut self, text: &str) -> bool {
        self.terminated.clear();
        self.terminated.extend_from_slice(text.as_bytes());
        self.terminated.push(0);
        self.matches(&self.terminated)
    }

    fn matches_cell(&mut self, cell: &Cell) -> bool {
        let Cell::Text(Cow::Borrowed(text)) = cell else { return self.matches_text(&cell.text()) };
        let identity = (text.as_ptr().addr(), text.len());
        self.matches.get(&identity).copied().unwrap_or_else(|| {
            if self.matches.len() >= MOST_MATCHES_REMEMBERED {
                self.matches.clear();
            }
            let matches = self.matches_text(text);
            self.matches.insert(identity, matches);
            matches
        })
    }
}
