//! A column's rows grouped by value. SQLite makes no automatic index on a virtual table, so without these a join would
//! be quadratic and `GROUP BY` would sort every row.

use std::cell::{Cell as Shared, OnceCell};
use std::hash::BuildHasher;
use std::ops::Range;

use futures_lite::future::block_on;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::table::Cell;
use tracedrop_model::sort::Keys;
use tracedrop_model::{Pace, gallop_from};
use tracedrop_trace::Footprint;

use crate::bounds::Bounds;
use crate::filter::Pattern;
use crate::numbering::Numbering;
use crate::plan::Operator;
use crate::relation::{BATCH_ROWS, Relation};

/// A search takes about as long as hashing this many keys.
const KEYS_PER_LEAP: usize = 32;

// A key is one of these and then the value, so that its bytes are ordered as SQLite orders values.
const NULL: u8 = 0;
const NUMBER: u8 = 1;
const TEXT: u8 = 2;
const BLOB: u8 = 3;

/// Also of text that spells a number.
fn number_key(cell: &Cell) -> Option<[u8; 11]> {
    let key = cell.number_key()? | u128::from(NUMBER) << 80;
    key.to_be_bytes().last_chunk().copied()
}

/// Passes the key of `cell` to `then`, in parts.
fn with_key<T>(cell: &Cell, then: impl FnOnce(&[&[u8]]) -> T) -> T {
    match cell {
        // With the zero at its end, SQLite's patterns can read it in place.
        Cell::Text(text) => then(&[&[TEXT], text.as_bytes(), &[0]]),
        Cell::Blob(blob) => then(&[&[BLOB], blob]),
        _ => then(&[number_key(cell).as_ref().map_or(&[NULL], |key| key)]),
    }
}

fn text_of(key: &[u8]) -> Option<&str> {
    if let [TEXT, text @ .., 0] = key { str::from_utf8(text).ok() } else { None }
}

