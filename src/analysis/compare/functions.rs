//! Sampled functions, and which events of two sides can be set against each other.

use rustc_hash::FxHashSet;
use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, Selection, format};
use tracedrop_model::{CpuTime, Pace, SampledEvent};
use tracedrop_protocol::compare::SIDES;
use tracedrop_protocol::profile::{ProfileId, SampleOptions, Samples, Weighting};
use tracedrop_trace::OpenRun;

use super::Part;
use super::namesakes::matching;
use super::sheet::{Measure, Sheet};
use super::tree::{Piece, join};
use crate::call_tree::SampleFrames;
use crate::profile::{FramesBy, Tally, tree_of, unnamed_modules};

const MOST_MODULES_NAMED: usize = 3;

/// An event of each side.
pub(super) struct EventPair {
    names: [String; 2],
    /// Of the recorded weights, if they are of one event, though perhaps with other modifiers.
    pub unit: Option<Unit>,
    pub has_cpu_time: bool,
    /// What the functions are weighed by.
    pub weighting: Weighting,
}

/// The weight of some samples, and their number if that is known.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub sum: f64,
    pub samples: Option<f64>,
    /// Of the runs that they are from.
    pub threads: usize,
}

/// The weight of one sample on each side.
pub(super) fn grains(weights: [Weight; 2]) -> Option<[f64; 2]> {
    let [before, after] = weights.map(|weight| Some(weight.sum / weight.samples?.max(1.0)));
    Some([before?, after?])
}

/// `cycles:u` and `cycles:P` count the same, while `sched:sched_switch` is a name of its own.
fn without_modifiers(name: &str) -> &str {
    let is_modifiers = |letters: &str| letters.chars().all(|letter| "ukhIGHpPSDWeb".contains(letter));
    name.rsplit_once(':').filter(|(_, letters)| is_modifiers(letters)).map_or(name, |(event, _)| event)
}

impl EventPair {
    fn new(events: [&SampledEvent; 2]) -> Self {
        let [before, after] = events;
        let is_same = (without_modifiers(&before.name), before.unit) == (without_modifiers(&after.name), after.unit);
        let has_cpu_time = events.iter().all(|event| event.cpu_time != CpuTime::Unknown);
        // A count of samples means little when the rates may differ.
        let only_counts = || events.iter().all(|event| event.weighs_by_count());
        let is_by_time = has_cpu_time && (!is_same || before.cpu_time == CpuTime::Weight || only_counts());
        Self {
            names: events.map(|event| event.name.clone()),
            unit: is_same.then_some(before.unit),
            has_cpu_time,
            weighting: if is_by_time {
                Weighting::CpuTime
            } else if events.iter().all(|event| event.has_only_wall_time()) && only_counts() {
                Weighting::WallTime
            } else {
                Weighting::Recorded
            },
        }
    }

    pub fn has_one_unit(&self) -> bool {
        self.unit.is_some() || self.has_cpu_time
    }

    pub fn title(&self) -> String {
        if self.names[0] == self.names[1] { self.names[0].clone() } else { self.names.join(" against ") }
    }

    pub fn note(&self) -> Option<String> {
        let [before, after] = &self.names;
        let outcome = match (self.unit.is_some(), self.has_one_unit()) {
            (true, _) if before == after => return None,
            (true, _) => "they may not cover the same code",
            (_, true) => "the CPU time that they stand for is compared",
            _ => "they have no unit in common, so only shares can be compared",
        };
        Some(format!("The side before sampled {before} and the side after {after}: {outcome}."))
    }

