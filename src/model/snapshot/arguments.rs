//! The arguments that slices had lately. Most slices of a long trace repeat them, and then need only name a slot.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use rustc_hash::FxBuildHasher;

use super::records::Record;

const SLOTS: usize = 1 << 14;
/// Shorter arguments would gain nothing, and longer ones would let a small file claim much memory.
const KEPT_BYTES: RangeInclusive<usize> = 16..=512;

pub(super) struct RecentArguments(Vec<Vec<u8>>);

impl Default for RecentArguments {
    fn default() -> Self {
        Self(vec![Vec::new(); SLOTS])
    }
}

impl RecentArguments {
    /// `None` for arguments that the slice's own record has to hold.
    pub fn record<'a>(&mut self, json: &'a [u8]) -> Option<Record<'a>> {
        let slot = KEPT_BYTES.contains(&json.len()).then(|| FxBuildHasher.hash_one(json) as usize % SLOTS)?;
        let is_kept = self.0[slot] == json;
        if !is_kept {
            json.clone_into(&mut self.0[slot]);
        }
        Some(Record::Arguments { slot: slot as u16, json: if is_kept { &[] } else { json } })
    }

    /// The arguments that a [`Record::Arguments`] stands for.
    pub fn read(&mut self, slot: u16, json: &[u8]) -> Option<&[u8]> {
        let kept = self.0.get_mut(usize::from(slot))?;
        if !json.is_empty() {
            json.clone_into(kept);
        }
        KEPT_BYTES.contains(&kept.len()).then_some(kept)
    }
}
