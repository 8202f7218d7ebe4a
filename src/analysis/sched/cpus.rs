//! Each CPU's figures.

use tracedrop_base::TimeRange;
use tracedrop_base::table::Unit;
use tracedrop_model::{CpuSchedule, Occupant, Pace};

use super::Subject;
use super::listing::{Audience, Columns, Listing, number_cell};

pub struct CpuStats {
    number: u16,
    busy: i64,
    idle: i64,
    unknown: i64,
    switches: usize,
    threads: usize,
    queue: Option<Queue>,
}

#[derive(Clone, Copy)]
struct Queue {
    mean: f64,
    min: u32,
    max: u32,
}

impl CpuStats {
    fn new(subject: &Subject, cpu: &CpuSchedule) -> Self {
        let (mut busy, mut idle, mut has_run) = (0, 0, vec![false; subject.run.threads.len()]);
        for (time, occupant) in cpu.known_in(subject.range, subject.schedule().window) {
            if let Occupant::Thread(thread) = occupant {
                busy += time.overlap(subject.range);
                has_run[thread.index()] = true;
            } else {
                idle += time.overlap(subject.range);
            }
        }
        let before = |ts| cpu.switches.partition_point(|switch| switch.ts < ts);
        Self {
            number: cpu.number,
            busy,
            idle,
            unknown: subject.recorded().duration() - busy - idle,
            switches: before(subject.range.end).saturating_sub(before(subject.range.start)),
            threads: has_run.into_iter().filter(|&has_run| has_run).count(),
            queue: queue(subject, cpu).filter(|_| !cpu.switches.is_empty()),
        }
    }
}

pub(super) fn idle_time(subject: &Subject, cpu: &CpuSchedule) -> i64 {
    let known = cpu.known_in(subject.range, subject.schedule().window);
    known.filter(|(_, occupant)| *occupant == Occupant::Idle).map(|(time, _)| time.overlap(subject.range)).sum()
}

pub(super) fn unknown_time(subject: &Subject, cpu: &CpuSchedule) -> i64 {
    let known = cpu.known_in(subject.range, subject.schedule().window).map(|(time, _)| time.overlap(subject.range));
    subject.recorded().duration() - known.sum::<i64>()
}

fn queue(subject: &Subject, cpu: &CpuSchedule) -> Option<Queue> {
    let (range, points) = (subject.recorded(), subject.run.tracks[cpu.run_queue?.index()].points()?);
    let first = points.partition_point(|point| point.ts <= range.start).saturating_sub(1);
    let inside = points.pieces(first..points.partition_point(|point| point.ts < range.end)).flatten();
    let ends = inside.clone().skip(1).map(|point| point.ts).chain([range.end]);
    let (mut area, mut min, mut max) = (0, u32::MAX, 0);
    for (point, end) in inside.zip(ends) {
        let length = point.value as u32;
        area += i128::from(length) * i128::from(TimeRange::new(point.ts, end).overlap(range));
        (min, max) = (min.min(length), max.max(length));
    }
    (range.duration() > 0 && min <= max).then(|| Queue { mean: area as f64 / range.duration() as f64, min, max })
}

#[rustfmt::skip]
pub fn cpu_columns(audience: Audience) -> Columns<CpuStats> {
    use Unit::{Count, Duration, Plain, Share};
    Columns::<CpuStats>::new(audience)
        .add(["CPU", "cpu"], Count, "Its number", |_, row| number_cell(Some(row.number)))
        .add(["Node", "node"], Count, "Its NUMA node; needs a NUMA map", |subject, row| number_cell(subject.node_of(row.number)))
        .shown("Busy", Share, "On-CPU as a share of the time that is known", |_, row| (row.busy as f64 / (row.busy + row.idle) as f64).into())
        .add(["On-CPU", "on_cpu_ns"], Duration, "Time that threads ran on it", |_, row| row.busy.into())
        .add(["Off-CPU", "off_cpu_ns"], Duration, "Time that it was idle", |_, row| row.idle.into())
        .add(["Unknown", "unknown_ns"], Duration, "Time that is nobody's: events were lost, or the tracer was starting or stopping", |_, row| row.unknown.into())
        .shown("Avg queue", Count, "Mean run-queue length: threads running on it or queued for it", |_, row| row.queue.map(|queue| (queue.mean * 100.0).round() / 100.0).into())
        .add(["", "runq_avg"], Plain, "Mean run-queue length: threads running on it or queued for it", |_, row| row.queue.map(|queue| queue.mean).into())
        .add(["Max queue", "runq_max"], Count, "Its longest run queue", |_, row| row.queue.map(|queue| queue.max).into())
        .add(["Min queue", "runq_min"], Count, "Its shortest run queue", |_, row| row.queue.map(|queue| queue.min).into())
        .add(["Switches", "switches"], Count, "Its context switches", |_, row| row.switches.into())
        .add(["Threads", "threads"], Count, "How many threads ran on it", |_, row| row.threads.into())
}

pub async fn cpu_table(subject: Subject, audience: Audience, pace: &Pace) -> Listing<CpuStats> {
    let mut rows = Vec::new();
    for cpu in &subject.schedule().cpus {
        rows.push(CpuStats::new(&subject, cpu));
        pace.spend(cpu.switches.len()).await;
    }
    cpu_columns(audience).of(subject, rows)
}
