//! Each thread's figures, and the path that it took across CPUs and nodes.

use tracedrop_base::table::{Cell, Unit};
use tracedrop_base::{Failure, ThreadId, TimeRange};
use tracedrop_model::{Pace, Stint, Thread, ThreadIx, ThreadSchedule};
use tracedrop_protocol::sched::{Links, Stop, ThreadTable};

use super::listing::{Audience, Columns, Listing, id_cell};
use super::{Subject, process_title, title};

/// More cannot be followed by eye.
const MOST_STOPS: usize = 500;
const FIRST_NORMAL_PRIORITY: i16 = 100;
const NICE_ZERO: i16 = 120;
const PROCESS: &str = "Process";

/// Of stretches that are clipped to the range.
#[derive(Clone, Copy, Default)]
pub struct Lengths {
    pub count: u64,
    pub total: i64,
    pub max: i64,
    /// Not clipped.
    pub longest: Option<TimeRange>,
}

impl Lengths {
    #[inline]
    pub(super) fn add(&mut self, time: Option<TimeRange>, range: TimeRange) {
        let Some(time) = time.filter(|time| time.start < range.end) else { return };
        let length = time.overlap(range);
        self.count += 1;
        self.total += length;
        if length > self.max || self.longest.is_none() {
            (self.max, self.longest) = (length, Some(time));
        }
    }

    fn if_any(&self, value: i64) -> Cell<'static> {
        (self.count > 0).then_some(value).into()
    }
}

pub struct ThreadStats {
    pub thread: ThreadIx,
    pub priority: Option<i16>,
    pub on_cpu: i64,
    pub off_cpu: Lengths,
    pub unfinished_wait: i64,
    pub delay: Lengths,
    pub switch_ins: u64,
    /// `None` where CPUs, or their nodes, are not known.
    pub cpu_switchovers: Option<u64>,
    pub numa_switchovers: Option<u64>,
}

impl ThreadStats {
    pub(crate) fn new(subject: &Subject, thread: &ThreadSchedule) -> Self {
        let range = subject.range;
        let (mut off_cpu, mut delay, mut switch_ins) = (Lengths::default(), Lengths::default(), 0);
        for wait in thread.waits_in(range) {
            off_cpu.add(wait.off_cpu(), range);
            delay.add(wait.delay(), range);
            switch_ins += u64::from(wait.end < range.end);
        }
        let mut on_cpu = 0;
        let mut cpu_switchovers = (!subject.schedule().cpus.is_empty()).then_some(0);
        let mut numa_switchovers = cpu_switchovers.filter(|_| subject.numa().is_some());
        let mut previous: Option<&Stint> = None;
        for stint in thread.stints_in(range) {
            on_cpu += stint.time.overlap(range);
            if let Some(from) = previous.replace(stint).and_then(|previous| previous.cpu)
                && let Some(to) = stint.cpu.filter(|&to| to != from)
            {
                cpu_switchovers = cpu_switchovers.map(|count| count + 1);
                let crosses = || Some(subject.node_of(from)? != subject.node_of(to)?);
                numa_switchovers = numa_switchovers.and_then(|count| Some(count + u64::from(crosses()?)));
            }
        }
        let unfinished_wait = thread.last_wait.and_then(|wait| wait.off_cpu()).map_or(0, |time| time.overlap(range));
        let ThreadSchedule { thread, priority, .. } = *thread;
        Self {
            thread,
            priority,
            on_cpu,
            off_cpu,
            unfinished_wait,
            delay,
            switch_ins,
            cpu_switchovers,
            numa_switchovers,
        }
    }

    fn of<'a>(&self, subject: &'a Subject) -> &'a Thread {
        &subject.run.threads[self.thread.index()]
    }

    /// Events cannot tell FIFO from round-robin, nor normal from batch and idle.
    pub fn policy(&self) -> Option<&'static str> {
        self.priority.map(|priority| match priority {
            ..0 => "deadline",
            0..FIRST_NORMAL_PRIORITY => "realtime",
            _ => "normal",
        })
    }

    /// With the priority as the user sets it.
    fn policy_text(&self) -> Option<String> {
        let policy = self.policy()?;
        Some(match self.priority? {
            ..0 | NICE_ZERO => policy.to_owned(),
            priority @ 0..FIRST_NORMAL_PRIORITY => format!("{policy} {}", FIRST_NORMAL_PRIORITY - 1 - priority),
            priority => format!("{policy}, nice {}", priority - NICE_ZERO),
        })
    }
}

fn end_cell(subject: &Subject, lengths: &Lengths) -> Cell<'static> {
    lengths.longest.map(|time| subject.run.shift().to_session(time.end)).into()
}

