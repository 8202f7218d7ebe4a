//! Runs a piece of work under limits on its time and memory.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::allocator::with_peak_mb;

/// Both far above what a small file needs, even on a busy machine.
pub const USUAL_MB: isize = 128;
const PATIENCE: Duration = Duration::from_secs(60);

/// The outcome of `work`, or how it went wrong. `name` appears in the message of a panic.
pub fn watch<T: Send + 'static>(
    name: &str,
    most_mb: isize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name(name.into()).spawn(move || sender.send(with_peak_mb(work)).ok()).unwrap();
    match receiver.recv_timeout(PATIENCE) {
        Ok((outcome, peak)) if peak < most_mb => Ok(outcome),
        Ok((_, peak)) => Err(format!("took {peak} MB")),
        Err(RecvTimeoutError::Timeout) => Err("hangs".into()),
        Err(RecvTimeoutError::Disconnected) => Err("panics".into()),
    }
}

#[test]
fn panics_and_large_allocations_are_caught() {
    assert_eq!(watch("sound", USUAL_MB, || 7), Ok(7));
    assert_eq!(watch("panic", USUAL_MB, || Vec::<u8>::new()[0]), Err("panics".into()));
    assert!(
        watch("large", USUAL_MB, || Vec::<u8>::with_capacity(200 << 20).capacity()).unwrap_err().starts_with("took")
    );
}
