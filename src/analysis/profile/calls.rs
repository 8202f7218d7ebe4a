//! Samples as the source of a call tree.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::{Failure, SessionRange};
use tracedrop_model::{Column, Pace, ThreadIx};
use tracedrop_protocol::call_tree::{Frame, Measure};
use tracedrop_protocol::profile::{ProfileId, Weighting};
use tracedrop_protocol::sql::Place;
use tracedrop_trace::{OpenRun, Trace};

use super::call_graph::Counted;
use super::tally::{Entry, find};
use super::{Costs, Tally, labels};
use crate::call_tree::{Breakdown, Calls, Node, SampleFrames, StackCalls};

const LEFT_OUT: u32 = u32::MAX;

/// The self costs of calls. A flame graph never asks for them, so they are summed on first use.
pub struct OwnCosts {
    entries: Rc<[Column<Entry>]>,
    /// One for each entry, which is [`LEFT_OUT`] if a transform has dropped its stack.
    calls: Column<u32>,
    by_call: OnceCell<FxHashMap<u32, Costs>>,
    /// Where the profiler counted every call, and the stacks are only an estimate.
    pub counted: Option<Counted>,
}

impl OwnCosts {
    /// A call may come several times.
    pub fn parts(&self) -> impl Iterator<Item = (u32, Costs)> {
        let parts = self.calls.iter().zip(self.entries.iter().flat_map(Column::iter));
        parts.filter(|&(&call, _)| call != LEFT_OUT).map(|(&call, entry)| (call, entry.costs))
    }

    /// The same costs in a transformed tree, for which the profiler's own totals no longer hold.
    pub(crate) fn moved(&self, moved: impl Fn(u32) -> Option<u32>) -> Self {
        let calls =
            self.calls.iter().map(|&call| if call == LEFT_OUT { call } else { moved(call).unwrap_or(LEFT_OUT) });
        Self { entries: self.entries.clone(), calls: calls.collect(), by_call: OnceCell::new(), counted: None }
    }

    pub fn of(&self, call: u32) -> Option<Costs> {
        let sum = || {
            let mut sums = FxHashMap::<_, Costs>::default();
            self.parts().for_each(|(call, costs)| *sums.entry(call).or_default() += costs);
            sums
        };
        self.by_call.get_or_init(sum).get(&call).copied()
    }
}

impl Tally {
    /// Only the samples that `calls`, which were made of this tally and then transformed, still hold.
    pub fn kept_in(&self, calls: &Calls) -> Self {
        let mut fates = calls.breakdown.iter().flat_map(|breakdown| breakdown.own.calls.iter());
        let kept =
            |entries: &Column<Entry>| entries.iter().filter(|_| fates.next() != Some(&LEFT_OUT)).copied().collect();
        let entries: Rc<[Column<Entry>]> = self.entries.iter().map(kept).collect();
        let mut costs = Costs::default();
        entries.iter().flat_map(Column::iter).for_each(|entry| costs += entry.costs);
        let (run, request, columns) = (self.run.clone(), self.request.clone(), self.columns.clone());
        Self { run, request, columns, costs, entries, elapsed_by_busy: Vec::new(), ..*self }
    }
}

/// `frames` are those of the tally's run.
pub async fn calls_of_samples(tally: &Tally, frames: Rc<SampleFrames>, pace: &Pace) -> Result<Calls, Failure> {
    let counted = match tally.event() {
        event if event.is_balance => "Blocks",
        event if event.has_counts() => "Samples",
        _ => "Records",
    };
    let measure = Measure { unit: tally.column().unit, counted: counted.into() };
    let figures = Counted::of(tally, &frames);
    let mut calls = StackCalls::new(frames, measure, tally.request.options.splits_inlined);
    let mut own = OwnCosts {
        entries: tally.entries.clone(),
        calls: Column::default(),
        by_call: OnceCell::new(),
        counted: figures,
    };
    for (thread, entries) in tally.threads() {
        calls.thread(match tally.label_key {
            Some(key) => Frame { name: labels::group_title(&tally.run, thread, key), detail: None },
            None => thread_title(&tally.run, thread),
        });
        for entry in entries.iter() {
            let (weight, count) = (entry.costs[tally.weighting], entry.costs[Weighting::Samples] as u64);
            own.calls.push(calls.add(entry.stack, weight, count, entry.first_sample)?);
            if pace.is_due(8) {
                pace.pause().await;
            }
        }
    }
    let mut calls = calls.finish();
    let has_labels = tally.label_key.is_some();
    calls.breakdown = Some(Breakdown { columns: tally.columns.clone(), interest: tally.weighting, own, has_labels });
    Ok(calls)
}

pub(crate) fn thread_title(run: &OpenRun, thread: ThreadIx) -> Frame {
    let thread = &run.threads[thread.index()];
    let (name, tid) = (run.text(thread.name).unwrap_or("Thread"), run.os_id_text(thread.tid));
    Frame { name: name.into(), detail: (name != tid).then(|| format!("(tid {tid})")) }
}

/// When and on which thread an early sample of the heaviest stack behind `node` was taken. `calls` come from [`calls_of_samples`].
pub fn sample_place(trace: &Trace, profile: ProfileId, calls: &Calls, node: &Node) -> Option<Place> {
    let (run, event) = find(trace, profile).ok().filter(|(_, event)| event.has_times)?;
    let sample = event.samples.get(node.origin(calls)? as usize)?;
    let ts = run.shift().to_session(sample.ts);
    Some(Place::Thread(run.thread_id(sample.thread), SessionRange::new(ts, ts)))
}
