//! Tells whether one side of a comparison holds less than the program did. Each answer completes "in NEW, ".

use std::collections::{BTreeMap, HashMap};

use tracedrop_base::{Role, SliceKind, TrackKind, format};
use tracedrop_model::{Provenance, Slice};
use tracedrop_trace::Trace;

/// The kinds of import problem after which the rest of a file is missing.
const CUT_KINDS: [&str; 3] = ["cut_off", "read_error", "damaged_archive"];

/// Even with a limit of 0, an unfinished slice that stands for less of the run than this does not count.
const LEAST_PERCENT: f64 = 1.0;

pub fn cut(trace: &Trace) -> Option<String> {
    // A recording may be there twice, and a broken binary or table beside it takes nothing from its figures.
    let holds_events = |format: Option<&str>| format.is_some_and(|format| !["elf", "csv"].contains(&format));
    trace.sources.iter().find_map(|source| {
        let is_cut = source.problems.list().iter().any(|problem| CUT_KINDS.contains(&&*problem.kind));
        match source.role {
            Role::Unreadable(_) if holds_events(source.format) => Some(format!("{} is unreadable", source.name)),
            Role::Events | Role::Companion if is_cut && source.format != Some("elf") => {
                Some(format!("{} is cut off", source.name))
            }
            _ => None,
        }
    })
}

/// The time in the slices of one name.
#[derive(Clone, Copy, Default)]
struct Times {
    finished: i64,
    /// Up to the end of the run. `None` if all of them finished.
    unfinished: Option<i64>,
    is_unfinished_on_a_thread: bool,
}

fn times_by_name(trace: &Trace) -> BTreeMap<&str, Times> {
    let mut by_name = BTreeMap::<_, Times>::new();
    for open in trace.tracks().filter(|open| open.track.provenance == Provenance::Recorded) {
        let mut by_label = HashMap::<_, [Option<i64>; 2]>::new();
        for slice @ Slice { label, dur, .. } in open.track.slices().iter().flat_map(|track| track.slices.iter()) {
            let sum = &mut by_label.entry(*label).or_default()[usize::from(slice.kind() == SliceKind::Unfinished)];
            *sum = Some(sum.unwrap_or(0).saturating_add(*dur));
        }
        for (label, [finished, unfinished]) in by_label {
            let times = by_name.entry(open.run.name_of(label)).or_default();
            times.finished = times.finished.saturating_add(finished.unwrap_or(0));
            times.unfinished = [times.unfinished, unfinished].into_iter().flatten().reduce(i64::saturating_add);
            times.is_unfinished_on_a_thread |= unfinished.is_some() && open.track.kind == TrackKind::Thread;
        }
    }
    by_name
}

/// Names a slice that never ended in `trace`, if it stands for more than `limit` percent of the run.
pub fn unfinished(trace: &Trace, other: &Trace, limit: f64) -> Option<String> {
    let (own, others) = (times_by_name(trace), times_by_name(other));
    let weights = own.iter().filter_map(|(name, own)| {
        let (so_far, other) = (own.unfinished?, others.get(name).copied().unwrap_or_default());
        let weight = match other.unfinished {
            // A run that hangs may record nothing more, so the work that the other side got done counts too.
            None => so_far.max(other.finished.saturating_sub(own.finished)),
            // Both recordings were stopped within it. That is fair if they were stopped equally far into it.
            Some(theirs) if own.is_unfinished_on_a_thread => theirs.saturating_sub(so_far).saturating_abs(),
            // Browsers and servers always have some requests open.
            Some(_) => 0,
        };
        Some((weight, name, so_far))
    });
    let (weight, name, so_far) = weights.max()?;
    let matters = weight as f64 * 100.0 > trace.range()?.duration() as f64 * limit.clamp(LEAST_PERCENT, 50.0);
    let name = format::shortened(name, 100);
    matters
        .then(|| format!("the slice {name} had not ended after {}, when the recording did", format::duration(so_far)))
}
