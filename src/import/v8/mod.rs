//! V8's CPU profiles: a tree of nodes, the node of each sample, and the time from each sample to the next.
//!
//! A `.cpuprofile` holds one, and a Chrome trace any number, in chunks. A `.heapprofile` has the same tree, with
//! bytes. The Chrome DevTools Protocol defines both: `Profiler.Profile` and `HeapProfiler.SamplingHeapProfile`.

mod hot_lines;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_json::{Value, scan};
use tracedrop_model::build::{EventKey, RunBuilder, StacksBuilder, TIME_LIMIT, is_in_range};
use tracedrop_model::{
    Column, FrameText, Location, LocationIx, ProblemKind, Sample, SampleCounts, SampledEvent, Stack, StackId, ThreadIx,
};

use self::hot_lines::HotLines;
use crate::linked_frames;

const EVENT_NAME: &str = "samples";
const MICROSECOND_DECIMALS: u32 = 3;
const SECOND_DECIMALS: u32 = 9;

pub const UNKNOWN_FRAME: ProblemKind = ProblemKind {
    name: "unknown_frame",
    message: "A sample refers to a frame that the file does not define. It is kept, with no stack.",
};
const MISSING_TIMES: ProblemKind = ProblemKind {
    name: "missing_sample_times",
    message: "Samples have no usable time. They are placed with the sample before them.",
};

struct Node {
    id: i64,
    location: Option<LocationIx>,
    is_idle: bool,
    hits: i64,
    lines: HotLines,
    /// Only in a heap profile.
    bytes: Option<i64>,
}

/// A node whose members are still being read.
#[derive(Default)]
struct OpenNode<'a> {
    members: Vec<(&'a [u8], Value<'a>)>,
    children: Vec<i64>,
    is_in_children: bool,
}

/// In nanoseconds.
const MOST_DELAY_OF_ANNOUNCEMENT: u64 = 100_000_000;

#[derive(Default)]
pub struct Profile {
    nodes: Vec<Node>,
    parents: FxHashMap<i64, i64>,
    samples: Column<i64>,
    deltas: Column<i64>,
    /// For each sample, its line or 0. Only the chunks of a trace have them.
    lines: Column<u32>,
    /// The oldest form has these in place of deltas, and has its start and end in seconds.
    timestamps: Column<i64>,
    is_oldest_form: bool,
    /// Read as microseconds and as seconds.
    start: [Option<i64>; 2],
    end: [Option<i64>; 2],
}

/// All the profiles of one run are one event. V8 samples on a timer, also while a thread is blocked in a call.
pub fn add_event(builder: &mut RunBuilder) -> EventKey {
    builder.add_wall_clock_event(SampledEvent {
        name: EVENT_NAME.into(),
        unit: Unit::Count,
        has_times: true,
        ..SampledEvent::default()
    })
}

impl Profile {
    pub fn has_list(key: &[u8]) -> bool {
        matches!(key, b"nodes" | b"samples" | b"timeDeltas" | b"timestamps")
    }

    /// Takes a whole profile, a chunk, or the `data` around either.
    pub fn add_members(&mut self, object: Value, stacks: &mut StacksBuilder) {
        if let Some(lines) = object.get("lines") {
            // A chunk in which no sample has a line leaves the list out.
            self.lines.extend(std::iter::repeat_n(0, self.samples.len().saturating_sub(self.lines.len())));
            self.lines.extend(lines.indexes().map(|line| line.and_then(|line| line.try_into().ok()).unwrap_or(0)));
        }
        let inner = object.get("cpuProfile").into_iter().flat_map(Value::raw_members);
        for (key, value) in object.raw_members().chain(inner) {
            self.add_member(key, value, stacks);
        }
    }

    /// A chunk may repeat a `startTime`, from another clock. Only the event that starts the profile knows the true one.
    pub fn add_chunk(&mut self, data: Value, stacks: &mut StacksBuilder) {
        let start = self.start;
        self.add_members(data, stacks);
        self.start = start;
    }

    /// For a profile whose start was announced at `ts` on a trace's clock. V8's own `startTime` is a little earlier and
    /// more exact, unless the trace has another clock than V8.
    pub fn start_near(&mut self, ts: i64) {
        self.start[0] = self.start[0].filter(|start| start.abs_diff(ts) < MOST_DELAY_OF_ANNOUNCEMENT);
    }

    pub fn add_member(&mut self, key: &[u8], value: Value, stacks: &mut StacksBuilder) {
        let time = || [MICROSECOND_DECIMALS, SECOND_DECIMALS].map(|decimals| value.scaled(decimals));
        match key {
            b"startTime" => self.start = time(),
            b"endTime" => self.end = time(),
            b"head" => {
                self.is_oldest_form = true;
                self.add_node(value, stacks);
            }
            _ if Self::has_list(key) => value.items().for_each(|item| self.add_item(key, item, stacks)),
            _ => {}
        }
    }

