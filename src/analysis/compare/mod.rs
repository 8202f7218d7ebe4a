//! Compares two sides. Each [`Topic`] fills a [`Sheet`] of named rows, and everything after that is the same for all.

mod functions;
mod links;
mod namesakes;
mod requests;
mod sheet;
mod slices;
mod table;
mod threads;
mod totals;
mod tree;

use std::rc::Rc;

use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, SortFew, TimeRange};
use tracedrop_model::{OpenRun, Pace, Provenance, Trace, serving};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{ChangeDetail, Compared, Comparison, SIDES, Side, Topic, Total};
use tracedrop_protocol::curve::Plot;

use self::functions::EventPair;
pub use self::sheet::Sheet;
pub use self::table::ChangeTable;
pub use self::tree::{calls_of_comparison, place_behind};
use crate::distribution::histogram;

/// A [`Side`], with what it names.
pub struct Part {
    trace: Rc<Trace>,
    side: Side,
}

impl Part {
    fn of(open: &Rc<Trace>, side: Side) -> Result<Self, Failure> {
        let trace = if side.is_baseline { open.baseline.as_ref() } else { Some(open) };
        let trace = trace.filter(|trace| side.run.is_none_or(|run| trace.run(run).is_some()));
        Ok(Self { trace: trace.ok_or_else(|| Failure::new("That run is no longer open."))?.clone(), side })
    }

    fn runs(&self) -> impl Iterator<Item = &OpenRun> + Clone {
        let is_wanted = |run: &&OpenRun| self.side.run.map_or(!run.is_from_query, |wanted| wanted == run.id);
        self.trace.runs().iter().filter(is_wanted)
    }

    /// On `run`'s own clock.
    fn range(&self, run: &OpenRun) -> TimeRange {
        run.own_time(self.side.range)
    }

    fn has(&self, topic: Topic) -> bool {
        self.runs().any(|run| match topic {
            Topic::Functions => !run.sampled.is_empty(),
            Topic::Requests => serving::is_capture(run),
            Topic::Links => self.trace.meshes.get(&run.id).is_some_and(|mesh| mesh.has_network()),
            Topic::Threads => run.schedule.is_some(),
            Topic::Slices => {
                run.tracks.iter().any(|track| track.provenance == Provenance::Recorded && track.slice_rows() > 0)
            }
        })
    }

    fn topics(&self) -> impl Iterator<Item = Topic> {
        Topic::ALL.into_iter().filter(|&topic| self.has(topic))
    }
}

/// A [`Comparison`], with its choices settled.
pub struct Pair {
    parts: [Part; 2],
    topics: Vec<Topic>,
    topic: Option<Topic>,
    events: Vec<EventPair>,
    event: usize,
    is_normalised: bool,
}

impl Pair {
    pub fn new(open: &Rc<Trace>, comparison: &Comparison) -> Result<Self, Failure> {
        let parts = [Part::of(open, comparison.sides[0])?, Part::of(open, comparison.sides[1])?];
        let mut topics: Vec<_> = parts[0].topics().filter(|&topic| parts[1].has(topic)).collect();
        // A trace may hold samples too, and they are then not what it is about.
        topics.sort_few_by_key(|&topic| topic == Topic::Functions && !parts.iter().all(Part::is_profile));
        let topic = comparison.topic.filter(|topic| topics.contains(topic)).or(topics.first().copied());
        let events = functions::event_pairs(&parts);
        let event = Some(comparison.event as usize).filter(|&event| event < events.len()).unwrap_or(0);
        let mut pair = Self { parts, topics, topic, events, event, is_normalised: comparison.is_normalised };
        pair.is_normalised |= pair.must_normalise();
        Ok(pair)
    }

    /// Pairs with the same key have the same [`Self::sheet`].
    pub fn key(&self) -> impl PartialEq + use<> {
        (self.parts.each_ref().map(|part| part.side), self.topic, self.event)
    }

    fn must_normalise(&self) -> bool {
        self.topic == Some(Topic::Functions) && !self.events[self.event].has_one_unit()
    }

