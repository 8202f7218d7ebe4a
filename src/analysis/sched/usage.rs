//! CPU usage of any range, from running totals: its cost follows the threads and not the events.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_base::{Buckets, TimeRange};
use tracedrop_model::{CpuSchedule, ProcessIx, RunningTotal, ThreadIx};
use tracedrop_protocol::curve::{Axis, Plot, Series};
use tracedrop_protocol::sched::{Grouping, Stacking};

use super::cpus::idle_time;
use super::{Subject, process_title, title};

/// The rest are drawn as one, in the last of the chart's colours.
const MOST_SERIES: usize = 7;

#[derive(Clone, Copy)]
pub struct Usage {
    pub thread: ThreadIx,
    pub cpu: Option<u16>,
    pub time: i64,
}

fn totals(subject: &Subject) -> impl Iterator<Item = (Usage, &RunningTotal)> {
    let all = subject.schedule().threads.iter().flat_map(move |thread| {
        thread.running_totals().iter().map(move |total| {
            (Usage { thread: thread.thread, cpu: total.cpu, time: total.within(subject.range) }, total)
        })
    });
    all.filter(|(usage, _)| usage.time > 0)
}

/// By thread and CPU.
pub fn usage(subject: &Subject) -> Vec<Usage> {
    totals(subject).map(|(usage, _)| usage).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Part {
    Process(Option<ProcessIx>),
    Thread(ThreadIx),
    Cpu(Option<u16>),
    Idle,
}

impl Part {
    fn of(usage: &Usage, level: Stacking, subject: &Subject) -> Self {
        match level {
            Stacking::Process => Self::Process(subject.run.threads[usage.thread.index()].process),
            Stacking::Thread => Self::Thread(usage.thread),
            Stacking::Cpu => Self::Cpu(usage.cpu),
        }
    }

    fn title(self, subject: &Subject) -> String {
        let run = &subject.run;
        match self {
            Self::Process(Some(process)) => process_title(run, process),
            Self::Process(None) => "Process not recorded".into(),
            Self::Thread(thread) => title(run, thread),
            Self::Cpu(Some(cpu)) => format!("CPU {cpu}"),
            Self::Cpu(None) => "CPU not recorded".into(),
            Self::Idle => "Idle".into(),
        }
    }
}

struct Node {
    part: Part,
    time: i64,
    children: Range<usize>,
}

struct Tree {
    subject: Subject,
    columns: Vec<ColumnInfo>,
    roots: usize,
    /// Level by level.
    nodes: Vec<Node>,
}

pub fn usage_tree(subject: Subject, grouping: Grouping) -> impl Rows {
    use Stacking::{Cpu, Process, Thread};
    let (name, levels): (_, &[_]) = match grouping {
        Grouping::ByProcess if !subject.has_processes() => ("Thread › CPU", &[Thread, Cpu]),
        Grouping::ByCpu if !subject.has_processes() => ("CPU › thread", &[Cpu, Thread]),
        Grouping::ByProcess => ("Process › thread › CPU", &[Process, Thread, Cpu]),
        Grouping::ByCpu => ("CPU › process › thread", &[Cpu, Process, Thread]),
        Grouping::OnCpu(_) => ("Thread", &[Thread]),
    };
    let mut leaves = usage(&subject);
    leaves.retain(|leaf| !matches!(grouping, Grouping::OnCpu(cpu) if leaf.cpu != Some(cpu)));
    // Each node of the latest level, with its leaves.
    let (mut nodes, mut roots, mut parents) = (Vec::<Node>::new(), None, vec![(None, &mut leaves[..])]);
    for &level in levels {
        let part = |leaf: &Usage| Part::of(leaf, level, &subject);
        for (parent, leaves) in std::mem::take(&mut parents) {
            let first = nodes.len();
            leaves.sort_by_key(part);
            let groups = leaves.chunk_by_mut(|a, b| part(a) == part(b));
            let mut groups: Vec<(i64, _)> =
                groups.map(|group| (group.iter().map(|leaf| leaf.time).sum(), group)).collect();
            if level != Cpu {
                groups.sort_by_key(|&(time, _)| Reverse(time));
            }
            for (time, group) in groups {
                nodes.push(Node { part: part(&group[0]), time, children: 0..0 });
                parents.push((Some(nodes.len() - 1), group));
            }
            match parent {
                Some(parent) => nodes[parent].children = first..nodes.len(),
                None => roots = Some(nodes.len()),
            }
        }
    }
    let mut columns = vec![
        ColumnInfo::hidden("thread"),
        ColumnInfo::new(name, Unit::Plain, "Who ran, and where"),
        ColumnInfo::new("Time", Unit::Duration, "Time on a CPU within the selection").with_sum(),
        ColumnInfo::new("Of one CPU", Unit::Share, "Time as a share of the selection's length, as top shows it"),
        ColumnInfo::new("Of all CPUs", Unit::Share, "Time as a share of what all CPUs could have done").with_sum(),
    ];
    if levels.len() == 1 || subject.schedule().cpus.is_empty() {
        columns.pop();
    }
    columns.last_mut().into_iter().for_each(|column| (column.bar, column.summed) = (true, true));
    let mut tree = Tree { roots: roots.unwrap_or(0), nodes, columns, subject };
    if grouping == Grouping::ByCpu {
        tree.add_idle();
    }
    tree
}

impl Tree {
    /// Adds the time in which nothing ran as the last root, with a child for each CPU.
    fn add_idle(&mut self) {
        let of_cpu = |cpu: &CpuSchedule| Node {
            part: Part::Cpu(Some(cpu.number)),
            time: idle_time(&self.subject, cpu),
            children: 0..0,
        };
        let cpus: Vec<_> = self.subject.schedule().cpus.iter().map(of_cpu).filter(|node| node.time > 0).collect();
        if cpus.is_empty() {
            return;
        }
        self.nodes.iter_mut().for_each(|node| node.children = node.children.start + 1..node.children.end + 1);
        let (time, first) = (cpus.iter().map(|node| node.time).sum(), self.nodes.len() + 1);
        self.nodes.insert(self.roots, Node { part: Part::Idle, time, children: first..first + cpus.len() });
        self.nodes.extend(cpus);
        self.roots += 1;
    }
}

impl Rows for Tree {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.roots
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let Node { part, time, .. } = self.nodes[row];
        let of_one = time as f64 / self.subject.recorded().duration() as f64;
        match (column, part) {
            (0, Part::Thread(thread)) => self.subject.run.thread_id(thread).0.into(),
            (0, _) => Cell::Null,
            (1, _) => part.title(&self.subject).into(),
            (2, _) => time.into(),
            (3, _) => of_one.into(),
            _ => (of_one / self.subject.schedule().cpus.len() as f64).into(),
        }
    }

    fn has_children(&self, row: usize) -> bool {
        !self.nodes[row].children.is_empty()
    }

    fn children(&self, row: usize) -> Range<usize> {
        self.nodes[row].children.clone()
    }
}

