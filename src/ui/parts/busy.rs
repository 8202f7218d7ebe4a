//! Whether the screen is behind the state. Queries and canvases report here, so the shell knows when a frame is
//! complete, and scripts can wait for `<html data-busy>` to go.

use std::cell::Cell;

use crate::dom::{next_frame, root_element, sleep};

thread_local! {
    static OUTSTANDING: Cell<u32> = const { Cell::new(0) };
}

/// Held while something that should be on screen is not yet.
pub struct Busy(());

impl Busy {
    pub fn begin() -> Self {
        count(1);
        Self(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        count(-1);
    }
}

fn count(change: i32) {
    let before = OUTSTANDING.replace(OUTSTANDING.get().saturating_add_signed(change));
    if before == 0 || OUTSTANDING.get() == 0 {
        drop(root_element().toggle_attribute_with_force("data-busy", before == 0));
    }
}

/// Resolves when a frame has been painted with nothing outstanding.
pub async fn settled() {
    loop {
        next_frame().await;
        sleep(0).await;
        if OUTSTANDING.get() == 0 {
            return;
        }
    }
}