    fn topic(&self) -> Result<Topic, Failure> {
        self.topic.ok_or_else(|| {
            let [before, after] = self.parts.each_ref().map(|part| match part.topics().next() {
                Some(Topic::Functions) => "sampled stacks",
                Some(Topic::Requests) => "a server's requests",
                Some(Topic::Links) => "mesh traffic",
                Some(Topic::Slices) => "slices",
                Some(Topic::Threads) => "scheduler events",
                None => "neither samples nor slices",
            });
            Failure::new(format!(
                "There are no rows to match: the side before has {before}, and the side after has {after}. \
                 Record both in the same way."
            ))
        })
    }

    pub async fn sheet(&self, pace: &Pace) -> Result<Sheet, Failure> {
        match self.topic {
            Some(Topic::Functions) => functions::sheet(&self.parts, &self.events[self.event], pace).await,
            Some(Topic::Requests) => Ok(requests::sheet(&self.parts, pace).await),
            Some(Topic::Links) => links::sheet(&self.parts),
            Some(Topic::Slices) => Ok(slices::sheet(&self.parts, pace).await),
            Some(Topic::Threads) => Ok(threads::sheet(&self.parts)),
            None => Ok(Sheet::new(Vec::new())),
        }
    }

    pub async fn describe(&self, sheet: &Sheet, pace: &Pace) -> Compared {
        let (mut totals, overall) = totals::of(self, pace).await;
        totals.extend(sheet.totals());
        Compared {
            totals,
            overall,
            topics: self.topics.clone(),
            topic: self.topic(),
            events: self.events.iter().map(EventPair::title).collect(),
            measures: sheet.measures(self.is_normalised),
            can_normalise: sheet.can_normalise(),
            must_normalise: self.must_normalise(),
            notes: sheet.notes.clone(),
        }
    }

    pub fn table(&self, sheet: Rc<Sheet>, measure: u32) -> Result<ChangeTable, Failure> {
        Ok(ChangeTable::new(sheet, self.topic()?, measure as usize, self.is_normalised))
    }

    pub async fn detail(&self, table: &ChangeTable, name: Option<&Frame>, pace: &Pace) -> Option<ChangeDetail> {
        let (name, changes) = table.named(name)?;
        let mut durations = [Vec::new(), Vec::new()];
        for (side, (part, durations)) in self.parts.iter().zip(&mut durations).enumerate() {
            *durations = match self.topic? {
                Topic::Requests => requests::latencies(part, &name, pace).await,
                Topic::Slices => slices::durations(&table.sheet.areas[side], &name),
                Topic::Threads => threads::delays(part, &name),
                Topic::Functions | Topic::Links => Vec::new(),
            };
        }
        let measures = table.sheet.measures(self.is_normalised).into_iter().zip(changes);
        Some(ChangeDetail {
            name,
            measures: measures.map(|(info, change)| Total { info, change }).collect(),
            durations: overlaid(durations, self.is_normalised),
        })
    }
}

fn named(name: impl Into<String>) -> Frame {
    Frame { name: name.into(), detail: None }
}

/// Both sides in the same bins.
fn overlaid([mut before, after]: [Vec<i64>; 2], is_normalised: bool) -> Plot {
    let sizes = [before.len(), after.len()];
    before.extend(&after);
    let both = histogram(&before);
    let mut sides = [both.clone(), both];
    sides[1].counts.fill(0);
    for duration in after {
        let bin = sides[0].edges.partition_point(|&edge| edge <= duration) - 1;
        sides[0].counts[bin] -= 1;
        sides[1].counts[bin] += 1;
    }
    let mut plot = Plot::histogram(&sides[0], SIDES[0]);
    plot.series.extend(Plot::histogram(&sides[1], SIDES[1]).series);
    for (series, size) in plot.series.iter_mut().zip(sizes).filter(|_| is_normalised) {
        series.unit = Unit::Share;
        series.ys.iter_mut().for_each(|count| *count /= size.max(1) as f64);
    }
    plot
}
