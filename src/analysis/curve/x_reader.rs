//! Works out from a column's first values what it means as an x axis.

use std::ops::Range;

use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_base::{SessionTime, Shift, TimeRange};
use tracedrop_model::parse_datetime;
use tracedrop_protocol::curve::Axis;
use tracedrop_trace::Trace;

const SECOND: i64 = 1_000_000_000;
/// The years 2000 to 2099. In each unit they are a range of their own, so a number's size tells its unit.
const EPOCH_SECONDS: Range<f64> = 946_684_800.0..4_102_444_800.0;

/// NULL, or one of the ways in which programs spell it as text.
pub(super) fn is_missing(cell: &Cell) -> bool {
    const SPELLINGS: [&str; 9] = ["", "none", "null", "<na>", "na", "n/a", "nan", "nat", "-"];
    match cell {
        Cell::Null => true,
        Cell::Text(text) => SPELLINGS.iter().any(|null| text.trim_ascii().eq_ignore_ascii_case(null)),
        _ => false,
    }
}

/// Nine in ten, so that a stray value does not change what a column is.
pub(super) fn mostly(cells: &[&Cell], test: impl Fn(&Cell) -> bool) -> bool {
    cells.iter().filter(|cell| test(cell)).count() * 10 >= cells.len() * 9
}

/// Whether a column that is not the x holds times since 1970. A few gigabytes look like seconds, so those go by name.
pub(super) fn holds_times(column: &ColumnInfo, present: &[&Cell]) -> bool {
    let is_named_so = || ["time", "date"].iter().any(|word| column.name.to_ascii_lowercase().contains(word));
    column.unit == Unit::Plain
        && Clock::of(present).is_some_and(|clock| clock != Clock::Number(SECOND) || is_named_so())
}

/// How a column writes the time.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Clock {
    /// In units of this many nanoseconds.
    Number(i64),
    Text,
}

impl Clock {
    /// `present` are a column's first values, without the missing ones.
    fn of(present: &[&Cell]) -> Option<Self> {
        let is_epoch = |unit: i64| {
            let seconds = |cell: &Cell| cell.real().map(|number| number * unit as f64 / SECOND as f64);
            mostly(present, |cell| seconds(cell).is_some_and(|seconds| EPOCH_SECONDS.contains(&seconds)))
        };
        present.first()?;
        let number = [1, 1_000, 1_000_000, SECOND].into_iter().find(|&unit| is_epoch(unit)).map(Self::Number);
        number.or_else(|| mostly(present, |cell| Self::Text.read(cell).is_some()).then_some(Self::Text))
    }

