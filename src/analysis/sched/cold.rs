//! Where threads waited, as the source of a call tree.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_base::table::Unit;
use tracedrop_model::{CpuTime, Pace, Run, SampledEvent, StackId, State, ThreadIx};
use tracedrop_protocol::call_tree::Measure;
use tracedrop_protocol::sched::{ColdStacks, ColdWeight};
use tracedrop_protocol::sql::Place;

use super::Subject;
use crate::call_tree::{Calls, Node, SampleFrames, StackCalls};
use crate::profile::thread_title;

const ON_CPU: &str = "On CPU";
const NOT_A_WAIT: u32 = u32::MAX;

#[derive(Default)]
struct Sum {
    weight: f64,
    count: u64,
    /// The longest wait's length, and its number among all of the schedule's.
    longest: Option<(i64, u32)>,
}

pub(super) fn cpu_samples(run: &Run) -> Option<&SampledEvent> {
    run.sampled.iter().find(|event| event.has_times && event.cpu_time != CpuTime::Unknown)
}

/// A state is a frame where a wait has no stack, and tells waiting from running where both are shown.
pub async fn calls_of_waits(subject: &Subject, request: ColdStacks, pace: &Pace) -> Result<Calls, Failure> {
    let (run, range) = (&subject.run, subject.range);
    let is_mixed = request.weight == ColdWeight::OnAndOffCpu;
    let mut sampled = FxHashMap::<ThreadIx, FxHashMap<(Option<StackId>, &str), Sum>>::default();
    if let Some(event) = cpu_samples(run).filter(|_| is_mixed) {
        for sample in event.samples_in(range) {
            let sum = sampled.entry(sample.thread).or_default().entry((sample.stack, ON_CPU)).or_default();
            sum.weight += event.cpu_time_of(sample).unwrap_or(0.0);
            sum.count += 1;
        }
    }
    let unit = if request.weight == ColdWeight::Switches { Unit::Count } else { Unit::Duration };
    let counted = if is_mixed { "Switches and samples" } else { "Switches" };
    let mut marks: Vec<_> = State::ALL.map(State::name).into_iter().chain([ON_CPU]).collect();
    marks.dedup();
    let frames = SampleFrames::new(&run.run).with_marks(marks.iter().map(|mark| format!("[{mark}]")));
    let mut calls = StackCalls::new(Rc::new(frames), Measure { unit, counted: counted.into() }, true);

    // A new thread's first wait follows no switch, and so has no place in the code. It is part of that thread's time
    // off the CPU, though, which the graph of that thread alone has to add up to.
    let has_first_wait = request.thread.is_some() && unit == Unit::Duration;
    let is_wanted = State::ALL.map(|state| {
        (state != State::New || has_first_wait) && request.state.is_none_or(|wanted| wanted.name() == state.name())
    });
    let mut first_number = 0;
    for thread in subject.threads(None) {
        let skipped = first_number + thread.waits.partition_point(|wait| wait.end < range.start) as u32;
        first_number += thread.waits.len() as u32;
        if request.thread.is_some_and(|wanted| wanted != run.thread_id(thread.thread)) {
            continue;
        }
        let mut by_state = FxHashMap::<(Option<StackId>, State), Sum>::default();
        for (number, wait) in (skipped..).zip(thread.waits_in(range)).filter(|(_, wait)| is_wanted[wait.state as usize])
        {
            let Some(time) = wait.off_cpu() else { continue };
            let sum = by_state.entry((wait.stack, wait.state)).or_default();
            sum.weight += if unit == Unit::Count { 1.0 } else { time.overlap(range) as f64 };
            sum.count += 1;
            sum.longest = sum.longest.max(Some((time.overlap(range), number)));
        }
        let waits = by_state.into_iter().map(|((stack, state), sum)| ((stack, state.name()), sum));
        let mut sums: Vec<_> = waits.chain(sampled.remove(&thread.thread).into_iter().flatten()).collect();
        // A call leads back to the first wait that was added under it.
        sums.sort_by_key(|(key, sum)| (Reverse(sum.longest), *key));
        if !sums.is_empty() {
            calls.thread(thread_title(run, thread.thread));
        }
        for ((stack, mark), sum) in sums {
            let mark = marks.iter().position(|&known| known == mark).filter(|_| is_mixed || stack.is_none());
            calls.add_marked(
                stack,
                mark,
                sum.weight,
                sum.count,
                sum.longest.map_or(NOT_A_WAIT, |(_, number)| number),
            )?;
        }
        if pace.is_due(thread.waits.len()) {
            pace.pause().await;
        }
    }
    Ok(calls.finish())
}

/// `calls` come from [`calls_of_waits`].
pub fn longest_wait_behind(subject: &Subject, calls: &Calls, node: &Node) -> Option<Place> {
    let mut number = node.origin(calls)? as usize;
    let (thread, wait) = subject.threads(None).find_map(|thread| {
        let wait = thread.waits.get(number);
        number = number.saturating_sub(thread.waits.len());
        Some((thread.thread, wait?))
    })?;
    Some(Place::Thread(subject.run.thread_id(thread), subject.run.shift().to_session(wait.time())))
}
