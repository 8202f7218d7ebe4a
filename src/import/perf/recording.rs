//! What a perf recording holds, whichever way it is encoded.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tracedrop_base::table::Unit;
use tracedrop_model::build::kernel::{KernelEvent, What};
use tracedrop_model::build::{EventKey, RunBuilder};
use tracedrop_model::{CpuTime, Encoding, NumaMap, ProblemKind, Sample, SampledEvent, StackId, State};

use super::event_name::{Counted, OFF_CPU, counted_by, for_all_cores};
use super::scheduler::SchedulerEvents;
use super::threads::Threads;

const LOST_SAMPLES: ProblemKind = ProblemKind {
    name: "lost_events",
    message: "perf dropped events, so totals are too low. Record with a lower -F or a larger --mmap-pages.",
};

/// perf dates its sums of off-CPU time from here on, so that they sort last (`OFF_CPU_TIMESTAMP` in util/off_cpu.h).
pub const OFF_CPU_TIMES: u64 = !0 << 32;

/// Where and when a record was made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Context {
    pub ts: Option<i64>,
    pub cpu: Option<u16>,
    pub pid: i32,
    pub tid: i32,
}

impl Context {
    /// For a sample that sums up many moments.
    pub fn without_moment(self) -> Self {
        Self { ts: None, cpu: None, ..self }
    }
}

pub struct EventFacts<'a> {
    pub name: &'a str,
    /// The name that perf has for it, where the file tells. Its own may be one that the user chose.
    pub generic_name: Option<&'a str>,
    pub is_tracepoint: bool,
    pub has_times: bool,
    pub has_periods: bool,
    /// Samples a second, if it was recorded with `-F`.
    pub frequency: Option<u64>,
}

pub struct Recording<'a> {
    pub builder: &'a mut RunBuilder,
    pub threads: Threads,
    pub scheduler: SchedulerEvents,
    /// Execs and exits. They start and end a thread's time on a CPU, but only switch records tell the rest.
    edges: Vec<KernelEvent>,
    has_switches: bool,
    /// By the name that the kinds of core share.
    events_of_all_cores: FxHashMap<String, EventKey>,
    losses: Vec<(Context, u64, u64)>,
    fingerprint: u64,
    nodes: Vec<(u32, String)>,
}

impl<'a> Recording<'a> {
    pub fn new(builder: &'a mut RunBuilder) -> Self {
        let (scheduler, edges, losses, nodes) = Default::default();
        Self {
            builder,
            threads: Threads::default(),
            scheduler,
            edges,
            has_switches: false,
            events_of_all_cores: FxHashMap::default(),
            losses,
            fingerprint: 0,
            nodes,
        }
    }

    /// An entry of the header, under the key that `perf script --header` gives it.
    pub fn fact(&mut self, key: &str, value: &str) {
        let node = key.strip_prefix("node").and_then(|rest| rest.strip_suffix(" cpu list")?.parse().ok());
        self.nodes.extend(node.map(|node| (node, value.to_owned())));
        if key == "hostname" {
            self.builder.run.host = Some(value.to_owned());
        }
        crate::kernel::note(key, value, self.builder);
    }

    pub fn add_event(&mut self, facts: EventFacts) -> EventKey {
        let Some(name) = for_all_cores(facts.name) else { return self.add_own_event(facts) };
        self.events_of_all_cores.get(&name).copied().unwrap_or_else(|| {
            let key = self.add_own_event(EventFacts { name: &name, ..facts });
            *self.events_of_all_cores.entry(name).or_insert(key)
        })
    }

