//! Samples that wait for the user part of their call chain.
//!
//! Since Linux 6.19 the kernel can unwind a thread's user stack later, when the thread returns from the kernel. The
//! chain then ends in `PERF_CONTEXT_USER_DEFERRED` and a cookie, and a `PERF_RECORD_CALLCHAIN_DEFERRED` with that cookie
//! follows. See `evlist__deliver_deferred_callchain` in tools/perf/util/session.c.

use std::collections::BTreeMap;

use tracedrop_model::build::EventKey;

use super::fields::Words;

const DEFERRED_MARKER: u64 = -640_i64 as u64;

pub struct WaitingSample {
    pub cookie: u64,
    pub event: usize,
    /// Of its record.
    pub misc: u16,
    pub body: Box<[u8]>,
    /// Worked out at once, since the counts of a group have to be taken in order.
    pub periods: Vec<(EventKey, Option<u64>)>,
}

/// By tid.
pub type Waiting = BTreeMap<i32, Vec<WaitingSample>>;

#[inline]
pub fn cookie_of(chain: Words) -> Option<u64> {
    let [marker, cookie] = chain.0.last_chunk()?.map(u64::from_le_bytes);
    (marker == DEFERRED_MARKER).then_some(cookie)
}
