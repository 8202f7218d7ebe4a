//! What a snapshot says of one device: the history of its allocator, and the state in which that ended.

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{BEFORE_HISTORY, Pace};

use super::pickle::{Handle, Pickle};
use super::stacks::{StackReader, Stacks, remark};

#[derive(Clone, Copy)]
pub struct Block {
    /// As the program asked for it, before the allocator rounded it up.
    pub size: f64,
    pub stacks: Stacks,
}

#[derive(Clone, Copy)]
pub enum Change {
    Allocate(Block),
    Free(Block),
    /// The allocator took so many bytes from the driver, or gave them back.
    Reserve(f64),
    OutOfMemory(Block),
}

#[derive(Default)]
pub struct Device {
    /// The blocks that are older than the history, which may have been started late or have lost its beginning.
    pub initial: Vec<Block>,
    /// Each with its time in microseconds since 1970, which Ascend and older versions of PyTorch leave out.
    pub history: Vec<(Option<i64>, Change)>,
    pub reserved_at_end: f64,
    /// The blocks of the history that are not freed yet, by address.
    live: FxHashMap<i64, Block>,
}

pub struct Reader<'a> {
    pub pickle: Pickle,
    pub stacks: StackReader,
    pub builder: &'a mut StacksBuilder,
    /// Entries that lack a size or an address.
    pub malformed: u64,
}

impl Reader<'_> {
    fn size(&self, size: Option<Handle>) -> Option<f64> {
        self.pickle.integer(size).filter(|&size| size >= 0).map(|size| size as f64)
    }

    fn block(&mut self, size: f64, frames: Option<Handle>) -> Block {
        Block { size, stacks: self.stacks.stacks(frames, &mut self.pickle, self.builder).unwrap_or_default() }
    }

    fn old_block(&mut self, size: f64, frames: Option<Handle>) -> Block {
        let stacks = self.stacks.stacks(frames, &mut self.pickle, self.builder);
        Block { size, stacks: stacks.unwrap_or_else(|| remark(BEFORE_HISTORY, self.builder)) }
    }

    pub async fn history(&mut self, entries: Handle, pace: &Pace) -> Device {
        let mut device = Device::default();
        for entry in self.pickle.take_items(Some(entries)) {
            self.malformed += u64::from(self.entry(entry, &mut device).is_none());
            pace.spend(16).await;
        }
        device
    }

    fn entry(&mut self, entry: Handle, device: &mut Device) -> Option<()> {
        let [action, address, size, time, frames] =
            self.pickle.fields(entry, ["action", "addr", "size", "time_us", "frames"]);
        let (address, size, time) = (self.pickle.integer(address), self.size(size), self.pickle.integer(time));
        let change = match self.pickle.text(action)? {
            b"alloc" => {
                let block = self.block(size?, frames);
                device
                    .history
                    .extend(device.live.insert(address?, block).map(|replaced| (time, Change::Free(replaced))));
                Change::Allocate(block)
            }
            // After `free_requested`, another stream may still use the block.
            b"free_completed" | b"free" => Change::Free(match device.live.remove(&address?) {
                Some(block) => block,
                None => {
                    // The entry's own frames are those of the code that freed the block.
                    let block = self.old_block(size?, None);
                    device.initial.push(block);
                    block
                }
            }),
            b"segment_alloc" | b"segment_map" => Change::Reserve(size?),
            b"segment_free" | b"segment_unmap" => Change::Reserve(-size?),
            b"oom" => Change::OutOfMemory(self.block(size?, frames)),
            _ => return Some(()),
        };
        device.history.push((time, change));
        Some(())
    }

    /// Adds the blocks of a segment of the final state that the history does not have. It comes after the history.
    pub fn segment(&mut self, segment: Handle, device: &mut Device) -> usize {
        let [start, size, blocks] = self.pickle.fields(segment, ["address", "total_size", "blocks"]);
        device.reserved_at_end += self.size(size).unwrap_or(0.0);
        let (mut next, blocks) = (self.pickle.integer(start).unwrap_or(0), self.pickle.take_items(blocks));
        for &block in &blocks {
            let [state, address, size, requested, mut frames, history] =
                self.pickle.fields(block, ["state", "address", "size", "requested_size", "frames", "history"]);
            // Before PyTorch 2.1 a block had no address, and its frames were in a history of its own.
            let address = self.pickle.integer(address).unwrap_or(next);
            next = address.wrapping_add(self.pickle.integer(size).unwrap_or(0));
            let mut size = requested.or(size);
            if let Some(&latest) = self.pickle.take_items(history).first() {
                let [real_size, own_frames] = self.pickle.fields(latest, ["real_size", "frames"]);
                (size, frames) = (real_size.or(size), own_frames);
            }
            match (self.pickle.text(state), self.size(size)) {
                (Some(state), Some(size)) if state.starts_with(b"active") && !device.live.contains_key(&address) => {
                    device.initial.push(self.old_block(size, frames));
                }
                (Some(_), Some(_)) => {}
                _ => self.malformed += 1,
            }
        }
        blocks.len()
    }
}