    fn add_own_event(&mut self, facts: EventFacts) -> EventKey {
        let EventFacts { name, generic_name, is_tracepoint, has_times, has_periods, frequency } = facts;
        let counted = counted_by(generic_name.unwrap_or(name));
        let (is_clock, counts_time) = (counted == Counted::CpuClock, counted != Counted::Other);
        let event = SampledEvent { name: name.into(), unit: Unit::Count, has_times, ..SampledEvent::default() };
        match frequency {
            // perf sums the waits of each stack, and writes the sums at its end with made-up times.
            _ if name == OFF_CPU => {
                let unit = if has_periods { Unit::Duration } else { Unit::Count };
                self.builder.add_secondary_event(SampledEvent { unit, has_times: false, ..event })
            }
            _ if is_tracepoint => self.builder.add_secondary_event(event),
            _ if is_clock && has_periods => {
                self.builder.add_event(SampledEvent { unit: Unit::Duration, cpu_time: CpuTime::Weight, ..event })
            }
            Some(rate @ 1..) if counts_time => {
                self.builder.add_event(SampledEvent { cpu_time: CpuTime::PerSample(1e9 / rate as f64), ..event })
            }
            _ if counts_time => self.builder.add_periodic_event(event),
            _ => self.builder.add_event(event),
        }
    }

    /// Counts a sample or a tracepoint towards what tells this recording from others. Text has whole microseconds.
    #[inline]
    pub fn notice(&mut self, at: Context) {
        if let Some(ts) = at.ts {
            self.scheduler.notice(ts);
            let hash = FxBuildHasher.hash_one((ts / 1000, at.tid));
            self.fingerprint = self.fingerprint.wrapping_add(hash ^ hash >> 29);
        }
    }

    #[inline]
    pub fn sample(&mut self, event: EventKey, at: Context, period: Option<u64>, stack: Option<StackId>) {
        let thread = self.threads.thread(at.pid, at.tid, self.builder);
        let weight = period.map_or(1.0, |period| period as f64);
        let sample = Sample { ts: at.ts.unwrap_or(0), weight, stack, thread, cpu: at.cpu, is_idle: at.tid == 0 };
        self.builder.sample(event, sample);
    }

    /// `PERF_RECORD_SWITCH`: the thread came onto a CPU, or with a state left it.
    pub fn switch(&mut self, at: Context, left_as: Option<State>) {
        if at.tid > 0
            && let Some(event) = kernel_event(at, left_as.map_or(What::SwitchIn, What::SwitchOut))
        {
            self.has_switches = true;
            self.threads.thread(at.pid, at.tid, self.builder);
            self.builder.kernel.push(event);
        }
    }

    pub fn exec(&mut self, at: Context) {
        self.edge(at, What::SwitchIn);
    }

    pub fn exit(&mut self, at: Context) {
        self.edge(at, What::SwitchOut(State::Dead));
    }

    fn edge(&mut self, at: Context, what: What) {
        self.edges.extend(kernel_event(at, what));
    }

    pub fn lost(&mut self, at: Context, count: u64, offset: u64) {
        self.losses.push((at, count, offset));
    }

    /// `richness` ranks the encodings of one recording.
    pub fn finish(self, richness: u32) {
        let Self { builder, threads, scheduler, edges, has_switches, losses, fingerprint, nodes, .. } = self;
        threads.finish(builder);
        if has_switches {
            edges.into_iter().for_each(|edge| builder.kernel.push(edge));
        } else if builder.run.range.is_some() {
            edges.iter().for_each(|edge| builder.cover(edge.ts));
        }
        let has_switches = has_switches || scheduler.has_switches;
        scheduler.finish(builder);
        for (at, count, offset) in losses {
            match kernel_event(at, What::Lost(count.try_into().unwrap_or(u32::MAX))) {
                // It has the time of the event that follows the gap, and must sort before that.
                Some(event) if has_switches => builder.kernel.push(KernelEvent { ts: event.ts - 1, ..event }),
                _ => builder.problems.add_many(LOST_SAMPLES, count, Some(offset), String::new),
            }
        }
        builder.kernel.numa = NumaMap::from_nodes(nodes.iter().map(|(node, cpus)| (*node, cpus.as_str())));
        let richness = richness + u32::from(has_switches) * 4;
        builder.run.encoding = (fingerprint != 0).then_some(Encoding { fingerprint, richness });
    }
}

/// What perf makes up about threads that already ran has time 0.
fn kernel_event(at: Context, what: What) -> Option<KernelEvent> {
    Some(KernelEvent { ts: at.ts.filter(|&ts| ts > 0)?, cpu: at.cpu, tid: at.tid, pid: at.pid, what })
}
