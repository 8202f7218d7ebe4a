//! Whether two files are of one simulation. Nothing in them says so, and names prove nothing, so content decides.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Hop, Metrics, Tasks, seconds, tracer};

/// The tracer abandons its queues at exit, which has been seen to lose 9% of the counts.
const MOST_LOST: f64 = 0.15;

/// Of a set of tasks, whatever their order and encoding.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint {
    pub task_count: u64,
    /// A database also holds the tasks that were still open at exit, ended at the final time.
    pub has_open_tasks: bool,
    all: u64,
    /// Without those that end last.
    settled: u64,
    last_end: i64,
}

impl Fingerprint {
    pub fn add(&mut self, identity: impl Hash, start: f64, end: f64) {
        let (start, end) = (as_in_csv(start), as_in_csv(end));
        if end > self.last_end {
            (self.settled, self.last_end) = (self.all, end);
        }
        let mut hasher = DefaultHasher::new();
        (identity, start, end).hash(&mut hasher);
        self.task_count += 1;
        self.all = self.all.wrapping_add(hasher.finish());
        if end < self.last_end {
            self.settled = self.settled.wrapping_add(hasher.finish());
        }
    }

    pub fn matches(&self, other: &Self) -> bool {
        let (longer, shorter) = if self.task_count > other.task_count { (self, other) } else { (other, self) };
        let finished = if longer.last_end == shorter.last_end { shorter.settled } else { shorter.all };
        self.all == other.all
            || longer.has_open_tasks && !shorter.has_open_tasks && finished != 0 && longer.settled == finished
    }
}

/// The digits of `seconds` with ten decimals.
fn as_in_csv(seconds: f64) -> i64 {
    let digits = seconds * 1e10;
    if (digits.fract() - 0.5).abs() > 0.01 {
        return digits.round() as i64;
    }
    format!("{seconds:.10}").replace('.', "").parse().unwrap_or_default()
}

/// What the tracer was given when it wrote a folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    AllTasks,
    TasksInWindow,
}

impl Metrics {
    /// How the tracer could have written this folder from `tasks`, losing a little at exit. `None` if it could not.
    pub fn origin_in(&self, tasks: &Tasks) -> Option<Origin> {
        let frame = seconds(self.frame_ns);
        if !self.is_from_tracer() || !self.size.covers(tasks.size) || self.counts.is_empty() {
            return None;
        }
        let mut hops: Vec<_> = tasks.hops.iter().map(|hop| tasks.traced(hop)).collect();
        let mut surplus = tracer::count(hops.iter(), frame)?;
        for count in &self.counts {
            match surplus.binary_search_by_key(&count.key(), |full| full.key()) {
                Ok(place) if surplus[place].flits >= count.flits => surplus[place].flits -= count.flits,
                _ => return None,
            }
        }

        // A window drops the hops that end first and those that start last.
        let mut drop_from_surplus = |hop: &&Hop| {
            let place =
                |frame| surplus.binary_search_by_key(&tracer::count_of(hop, frame as u32).key(), |full| full.key());
            let spare = tracer::frames_of(hop, frame)
                .map(|frame| place(frame).ok().filter(|&place| surplus[place].flits > 0.0));
            let spare: Option<Vec<_>> = spare.collect();
            spare.iter().flatten().for_each(|&place| surplus[place].flits -= 1.0);
            spare.is_some()
        };
        hops.sort_unstable_by(|a, b| a.end.total_cmp(&b.end));
        let early = hops.iter().take_while(&mut drop_from_surplus).count();
        hops.drain(..early);
        hops.sort_unstable_by(|a, b| b.start.total_cmp(&a.start));
        let late = hops.iter().take_while(&mut drop_from_surplus).count();

        let total = |counts: &[super::Count]| counts.iter().map(|count| count.flits).sum::<f64>();
        let lost = total(&surplus);
        // A loss at exit takes the last hops too, but unevenly, as each of the tracer's workers has its own queue.
        let origin = if early > 0 || late > 0 && lost == 0.0 { Origin::TasksInWindow } else { Origin::AllTasks };
        (lost <= MOST_LOST * total(&self.counts)).then_some(origin)
    }
}
