//! Replaces the toolchain's `memcmp`, which in WebAssembly goes byte by byte. SQLite compares all text with it.

/// # Safety
///
/// Both pointers must be readable for `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    let mut at = 0;
    // SAFETY: every read ends at or before `length`.
    unsafe {
        let word = |bytes: *const u8, at| bytes.add(at).cast::<u64>().read_unaligned();
        while length - at >= 8 && word(left, at) == word(right, at) {
            at += 8;
        }
        while at < length && *left.add(at) == *right.add(at) {
            at += 1;
        }
        if at == length { 0 } else { i32::from(*left.add(at)) - i32::from(*right.add(at)) }
    }
}
