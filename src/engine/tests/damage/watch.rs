//! Runs a piece of work under limits on its time and memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{ptr, thread};

/// Both far above what a small file needs, even on a busy machine.
pub const USUAL_MB: isize = 128;
const PATIENCE: Duration = Duration::from_secs(60);
/// Past this an allocation fails, which ends the process and spares the machine.
const FATAL_BYTES: isize = 2 << 30;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let held = HELD.get().saturating_add_unsigned(layout.size());
        if held > FATAL_BYTES {
            return ptr::null_mut();
        }
        HELD.set(held);
        PEAK.set(PEAK.get().max(held));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get().saturating_sub_unsigned(layout.size()));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The outcome of `work`, or how it went wrong. `name` appears in the message of a panic.
pub fn watch<T: Send + 'static>(
    name: &str,
    most_mb: isize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name(name.into()).spawn(move || sender.send((work(), PEAK.get())).ok()).unwrap();
    match receiver.recv_timeout(PATIENCE) {
        Ok((outcome, peak)) if peak < most_mb << 20 => Ok(outcome),
        Ok((_, peak)) => Err(format!("took {} MB", peak >> 20)),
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