/// All `rows` by their keys and otherwise in the given order, and where each key's rows start and the last end.
fn grouped(row_keys: &[u32], key_count: usize, rows: impl Iterator<Item = u32>) -> (Vec<u32>, Vec<u32>) {
    // Each key's start is kept one place later, where filling moves it on to the next key's start.
    let mut starts = vec![0; key_count + 2];
    row_keys.iter().for_each(|&key| starts[key as usize + 2] += 1);
    (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut sorted = vec![0; row_keys.len()];
    for row in rows {
        let place = &mut starts[row_keys[row as usize] as usize + 1];
        sorted[*place as usize] = row;
        *place += 1;
    }
    starts.pop();
    (sorted, starts)
}

/// Its look-ups return places in `rows`. They may find too many rows, never too few: each is checked afterwards.
#[derive(Default)]
pub struct Index {
    /// The rows of one key have one value in it.
    pub column: usize,
    /// Row numbers, by value and then ascending.
    pub rows: Vec<u32>,
    keys: Keys,
    /// Where each key's rows start, and where the last end.
    starts: Vec<u32>,
    /// The places in `keys` of the texts that spell each number, since affinity may make them equal to it.
    numeric_texts: OnceCell<FxHashMap<Vec<u8>, Vec<usize>>>,
    /// A join or a scan most often asks for the key that it found last, or the next.
    last_found: Shared<usize>,
    /// The look-ups that asked for another. After many, they are made `by_hash`.
    leaps: Shared<usize>,
    by_hash: OnceCell<HashTable<usize>>,
}

impl Footprint for Index {
    fn bytes(&self) -> usize {
        self.rows.bytes() + self.starts.bytes() + self.keys.bytes()
    }
}

impl Index {
    pub fn new(relation: &Relation, column: usize) -> Self {
        let (mut firsts, mut row_keys) = (Vec::new(), Vec::with_capacity(relation.row_count() as usize));
        let mut numbering = Numbering::for_rows(relation.row_count() as usize);
        relation.scan(&mut |rows| {
            for (&row, mark) in rows.iter().zip(&relation.marks(rows, column)) {
                let number = numbering.number(mark);
                firsts.extend((number as usize == firsts.len()).then_some(row));
                row_keys.push(number);
            }
        });
        let mut unsorted = Keys::default();
        for rows in firsts.chunks(BATCH_ROWS) {
            for cell in &relation.cells(rows, column) {
                with_key(cell, |parts| unsorted.push(parts));
            }
        }
        let (mut keys, mut ranks) = (Keys::default(), vec![0; unsorted.count()]);
        let mut previous = None;
        for number in block_on(unsorted.order(&Pace::uninterrupted())) {
            let key = unsorted.get(number as usize);
            if previous.replace(key) != Some(key) {
                keys.push(&[key]);
            }
            ranks[number as usize] = keys.count() as u32 - 1;
        }
        row_keys.iter_mut().for_each(|key| *key = ranks[*key as usize]);
        let (rows, starts) = grouped(&row_keys, keys.count(), 0..row_keys.len() as u32);
        Self { column, rows, keys, starts, ..Self::default() }
    }

    /// Holds `rows` for a scan that another kind of index has found. It has no column and no keys.
    pub fn listing(rows: Vec<u32>) -> Self {
        Self { column: usize::MAX, rows, ..Self::default() }
    }

    /// Groups by this index's value and then by `inner`'s. The result serves [`Self::all`], and no look-up by value.
    pub fn refined_by(&self, inner: &Self) -> Self {
        let (outer_keys, inner_keys) = (self.row_keys(), inner.row_keys());
        let (rows, _) = grouped(&outer_keys, self.key_count(), inner.rows.iter().copied());
        let pair = |place: usize| rows.get(place).map(|&row| (outer_keys[row as usize], inner_keys[row as usize]));
        let starts = (0..=rows.len()).filter(|&place| place == 0 || pair(place) != pair(place - 1));
        Self { column: inner.column, starts: starts.map(|place| place as u32).collect(), rows, ..Self::default() }
    }

    /// For each row, its value's place among the keys.
    fn row_keys(&self) -> Vec<u32> {
        let mut keys = vec![0; self.rows.len()];
        for key in 0..self.key_count() {
            self.places(key).for_each(|place| keys[self.rows[place as usize] as usize] = key as u32);
        }
        keys
    }

    pub fn key_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn places(&self, key: usize) -> Range<u32> {
        self.starts[key]..self.starts[key + 1]
    }

    pub fn all(&self) -> Vec<Range<u32>> {
        (0..self.key_count()).map(|key| self.places(key)).collect()
    }

    /// The place of the first key that is not `is_before`.
    fn search(&self, is_before: &dyn Fn(usize) -> bool) -> usize {
        self.last_found.update(|last| gallop_from(last, self.keys.count(), is_before));
        self.last_found.get()
    }

    fn first_from(&self, wanted: &[u8]) -> usize {
        self.search(&|key| self.keys.get(key) < wanted)
    }

    fn find(&self, key: &[u8]) -> Option<usize> {
        let is_at = |place: usize| place < self.keys.count() && self.keys.get(place) == key;
        let (hash, last) = (|key: &[u8]| FxBuildHasher.hash_one(key), self.last_found.get());
        if let Some(place) = [last, last + 1].into_iter().find(|&place| is_at(place)) {
            self.last_found.set(place);
            return Some(place);
        } else if self.leaps.get() <= self.keys.count() / KEYS_PER_LEAP {
            self.leaps.update(|leaps| leaps + 1);
            return Some(self.first_from(key)).filter(|&place| is_at(place));
        }
        let by_hash = self.by_hash.get_or_init(|| {
            let (mut table, hash_at) =
                (HashTable::with_capacity(self.keys.count()), |&place: &usize| hash(self.keys.get(place)));
            (0..self.keys.count()).for_each(|place| _ = table.insert_unique(hash_at(&place), place, hash_at));
            table
        });
        by_hash.find(hash(key), |&place| is_at(place)).copied().inspect(|&place| self.last_found.set(place))
    }

    fn numeric_texts(&self) -> &FxHashMap<Vec<u8>, Vec<usize>> {
        self.numeric_texts.get_or_init(|| {
            let mut spellings = FxHashMap::<_, Vec<_>>::default();
            for place in self.first_from(&[TEXT])..self.first_from(&[BLOB]) {
                if let Some(number) = number_key(&text_of(self.keys.get(place)).into()) {
                    spellings.entry(number.to_vec()).or_default().push(place);
                }
            }
            spellings
        })
    }

    pub fn equal_to(&self, value: &Cell) -> Vec<Range<u32>> {
        let Some(number) = number_key(value) else {
            return Vec::from_iter(with_key(value, |parts| self.find(&parts.concat())).map(|key| self.places(key)));
        };
        let spellings = self.numeric_texts().get(&number[..]).into_iter().flatten().copied();
        self.find(&number).into_iter().chain(spellings).map(|key| self.places(key)).collect()
    }

    /// The numbers within `bounds`, and all text.
    pub fn within(&self, bounds: Bounds) -> Vec<Range<u32>> {
        let place =
            |bound: i64, after: &[u8]| with_key(&bound.into(), |parts| self.first_from(&[parts[0], after].concat()));
        let end_of_numbers = self.first_from(&[TEXT]);
        // The furthest bounds stand for anything beyond them too.
        let low = if bounds.low == i64::MIN { self.first_from(&[NUMBER]) } else { place(bounds.low, &[]) };
        let high = if bounds.high == i64::MAX { end_of_numbers } else { place(bounds.high, &[0]) };
        (low..high).chain(end_of_numbers..self.key_count()).map(|key| self.places(key)).collect()
    }

    /// Tries a pattern once for each different text.
    pub fn matching(&self, operator: Operator, pattern: &Cell) -> Vec<Range<u32>> {
        let Some(pattern) = Pattern::new(operator, pattern) else { return self.all() };
        let may_match = |key: &[u8]| match key {
            [TEXT, terminated @ ..] => pattern.matches(terminated),
            _ => key != [NULL],
        };
        (0..self.key_count()).filter(|&key| may_match(self.keys.get(key))).map(|key| self.places(key)).collect()
    }

    /// Those of one key's `places` that hold a row of `rows`.
    pub fn restrict(&self, places: &Range<u32>, rows: &Range<u32>) -> Range<u32> {
        let group = &self.rows[places.start as usize..places.end as usize];
        let place = |row| places.start + group.partition_point(|&other| other < row) as u32;
        place(rows.start)..place(rows.end)
    }
}
