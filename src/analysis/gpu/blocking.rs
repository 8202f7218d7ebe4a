//! Host calls that wait for the device: synchronisations, and copies that are not truly asynchronous.
//!
//! Waiting costs nothing while the device works. The cost comes afterwards, when the queue is empty and the device has
//! to wait for each launch. A host that had not waited would be ahead by the length of the call, so a call is charged
//! with the idle time that follows it, up to its own length.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use tracedrop_base::TimeRange;
use tracedrop_model::{Run, SliceIx};

use super::OpenDevice;
use super::device::{Device, OpKind, name_at, slice_at};
use super::names::{is_pageable_copy, outermost_operator, own_code_around};

pub struct BlockingCall {
    pub time: TimeRange,
    pub slice: SliceIx,
    pub is_copy: bool,
    /// The idle time that it is charged with.
    pub cost: i64,
}

/// Whether a call to the runtime waits for the device, whatever its arguments. Freeing device memory does.
pub fn always_blocks(call: &str) -> bool {
    let is_runtime = ["cu", "hip", "acl", "AscendCL@"].iter().any(|start| call.starts_with(start));
    is_runtime
        && (call.contains("Synchronize") || ["cudaFree", "hipFree"].contains(&call) || call.ends_with("aclrtMemcpy"))
}

/// `waits` are the slices of the device's host process for which [`always_blocks`] holds.
pub fn find_blocking_calls(run: &Run, device: &Device, waits: impl Iterator<Item = SliceIx>) -> Vec<BlockingCall> {
    // A thread that launches nothing, such as NCCL's watchdog, holds nothing up by waiting. Threads are compared by tid,
    // since Ascend has a thread's calls and its operators on different tracks.
    let tid_of = |place: SliceIx| run.tracks[place.track.index()].thread.map(|thread| run.threads[thread.index()].tid);
    let stretches =
        device.launches.chunk_by(|a, b| (a.slice.track, a.caller().track) == (b.slice.track, b.caller().track));
    let launching: FxHashSet<_> = stretches.flat_map(|alike| [alike[0].slice, alike[0].caller()]).map(tid_of).collect();
    let waits = waits.filter(|&call| launching.contains(&tid_of(call)));

    let copies = device.ops.iter().filter(|op| op.kind() == OpKind::Memory && op.is_first()).filter_map(|op| {
        let is_blocking = |call: &str| {
            let is_within_device = run.name_of(op.label).contains("DtoD")
                || run.text(run.labels[op.label].detail).is_some_and(|detail| detail.contains("DtoD"));
            let is_synchronous = call.contains("Memcpy") && !call.contains("Async") && !is_within_device;
            !always_blocks(call) && (is_synchronous || is_pageable_copy(run, op.slice))
        };
        device.launch_of(op).filter(|launch| !launch.is_graph() && is_blocking(name_at(run, launch.slice)))
    });
    let calls =
        waits.map(|call| (call, name_at(run, call).contains("Memcpy"))).chain(copies.map(|it| (it.slice, true)));
    let calls =
        calls.map(|(slice, is_copy)| BlockingCall { time: slice_at(run, slice).time(), slice, is_copy, cost: 0 });
    let mut calls: Vec<_> = calls.collect();
    calls.sort_by_key(|call| call.time.end);
    charge(device, &mut calls);
    calls
}

fn charge(device: &Device, calls: &mut [BlockingCall]) {
    /// A shorter call found the device done already. `Tensor.item` makes such a call just after its blocking copy.
    const REAL_WAIT: i64 = 50_000;
    let (mut next, mut charged, mut allowance) = (0, 0, 0);
    for gap in if calls.is_empty() { &[] } else { &device.gaps[..] } {
        let Some(launch) = device.launch_of(device.op_after(gap)) else { continue };
        while let Some(call) = calls.get(next).filter(|call| call.time.end <= device.time_of(launch).start) {
            // A wait for an old event, or for a side stream, leaves the device with work and the host still ahead.
            let has_drained = || {
                let around = TimeRange::new(call.time.end, call.time.end + REAL_WAIT);
                device.gaps_in(around).iter().any(|gap| device.waiting_for_host(gap, around) > 0)
            };
            if call.time.duration() >= allowance.min(REAL_WAIT) && has_drained() {
                (charged, allowance) = (next, call.time.duration());
            }
            next += 1;
        }
        let cost = device.waiting_for_host(gap, TimeRange::ALL).min(allowance);
        if cost > 0 {
            calls[charged].cost += cost;
            allowance -= cost;
        }
    }
}

/// The blocking calls that come from one place in the program.
pub struct CallSite<'a> {
    pub call: &'a str,
    pub operator: Option<&'a str>,
    pub own_code: Option<&'a str>,
    pub count: u64,
    pub blocked: i64,
    pub cost: i64,
    pub costliest: (&'a OpenDevice, &'a BlockingCall),
}

/// Of the calls that end in the scope, the costliest first.
pub fn call_sites<'a>(scope: &[(&'a OpenDevice, TimeRange)]) -> Vec<CallSite<'a>> {
    let (mut sites, mut counted) = (IndexMap::<_, CallSite>::default(), FxHashSet::default());
    for &(open, range) in scope {
        for blocking in open.blocking_calls.iter().filter(|call| range.contains(call.time.end)) {
            let (run, slice) = (&open.run, blocking.slice);
            let (call, operator, own_code) =
                (name_at(run, slice), outermost_operator(run, slice), own_code_around(run, slice));
            let new = CallSite { call, operator, own_code, count: 0, blocked: 0, cost: 0, costliest: (open, blocking) };
            let site = sites.entry((call, operator, own_code)).or_insert(new);
            // A thread that feeds several devices has its calls listed with each.
            if counted.insert((run.id, slice)) {
                site.count += 1;
                site.blocked = site.blocked.saturating_add(blocking.time.duration());
            }
            site.cost = site.cost.saturating_add(blocking.cost);
            let weight = |call: &BlockingCall| (call.cost, call.time.duration());
            if weight(blocking) > weight(site.costliest.1) {
                site.costliest = (open, blocking);
            }
        }
    }
    let mut sites: Vec<_> = sites.into_values().collect();
    sites.sort_by_key(|site| Reverse((site.cost, site.blocked)));
    sites
}
