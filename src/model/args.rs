//! Arguments, kept as unparsed JSON in compressed blocks. Most are never looked at.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tracedrop_base::TimeRange;
use tracedrop_json::Value;

use crate::{Column, Pace, Shared, Slice, gallop_from};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct ArgsId(u32);

impl ArgsId {
    pub const NONE: Self = Self(u32::MAX);
    /// Set on the ids of [`ArgsStore::merge`].
    const MERGED: u32 = 1 << 31;
}

/// Threads share blocks, so a scan track by track may unpack one for each record. A block is therefore small, unless
/// its records are so long that they would have too little to be compressed against.
const BLOCK_BYTES: Range<usize> = 8 << 10..64 << 10;
const BLOCK_RECORDS: u32 = 16;
const BYTES_KEPT: usize = 32 << 20;
/// How many times more all stores together may keep that much, when a scan track by track has passed over most records
/// of their blocks and will come back for them.
static EXTENSIONS_LEFT: AtomicUsize = AtomicUsize::new(8);
const LENGTH_BYTES: usize = size_of::<u32>();

#[derive(Clone)]
struct Packed {
    first: u32,
    length: usize,
    compressed: Box<[u8]>,
}

#[derive(Default)]
struct Unpacked {
    first: u32,
    bytes: Vec<u8>,
    records: Vec<Range<usize>>,
}

impl Unpacked {
    fn new(packed: &Packed) -> Self {
        let mut block = Self::default();
        block.refill(packed);
        block
    }

    fn refill(&mut self, Packed { first, length, compressed }: &Packed) {
        self.first = *first;
        self.bytes.resize(*length, 0);
        lz4_flex::block::decompress_into(compressed, &mut self.bytes).expect("we compressed it");
        self.records.clear();
        let mut at = 0;
        while let Some(length) = self.bytes[at..].first_chunk() {
            let start = at + LENGTH_BYTES;
            at = start + u32::from_le_bytes(*length) as usize;
            self.records.push(start..at);
        }
    }

    fn holds(&self, id: ArgsId) -> bool {
        (id.0.wrapping_sub(self.first) as usize) < self.records.len()
    }
}

#[derive(Clone, Default)]
struct Kept {
    /// By their numbers.
    blocks: FxHashMap<usize, Arc<Unpacked>>,
    bytes: usize,
    latest: Option<Arc<Unpacked>>,
    /// Those that the blocks hold, and how many were asked for.
    records: usize,
    reads: usize,
    extensions: usize,
}

impl Kept {
    fn make_room(&mut self) {
        if self.bytes <= BYTES_KEPT * (1 + self.extensions) {
            return;
        }
        let is_mostly_unread = self.reads < self.records / 4;
        if is_mostly_unread && EXTENSIONS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            self.extensions += 1;
        } else {
            *self = Self { extensions: self.extensions, ..Self::default() };
        }
    }
}

#[derive(Clone, Default)]
pub struct ArgsStore {
    blocks: Shared<Vec<Packed>>,
    /// The block being filled: each record is a length and a JSON value.
    open: Vec<u8>,
    open_first: u32,
    count: u32,
    merged: Shared<Column<[ArgsId; 2]>>,
    scratch: Vec<u8>,
    unpacked: RefCell<Kept>,
}

/// A sealed store on its way to another worker, with its blocks still packed.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredArgs<'a> {
    #[serde(borrow)]
    blocks: Vec<(u32, usize, &'a serde_bytes::Bytes)>,
    merged: Vec<[u32; 2]>,
    count: u32,
}

impl From<StoredArgs<'_>> for ArgsStore {
    fn from(StoredArgs { blocks, merged, count }: StoredArgs) -> Self {
        let blocks =
            blocks.into_iter().map(|(first, length, bytes)| Packed { first, length, compressed: bytes[..].into() });
        let merged: Column<_> = merged.into_iter().map(|parts| parts.map(ArgsId)).collect();
        Self {
            blocks: Vec::from_iter(blocks).into(),
            merged: merged.into(),
            open_first: count,
            count,
            ..Self::default()
        }
    }
}

/// One record, unpacked.
pub struct Args(Record);

enum Record {
    InBlock(Arc<Unpacked>, usize),
    Owned(Vec<u8>),
}

impl Args {
    /// For a slice, an object; or null when it has no arguments.
    pub fn value(&self) -> Value<'_> {
        Value::new(match &self.0 {
            Record::InBlock(block, record) => &block.bytes[block.records[*record].clone()],
            Record::Owned(bytes) => bytes,
        })
    }
}

