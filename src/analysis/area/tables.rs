//! An area's groups, and the slices of one group, as tables.

use std::cmp::Reverse;
use std::rc::Rc;

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_base::{SessionTime, SliceKind, SliceRef};
use tracedrop_model::Pace;
use tracedrop_protocol::area::Area;
use tracedrop_trace::Trace;

use super::AreaStatistics;
use crate::names::full_name;
use crate::pieces::Piece;

pub(super) fn group_columns(area: &Area) -> Vec<ColumnInfo> {
    let duration = |name, description| ColumnInfo::new(name, Unit::Duration, description);
    let argument = match &area.argument {
        Some(path) => ColumnInfo::new(path, Unit::Plain, "The value of this argument"),
        None => ColumnInfo::hidden("argument"),
    };
    vec![
        ColumnInfo::new("Name", Unit::Plain, "The slices' name"),
        argument,
        duration("Wall", "The sum of the durations within the range").with_bar().with_sum(),
        duration("Self", "Wall time that no child covers").with_bar().with_sum(),
        duration("Mean", "Wall time over the number of slices that have a duration"),
        duration("Min", "The shortest duration within the range"),
        duration("p50", "The median duration"),
        duration("p99", "99% of the durations are no longer than this"),
        duration("Max", "The longest duration within the range"),
        ColumnInfo::new("Count", Unit::Count, "Slices, with instants and unfinished ones").with_sum(),
    ]
}

impl Rows for AreaStatistics {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.groups.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let group = &self.groups[row];
        let spread = || self.spread_of(row);
        match column {
            0 => full_name(self.names.text(group.name)).into(),
            1 => self.keys.get_index(row).and_then(|(_, value)| value.as_deref()).into(),
            2 => (group.spans > 0).then_some(group.wall).into(),
            3 => (group.spans > 0).then_some(group.own).into(),
            4 => spread().map(|spread| spread.mean).into(),
            5 => spread().map(|spread| spread.min).into(),
            6 => spread().map(|spread| spread.p50).into(),
            7 => spread().map(|spread| spread.p99).into(),
            8 => spread().map(|spread| spread.max).into(),
            _ => group.count.into(),
        }
    }
}

/// The slices of a group, by start.
pub struct OccurrenceRows {
    trace: Rc<Trace>,
    area: Area,
    columns: Vec<ColumnInfo>,
    slices: Vec<(SessionTime, SliceRef)>,
}

impl OccurrenceRows {
    pub async fn of(trace: Rc<Trace>, statistics: &AreaStatistics, group: Option<u32>, pace: &Pace) -> Self {
        let area = statistics.area.clone();
        let (mut slices, mut is_any_cut) = (Vec::new(), false);
        for Piece { open, first, slices: piece, earlier, range, .. } in Piece::all(&trace, &area.selection) {
            let names = statistics.names.numbers(open.run.id);
            for ((index, place), slice) in (first..).zip(earlier..).zip(piece) {
                if group.is_none_or(|group| group == statistics.group_of(slice, place, names)) {
                    slices.push((open.run.shift().to_session(slice.start), SliceRef { track: open.id, index }));
                    is_any_cut |= slice.kind() == SliceKind::Span && slice.time().overlap(range) < slice.dur;
                }
            }
            if pace.is_due(piece.len()) {
                pace.pause().await;
            }
        }
        slices.sort_by_key(|&(start, _)| start);
        let columns = vec![
            ColumnInfo::new("#", Unit::Count, "Its place by start"),
            ColumnInfo::new("Start", Unit::Time, "From the start of the trace"),
            ColumnInfo::new("Duration", Unit::Duration, "From its start to its end").with_bar(),
            ColumnInfo {
                hidden: !is_any_cut,
                ..ColumnInfo::new("In range", Unit::Duration, "The part that lies within the range, and is counted")
            },
            ColumnInfo::new("Track", Unit::Plain, "Where it ran"),
            ColumnInfo::hidden("track_id"),
            ColumnInfo::hidden("index"),
        ];
        Self { trace, area, columns, slices }
    }

    pub fn longest(&self) -> Option<SliceRef> {
        let length = |&place: &SliceRef| Reverse(self.trace.slice(place).map(|(_, slice)| slice.dur));
        self.slices.iter().map(|&(_, place)| place).min_by_key(length)
    }
}

impl Rows for OccurrenceRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.slices.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (start, place) = self.slices[row];
        let Some((open, slice)) = self.trace.slice(place) else { return Cell::Null };
        let range = open.run.own_time(self.area.selection.range);
        match column {
            0 => (row + 1).into(),
            1 => start.into(),
            2 => (slice.kind() == SliceKind::Span).then_some(slice.dur).into(),
            3 => (slice.kind() == SliceKind::Span).then(|| slice.time().overlap(range)).into(),
            4 => open.run.track_name(open.track).into(),
            5 => place.track.0.into(),
            _ => place.index.into(),
        }
    }
}
