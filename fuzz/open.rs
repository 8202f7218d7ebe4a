//! Opens each input as a dropped file. A file's content decides its format, so the seeds decide which parser is fuzzed.

#![no_main]

#[path = "../src/engine/tests/damage/allocator.rs"]
mod allocator;
#[path = "../src/engine/tests/damage/exercise.rs"]
mod exercise;

use std::env;

use libfuzzer_sys::{Corpus, fuzz_target};
use tracedrop_engine::native::files_at;
use tracedrop_model::Bytes;

/// SQL takes longer than a small import, so most inputs go without.
const INPUTS_PER_SCAN: usize = 16;
/// libFuzzer's own limit on allocations works only with a sanitizer.
const MOST_MB: isize = 512;

fuzz_target!(|content: &[u8]| -> Corpus {
    // Some files are read only with others: a CTF stream with its metadata, a binary with its recording.
    let beside = env::var_os("BESIDE").map(|path| files_at(path.as_ref()).expect("BESIDE names a file or a folder"));
    let mut files = beside.unwrap_or_default();
    files.push((env::var("NAME").unwrap_or("input".into()), Bytes::new(content.to_vec())));
    let ((engine, opened), peak_mb) = allocator::with_peak_mb(|| exercise::open(files));
    assert!(peak_mb < MOST_MB, "it took {peak_mb} MB");
    if opened.error.is_none() && content.len().is_multiple_of(INPUTS_PER_SCAN) {
        exercise::scan_tables(&engine);
    }
    // Left alone, the fuzzer wanders off to whichever format is easiest to spell.
    let mut formats = opened.summary.sources.iter().filter_map(|source| source.format.as_deref());
    match env::var("FORMATS") {
        Ok(wanted) if !formats.any(|format| wanted.split(',').any(|name| name == format)) => Corpus::Reject,
        _ => Corpus::Keep,
    }
});
