//! Statistics of the slices in a selection, by name.
//!
//! Durations are clipped to the range. Instants and unfinished slices are counted, and have no duration.

mod tables;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_base::table::ColumnInfo;
use tracedrop_base::{Selection, SliceKind};
use tracedrop_model::spans::{is_span_track, self_time};
use tracedrop_model::{Ancestors, Column, Covered, Pace, Slice, SliceIx};
use tracedrop_protocol::area::{Area, AreaSummary, Histogram, KindCounts};
use tracedrop_trace::{Footprint, Trace};

pub use self::tables::OccurrenceRows;
use crate::distribution::{Spread, histogram};
use crate::names::{Names, full_name};
use crate::pieces::Piece;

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
    /// Without an argument, the group of each name.
    group_of_name: Vec<u32>,
    /// With one, the group of each selected slice, track by track.
    group_of_slice: Column<u32>,
    /// Group by group.
    durations: Vec<i64>,
}

impl Footprint for AreaStatistics {
    fn bytes(&self) -> usize {
        size_of_val(&self.groups[..])
            + self.group_of_name.bytes()
            + self.group_of_slice.bytes()
            + self.durations.bytes()
    }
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
    /// The first of the two passes, which leaves out the durations.
    async fn sums_of(trace: &Trace, area: &Area, pace: &Pace) -> Self {
        let mut statistics = Self {
            area: area.clone(),
            columns: tables::group_columns(area),
            kinds: KindCounts::default(),
            names: Names::of(trace, pace).await,
            groups: Vec::new(),
            keys: IndexSet::default(),
            spreads: Vec::new(),
            group_of_name: Vec::new(),
            group_of_slice: Column::default(),
            durations: Vec::new(),
        };
        let (names, count) = (statistics.names.clone(), Piece::count(trace, &area.selection));
        statistics.group_of_name = vec![UNSEEN; names.count()];
        let mut ancestors = Ancestors::default();
        for piece in Piece::all(trace, &area.selection) {
            if piece.starts_track {
                ancestors = Ancestors::default();
            }
            statistics.tally(&piece, names.numbers(piece.open.run.id), &mut ancestors);
            pace.advance(piece.slices.len(), piece.earlier, 2 * count).await;
        }
        statistics
    }

    pub async fn of(trace: &Trace, area: &Area, pace: &Pace) -> Self {
        let mut statistics = Self::sums_of(trace, area, pace).await;
        let (names, count) = (statistics.names.clone(), Piece::count(trace, &area.selection));
        let mut filled = 0;
        for group in &mut statistics.groups {
            group.end = filled;
            filled += group.spans;
        }
        statistics.durations = vec![0; filled as usize];
        for piece in Piece::all(trace, &area.selection) {
            statistics.place_durations(&piece, names.numbers(piece.open.run.id));
            pace.advance(piece.slices.len(), count + piece.earlier, 2 * count).await;
        }
        for (number, group) in (0..).zip(&statistics.groups).filter(|(_, group)| group.spans > 1) {
            let durations = &mut statistics.durations[(group.end - group.spans) as usize..group.end as usize];
            statistics.spreads.extend(Spread::of(durations).map(|spread| (number, spread)));
            if pace.is_due(durations.len()) {
                pace.pause().await;
            }
        }
        statistics
    }

    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn tally(&mut self, piece: &Piece, names: &[u32], ancestors: &mut Ancestors<Option<(u32, Covered)>>) {
        let Self { area, kinds, groups, keys, group_of_name, group_of_slice, .. } = self;
        // A span's children may be on other tracks, so this pass would not meet them all.
        let knows_children = !is_span_track(piece.open.run, piece.open.track);
        for (index, slice) in (piece.first..).zip(piece.slices) {
            let name = names[slice.label.index()];
            let number = if let Some(path) = &area.argument {
                let args = piece.open.run.args.read(slice.args);
                let number = keys.insert_full((name, args.value().at(path).map(|value| value.text().into_owned()))).0;
                group_of_slice.push(number as u32);
                number as u32
            } else {
                let number = &mut group_of_name[name as usize];
                *number = (*number).min(groups.len() as u32);
                *number
            };
            if number as usize == groups.len() {
                groups.push(Group { name, ..Group::default() });
            }

            let time = slice.time().clipped(piece.range);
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
                    group.own = group.own.saturating_add(match knows_children {
                        true => time.duration(),
                        false => self_time(piece.open.run, SliceIx { track: piece.open.ix(), index }, piece.range),
                    });
                }
            }
            let is_lessened = knows_children && slice.kind() == SliceKind::Span;
            ancestors.enter(index, slice, is_lessened.then(|| (number, Covered::default())));
        }
    }

    /// `place` counts the selected slices before it.
    #[inline]
    fn group_of(&self, slice: &Slice, place: usize, names: &[u32]) -> u32 {
        match self.area.argument {
            Some(_) => self.group_of_slice[place],
            None => self.group_of_name[names[slice.label.index()] as usize],
        }
    }

    #[inline(never)]
    fn place_durations(&mut self, piece: &Piece, names: &[u32]) {
        for (place, slice) in (piece.earlier..).zip(piece.slices).filter(|(_, slice)| slice.kind() == SliceKind::Span) {
            let number = self.group_of(slice, place, names);
            let end = &mut self.groups[number as usize].end;
            self.durations[*end as usize] = slice.time().overlap(piece.range);
            *end += 1;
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

/// The slices of one name in a whole trace.
pub struct NameSums {
    pub name: String,
    pub count: u32,
    /// Self time and total time, unless none of them has a duration.
    pub times: Option<[i64; 2]>,
}

/// The `most` names with the most self time, and the number of all names. It keeps nothing for each slice.
pub async fn heaviest_names(trace: &Trace, most: usize, pace: &Pace) -> (Vec<NameSums>, usize) {
    let area = Area { selection: Selection::default(), argument: None };
    let AreaStatistics { mut groups, names, .. } = AreaStatistics::sums_of(trace, &area, pace).await;
    groups.sort_by_key(|group| (Reverse(group.own), names.text(group.name)));
    let sums = groups.iter().take(most).map(|group| NameSums {
        name: full_name(names.text(group.name)).into_owned(),
        count: group.count,
        times: (group.spans > 0).then_some([group.own, group.wall]),
    });
    (sums.collect(), groups.len())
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
