//! A hash index of a table's rows by `arg(column, path)`, for the joins of [`crate::arg_joins`].

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;
use tracedrop_base::table::Cell;
use tracedrop_trace::Footprint;

use crate::arg::ArgReader;
use crate::index::Index;
use crate::relation::Relation;

/// The same for any two values that SQLite may find equal, under any affinity and any of its collations.
pub fn loose_hash(value: &Cell) -> u32 {
    let hash = match (value.real(), value) {
        (Some(whole), _) if whole.fract() == 0.0 => FxBuildHasher.hash_one((whole + 0.0).to_bits()),
        // A fraction that is compared with text may be rounded as it becomes text.
        (Some(real), _) => FxBuildHasher.hash_one((real as f32).to_bits()),
        (None, Cell::Text(text)) => FxBuildHasher.hash_one(text.trim_end_matches(' ').to_ascii_lowercase()),
        (None, _) => 0,
    };
    (hash ^ hash >> 32) as u32
}

pub struct ArgIndex {
    /// Those that have the argument, by its hash and then ascending.
    pub rows: Rc<Index>,
    /// For each of `rows`.
    hashes: Vec<u32>,
}

impl Footprint for ArgIndex {
    fn bytes(&self) -> usize {
        self.rows.bytes() + self.hashes.bytes()
    }
}

impl ArgIndex {
    pub fn new(relation: &Relation, column: usize, path: &str, args: &ArgReader) -> Self {
        let mut entries = Vec::new();
        relation.scan(&mut |rows| {
            for (&row, slice_id) in rows.iter().zip(&relation.cells(rows, column)) {
                let value = args.value(slice_id, path.as_bytes());
                entries.extend((value != Cell::Null).then(|| u64::from(loose_hash(&value)) << 32 | u64::from(row)));
            }
        });
        entries.sort_unstable();
        let (hashes, rows) = entries.into_iter().map(|entry| ((entry >> 32) as u32, entry as u32)).unzip();
        Self { rows: Rc::new(Index::listing(rows)), hashes }
    }

    pub fn places_of(&self, hash: Option<u32>) -> Range<u32> {
        let Some(hash) = hash else { return 0..0 };
        self.hashes.partition_point(|&own| own < hash) as u32..self.hashes.partition_point(|&own| own <= hash) as u32
    }
}
