//! The pages of a log that stand in for those of its database.

use rustc_hash::FxHashMap;
use tracedrop_model::Bytes;

pub struct Overlay {
    pub bytes: Bytes,
    pub page_size: u64,
    /// Of the database after its last commit.
    pub page_count: u64,
    /// Where the log holds the committed contents of each page. Pages count from 1.
    pub pages: FxHashMap<u64, u64>,
}

pub fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes([bytes[offset], bytes[offset + 1], bytes[offset + 2], bytes[offset + 3]])
}

pub fn is_page_size(size: u32) -> bool {
    size.is_power_of_two() && (512..=65536).contains(&size)
}
