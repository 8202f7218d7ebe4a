//! Where the tests find their files.

use std::env;
use std::path::{Path, PathBuf};

/// A path under the root of the repository.
pub fn checkout(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A path under `tests/fixtures`.
pub fn fixture(path: impl AsRef<Path>) -> PathBuf {
    checkout("tests/fixtures").join(path)
}

/// A path under the corpus of recordings that are too large for the repository, or belong to other projects.
///
/// Mark a test that calls this `#[ignore = "needs the corpus"]`. It is then reported as ignored, unless `./run test` has
/// a corpus and runs it.
///
/// # Panics
///
/// When there is no corpus, so that such a test can never pass without having checked anything.
pub fn corpus(path: impl AsRef<Path>) -> PathBuf {
    PathBuf::from(env::var_os("TRACEDROP_CORPUS").expect("TRACEDROP_CORPUS must name the corpus")).join(path)
}