#[rustfmt::skip]
pub fn thread_columns(audience: Audience) -> Columns<ThreadStats> {
    use Unit::{Count, Duration, Plain};
    Columns::<ThreadStats>::new(audience)
        .hidden("thread", |subject, row| subject.run.thread_id(row.thread).0.into())
        .hidden("longest wait", |subject, row| end_cell(subject, &row.off_cpu))
        .hidden("longest delay", |subject, row| end_cell(subject, &row.delay))
        .add(["", "utid"], Count, "thread.utid", |subject, row| subject.run.thread_id(row.thread).0.into())
        .shown(ThreadTable::TID, Plain, "The thread's id; a reused one has a row for each use", |subject, row| id_cell(subject, row.of(subject).tid))
        .add(["", "tid"], Count, "The thread's id; a reused one has a row for each use", |subject, row| id_cell(subject, row.of(subject).tid))
        .add(["Thread", "name"], Plain, "Its last name", |subject, row| subject.run.text(row.of(subject).name).into())
        .shown(PROCESS, Plain, "The process that it belongs to", |subject, row| row.of(subject).process.map(|process| process_title(&subject.run, process)).into())
        .add(["On-CPU", "on_cpu_ns"], Duration, "Time that it ran", |_, row| row.on_cpu.into())
        .add([ThreadTable::OFF_CPU, "off_cpu_ns"], Duration, "Time from its switch-outs to its next switch-ins, blocked or runnable", |_, row| row.off_cpu.total.into())
        .add([ThreadTable::MAX_OFF_CPU, "max_off_cpu_ns"], Duration, "Its longest stretch off the CPU", |_, row| row.off_cpu.max.into())
        .add(["Total delay", "delay_total_ns"], Duration, "Scheduling delay: time that it was runnable and waited for a CPU", |_, row| row.delay.if_any(row.delay.total))
        .add([ThreadTable::MAX_DELAY, "delay_max_ns"], Duration, "Its longest scheduling delay", |_, row| row.delay.if_any(row.delay.max))
        .add(["Avg delay", "delay_avg_ns"], Duration, "Its mean scheduling delay, rounded down", |_, row| row.delay.total.checked_div(row.delay.count as i64).into())
        .add(["Runs", "scheduling_times"], Count, "Scheduling times: how often it was switched in", |_, row| row.switch_ins.into())
        .add(["CPU moves", "cpu_switchovers"], Count, "CPU switchovers: how often it next ran on another CPU", |_, row| row.cpu_switchovers.into())
        .add(["NUMA moves", "numa_switchovers"], Count, "NUMA switchovers: how often it next ran on another node; needs a NUMA map", |_, row| row.numa_switchovers.into())
        .shown("Policy", Plain, "Its scheduling policy and priority at its last switch", |_, row| row.policy_text().into())
        .add(["", "policy"], Plain, "normal, realtime or deadline, at its last switch", |_, row| row.policy().into())
        .add(["", "priority"], Count, "The kernel's priority at its last switch; 120 is nice 0", |_, row| row.priority.map(i64::from).into())
        .add(["", "delay_count"], Count, "How many delays were measured", |_, row| row.delay.count.into())
        .add(["", "off_cpu_open_ns"], Duration, "Its last stretch off the CPU, which never ended and is not in off_cpu_ns", |_, row| row.unfinished_wait.into())
}

/// The threads that lived in the range.
pub async fn thread_table(subject: Subject, audience: Audience, pace: &Pace) -> Listing<ThreadStats> {
    let has_lived = |row: &ThreadStats| row.on_cpu + row.unfinished_wait > 0 || row.off_cpu.count + row.switch_ins > 0;
    let mut rows = Vec::new();
    for thread in subject.threads(None) {
        let row = ThreadStats::new(&subject, thread);
        rows.extend(Some(row).filter(|row| subject.range == TimeRange::ALL || has_lived(row)));
        pace.spend(thread.waits.len()).await;
    }
    let mut columns = thread_columns(audience);
    columns
        .infos
        .iter_mut()
        .filter(|info| info.name == PROCESS)
        .for_each(|info| info.hidden = !subject.has_processes());
    columns.of(subject, rows)
}

pub fn links(subject: &Subject, thread: ThreadId) -> Result<Links, Failure> {
    let thread =
        subject.threads(Some(thread)).next().ok_or_else(|| Failure::new("That thread was never scheduled."))?;
    let mut stops: Vec<Stop> = Vec::new();
    for stint in thread.stints_in(subject.range) {
        let Some(cpu) = stint.cpu else { continue };
        let (time, on_cpu) = (subject.run.shift().to_session(stint.time), stint.time.overlap(subject.range));
        if let Some(stop) = stops.last_mut().filter(|stop| stop.cpu == cpu) {
            *stop =
                Stop { time: stop.time.union(time), on_cpu: stop.on_cpu + on_cpu, stints: stop.stints + 1, ..*stop };
        } else if stops.len() < MOST_STOPS {
            stops.push(Stop { cpu, node: subject.node_of(cpu), time, on_cpu, stints: 1 });
        } else {
            break;
        }
    }
    let ThreadStats { cpu_switchovers, numa_switchovers, .. } = ThreadStats::new(subject, thread);
    let cpu_switchovers = cpu_switchovers.unwrap_or(0);
    Ok(Links { thread: title(&subject.run, thread.thread), stops, cpu_switchovers, numa_switchovers })
}
