//! Statistics of the slices in a selection, by name.
//!
//! Durations are clipped to the range. Instants and unfinished slices are counted, and have no duration.

mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_model::{Ancestors, Column, Covered, Pace, Trace};
use tracedrop_protocol::Selection;
use tracedrop_protocol::area::{Area, AreaSummary, Histogram, KindCounts};
use tracedrop_protocol::session::SliceKind;
use tracedrop_protocol::table::ColumnInfo;

pub use self::tables::OccurrenceRows;
use crate::distribution::{Spread, histogram};
use crate::names::Names;

const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Group {
    name: u32,
    count: u32,
    spans: u32,
    /// Where its durations end.
    end: u32,
    wall: i64,
    own: i64,
}

pub struct AreaStatistics {
    area: Area,
    columns: Vec<ColumnInfo>,
    kinds: KindCounts,
    names: Rc<Names>,
    groups: Vec<Group>,
    /// With an argument, each group's name and value.
    keys: IndexSet<(u32, Option<String>), FxBuildHasher>,
    /// Of the groups with more than one duration, by group.
    spreads: Vec<(u32, Spread)>,
    /// The group of each selected slice, track by track.
    group_of_slice: Column<u32>,
    /// Group by group.
    durations: Vec<i64>,
}

/// One group of an area.
pub struct NameStatistics<'a> {
    /// With its detail.
    pub name: (&'a str, Option<&'a str>),
    pub count: u32,
    pub wall: i64,
    pub own: i64,
    pub durations: &'a [i64],
}

impl AreaStatistics {
    pub async fn of(trace: &Trace, area: &Area, pace: &Pace) -> Self {
        let mut statistics = Self {
            area: area.clone(),
            columns: tables::group_columns(area),
            kinds: KindCounts::default(),
            names: Names::of(trace, pace).await,
            groups: Vec::new(),
            keys: IndexSet::default(),
            spreads: Vec::new(),
            group_of_slice: Column::default(),
            durations: Vec::new(),
        };
        statistics.tally(trace, pace).await;
        statistics.spread(trace, pace).await;
        statistics
    }

    async fn tally(&mut self, trace: &Trace, pace: &Pace) {
        let Self { area, kinds, names, groups, keys, group_of_slice, .. } = self;
        let mut group_of_name = vec![UNSEEN; names.count()];
        for (open, track) in trace.selected_tracks(&area.selection) {
            let (range, numbers) = (open.run.own_time(area.selection.range), names.numbers(open.run.id));
            let mut ancestors = Ancestors::<Option<(u32, Covered)>>::default();
            for (index, slice) in track.touching(range) {
                let name = numbers[slice.label.index()];
                let number = if let Some(path) = &area.argument {
                    let value = open.run.args.read(slice.args).value().at(path).map(|value| value.text().into_owned());
                    keys.insert_full((name, value)).0 as u32
                } else {
                    let number = &mut group_of_name[name as usize];
                    *number = (*number).min(groups.len() as u32);
                    *number
                };
                if number as usize == groups.len() {
                    groups.push(Group { name, ..Group::default() });
                }
                group_of_slice.push(number);

                let time = slice.time().clipped(range);
                if let Some(Some((parent, covered))) = ancestors.parent(slice) {
                    groups[*parent as usize].own -= covered.add(time);
                }
                let group = &mut groups[number as usize];
                group.count += 1;
                match slice.kind() {
                    SliceKind::Instant => kinds.instants += 1,
                    SliceKind::Unfinished => kinds.unfinished += 1,
                    SliceKind::Span => {
                        kinds.spans += 1;
                        group.spans += 1;
                        group.wall = group.wall.saturating_add(time.duration());
                        group.own = group.own.saturating_add(time.duration());
                    }
                }
                ancestors.enter(index, slice, (slice.kind() == SliceKind::Span).then(|| (number, Covered::default())));
                if pace.is_due(1) {
                    pace.pause().await;
                }
            }
        }
    }

