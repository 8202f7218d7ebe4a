//! How names become colours. The engine picks a slice's paint, and the page's theme turns it into a colour.

/// The same in every session and on every platform (FNV-1a, folded).
pub fn name_hash(name: &str) -> u8 {
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    ((hash ^ hash >> 16) % u32::from(NAME_HASHES)) as u8
}

/// How many values [`name_hash`] has.
pub const NAME_HASHES: u8 = 120;
