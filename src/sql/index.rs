//! A column's rows grouped by value. SQLite makes no automatic index on a virtual table, so without these a join would
//! be quadratic and `GROUP BY` would sort every row.

use std::borrow::Cow;
use std::ffi::CString;
use std::ops::Range;

use rusqlite::ffi;
use rustc_hash::FxHashMap;
use tracedrop_protocol::table::Cell;

use crate::bounds::Bounds;
use crate::plan::Operator;

/// Ordered as SQLite orders values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key<'a> {
    Null,
    /// The halves of [`Cell::number_key`].
    Number(u64, u16),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl<'a> Key<'a> {
    fn new(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Text(text) => Self::Text(text),
            Cell::Blob(blob) => Self::Blob(blob),
            cell => Self::number(&cell).unwrap_or(Self::Null),
        }
    }

    fn number(cell: &Cell) -> Option<Self> {
        cell.number_key().map(|key| Self::Number((key >> 16) as u64, key as u16))
    }

    fn into_owned(self) -> Key<'static> {
        match self {
            Self::Null => Key::Null,
            Self::Number(high, low) => Key::Number(high, low),
            Self::Text(text) => Key::Text(text.into_owned().into()),
            Self::Blob(blob) => Key::Blob(blob.into_owned().into()),
        }
    }
}

/// Its look-ups return places in `rows`. They may find too many rows, never too few: SQLite checks each again.
pub struct Index {
    pub column: usize,
    /// Row numbers, by value and then ascending.
    pub rows: Vec<u32>,
    keys: Vec<Key<'static>>,
    /// Where each key's rows start, and where the last end.
    starts: Vec<u32>,
    /// The texts that spell numbers, which affinity may make equal to one: (number, place in `keys`), sorted.
    numeric_texts: Vec<(Key<'static>, usize)>,
}

impl Index {
    pub fn new<'a>(column: usize, cells: impl Iterator<Item = Cell<'a>>, count: usize) -> Self {
        let mut groups = FxHashMap::<Key, u32>::default();
        let mut group_of = |cell| {
            let next = groups.len() as u32;
            *groups.entry(Key::new(cell)).or_insert(next)
        };
        // Interned text is known by its address, which is quicker than hashing and comparing it.
        let mut by_address = FxHashMap::default();
        let mut row_groups = Vec::with_capacity(count);
        cells.for_each(|cell| {
            row_groups.push(match cell {
                Cell::Text(Cow::Borrowed(text)) => {
                    *by_address.entry((text.as_ptr(), text.len())).or_insert_with(|| group_of(cell))
                }
                cell => group_of(cell),
            });
        });

        let mut next_places = vec![0; groups.len()];
        row_groups.iter().for_each(|&group| next_places[group as usize] += 1);
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_unstable();
        let mut starts = vec![0];
        for &(_, group) in &groups {
            let start = starts[starts.len() - 1];
            starts.push(start + std::mem::replace(&mut next_places[group as usize], start));
        }
        let mut rows = vec![0; count];
        for (row, group) in (0..).zip(row_groups) {
            rows[next_places[group as usize] as usize] = row;
            next_places[group as usize] += 1;
        }

        let keys: Vec<_> = groups.into_iter().map(|(key, _)| key.into_owned()).collect();
        let numeric_texts = keys.iter().enumerate().filter_map(|(place, key)| match key {
            Key::Text(text) => Some((Key::number(&Cell::from(&**text))?, place)),
            _ => None,
        });
        let mut numeric_texts: Vec<_> = numeric_texts.collect();
        numeric_texts.sort_unstable();
        Self { column, rows, keys, starts, numeric_texts }
    }

    /// Groups by this index's value and then by `inner`'s. The result serves [`Self::all`], and no look-up by value.
    pub fn refined_by(&self, inner: &Self) -> Self {
        let pairs = self.row_keys().into_iter().zip(inner.row_keys());
        let cells = pairs.map(|(outer, inner)| Cell::Integer(i64::from(outer) << 32 | i64::from(inner)));
        Self::new(inner.column, cells, self.rows.len())
    }

    /// For each row, its value's place among the keys.
    fn row_keys(&self) -> Vec<u32> {
        let mut keys = vec![0; self.rows.len()];
        for key in 0..self.keys.len() {
            self.places(key).for_each(|place| keys[self.rows[place as usize] as usize] = key as u32);
        }
        keys
    }

    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    fn places(&self, key: usize) -> Range<u32> {
        self.starts[key]..self.starts[key + 1]
    }

    pub fn all(&self) -> Vec<Range<u32>> {
        (0..self.keys.len()).map(|key| self.places(key)).collect()
    }

    pub fn equal_to(&self, value: &Cell) -> Vec<Range<u32>> {
        let find = |key: &Key| self.keys.binary_search_by(|known| known.cmp(key)).ok();
        let mut keys: Vec<_> = find(&Key::new(value.borrowed())).into_iter().collect();
        if let Some(number) = Key::number(value) {
            let first = self.numeric_texts.partition_point(|(key, _)| *key < number);
            let spellings = self.numeric_texts[first..].iter().take_while(|(key, _)| *key == number);
            keys.extend(spellings.map(|&(_, key)| key).chain(find(&number)));
            keys.sort_unstable();
            keys.dedup();
        }
        keys.into_iter().map(|key| self.places(key)).collect()
    }

    /// The numbers within `bounds`, and all text.
    pub fn within(&self, bounds: Bounds) -> Vec<Range<u32>> {
        let end_of_numbers = self.keys.partition_point(|key| matches!(key, Key::Null | Key::Number(..)));
        // The furthest bounds stand for anything beyond them too.
        let low = Key::new(if bounds.low == i64::MIN { f64::NEG_INFINITY.into() } else { bounds.low.into() });
        let high = Key::new(if bounds.high == i64::MAX { f64::INFINITY.into() } else { bounds.high.into() });
        let numbers = self.keys.partition_point(|key| *key < low)..self.keys.partition_point(|key| *key <= high);
        numbers.chain(end_of_numbers..self.keys.len()).map(|key| self.places(key)).collect()
    }

    /// Tries a pattern once for each different text.
    pub fn matching(&self, operator: Operator, pattern: &Cell) -> Vec<Range<u32>> {
        let Cell::Text(pattern) = pattern else { return self.all() };
        let Ok(pattern) = CString::new(pattern.as_bytes()) else { return self.all() };
        let mut terminated = Vec::new();
        let mut may_match = |key: &Key| {
            let Key::Text(text) = key else { return *key != Key::Null };
            terminated.clear();
            terminated.extend_from_slice(text.as_bytes());
            terminated.push(0);
            let (pattern, text) = (pattern.as_ptr(), terminated.as_ptr().cast());
            // SAFETY: both strings end in a zero byte, and SQLite only reads them.
            0 == unsafe {
                if operator == Operator::Glob {
                    ffi::sqlite3_strglob(pattern, text)
                } else {
                    ffi::sqlite3_strlike(pattern, text, 0)
                }
            }
        };
        (0..self.keys.len()).filter(|&key| may_match(&self.keys[key])).map(|key| self.places(key)).collect()
    }

    /// Those of one key's `places` that hold a row of `rows`.
    pub fn restrict(&self, places: &Range<u32>, rows: &Range<u32>) -> Range<u32> {
        let group = &self.rows[places.start as usize..places.end as usize];
        let place = |row| places.start + group.partition_point(|&other| other < row) as u32;
        place(rows.start)..place(rows.end)
    }
}
