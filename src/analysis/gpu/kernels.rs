//! Device time by kernel and by operator. An op counts whole if it starts in the range, and ops that overlap all count.

use std::borrow::Cow;
use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tracedrop_model::Pace;
use tracedrop_trace::Trace;

use super::device::{Launch, Op, name_at};
use super::names::{host_function, short_op_name};
use super::shapes::Shapes;
use super::{OpenDevice, Scoped};

/// An amount, with the time of the ops for which it is known.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    amount: f64,
    time: f64,
}

impl Rate {
    fn add(&mut self, amount: f64, time: f64) {
        (self.amount, self.time) = (self.amount + amount, self.time + time);
    }
}

/// The sums over some ops.
#[derive(Clone, Copy)]
pub struct Tally<'a> {
    pub ops: u64,
    /// Of operators, or of graph launches.
    pub calls: u64,
    pub time: i64,
    pub shortest: i64,
    pub longest: (&'a OpenDevice, &'a Op),
    pub flops: Rate,
    pub bytes: Rate,
}

impl<'a> Tally<'a> {
    /// `None` if the rate is known for under a fifth of the time. A sort that also copies a little has no bandwidth.
    pub fn per_second(&self, Rate { amount, time }: Rate) -> Option<f64> {
        (amount > 0.0 && time > 0.0 && time >= self.time as f64 / 5.0).then(|| amount / time * 1e9)
    }

    fn of(open: &'a OpenDevice, op: &'a Op) -> Self {
        let (time, none) = (op.time.duration(), Rate::default());
        let moved = open.transfer_of(op).and_then(|transfer| transfer.bytes);
        let bytes = moved.map_or(none, |bytes| Rate { amount: bytes as f64, time: time as f64 });
        Self { ops: 1, calls: 0, time, shortest: time, longest: (open, op), flops: none, bytes }
    }

    fn add(&mut self, other: &Self) {
        self.ops += other.ops;
        self.calls += other.calls;
        self.time = self.time.saturating_add(other.time);
        self.shortest = self.shortest.min(other.shortest);
        if other.longest.1.time.duration() > self.longest.1.time.duration() {
            self.longest = other.longest;
        }
        self.flops.add(other.flops.amount, other.flops.time);
        self.bytes.add(other.bytes.amount, other.bytes.time);
    }
}

/// A kernel with its full names, or an operator with its shapes. The costliest come first at both levels.
pub struct Group<'a> {
    pub name: Cow<'a, str>,
    pub tally: Tally<'a>,
    pub variants: Vec<(Cow<'a, str>, Tally<'a>)>,
}

#[derive(Default)]
struct Groups<'a>(IndexMap<Cow<'a, str>, IndexMap<Cow<'a, str>, Tally<'a>, FxBuildHasher>, FxBuildHasher>);

impl<'a> Groups<'a> {
    fn add(&mut self, name: Cow<'a, str>, variant: Cow<'a, str>, tally: Tally<'a>) {
        self.0.entry(name).or_default().entry(variant).and_modify(|sum| sum.add(&tally)).or_insert(tally);
    }

    fn ranked(self) -> Vec<Group<'a>> {
        let groups = self.0.into_iter().map(|(name, variants)| {
            let mut variants: Vec<_> = variants.into_iter().collect();
            variants.sort_by(|a, b| (b.1.time, &a.0).cmp(&(a.1.time, &b.0)));
            let mut tally = variants[0].1;
            variants[1..].iter().for_each(|(_, other)| tally.add(other));
            Group { name, tally, variants }
        });
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|group| Reverse(group.tally.time));
        groups
    }
}

pub async fn by_kernel<'a>(scope: &Scoped<'a>, pace: &Pace) -> Vec<Group<'a>> {
    // The ranks have the same kernels, whose long names are folded once.
    let (mut groups, mut folded) = (Groups::default(), FxHashMap::default());
    for (done, &(open, range)) in scope.iter().enumerate() {
        let mut by_label = IndexMap::<_, Tally, FxBuildHasher>::default();
        for op in &open.ops[open.starting_in(range)] {
            let tally = Tally::of(open, op);
            by_label.entry(op.label).and_modify(|sum| sum.add(&tally)).or_insert(tally);
            pace.advance(1, done, scope.len()).await;
        }
        for (label, tally) in by_label {
            let (name, label) = (open.run.name_of(label), &open.run.labels[label]);
            let short =
                folded.entry((name, open.run.text(label.detail))).or_insert_with(|| short_op_name(&open.run, label));
            groups.add(short.clone(), name.into(), tally);
        }
    }
    groups.ranked()
}

/// What an op is counted under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    /// By its place among the device's shapes.
    Operator(u32),
    /// A graph's kernels have no operators, and graphs are told apart by their numbers of ops.
    Graph(u32),
    NoOperator,
    NoLaunch,
}

pub async fn by_operator<'a>(trace: &Trace, scope: &Scoped<'a>, pace: &Pace) -> Vec<Group<'a>> {
    let mut groups = Groups::default();
    for (done, &(open, range)) in scope.iter().enumerate() {
        let shapes = Shapes::of(trace, open, pace).await;
        let (mut by_origin, mut counted) = (IndexMap::<_, Tally, FxBuildHasher>::default(), FxHashSet::default());
        for op in &open.ops[open.starting_in(range)] {
            let (origin, call) = match open.launch_of(op).zip(op.launch_index()) {
                None => (Origin::NoLaunch, None),
                Some((Launch { graph_ops: Some(ops), slice, .. }, _)) => (Origin::Graph(ops.get()), Some(*slice)),
                Some((launch, index)) => (
                    shapes.of_launch[index].map_or(Origin::NoOperator, Origin::Operator),
                    launch.operator().or(Some(launch.slice)),
                ),
            };
            let mut tally =
                Tally { calls: call.is_some_and(|call| counted.insert(call)).into(), ..Tally::of(open, op) };
            if let Origin::Operator(shape) = origin
                && let Some(work) = shapes.distinct[shape as usize].1
            {
                // The work is done once for each call, in the time of all its ops.
                let rate = |amount: f64| Rate { amount: amount * tally.calls as f64, time: tally.time as f64 };
                (tally.flops, tally.bytes) = (rate(work.flops), work.bytes.map(rate).unwrap_or_default());
            }
            by_origin.entry(origin).and_modify(|sum| sum.add(&tally)).or_insert(tally);
            pace.advance(2, done, scope.len()).await;
        }
        for (origin, tally) in by_origin {
            let launch = open.launch_of(tally.longest.1);
            let call = launch.map_or("", |launch| name_at(&open.run, launch.slice));
            let (name, variant) = match (origin, launch.and_then(|launch| launch.operator())) {
                (Origin::Operator(shape), Some(operator)) => {
                    (host_function(name_at(&open.run, operator)), shapes.distinct[shape as usize].0.clone().into())
                }
                (Origin::Graph(ops), _) => ("(graph launches)".into(), format!("{call} of {ops} ops").into()),
                (Origin::NoLaunch, _) => ("(launch not recorded)".into(), "".into()),
                _ => ("(outside any operator)".into(), "".into()),
            };
            groups.add(name, variant, tally);
        }
    }
    groups.ranked()
}