impl ArgsStore {
    /// Keeps a JSON value; a slice's arguments are an object.
    #[inline]
    pub fn add(&mut self, json: &[u8]) -> ArgsId {
        self.open.extend_from_slice(&(json.len() as u32).to_le_bytes());
        self.open.extend_from_slice(json);
        self.count += 1;
        let has_enough = self.count - self.open_first >= BLOCK_RECORDS;
        if self.open.len() >= if has_enough { BLOCK_BYTES.start } else { BLOCK_BYTES.end } {
            self.pack();
        }
        ArgsId(self.count - 1)
    }

    /// The members of both objects; where both have a key, `later` wins.
    #[inline]
    pub fn merge(&mut self, earlier: ArgsId, later: ArgsId) -> ArgsId {
        // Arguments that only an end has are a pair too, so that a crop can tell that they came with the end.
        if later == ArgsId::NONE {
            return earlier;
        }
        self.merged.push([earlier, later]);
        ArgsId(ArgsId::MERGED | (self.merged.len() as u32 - 1))
    }

    /// The records that `id` was made from; [`ArgsId::NONE`] fills up.
    pub(crate) fn parts(&self, id: ArgsId) -> [ArgsId; 2] {
        if id == ArgsId::NONE || id.0 & ArgsId::MERGED == 0 {
            return [id, ArgsId::NONE];
        }
        self.merged[(id.0 ^ ArgsId::MERGED) as usize]
    }

    fn pack(&mut self) {
        self.scratch.resize(lz4_flex::block::get_maximum_output_size(self.open.len()), 0);
        let length = lz4_flex::block::compress_into(&self.open, &mut self.scratch).expect("the room is the maximum");
        let compressed = self.scratch[..length].into();
        self.blocks.push(Packed { first: self.open_first, length: self.open.len(), compressed });
        self.open.clear();
        self.open_first = self.count;
    }

    /// Makes everything that was added readable.
    pub(crate) fn seal(&mut self) {
        if !self.open.is_empty() {
            self.pack();
        }
        (self.open, self.scratch) = Default::default();
    }

