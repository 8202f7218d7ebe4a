//! Events at time 0, long before all others. Their tracer did not learn when they happened: Kineto, for one, writes 0 for a
//! kernel that CUPTI gave no time (`transToRelativeTime` in its output_json.cpp). They must not stretch the run.

use tracedrop_base::TimeRange;

use super::RunBuilder;
use super::unsorted::{Keyed, Unsorted};
use crate::ProblemKind;

/// Time 0 is taken for a real one unless the pause after it is longer than this,
const LONGEST_PAUSE: i64 = 600_000_000_000;
/// and longer than this many times the rest of the run.
const LONGEST_PAUSE_IN_RUNS: i64 = 100;

const ZERO_TIME: ProblemKind = ProblemKind {
    name: "zero_time",
    message: "An event has the time 0, long before all others, so its real time is not known. It was moved to the start of the run.",
};

#[derive(Default)]
pub(super) struct ZeroTimes {
    count: u64,
    longest_dur: i64,
    /// The begins at time 0 less the ends. A slice that lasts from 0 into the run makes that time a real one.
    left_open: i64,
}

impl RunBuilder {
    /// For a format whose writers put 0 for a time that they do not know. `run.range` then lacks time 0 until the run is finished.
    pub fn distrust_time_zero(&mut self) {
        self.zero_times.get_or_insert_default();
    }

    /// Widens the run's range to include an event. `opens` is 1 for a begin, -1 for an end and otherwise 0.
    #[inline(always)]
    pub(super) fn cover_event(&mut self, start: i64, dur: i64, opens: i64) {
        if start == 0
            && let Some(zero) = &mut self.zero_times
        {
            zero.count += 1;
            zero.longest_dur = zero.longest_dur.max(dur);
            zero.left_open += opens;
        } else {
            let time = TimeRange::new(start, start + dur);
            let range = self.run.range.get_or_insert(time);
            *range = range.union(time);
        }
    }

    /// Moves the events at time 0 to just before the others, or else makes them part of the run where they are.
    pub(super) fn settle_zero_times(&mut self) {
        let Some(zero) = self.zero_times.take().filter(|zero| zero.count > 0) else { return };
        let start = self.run.range.filter(|_| zero.left_open <= 0).and_then(|rest| {
            let (pause, length) = (rest.start - zero.longest_dur, rest.end - rest.start);
            (length > 0 && pause > LONGEST_PAUSE && pause / LONGEST_PAUSE_IN_RUNS > length).then_some(pause)
        });
        if let Some(start) = start {
            self.problems.add_many(ZERO_TIME, zero.count, None, String::new);
            self.pending.iter_mut().for_each(|track| track.move_from_zero(start));
            self.async_slices.move_from_zero(start);
            self.flows.zero_moved_to = start;
        }
        self.cover_event(start.unwrap_or(0), zero.longest_dur, 0);
    }
}

/// Gives the items whose time is 0 the time `to`.
pub(super) fn move_from_zero<T: Keyed + Copy>(items: &mut Unsorted<T>, to: i64, time_of: fn(&mut T) -> &mut i64) {
    for mut item in std::mem::take(items).into_sorted() {
        if *time_of(&mut item) == 0 {
            *time_of(&mut item) = to;
        }
        items.push(item);
    }
}
