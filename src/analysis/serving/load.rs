//! The work that a scheduler had before it at each step.

use tracedrop_base::TimeRange;

use super::kv_cache::KvCache;
use super::request::Request;
use super::{Scheduler, Step};

#[derive(Clone, Copy, Default)]
pub struct Load {
    /// Requests that were in the queue and were not admitted.
    pub passed_over: u32,
    /// Requests between their first step and their last.
    pub admitted: u32,
    /// See [`KvCache::least_used_at`].
    pub least_kv_used: Option<f64>,
}

/// The time that a request spent with one scheduler.
pub struct Stay {
    pub request: usize,
    /// When the scheduler could first have known of it.
    pub due: i64,
    pub enqueued: i64,
    /// From the scheduling of its first step to that of its last, or to the capture's end if it needed more.
    pub steps: TimeRange,
}

/// For each reply that left the server with no request, the time from the end of the last step until then.
pub fn lulls(requests: &[Request], steps: &[Step]) -> Vec<TimeRange> {
    let in_flight = Coverage::new(requests.iter().map(Request::time));
    let last = requests.iter().filter(|request| request.end.is_some() && in_flight.at(request.last_seen) == 0);
    let lull = |request: &Request| {
        let step = steps[..steps.partition_point(|step| step.scheduling.start < request.last_seen)].last()?;
        Some(TimeRange::new(step.time().end, request.last_seen))
    };
    last.filter_map(lull).collect()
}

/// Requests that no scheduler got to are counted only if there is just one, `is_alone`.
pub fn stays(scheduler: &Scheduler, is_alone: bool, requests: &[Request], steps: &[Step], end: i64) -> Vec<Stay> {
    // The front end needs some time for a request, and no event says how much.
    let front_end = scheduler.usual_step.saturating_mul(2);
    let last = scheduler.steps.last().map_or(end, |&last| steps[last as usize].scheduling.start);
    // Without the front end's events no request is seen to end.
    let has_ends = requests.iter().any(|request| request.end.is_some());
    let stay = |(index, request): (usize, &Request)| {
        let all = || request.steps.iter().map(|&step| &steps[step as usize]);
        let mut own = all().filter(|step| step.scheduler == scheduler.process).map(|step| step.scheduling.start);
        let is_left_over = has_ends && request.end.is_none() && request.last_seen >= last.saturating_sub(front_end);
        let first = own.next().or((is_alone && is_left_over).then_some(end))?;
        let is_first_stay = all().next().is_none_or(|step| step.scheduler == scheduler.process);
        let enqueued = request.enqueued.filter(|_| is_first_stay).map_or(first, |enqueued| enqueued.min(first));
        let due = request
            .arrival
            .filter(|_| is_first_stay)
            .map_or(enqueued, |arrival| enqueued.min(arrival.saturating_add(front_end)));
        let last = if is_left_over && is_alone { end } else { own.next_back().unwrap_or(first) };
        Some(Stay { request: index, due, enqueued, steps: TimeRange::new(first, last) })
    };
    requests.iter().enumerate().filter_map(stay).collect()
}

/// Counts how many of some ranges cover a moment.
pub struct Coverage {
    starts: Vec<i64>,
    ends: Vec<i64>,
}

impl Coverage {
    pub fn new(ranges: impl Iterator<Item = TimeRange>) -> Self {
        let ranges = ranges.filter(|range| range.start < range.end);
        let (mut starts, mut ends): (Vec<_>, Vec<_>) = ranges.map(|range| (range.start, range.end)).unzip();
        starts.sort_unstable();
        ends.sort_unstable();
        Self { starts, ends }
    }

    pub fn at(&self, ts: i64) -> u32 {
        (self.starts.partition_point(|&start| start <= ts) - self.ends.partition_point(|&end| end <= ts)) as u32
    }

    /// The first moment from `ts` on that is covered.
    pub fn next_from(&self, ts: i64) -> Option<i64> {
        if self.at(ts) > 0 {
            Some(ts)
        } else {
            self.starts.get(self.starts.partition_point(|&start| start < ts)).copied()
        }
    }

    /// The most that cover any one moment of `range`.
    pub fn peak(&self, range: TimeRange) -> u32 {
        let later = self.starts[self.starts.partition_point(|&start| start <= range.start)..].iter();
        later.take_while(|&&start| start < range.end).map(|&start| self.at(start)).fold(self.at(range.start), u32::max)
    }

    /// The moments at which the count changes, in no order.
    pub fn changes(&self) -> impl Iterator<Item = i64> {
        self.starts.iter().chain(&self.ends).copied()
    }
}

pub fn measure(scheduler: &Scheduler, stays: &[Stay], kv_cache: &KvCache, steps: &mut [Step]) {
    let queued = Coverage::new(stays.iter().map(|stay| TimeRange::new(stay.enqueued, stay.steps.start)));
    let admitted = Coverage::new(stays.iter().map(|stay| TimeRange::new(stay.steps.start, stay.steps.end + 1)));
    for &step in &scheduler.steps {
        let step = &mut steps[step as usize];
        let TimeRange { start, end } = step.scheduling;
        let least_kv_used = kv_cache.least_used_at(Some(scheduler.process), end);
        step.load = Load { passed_over: queued.at(start), admitted: admitted.at(start), least_kv_used };
    }
}
