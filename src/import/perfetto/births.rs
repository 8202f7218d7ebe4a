//! When pids were given to new processes, so that two processes with one pid stay two.

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, StrId};

use super::clocks::{BOOT_TIME, Clocks};
use super::tracepoints::number;
use crate::protobuf::{Wire, or_default};

struct Birth {
    id: i64,
    /// `None` for the trace's own.
    clock: Option<u64>,
    ts: i64,
}

/// Each source may tell of the same birth, at a slightly different time, so only the best that the trace has is used.
#[derive(Default)]
pub struct Births {
    new_tasks: Vec<Birth>,
    forks: Vec<Birth>,
    /// From the tracer's lists of processes.
    listed: Vec<Birth>,
    /// By pid.
    latest_listings: FxHashMap<i64, Listing>,
}

#[derive(Clone, Copy)]
pub struct Listing {
    /// On the boot clock. It is recorded only with `record_process_age`.
    pub start: Option<i64>,
    pub parent: i64,
    pub program: Option<StrId>,
}

impl Births {
    /// An `FtraceEvent`. A thread's birth counts too, since it shows that no process has that id any more.
    #[inline]
    pub fn add_tracepoint(&mut self, event: Wire, clock: u64) {
        for (number, message) in event.fields() {
            let (births, id_field) = match number {
                number::NEW_TASK => (&mut self.new_tasks, 1),
                number::FORK => (&mut self.forks, 4),
                _ => continue,
            };
            let [id, ts] = [message.by_number::<5>()[id_field], event.by_number::<2>()[1]];
            births.push(Birth { id: or_default(id).signed(), clock: Some(clock), ts: or_default(ts).signed() });
        }
    }

    /// One process may get another parent, as an orphan, or another name. One that has both is taken to be new.
    pub fn add_listing(&mut self, id: i64, listing: Listing, ts: i64) {
        let Some(earlier) = self.latest_listings.insert(id, listing) else { return };
        self.listed.extend(match listing.start.zip(earlier.start) {
            Some((start, earlier)) => (start != earlier).then_some(Birth { id, clock: Some(BOOT_TIME), ts: start }),
            None => (listing.parent != earlier.parent && listing.program != earlier.program).then_some(Birth {
                id,
                clock: None,
                ts,
            }),
        });
    }

    pub fn apply(self, clocks: &Clocks, builder: &mut RunBuilder) {
        let best = [self.new_tasks, self.forks, self.listed].into_iter().find(|births| !births.is_empty());
        let time = |birth: &Birth| birth.clock.map_or(birth.ts, |clock| clocks.trace_time(clock, birth.ts));
        let mut births: Vec<_> = best.iter().flatten().map(|birth| (time(birth), birth.id)).collect();
        births.sort_unstable();
        births.into_iter().for_each(|(ts, id)| builder.give_pid(OsId::Number(id), ts, None));
    }
}