    #[inline]
    pub fn add_item(&mut self, list: &[u8], item: Value, stacks: &mut StacksBuilder) {
        match list {
            b"samples" => {
                self.samples.push(item.scaled(0).or_else(|| item.get("nodeId")?.integer()).unwrap_or(i64::MIN))
            }
            b"timeDeltas" => self.deltas.push(item.scaled(MICROSECOND_DECIMALS).unwrap_or(0)),
            b"timestamps" => self.timestamps.extend(item.scaled(MICROSECOND_DECIMALS)),
            _ => self.add_node(item, stacks),
        }
    }

    /// Children are ids, or in the oldest form whole nodes. Those are entered in passing, since finding each one's end
    /// first would read it once for each of its ancestors.
    fn add_node(&mut self, node: Value, stacks: &mut StacksBuilder) {
        let (raw, mut open) = (node.raw(), vec![OpenNode::default()]);
        let mut at = if raw.starts_with(b"{") { 1 } else { raw.len() };
        while let Some(node) = open.last_mut() {
            let end_of = |start| scan::value(raw, start).ok();
            let next = match (scan::item(raw, at), node.is_in_children) {
                (Ok((b'{', start)), true) => {
                    open.push(OpenNode::default());
                    Some(start + 1)
                }
                (Ok((b']', start)), true) => {
                    node.is_in_children = false;
                    Some(start + 1)
                }
                (Ok((_, start)), true) => {
                    end_of(start).inspect(|&end| node.children.extend(Value::new(&raw[start..end]).integer()))
                }
                (Ok((b'"', quote)), false) => scan::key(raw, quote).ok().and_then(|(key, start)| {
                    node.is_in_children = key == b"children" && raw.get(start) == Some(&b'[');
                    if node.is_in_children {
                        return Some(start + 1);
                    }
                    end_of(start).inspect(|&end| node.members.push((key, Value::new(&raw[start..end]))))
                }),
                _ => None,
            };
            at = next.unwrap_or_else(|| {
                let id = open.pop().map(|node| self.close_node(node, stacks));
                open.last_mut().into_iter().for_each(|parent| parent.children.extend(id));
                if let Ok((b'}', end)) = scan::item(raw, at) { end + 1 } else { raw.len() }
            });
        }
    }

    /// Returns its id.
    fn close_node(&mut self, node: OpenNode, stacks: &mut StacksBuilder) -> i64 {
        let member = |wanted: &[u8]| node.members.iter().rfind(|(key, _)| *key == wanted).map(|&(_, value)| value);
        let integer = |key: &[u8]| member(key).and_then(Value::integer);
        let id = integer(b"id").unwrap_or(-1 - self.nodes.len() as i64);
        self.parents.extend(integer(b"parent").map(|parent| (id, parent)));
        self.parents.extend(node.children.iter().map(|&child| (child, id)));
        let (mut name, mut url, mut line) = (Default::default(), Default::default(), None);
        let frame = member(b"callFrame").into_iter().flat_map(Value::raw_members);
        for (key, value) in node.members.iter().copied().chain(frame) {
            match key {
                b"functionName" => name = value.text(),
                b"url" => url = value.text(),
                b"lineNumber" => line = value.integer(),
                _ => {}
            }
        }
        let location = (name != "(root)").then(|| location(&name, &url, line, stacks));
        self.nodes.push(Node {
            id,
            location,
            is_idle: name == "(idle)",
            hits: integer(b"hitCount").unwrap_or(0),
            lines: member(b"positionTicks").map(HotLines::new).unwrap_or_default(),
            bytes: integer(b"selfSize"),
        });
        id
    }