    async fn spread(&mut self, trace: &Trace, pace: &Pace) {
        let mut filled = 0;
        for group in &mut self.groups {
            group.end = filled;
            filled += group.spans;
        }
        self.durations = vec![0; filled as usize];
        let mut numbers = self.group_of_slice.iter();
        for (open, track) in trace.selected_tracks(&self.area.selection) {
            let range = open.run.own_time(self.area.selection.range);
            for ((_, slice), &number) in track.touching(range).zip(&mut numbers) {
                if slice.kind() == SliceKind::Span {
                    let end = &mut self.groups[number as usize].end;
                    self.durations[*end as usize] = slice.time().overlap(range);
                    *end += 1;
                }
                if pace.is_due(1) {
                    pace.pause().await;
                }
            }
        }
        for (number, group) in (0..).zip(&self.groups).filter(|(_, group)| group.spans > 1) {
            let durations = &mut self.durations[(group.end - group.spans) as usize..group.end as usize];
            self.spreads.extend(Spread::of(durations).map(|spread| (number, spread)));
            if pace.is_due(durations.len()) {
                pace.pause().await;
            }
        }
    }

    fn spread_of(&self, number: usize) -> Option<Spread> {
        match self.groups[number] {
            Group { spans: 0, .. } => None,
            Group { spans: 1, wall, .. } => Spread::of(&mut [wall]),
            _ => Some(self.spreads[self.spreads.partition_point(|&(other, _)| (other as usize) < number)].1),
        }
    }

    fn durations_of(&self, group: &Group) -> &[i64] {
        &self.durations[(group.end - group.spans) as usize..group.end as usize]
    }

    pub fn by_name(&self) -> impl Iterator<Item = NameStatistics<'_>> {
        self.groups.iter().map(|group @ &Group { name, count, wall, own, .. }| NameStatistics {
            name: self.names.text(name),
            count,
            wall,
            own,
            durations: self.durations_of(group),
        })
    }

    pub fn histogram(&self, group: Option<u32>) -> Histogram {
        histogram(match group.map(|number| self.groups.get(number as usize)) {
            None => &self.durations,
            Some(None) => &[],
            Some(Some(group)) => self.durations_of(group),
        })
    }

    pub fn summary(&self, trace: &Trace) -> AreaSummary {
        let selection = &self.area.selection;
        AreaSummary {
            kinds: self.kinds,
            counter_points: counter_points(trace, selection),
            arguments: some_arguments(trace, selection),
        }
    }
}

fn counter_points(trace: &Trace, selection: &Selection) -> u64 {
    let tracks: Vec<_> = match &selection.tracks {
        Some(ids) => ids.iter().filter_map(|&id| trace.track(id)).collect(),
        None => trace.tracks().filter(|open| open.track.is_in_tables()).collect(),
    };
    let counts = tracks.into_iter().filter_map(|open| {
        let (points, range) = (open.track.points()?, open.run.own_time(selection.range));
        let before = |ts| points.partition_point(|point| point.ts < ts) as u64;
        Some(before(range.end).saturating_sub(before(range.start)))
    });
    counts.sum()
}

/// The keys of the first slices of the first tracks: reading every slice's arguments would take seconds.
fn some_arguments(trace: &Trace, selection: &Selection) -> Vec<String> {
    const TRACKS: usize = 32;
    const SLICES: usize = 64;
    const KEYS: usize = 100;
    let mut keys = BTreeSet::new();
    for (open, track) in trace.selected_tracks(selection).into_iter().take(TRACKS) {
        for (_, slice) in track.touching(open.run.own_time(selection.range)).take(SLICES) {
            keys.extend(open.run.args.read(slice.args).value().members().take(KEYS).map(|(key, _)| key.into_owned()));
        }
    }
    keys.into_iter().take(KEYS).collect()
}
