//! Puts rows in the order of an `ORDER BY` or a `GROUP BY`, which spares them SQLite's much slower sorter.

use tracedrop_base::table::Cell;
use tracedrop_model::sort::{entry, key_and_number};

use crate::filter::byte_key;
use crate::numbering::Numbering;
use crate::plan::Term;
use crate::relation::{BATCH_ROWS, Relation};

// The kinds of value in SQLite's order, above the 80 bits of a number's key. NULL is 0.
const NUMBER: u128 = 1 << 80;
const BYTES: u128 = 2 << 80;
const EVERY_BIT: u128 = (4 << 80) - 1;

/// Sorts `rows` by `terms`, and those that tie by their numbers.
pub fn sort_rows(relation: &Relation, rows: &mut [u32], terms: &[Term]) {
    let [term, later @ ..] = terms else { return };
    let mut entries = entries(relation, rows, *term);
    entries.sort_unstable();
    rows.iter_mut().zip(&entries).for_each(|(row, &entry)| *row = key_and_number(entry).1);
    let mut start = 0;
    for tied in entries.chunk_by(|&left, &right| key_and_number(left).0 == key_and_number(right).0) {
        if tied.len() > 1 {
            sort_rows(relation, &mut rows[start..start + tied.len()], later);
        }
        start += tied.len();
    }
}

/// Each row with a key that has the term's order. The key of a text is its rank among the texts of these rows.
fn entries(relation: &Relation, rows: &[u32], Term { column, descending }: Term) -> Vec<u128> {
    let (mut numbering, mut texts) = (Numbering::default(), Vec::new());
    let key_of = |cell| match cell {
        Cell::Null => 0,
        cell @ (Cell::Integer(_) | Cell::Real(_)) => cell.number_key().map_or(0, |key| NUMBER | key),
        cell => {
            let number = numbering.number(&cell);
            texts.extend((number as usize == texts.len()).then_some(cell));
            BYTES | u128::from(number)
        }
    };
    let mut entries = Vec::with_capacity(rows.len());
    entries.extend(rows.chunks(BATCH_ROWS).flat_map(|rows| relation.cells(rows, column)).map(key_of));
    let ranks = ranks(&texts);
    for (key, &row) in entries.iter_mut().zip(rows) {
        let ranked = if *key >= BYTES { BYTES | u128::from(ranks[*key as u32 as usize]) } else { *key };
        *key = entry(if descending { ranked ^ EVERY_BIT } else { ranked }, row);
    }
    entries
}

/// Equal texts have the same rank.
fn ranks(texts: &[Cell]) -> Vec<u32> {
    let mut order = Vec::from_iter(0..texts.len());
    order.sort_unstable_by_key(|&number| byte_key(&texts[number]));
    let mut ranks = vec![0; texts.len()];
    for (rank, equal) in (0..).zip(order.chunk_by(|&left, &right| texts[left] == texts[right])) {
        equal.iter().for_each(|&number| ranks[number] = rank);
    }
    ranks
}

/// Picks the rows that come first by one term, in one pass and with memory for those alone (a top-k selection).
pub struct Leaders {
    term: Term,
    count: usize,
    /// Rows with a key up to this were delivered earlier.
    after: Option<f64>,
    /// Rows with a key above this are not among the first.
    limit: Option<f64>,
    kept: Vec<(f64, u32)>,
    room: usize,
}

impl Leaders {
    pub fn new(term: Term, count: usize, after: Option<f64>) -> Self {
        Self { term, count, after, limit: None, kept: Vec::new(), room: count.saturating_mul(2) }
    }

    /// The key is coarse: different cells may share one, and their rows are then kept or dropped together.
    pub fn offer(&mut self, relation: &Relation, rows: &[u32]) {
        for (&row, cell) in rows.iter().zip(&relation.cells(rows, self.term.column)) {
            let key = match *cell {
                Cell::Integer(integer) => integer as f64,
                Cell::Real(real) if !real.is_nan() => real,
                Cell::Null | Cell::Real(_) => f64::NEG_INFINITY,
                Cell::Text(_) | Cell::Blob(_) => f64::INFINITY,
            };
            let key = if self.term.descending { -key } else { key };
            if self.limit.is_none_or(|limit| key <= limit) && self.after.is_none_or(|after| key > after) {
                self.kept.push((key, row));
            }
        }
        if self.kept.len() > self.room {
            let (_, &mut (limit, _), _) = self.kept.select_nth_unstable_by(self.count, |a, b| a.0.total_cmp(&b.0));
            self.kept.retain(|&(key, _)| key <= limit);
            (self.limit, self.room) = (Some(limit), self.kept.len().saturating_mul(2));
        }
    }

    /// The rows in no order, and the selection of those that follow them, unless these are the last.
    pub fn finish(self) -> (Vec<u32>, Option<Self>) {
        const GROWTH: usize = 128;
        let next = self.limit.map(|limit| Self::new(self.term, self.count.saturating_mul(GROWTH), Some(limit)));
        (self.kept.into_iter().map(|(_, row)| row).collect(), next)
    }
}
