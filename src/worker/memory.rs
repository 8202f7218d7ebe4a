//! The worker's memory: noticing when it runs out, and the freeing of what the browser hands us.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dlmalloc::Dlmalloc;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, MessagePort};

static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);

/// Whether an allocation has failed. SQLite survives that and fails its query; Rust does not.
pub fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Relaxed)
}

/// Growing the memory is a slow call into the browser, which the standard allocator makes for every 64 KB. Pages take no
/// real memory until they are written.
const GROWTH_BYTES: usize = 32 << 20;

#[cfg_attr(target_arch = "wasm32", global_allocator)]
#[cfg_attr(not(target_arch = "wasm32"), expect(dead_code))]
static ALLOCATOR: Watched = Watched(UnsafeCell::new({
    let mut heap = Dlmalloc::new();
    assert!(heap.set_granularity(GROWTH_BYTES));
    heap
}));

struct Watched(UnsafeCell<Dlmalloc>);

// SAFETY: it is used only in WebAssembly, where a module has one thread.
unsafe impl Sync for Watched {}

#[inline]
fn watched(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        HAS_RUN_OUT.store(true, Relaxed);
    }
    block
}

// SAFETY: every call goes to the heap unchanged, and none starts while another runs.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        watched(unsafe { (*self.0.get()).malloc(layout.size(), layout.align()) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        watched(unsafe { (*self.0.get()).calloc(layout.size(), layout.align()) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        watched(unsafe { (*self.0.get()).realloc(block, layout.size(), layout.align(), size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { (*self.0.get()).free(block, layout.size(), layout.align()) }
    }
}

thread_local! {
    static TO_NOWHERE: MessagePort = {
        let channel = MessageChannel::new().expect_throw("workers have channels");
        channel.port2().close();
        channel.port1()
    };
}

/// Frees an array now, by sending it to a closed port. Left to the collector, a hundred megabytes of read chunks pile
/// up; after `ArrayBuffer.transfer`, Chromium keeps them all.
pub fn release(array: &Uint8Array) {
    TO_NOWHERE.with(|port| port.post_message_with_transferable(&JsValue::NULL, &Array::of1(&array.buffer())).ok());
}