    fn profiles<'a>(&'a self, part: &'a Part, side: usize) -> impl Iterator<Item = (&'a OpenRun, usize)> {
        let place = move |run: &OpenRun| run.sampled.iter().position(|event| event.name == self.names[side]);
        part.runs().filter_map(move |run| Some((run, place(run)?)))
    }

    pub fn weights(&self, parts: &[Part; 2], weighting: Weighting) -> [Weight; 2] {
        [0, 1].map(|side| {
            let mut weight = Weight { sum: 0.0, samples: Some(0.0), threads: 0 };
            for (run, event) in self.profiles(&parts[side], side) {
                let (event, range) = (&run.sampled[event], parts[side].range(run));
                if event.is_balance {
                    // Every block is known, so there is no sampling noise.
                    weight = Weight { sum: weight.sum + event.peak_in(range, |_| true).level, samples: None, ..weight };
                    continue;
                }
                let weigh = |sample| match weighting {
                    Weighting::CpuTime => event.cpu_time_of(sample).unwrap_or(0.0),
                    Weighting::WallTime => event.wall_time_of(sample).unwrap_or(0.0),
                    _ => sample.weight,
                };
                weight.threads += run.threads.len();
                let mut samples = 0.0;
                // Samples that weigh nothing, such as a sleeping thread's, do not make the sum more certain.
                for (sample, count) in event.counted_in(range).filter(|(sample, _)| weigh(sample) != 0.0) {
                    weight.sum += weigh(sample);
                    samples += count;
                }
                weight.samples = weight.samples.filter(|_| event.has_counts()).map(|sum| sum + samples);
            }
            weight
        })
    }

    /// The calls of each run, and a note for each side that has code with no names.
    pub async fn pieces(&self, parts: &[Part; 2], pace: &Pace) -> Result<(Vec<Piece>, Vec<String>), Failure> {
        let (mut pieces, mut notes) = (Vec::new(), Vec::new());
        for (side, part) in parts.iter().enumerate() {
            let (mut modules, mut unnamed, mut whole) = (Vec::new(), 0.0, 0.0);
            for (run, event) in self.profiles(part, side) {
                let profile = ProfileId { run: run.id, event: event as u32 };
                let options = SampleOptions { weighting: Some(self.weighting), ..SampleOptions::default() };
                let selection = Selection { range: part.side.range, tracks: None };
                let samples = Samples { profile, selection, options };
                let tally = Tally::of(&part.trace, &samples, pace).await?;
                let calls = tree_of(&part.trace, &samples, FramesBy::Function, pace).await?;
                for (module, heat) in unnamed_modules(&tally, &SampleFrames::of(&part.trace, run), &calls) {
                    modules.extend((heat.own > 0.0).then(|| run.stacks.modules[module.index()].name()));
                    unnamed += heat.own;
                }
                whole += calls.total();
                pieces.push(Piece { calls, side, profile: Some(profile) });
            }
            notes.extend(unresolved(side, modules, unnamed / whole));
        }
        Ok((pieces, notes))
    }
}

fn unresolved(side: usize, mut modules: Vec<&str>, share: f64) -> Option<String> {
    let mut seen = FxHashSet::default();
    modules.retain(|module| seen.insert(*module));
    let others = modules.split_off(modules.len().min(MOST_MODULES_NAMED)).len() as u64;
    let others = if others > 0 { format!(" and {}", format::counted(others, "other")) } else { String::new() };
    (!modules.is_empty()).then(|| {
        let (side, share, modules) = (SIDES[side], format::share(share), modules.join(", "));
        format!("{side}: {share} is unresolved, for lack of the symbols of {modules}{others}.")
    })
}

/// The events that both sides have, or else their first ones.
pub(super) fn event_pairs(parts: &[Part; 2]) -> Vec<EventPair> {
    let [before, after] = parts.each_ref().map(|part| {
        let mut seen = FxHashSet::default();
        Vec::from_iter(part.runs().flat_map(|run| &run.sampled).filter(|event| seen.insert(&event.name)))
    });
    let partner = |event: &&SampledEvent| {
        let alike = after.iter().filter(|other| without_modifiers(&other.name) == without_modifiers(&event.name));
        let closest = alike.filter(|other| other.unit == event.unit).min_by_key(|other| other.name != event.name)?;
        Some(EventPair::new([event, closest]))
    };
    let mut pairs: Vec<_> = before.iter().filter_map(partner).collect();
    if pairs.is_empty() {
        pairs.extend(before.first().zip(after.first()).map(|(before, after)| EventPair::new([before, after])));
    }
    pairs
}

pub(super) async fn sheet(parts: &[Part; 2], events: &EventPair, pace: &Pace) -> Result<Sheet, Failure> {
    let (pieces, notes) = events.pieces(parts, pace).await?;
    let calls = join(&pieces, matching(&pieces), None, false, pace).await?;
    let (unit, grains) = (calls.measure.unit, grains(events.weights(parts, events.weighting)));
    let mut measures = vec![
        Measure::amount("Self", unit, "The weight of the samples in the function itself", 0).sampled(grains),
        Measure::amount("Total", unit, "With its callees; a recursive function counts once", 0).sampled(grains),
    ];
    let has_samples = |side| events.profiles(&parts[side], side).all(|(run, event)| run.sampled[event].has_counts());
    if has_samples(0) && has_samples(1) {
        let samples = Measure::amount("Samples", Unit::Count, "The number of samples in the function itself", 2);
        measures.push(samples.sampled(Some([1.0; 2])).headline("Samples"));
    }
    let (count, mut sheet) = (measures.len(), Sheet::new(measures));
    for (side, functions) in calls.functions_by_side().into_iter().enumerate() {
        for (name, weights) in functions {
            sheet.add(side, name, &[weights.own, weights.total, weights.own_count as f64][..count]);
        }
    }
    sheet.notes = events.note().into_iter().chain(notes).collect();
    Ok(sheet)
}