/// The share of all CPUs that the largest parts used, in about `buckets` bins.
pub fn usage_plot(subject: &Subject, stacking: Stacking, buckets: u32) -> Plot {
    let range = subject.recorded();
    let width = (range.duration() as u64).div_ceil(buckets.max(1).into()).max(1);
    let buckets =
        Buckets { start: range.start, width: width as i64, count: (range.duration() as u64).div_ceil(width) as u32 };
    let edge = |index: usize| buckets.edge(index as u32).min(range.end);
    let totals: Vec<_> =
        totals(subject).map(|(usage, total)| (Part::of(&usage, stacking, subject), usage.time, total)).collect();
    let mut sums = FxHashMap::<Part, i64>::default();
    totals.iter().for_each(|&(part, time, _)| *sums.entry(part).or_default() += time);
    let mut parts: Vec<_> = sums.keys().copied().collect();
    parts.sort_by_key(|part| (Reverse(sums[part]), *part));
    let others = parts.split_off(parts.len().min(MOST_SERIES)).len();
    if stacking == Stacking::Cpu {
        parts.sort();
    }

    let count = buckets.count as usize;
    let mut times = vec![vec![0; count]; parts.len() + others.min(1)];
    for (part, _, total) in totals {
        let series = &mut times[parts.iter().position(|&known| known == part).unwrap_or(parts.len())];
        let bucket_of = |ts: i64| ((ts.clamp(range.start, range.end) - range.start) / buckets.width) as usize;
        let (first, last) = (bucket_of(total.span.start), bucket_of(total.span.end));
        let mut before = total.until(edge(first));
        for (bucket, time) in series.iter_mut().enumerate().take(last + 1).skip(first) {
            let until = total.until(edge(bucket + 1));
            *time += until - std::mem::replace(&mut before, until);
        }
    }
    let capacity = |bucket| {
        TimeRange::new(edge(bucket), edge(bucket + 1)).duration() as f64 * subject.schedule().cpus.len().max(1) as f64
    };
    let names = parts.iter().map(|part| part.title(subject)).chain([format!("{others} more")]);
    let series = names.zip(times).map(|(name, times)| {
        let shares = times.into_iter().enumerate().map(|(bucket, time)| time as f64 / capacity(bucket));
        Series { name, unit: Unit::Share, is_reference: false, ys: shares.chain([f64::NAN]).collect() }
    });
    let edges = (0..=count).map(|bucket| subject.run.shift().to_session(edge(bucket)).x());
    // The rest is grey, so that it does not outshine the parts that have names.
    let colors = (0..parts.len()).map(Some).chain([None]).collect();
    Plot { colors, ..Plot::new(Axis::TIME, "Time", edges.collect(), series.collect()) }
}
