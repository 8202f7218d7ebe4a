//! Live memory over time, and the finding `out_of_memory`.

use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, SessionRange, TimeRange, format};
use tracedrop_model::{OUT_OF_MEMORY, Pace, Sample, SampledEvent};
use tracedrop_protocol::curve::{Axis, Plot, Series};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::hotspots::{PAGE, file_name};
use tracedrop_protocol::ownership::CodeKind;
use tracedrop_protocol::profile::{LiveMemory, Samples};
use tracedrop_trace::{OpenRun, Trace};

use super::tally::{chosen_threads, find};
use crate::call_tree::ownership;

/// `None` unless the samples are those of a balance. Each of `buckets` keeps its highest and its last level.
pub async fn live_memory(
    trace: &Trace,
    request: &Samples,
    buckets: u32,
    pace: &Pace,
) -> Result<Option<LiveMemory>, Failure> {
    let (run, event) = find(trace, request.profile)?;
    let Some(whole) = run.range.filter(|_| event.is_balance) else { return Ok(None) };
    let chosen = chosen_threads(trace, run, request);
    let is_chosen = |sample: &Sample| chosen[sample.thread.index()];
    let width = whole.duration() / i64::from(buckets.max(1)) + 1;
    let (mut points, mut level, mut bucket) = (Vec::<(i64, f64)>::new(), 0.0, None);
    for sample in event.samples.iter().filter(|sample| is_chosen(sample)) {
        level += sample.weight;
        let (point, own_bucket) = ((sample.ts, level), Some((sample.ts - whole.start) / width));
        match points.last_chunk_mut() {
            Some([highest, last]) if bucket == own_bucket => {
                (*highest, *last) = (if level > highest.1 { point } else { *highest }, point);
            }
            _ => points.extend([point; 2]),
        }
        bucket = own_bucket;
        if pace.is_due(1) {
            pace.pause().await;
        }
    }
    points.push((whole.end, level));
    let (xs, ys) = points.into_iter().map(|(ts, level)| (run.shift().to_session(ts).x(), level)).unzip();
    let series = Series { name: event.name.clone(), unit: event.unit, is_reference: false, ys };
    let peak = event.peak_in(run.own_time(request.selection.range), is_chosen);
    Ok(Some(LiveMemory {
        plot: Plot::new(Axis::TIME, "Time", xs, vec![series]),
        peak_time: run.shift().to_session(peak.ts),
        peak: peak.level,
        at_end: level,
    }))
}

/// About the last allocation that failed, as PyTorch's users often catch the earlier ones and try again.
pub(super) fn out_of_memory(run: &OpenRun) -> Option<Finding> {
    let (number, event) =
        (0..).zip(run.sampled.iter()).find(|(_, event)| event.name == OUT_OF_MEMORY && event.unit == Unit::Bytes)?;
    let (failed, stacks, frames) = (event.samples.last()?, &run.stacks, run.stacks.frames());
    let asked = format::quantity(failed.weight, Unit::Bytes);
    let mut callers = stacks.locations_of(failed.stack).map(|at| frames.innermost(at));
    let caller = callers.find(|frame| ownership(stacks, frame.function).is_some_and(|it| it.kind == CodeKind::User));
    let place = caller.and_then(|frame| {
        Some(format!(" by {} at {}:{}", frames.name(frame.function), file_name(frames.file(frame)?), frame.line?))
    });
    let live = run.sampled.iter().find(|event| event.is_balance).map_or(0.0, |live| level_at(live, failed));
    let detail = format!(
        "It was asked for{} while {} was live on that device. The snapshot has {} that failed.",
        place.unwrap_or_default(),
        format::quantity(live, Unit::Bytes),
        format::counted(event.samples.len() as u64, "allocation"),
    );
    let title = format!("{} ran out of memory for {asked}", run.os_id_text(run.threads[failed.thread.index()].tid));
    let at = run.shift().to_session(failed.ts);
    Some(Finding {
        amount: Some((failed.weight, Unit::Bytes)),
        event: number,
        time: Some(SessionRange::new(at, at + 1)),
        thread: Some(run.thread_id(failed.thread)),
        ..Finding::new(run.id, "out_of_memory", PAGE, 0, title, detail)
    })
}

fn level_at(live: &SampledEvent, moment: &Sample) -> f64 {
    let earlier = live.samples_in(TimeRange::new(TimeRange::ALL.start, moment.ts + 1));
    earlier.filter(|sample| sample.thread == moment.thread).fold(0.0, |level, sample| level + sample.weight)
}
