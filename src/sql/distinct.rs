//! Counts distinct values in a hash table. SQLite's own `count(DISTINCT x)` puts each into a B-tree, which takes
//! several times as long.

use std::hash::Hash;

use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_protocol::sql_text::{Token, tokens};

use crate::arg::PURE_FUNCTION;
use crate::connection::out_of_memory;
use crate::words::{Edit, edited, is_keyword, may_name_an_expression};

pub fn create_function(connection: &Connection) -> Result<()> {
    connection.create_aggregate_function("count_distinct", 1, PURE_FUNCTION, CountDistinct)
}

/// The statement with our function for each such count, or `None` if it has none. Ours compares text byte by byte, so
/// this is only for a statement that can meet no other collation.
pub fn rewrite(sql: &str) -> Option<String> {
    let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
    let is_call =
        |call: &&[Token]| is_keyword(&call[0], "count") && call[1].text == "(" && is_keyword(&call[2], "distinct");
    let edits = code.windows(3).filter(is_call).map(|call| Edit::replacing(call, "count_distinct("));
    edited(sql, edits.collect()).filter(|_| !may_name_an_expression(&code))
}

struct CountDistinct;

#[derive(Default)]
struct Seen {
    /// For each run of 64 integers, a bit for each. Ids lie close together, so they then fit in the processor's cache.
    integers: FxHashMap<i64, u64>,
    /// The bits of the floats that equal no integer.
    reals: FxHashSet<i64>,
    texts: FxHashSet<Vec<u8>>,
    blobs: FxHashSet<Vec<u8>>,
}

impl Seen {
    fn insert_integer(&mut self, integer: i64) -> Option<()> {
        self.integers.try_reserve(1).ok()?;
        *self.integers.entry(integer >> 6).or_default() |= 1 << (integer & 63);
        Some(())
    }

    fn count(&self) -> u64 {
        let integers: u64 = self.integers.values().map(|bits| u64::from(bits.count_ones())).sum();
        integers + (self.reals.len() + self.texts.len() + self.blobs.len()) as u64
    }
}

/// `None` when there is no memory for it.
fn insert<T: Hash + Eq>(set: &mut FxHashSet<T>, value: T) -> Option<()> {
    set.try_reserve(1).ok().map(|()| _ = set.insert(value))
}

fn insert_bytes(set: &mut FxHashSet<Vec<u8>>, bytes: &[u8]) -> Option<()> {
    if set.contains(bytes) {
        return Some(());
    }
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len()).ok()?;
    copy.extend_from_slice(bytes);
    insert(set, copy)
}

impl Aggregate<Seen, i64> for CountDistinct {
    fn init(&self, _: &mut Context) -> Result<Seen> {
        Ok(Seen::default())
    }

    fn step(&self, call: &mut Context, seen: &mut Seen) -> Result<()> {
        let is_whole = |real: f64| real.fract() == 0.0 && (i64::MIN as f64..-(i64::MIN as f64)).contains(&real);
        let inserted = match call.get_raw(0) {
            ValueRef::Null => Some(()),
            ValueRef::Integer(integer) => seen.insert_integer(integer),
            ValueRef::Real(real) if is_whole(real) => seen.insert_integer(real as i64),
            ValueRef::Real(real) => insert(&mut seen.reals, real.to_bits() as i64),
            ValueRef::Text(text) => insert_bytes(&mut seen.texts, text),
            ValueRef::Blob(blob) => insert_bytes(&mut seen.blobs, blob),
        };
        inserted.ok_or_else(out_of_memory)
    }

    fn finalize(&self, _: &mut Context, seen: Option<Seen>) -> Result<i64> {
        Ok(seen.map_or(0, |seen| seen.count()) as i64)
    }
}