    pub(crate) fn stored(&self) -> StoredArgs<'_> {
        let blocks = self
            .blocks
            .iter()
            .map(|block| (block.first, block.length, serde_bytes::Bytes::new(&block.compressed)))
            .collect();
        StoredArgs { blocks, merged: self.merged.iter().map(|parts| parts.map(|id| id.0)).collect(), count: self.count }
    }

    pub fn read(&self, id: ArgsId) -> Args {
        Args(match self.parts(id) {
            [ArgsId::NONE, ArgsId::NONE] => Record::Owned(Vec::new()),
            [only, ArgsId::NONE] | [ArgsId::NONE, only] => {
                let block = self.block_of(only);
                let record = (only.0 - block.first) as usize;
                Record::InBlock(block, record)
            }
            [earlier, later] => Record::Owned(merge_objects(self.read(earlier).value(), self.read(later).value())),
        })
    }

    /// As [`Self::read`], for one pass over ids that ascend. It keeps one block, and leaves the cache as it is.
    pub fn in_order(&self) -> impl FnMut(ArgsId) -> Args {
        let mut latest = None::<Arc<Unpacked>>;
        move |id| {
            if id == ArgsId::NONE || self.parts(id)[1] != ArgsId::NONE {
                return self.read(id);
            }
            latest.take_if(|block| !block.holds(id));
            let block = latest.get_or_insert_with(|| Arc::new(Unpacked::new(&self.blocks[self.number_of_block(id)])));
            Args(Record::InBlock(block.clone(), (id.0 - block.first) as usize))
        }
    }

    fn number_of_block(&self, id: ArgsId) -> usize {
        self.blocks.partition_point(|block| block.first <= id.0) - 1
    }

    /// The arguments of the part of `slice` that lies in `time`. One that is cut gains `cut_by_crop`, and if its end is cut
    /// off it loses what was recorded with the end.
    pub fn of_part(&self, slice: &Slice, time: TimeRange) -> Args {
        let args = self.read(if time.end < slice.end() { self.parts(slice.args)[0] } else { slice.args });
        if time == slice.time() {
            return args;
        }
        Args(Record::Owned(merge_objects(args.value(), Value::new(br#"{"cut_by_crop":true}"#))))
    }

    fn block_of(&self, id: ArgsId) -> Arc<Unpacked> {
        let kept = &mut *self.unpacked.borrow_mut();
        kept.reads = kept.reads.saturating_add(1);
        if let Some(block) = kept.latest.as_ref().filter(|block| block.holds(id)) {
            return block.clone();
        }
        kept.make_room();
        let number = self.number_of_block(id);
        let block = kept.blocks.entry(number).or_insert_with(|| {
            let block = Unpacked::new(&self.blocks[number]);
            kept.bytes += block.bytes.len();
            kept.records += block.records.len();
            Arc::new(block)
        });
        kept.latest.insert(block.clone()).clone()
    }

    /// Tries every record as it is stored, which is far quicker than slice by slice.
    pub async fn search(&self, is_match: &dyn Fn(Value) -> bool, pace: &Pace) -> MatchingArgs<'_> {
        let mut records = Vec::with_capacity(self.count as usize);
        for block in &self.blocks {
            let block = Unpacked::new(block);
            records.extend(block.records.iter().map(|record| is_match(Value::new(&block.bytes[record.clone()]))));
            pace.advance(block.bytes.len() / 16, records.len(), self.count as usize).await;
        }
        MatchingArgs { store: self, records }
    }
}

/// Something small that is worked out from each record of one store, for a whole block at a time.
pub struct ByRecord<T> {
    /// By the number of a block, the place in `values` of its first record's.
    starts: FxHashMap<usize, usize>,
    values: Column<T>,
    /// The ids of the block that was asked for last, its start and its number.
    latest: (Range<u32>, usize, usize),
    scratch: Unpacked,
}

impl<T> Default for ByRecord<T> {
    fn default() -> Self {
        Self {
            starts: FxHashMap::default(),
            values: Column::default(),
            latest: (0..0, 0, 0),
            scratch: Unpacked::default(),
        }
    }
}

impl<T: Copy> ByRecord<T> {
    /// `None` for arguments that are no single record: those that were merged, and none. `derive` is given a block's
    /// bytes and the places of its records, and pushes a value for each.
    pub fn get(
        &mut self,
        store: &ArgsStore,
        id: ArgsId,
        derive: impl FnOnce(&[u8], &[Range<usize>], &mut Column<T>),
    ) -> Option<T> {
        if id.0 & ArgsId::MERGED != 0 {
            return None;
        }
        if !self.latest.0.contains(&id.0) {
            let number =
                gallop_from(self.latest.2, store.blocks.len(), |number| store.blocks[number].first <= id.0) - 1;
            let start = *self.starts.entry(number).or_insert_with(|| {
                let start = self.values.len();
                self.scratch.refill(&store.blocks[number]);
                derive(&self.scratch.bytes, &self.scratch.records, &mut self.values);
                start
            });
            let end = store.blocks.get(number + 1).map_or(store.count, |next| next.first);
            self.latest = (store.blocks[number].first..end, start, number);
        }
        Some(self.values[self.latest.1 + (id.0 - self.latest.0.start) as usize])
    }
}

pub struct MatchingArgs<'a> {
    store: &'a ArgsStore,
    records: Vec<bool>,
}

impl MatchingArgs<'_> {
    /// Of merged arguments the matching member may have been replaced, so `is_match` is asked again.
    #[inline]
    pub fn has(&self, id: ArgsId, is_match: &dyn Fn(Value) -> bool) -> bool {
        let matches = |part: ArgsId| self.records.get(part.0 as usize) == Some(&true);
        match self.store.parts(id) {
            [only, ArgsId::NONE] | [ArgsId::NONE, only] => matches(only),
            parts => parts.into_iter().any(matches) && is_match(self.store.read(id).value()),
        }
    }
}

fn merge_objects(earlier: Value, later: Value) -> Vec<u8> {
    let replaced: FxHashSet<_> = later.raw_members().map(|(key, _)| key).collect();
    let members = earlier.raw_members().filter(|(key, _)| !replaced.contains(key)).chain(later.raw_members());
    let members: Vec<_> = members.map(|(key, value)| [b"\"", key, b"\":", value.raw()].concat()).collect();
    [b"{", &members.join(&b',')[..], b"}"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_from_any_block() {
        let mut store = ArgsStore::default();
        let json = |number| format!(r#"{{"n":{number},"pad":"{}"}}"#, "x".repeat(number % 300));
        let ids: Vec<_> = (0..5000).map(|number| store.add(json(number).as_bytes())).collect();
        store.seal();
        assert!(store.blocks.len() > 5);
        for number in (0..5000).rev().step_by(7) {
            assert_eq!(store.read(ids[number]).value().text(), json(number));
        }
    }
}