    pub fn has_nodes(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// Without samples, a profile still says how often each node was hit.
    pub fn has_times(&self) -> bool {
        !self.samples.is_empty()
    }

    /// Adds a profile that is a whole file, which may be a heap profile or have no samples.
    pub fn finish_file(self, thread: ThreadIx, builder: &mut RunBuilder) {
        if self.nodes.iter().any(|node| node.bytes.is_some()) {
            self.finish_heap(thread, builder);
        } else if self.has_times() {
            self.finish(add_event(builder), thread, 0, builder);
        } else {
            self.finish_hits(thread, builder);
        }
    }

    /// The stack that ends at each node, by its id.
    fn stacks(&self, builder: &mut StacksBuilder) -> FxHashMap<i64, Option<StackId>> {
        let links: Vec<_> =
            self.nodes.iter().map(|node| (node.id, self.parents.get(&node.id).copied(), node.location)).collect();
        linked_frames::stacks_of(&links, builder)
    }

    /// `selfSize` is V8's estimate of the bytes that a node allocated and that were still alive at the end.
    fn finish_heap(self, thread: ThreadIx, builder: &mut RunBuilder) {
        let stacks = self.stacks(&mut builder.stacks);
        let mut counts = FxHashMap::<_, u32>::default();
        self.samples.iter().for_each(|&id| *counts.entry(id).or_default() += 1);
        let event = builder.add_event(SampledEvent {
            name: "live bytes".into(),
            unit: Unit::Bytes,
            counts: if counts.is_empty() { SampleCounts::One } else { SampleCounts::Listed(Vec::new()) },
            ..SampledEvent::default()
        });
        for (node, bytes) in self.nodes.iter().filter_map(|node| Some((node, node.bytes.filter(|&bytes| bytes > 0)?))) {
            let (weight, stack) = (bytes as f64, stacks[&node.id]);
            let sample = Sample { ts: 0, weight, stack, thread, cpu: None, is_idle: false };
            builder.merged_sample(event, sample, counts.get(&node.id).copied().unwrap_or(1));
        }
    }

    fn finish_hits(self, thread: ThreadIx, builder: &mut RunBuilder) {
        let (stacks, mut lined) = (self.stacks(&mut builder.stacks), LinedStacks::default());
        let (name, counts) = (EVENT_NAME.into(), SampleCounts::Weights);
        let event = builder.add_event(SampledEvent { name, unit: Unit::Count, counts, ..SampledEvent::default() });
        for node in &self.nodes {
            let mut left = node.hits.max(0).unsigned_abs();
            for (line, ticks) in node.lines.ticks().chain([(0, u64::MAX)]) {
                let hits = ticks.min(left);
                left -= hits;
                if hits > 0 {
                    let stack = lined.at(stacks[&node.id], line, &mut builder.stacks);
                    let (weight, is_idle) = (hits as f64, node.is_idle);
                    builder.sample(event, Sample { ts: 0, weight, stack, thread, cpu: None, is_idle });
                }
            }
        }
    }

    /// For a profile that has times. `start` is used if it states none.
    pub fn finish(mut self, event: EventKey, thread: ThreadIx, start: i64, builder: &mut RunBuilder) {
        let (stacks, mut lined) = (self.stacks(&mut builder.stacks), LinedStacks::default());
        let mut by_id: FxHashMap<_, _> =
            self.nodes.iter_mut().map(|node| (node.id, (stacks[&node.id], node))).collect();
        for id in self.samples.iter() {
            by_id.entry(*id).and_modify(|(_, node)| node.lines.expect_sample());
        }
        let mut ts = self.start[usize::from(self.is_oldest_form)].unwrap_or(start).clamp(-TIME_LIMIT, TIME_LIMIT);
        let length = self.end[usize::from(self.is_oldest_form)].map(|end| end.saturating_sub(ts).max(0));
        let even_step = length.filter(|_| self.deltas.is_empty()).map(|length| length / self.samples.len() as i64);
        // Some writers put the start before the samples' own timestamps.
        let extra = self.timestamps.len().saturating_sub(self.samples.len()).min(1);
        let (mut deltas, mut timestamps) = (self.deltas.into_iter(), self.timestamps.into_iter().skip(extra));
        let mut lines = self.lines.into_iter();
        for id in self.samples {
            let summed = deltas.next().or(even_step).and_then(|step| ts.checked_add(step));
            match timestamps.next().or(summed).filter(|&ts| is_in_range(ts)) {
                Some(next) => ts = next,
                None => builder.problems.add(MISSING_TIMES, None),
            }
            let line = lines.next().filter(|&line| line > 0);
            let (stack, is_idle) = match by_id.get_mut(&id) {
                Some((stack, node)) => {
                    let line = line.unwrap_or_else(|| node.lines.next_line());
                    (lined.at(*stack, line, &mut builder.stacks), node.is_idle)
                }
                None => {
                    builder.problems.add(UNKNOWN_FRAME, None);
                    (None, false)
                }
            };
            builder.sample(event, Sample { ts, weight: 1.0, stack, thread, cpu: None, is_idle });
        }
    }
}

/// The stacks whose innermost function is known to be at a line.
#[derive(Default)]
struct LinedStacks(FxHashMap<(StackId, u32), StackId>);

impl LinedStacks {
    fn at(&mut self, stack: Option<StackId>, line: u32, builder: &mut StacksBuilder) -> Option<StackId> {
        let Some(stack) = stack.filter(|_| line > 0) else { return stack };
        Some(*self.0.entry((stack, line)).or_insert_with(|| {
            let Stack { parent, location } = builder.built.get(stack);
            let frame = builder.built.recorded.text(builder.built.recorded.innermost(location));
            let (name, file, first_line) = (frame.name.to_owned(), frame.file.to_owned(), frame.first_line);
            let frame = FrameText { name: &name, file: &file, line, first_line, function_file: None };
            let location = builder.location(builder.built.locations[location.index()], &[frame]);
            builder.push(parent, location)
        }))
    }
}

/// V8 gives the line on which the function starts, counted from 0. That says nothing of where its time went.
fn location(name: &str, url: &str, line: Option<i64>, stacks: &mut StacksBuilder) -> LocationIx {
    let first_line = line.and_then(|line| u32::try_from(line.checked_add(1)?).ok()).unwrap_or(0);
    let name = if name.is_empty() { "(anonymous)" } else { name };
    let file = url.strip_prefix("file://").unwrap_or(url);
    let module = (!file.is_empty()).then(|| stacks.module(file, &[]));
    let frame = FrameText { name, file, first_line, ..FrameText::default() };
    stacks.location(Location { module, ..Location::default() }, &[frame])
}