    fn read(self, cell: &Cell) -> Option<i64> {
        match (self, cell) {
            (Self::Text, Cell::Text(text)) => parse_datetime(text.trim_ascii(), 0),
            (Self::Text, _) => None,
            (Self::Number(unit), Cell::Integer(integer)) => integer.checked_mul(unit),
            (Self::Number(_), Cell::Text(_)) => self.read(&cell.number()?),
            // The whole part is exact, which the product of two floats would not be.
            (Self::Number(unit), _) => {
                let real = cell.real().filter(|real| real.is_finite())?;
                (real as i64).checked_mul(unit)?.checked_add((real.fract() * unit as f64).round() as i64)
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Reading {
    RowNumber,
    Number,
    Time {
        clock: Clock,
        origin: i64,
    },
    /// Runs on different clocks are each drawn from their own start, so a time is placed with the run nearest to it.
    OnRuns {
        clock: Clock,
        runs: Vec<(TimeRange, Shift)>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct XReader {
    reading: Reading,
    pub axis: Axis,
}

impl XReader {
    pub const ROW_NUMBER: Self = Self { reading: Reading::RowNumber, axis: Axis::Linear(Unit::Count) };

    /// `present` are the column's first values, without the missing ones.
    pub fn new(trace: &Trace, column: &ColumnInfo, present: &[&Cell]) -> Self {
        let time = |clock: Clock| {
            let first = present.iter().filter_map(|cell| clock.read(cell)).min()?;
            let (reading, axis) = match (session_origin(trace, first, clock), clock) {
                (Some(origin), Clock::Text) => (Reading::Time { clock, origin }, Axis::TIME),
                (Some(_), Clock::Number(_)) => (Reading::OnRuns { clock, runs: placed_runs(trace) }, Axis::TIME),
                (None, _) => (Reading::Time { clock, origin: first }, Axis::Calendar { origin: first }),
            };
            Some(Self { reading, axis })
        };
        // SQL's `ts` is on a trace's clock, which need not count from 1970.
        let on_trace_clock =
            || time(Clock::Number(1)).filter(|reader| column.name == "ts" && reader.axis == Axis::TIME);
        let time = (column.unit == Unit::Plain).then(|| on_trace_clock().or_else(|| time(Clock::of(present)?)));
        time.flatten().unwrap_or(if mostly(present, |cell| cell.number().is_some()) {
            Self { reading: Reading::Number, axis: Axis::Linear(column.unit) }
        } else {
            Self { reading: Reading::RowNumber, axis: Axis::Labels }
        })
    }

    /// Rows count from 0.
    pub fn read(&self, cell: &Cell, row: usize) -> Option<f64> {
        match self.reading {
            Reading::RowNumber => Some(row as f64 + 1.0),
            Reading::Number => cell.real().filter(|real| real.is_finite()),
            Reading::Time { clock, origin } => Some(clock.read(cell)?.checked_sub(origin)? as f64),
            Reading::OnRuns { clock, ref runs } => {
                let ts = clock.read(cell)?;
                let distance =
                    |range: TimeRange| range.start.saturating_sub(ts).max(ts.saturating_sub(range.end)).max(0);
                runs.iter().min_by_key(|(range, _)| distance(*range)).map(|(_, shift)| shift.to_session(ts).x())
            }
        }
    }
}

/// The time that the runs cover on their own clocks, with one entry for all that are drawn with the same shift.
fn placed_runs(trace: &Trace) -> Vec<(TimeRange, Shift)> {
    let mut placed: Vec<(TimeRange, Shift)> = Vec::new();
    for (range, shift) in trace.runs().iter().filter_map(|run| Some((run.range?, run.shift()))) {
        match placed.iter_mut().find(|(_, known)| *known == shift) {
            Some((all, _)) => *all = all.union(range),
            None => placed.push((range, shift)),
        }
    }
    placed
}

/// The time on a column's clock at which session time is zero, if a run covers the column's `first` time.
///
/// Text does not say its zone, so it gets the zone that brings it nearest to the run's start.
fn session_origin(trace: &Trace, first: i64, clock: Clock) -> Option<i64> {
    const ZONE_STEP: i64 = 15 * 60 * SECOND;
    const FURTHEST_ZONE: i64 = 14 * 3600 * SECOND;
    const SLACK: i64 = 60 * SECOND;
    let fits = trace.runs().iter().filter_map(|run| {
        let range = run.range?;
        let ahead = first.checked_sub(range.start)?;
        let nearest_zone = ahead.checked_add(ZONE_STEP / 2)?.div_euclid(ZONE_STEP) * ZONE_STEP;
        let zone = if clock == Clock::Text { nearest_zone.clamp(-FURTHEST_ZONE, FURTHEST_ZONE) } else { 0 };
        let is_covered = TimeRange::new(-SLACK, range.duration().saturating_add(SLACK)).contains(ahead - zone);
        is_covered.then(|| ((ahead - zone).abs(), zone + run.shift().to_own(SessionTime::ZERO)))
    });
    fits.min().map(|(_, origin)| origin)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Event, trace_of};

    /// 2026-06-09 10:13:20 UTC.
    const START: i64 = 1_781_000_000 * SECOND;

    fn read(trace: &Trace, cells: &[Cell]) -> (Axis, Vec<Option<f64>>) {
        let reader = XReader::new(trace, &ColumnInfo::default(), &cells.iter().collect::<Vec<_>>());
        (reader.axis, cells.iter().enumerate().map(|(row, cell)| reader.read(cell, row)).collect())
    }

    #[test]
    fn every_way_to_write_a_time_is_spaced_alike() {
        let columns: [[Cell; 2]; 7] = [
            ["2026-06-09 10:13:20".into(), "2026-06-09 10:13:21.500000".into()],
            ["2026-06-09 10:13:20:000000".into(), "2026/06/09 10:13:21.5".into()],
            ["2026-06-09T10:13:20Z".into(), "2026-06-09T18:13:21.5+08:00".into()],
            [1_781_000_000_i64.into(), 1_781_000_001.5.into()],
            ["1781000000000".into(), 1_781_000_001_500.0.into()],
            [1_781_000_000_000_000.0.into(), 1_781_000_001_500_000_i64.into()],
            [START.into(), (START + 1_500_000_000).into()],
        ];
        for cells in columns {
            let expected = (Axis::Calendar { origin: START }, vec![Some(0.0), Some(1.5e9)]);
            assert_eq!(read(&Trace::default(), &cells), expected, "{cells:?}");
        }
    }

    #[test]
    fn local_time_lines_up_with_the_run_that_it_describes() {
        let trace = trace_of(&[Event::span("a", START - 1_000_000, 10 * SECOND)]);
        assert_eq!(read(&trace, &["2026-06-09 18:13:22".into()]), (Axis::TIME, vec![Some(2e9)]));
        assert_eq!(read(&trace, &[1_781_000_003_000_i64.into()]), (Axis::TIME, vec![Some(3e9)]));
        assert!(matches!(read(&trace, &["2026-06-10 18:13:22".into()]).0, Axis::Calendar { .. }));
    }

    #[test]
    fn gigabytes_are_no_times() {
        let holds = |name, value: i64| holds_times(&ColumnInfo::new(name, Unit::Plain, ""), &[&value.into()]);
        assert_eq!(
            [holds("rss", 2_000_000_000), holds("end_time", 2_000_000_000), holds("end", START)],
            [false, true, true]
        );
    }

    #[test]
    fn other_columns_are_numbers_or_labels() {
        let none = Trace::default();
        assert_eq!(read(&none, &[20_260_609_i64.into(), "7".into()]).1, [Some(20_260_609.0), Some(7.0)]);
        assert_eq!(read(&none, &["a".into(), "b".into()]), (Axis::Labels, vec![Some(1.0), Some(2.0)]));
    }
}
