//! The figures of the Summary view.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;

use tracedrop_base::{Selection, SessionRange};
use tracedrop_model::{FunctionIx, ModuleIx, Pace, Stacks, is_unnamed};
use tracedrop_protocol::hotspots::{CpuUsage, Heat, Hotspot, Hotspots};
use tracedrop_protocol::profile::{Samples, Weighting};
use tracedrop_trace::Trace;

use super::{Busy, Tally};
use crate::call_tree::{Calls, SampleFrames};

const TOP: usize = 8;

/// What any call tree has.
fn top_hotspots(calls: &Calls) -> Hotspots {
    let spending = || calls.ranked().filter(|(_, weights)| weights.own > 0.0);
    let top = spending().take(TOP).map(|(frame, weights)| Hotspot {
        function: calls.frame(frame),
        module: calls.place(frame).module.map(Into::into),
        own: weights.own,
    });
    Hotspots {
        unit: calls.measure.unit,
        weight: calls.total(),
        threads: calls.busy_threads() as u32,
        top: top.collect(),
        others: spending().skip(TOP).fold((0.0, 0), |(own, count), (_, weights)| (own + weights.own, count + 1)),
        ..Hotspots::default()
    }
}

pub fn summary_of_slices(trace: &Trace, selection: &Selection, calls: &Calls) -> Hotspots {
    let elapsed = trace.range().map(|whole| whole.overlap(selection.range.unwrap_or(SessionRange::ALL)));
    Hotspots { weight_name: "Self time".into(), elapsed, ..top_hotspots(calls) }
}

/// Whether the CPU usage of these samples is only their share of the whole, which takes a tally with bands.
pub fn is_part_of_usage(request: &Samples) -> bool {
    request.options.thread.is_some() || request.options.module.is_some() || request.selection.tracks.is_some()
}

pub async fn summary_of_samples(
    trace: &Trace,
    tally: &Tally,
    frames: &SampleFrames,
    calls: &Calls,
    pace: &Pace,
) -> Hotspots {
    let (run, request) = (&tally.run, &tally.request);
    let range = run.own_time(request.selection.range);
    let has_cpu_time = tally.columns.iter().any(|(column, _)| *column == Weighting::CpuTime);
    let hottest = calls.ranked().filter(|(_, weights)| weights.own > 0.0);
    let mut usage = None;
    if has_cpu_time && tally.event().has_times {
        let (busy, is_share) = (Busy::of(trace, run, request.options.process, pace).await, is_part_of_usage(request));
        let histogram = match is_share {
            true => tally.elapsed_by_busy.clone(),
            false => busy.histogram(range).into_iter().map(|time| time as f64).collect(),
        };
        let target = busy.target(request.options.target);
        usage = Some(CpuUsage {
            histogram,
            target,
            is_measured: busy.is_measured,
            is_share,
            is_single_threaded: busy.is_single_threaded,
        });
    }
    Hotspots {
        weight_name: tally.column().name.clone(),
        elapsed: run.range.filter(|_| tally.event().has_times).map(|whole| whole.overlap(range)),
        cpu_time: has_cpu_time.then(|| tally.costs[Weighting::CpuTime]),
        samples: tally.event().has_counts().then(|| tally.costs[Weighting::Samples] as u64),
        usage,
        doubt: doubt_about(&run.stacks, hottest.take(TOP).filter_map(|(frame, _)| frames.function(frame))),
        ..top_hotspots(calls)
    }
}

/// A sentence of warning, if the names and lines of any of `functions` may come from another build than the one that ran.
pub fn doubt_about(stacks: &Stacks, functions: impl IntoIterator<Item = FunctionIx>) -> Option<String> {
    let frames = stacks.frames();
    let modules = functions.into_iter().filter_map(|function| frames.function(function).module);
    let unverified = modules.filter(|&module| frames.binding(module).is_some_and(|binding| binding.is_unverified));
    let names = BTreeSet::from_iter(unverified.map(|module| stacks.modules[module.index()].name()));
    (!names.is_empty()).then(|| {
        format!(
            "The recording has no build id for {}, so names and lines are right only if that is the very build that ran. \
             Record with --buildid-mmap to be sure.",
            Vec::from_iter(names).join(" or ")
        )
    })
}

/// The modules with code that has no name, and those whose binary was refused, with the weight of that code.
pub fn unnamed_modules(tally: &Tally, frames: &SampleFrames, calls: &Calls) -> Vec<(ModuleIx, Heat)> {
    let known = tally.run.stacks.frames();
    let mut modules = IndexMap::<ModuleIx, Heat, FxBuildHasher>::default();
    for (frame, weights) in calls.ranked().filter(|&(frame, _)| is_unnamed(calls.text(frame).0)) {
        if let Some(module) = frames.function(frame).and_then(|function| known.function(function).module) {
            // The functions of a stripped module call each other, so their totals cannot be added up.
            let heat = modules.entry(module).or_default();
            heat.own += weights.own;
            heat.total = heat.total.max(weights.total).max(heat.own);
        }
    }
    let mut modules = Vec::from_iter(modules);
    modules.sort_by(|(_, one), (_, other)| other.own.total_cmp(&one.own));
    for (module, binding) in (0..).map(ModuleIx).zip(&known.bindings) {
        if binding.refusal.is_some() && modules.iter().all(|(listed, _)| *listed != module) {
            modules.push((module, Heat::default()));
        }
    }
    modules
}
