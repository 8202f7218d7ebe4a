//! Archives and saved pages, which hand their members back to detection.

mod archive;
mod saved_page;
mod zip_entries;

pub use archive::{Archive, Member};
pub use saved_page::SavedPage;

/// In one import. An archive is listed no further than one past this.
pub const MOST_FILES: usize = 500_000;

/// For a container that we know and do not read, what to do about it.
pub fn unsupported(head: &[u8]) -> Option<String> {
    let (name, command) = match head {
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", "xz -d"),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("LZ4", "lz4 -d"),
        [b'7', b'z', 0xbc, 0xaf, ..] => ("7-Zip", "7z x"),
        [b'R', b'a', b'r', b'!', 0x1a, ..] => ("RAR", "unrar x"),
        _ => return None,
    };
    Some(format!("it is packed with {name}; unpack it with `{command}` first, or use gzip, zstd, bzip2, zip or tar"))
}
