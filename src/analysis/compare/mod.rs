//! Compares two sides. Each [`Topic`] fills a [`Sheet`] of named rows, and everything after that is the same for all.

mod functions;
mod namesakes;
mod sheet;
mod slices;
mod table;
mod topic;
mod totals;
mod tree;

use std::rc::Rc;

use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, TimeRange};
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{ChangeDetail, Compared, Comparison, SIDES, Side, Total};
use tracedrop_protocol::curve::Plot;
use tracedrop_trace::{OpenRun, Trace};

use self::functions::EventPair;
pub use self::sheet::{Measure, Sheet};
pub use self::table::ChangeTable;
pub use self::topic::{Durations, FUNCTIONS, RowSide, SLICES, Topic};
pub use self::tree::{calls_of_comparison, place_behind};
use crate::distribution::histogram;

/// A [`Side`], with what it names.
pub struct Part {
    pub trace: Rc<Trace>,
    pub side: Side,
}

impl Part {
    fn of(open: &Rc<Trace>, side: Side) -> Result<Self, Failure> {
        let trace = if side.is_baseline { open.baseline.as_ref() } else { Some(open) };
        let trace = trace.filter(|trace| side.run.is_none_or(|run| trace.run(run).is_some()));
        Ok(Self { trace: trace.ok_or_else(|| Failure::new("That run is no longer open."))?.clone(), side })
    }

    pub fn runs(&self) -> impl Iterator<Item = &OpenRun> + Clone {
        let is_wanted = |run: &&OpenRun| self.side.run.map_or(!run.is_from_query, |wanted| wanted == run.id);
        self.trace.runs().iter().filter(is_wanted)
    }

    /// On `run`'s own clock.
    pub fn range(&self, run: &OpenRun) -> TimeRange {
        run.own_time(self.side.range)
    }

    fn has(&self, topic: &Topic) -> bool {
        self.runs().any(|run| (topic.applies)(&self.trace, run))
    }
}

/// A [`Comparison`], with its choices settled.
pub struct Pair {
    pub parts: [Part; 2],
    /// The first topic of each side, to tell the user why they share none.
    first_topics: [Option<&'static Topic>; 2],
    topics: Vec<&'static Topic>,
    topic: Option<&'static Topic>,
    events: Vec<EventPair>,
    event: usize,
    is_normalised: bool,
}

impl Pair {
    /// `known` are all the topics that there are, in the order of their tabs.
    pub fn new(open: &Rc<Trace>, comparison: &Comparison, known: &[&'static Topic]) -> Result<Self, Failure> {
        let parts = [Part::of(open, comparison.sides[0])?, Part::of(open, comparison.sides[1])?];
        let first_topics = parts.each_ref().map(|part| known.iter().copied().find(|topic| part.has(topic)));
        let mut topics: Vec<_> =
            known.iter().copied().filter(|topic| parts.iter().all(|part| part.has(topic))).collect();
        // A trace may hold samples too, and they are then not what it is about.
        topics.sort_by_key(|topic| topic.is_of_samples() && !parts.iter().all(Part::is_profile));
        let chosen = topics.iter().find(|topic| comparison.topic.as_deref() == Some(topic.name));
        let topic = chosen.or(topics.first()).copied();
        let events = functions::event_pairs(&parts);
        let event = Some(comparison.event as usize).filter(|&event| event < events.len()).unwrap_or(0);
        let mut pair =
            Self { parts, first_topics, topics, topic, events, event, is_normalised: comparison.is_normalised };
        pair.is_normalised |= pair.must_normalise();
        Ok(pair)
    }

    /// Pairs with the same key have the same [`Self::sheet`].
    pub fn key(&self) -> impl PartialEq + use<> {
        (self.parts.each_ref().map(|part| part.side), self.topic.map(|topic| topic.name), self.event)
    }

    fn must_normalise(&self) -> bool {
        self.topic.is_some_and(Topic::is_of_samples) && !self.events[self.event].has_one_unit()
    }

    fn topic(&self) -> Result<&'static Topic, Failure> {
        self.topic.ok_or_else(|| {
            let [before, after] =
                self.first_topics.map(|topic| topic.map_or("neither samples nor slices", |topic| topic.holds));
            Failure::new(format!(
                "There are no rows to match: the side before has {before}, and the side after has {after}. \
                 Record both in the same way."
            ))
        })
    }

    pub async fn sheet(&self, pace: &Pace) -> Result<Sheet, Failure> {
        match self.topic {
            Some(topic) => (topic.sheet)(self, pace).await,
            None => Ok(Sheet::new(Vec::new())),
        }
    }

    pub async fn describe(&self, sheet: &Sheet, pace: &Pace) -> Compared {
        let (mut totals, overall) = totals::of(self, pace).await;
        totals.extend(sheet.totals());
        Compared {
            totals,
            overall: sheet.overall.clone().unwrap_or(overall),
            topics: self.topics.iter().map(|topic| topic.info()).collect(),
            topic: self.topic().map(Topic::info),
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
        if let Some(Durations { of_row, .. }) = &self.topic?.durations {
            for (side, part) in self.parts.iter().enumerate() {
                durations[side] = of_row(RowSide { name: &name, part, side, sheet: &table.sheet }, pace).await;
            }
        }
        let measures = table.sheet.measures(self.is_normalised).into_iter().zip(changes);
        Some(ChangeDetail {
            name,
            measures: measures.map(|(info, change)| Total { info, change }).collect(),
            durations: overlaid(durations, self.is_normalised),
        })
    }
}

/// The name of a row that needs no detail to tell it from others.
pub fn named(name: impl Into<String>) -> Frame {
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
