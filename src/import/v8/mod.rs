//! V8's CPU profiles: a tree of nodes, the node of each sample, and the time from each sample to the next.
//!
//! A `.cpuprofile` holds one, and a Chrome trace any number, in chunks. A `.heapprofile` has the same tree, with
//! bytes. The Chrome DevTools Protocol defines both: `Profiler.Profile` and `HeapProfiler.SamplingHeapProfile`.

mod hot_lines;
mod tree;

use rustc_hash::FxHashMap;
use tracedrop_base::table::Unit;
use tracedrop_json::Value;
use tracedrop_model::build::{EventKey, RunBuilder, StacksBuilder, TIME_LIMIT, is_in_range};
use tracedrop_model::{
    Column, FrameText, ProblemKind, Sample, SampleCounts, SampledEvent, Stack, StackId, ThreadIx, for_each_in_batches,
};

use self::tree::{Linked, Tree};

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
const NOTHING_ALIVE: ProblemKind = ProblemKind {
    name: "nothing_alive",
    message: "A heap profile has only what was still alive at its end, and nothing that V8 sampled was. \
              Keep the data in use until then, or sample more often with --heap-prof-interval=4096.",
};

/// In nanoseconds.
const MOST_DELAY_OF_ANNOUNCEMENT: u64 = 100_000_000;

#[derive(Default)]
pub struct Profile {
    tree: Tree,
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
            b"head" => self.head().add(value, stacks),
            _ if Self::has_list(key) => value.items().for_each(|item| self.add_item(key, item, stacks)),
            _ => {}
        }
    }

    #[inline]
    pub fn add_item(&mut self, list: &[u8], item: Value, stacks: &mut StacksBuilder) {
        match list {
            b"samples" => {
                // In a heap profile, a sample is an object.
                let id = item.raw_members().find(|(key, _)| *key == b"nodeId").map_or(item, |(_, id)| id);
                self.samples.push(id.scaled(0).unwrap_or(i64::MIN))
            }
            b"timeDeltas" => self.deltas.push(item.scaled(MICROSECOND_DECIMALS).unwrap_or(0)),
            b"timestamps" => self.timestamps.extend(item.scaled(MICROSECOND_DECIMALS)),
            _ => self.tree.add(item, stacks),
        }
    }

    /// The tree, for the node that is the value of `head`.
    pub fn head(&mut self) -> &mut Tree {
        self.is_oldest_form = true;
        &mut self.tree
    }

    pub fn has_nodes(&self) -> bool {
        !self.tree.nodes.is_empty()
    }

    /// Without samples, a profile still says how often each node was hit.
    pub fn has_times(&self) -> bool {
        !self.samples.is_empty()
    }

    /// Adds a profile that is a whole file, which may be a heap profile or have no samples.
    pub fn finish_file(self, thread: ThreadIx, builder: &mut RunBuilder) {
        if self.tree.nodes.iter().any(|node| node.bytes.is_some()) {
            self.finish_heap(thread, builder);
        } else if self.has_times() {
            self.finish(add_event(builder), thread, 0, builder);
        } else {
            self.finish_hits(thread, builder);
        }
    }

    /// `selfSize` is V8's estimate of the bytes that a node allocated and that were still alive at the end.
    fn finish_heap(self, thread: ThreadIx, builder: &mut RunBuilder) {
        let Linked { places, stacks } = self.tree.link(&mut builder.stacks);
        if self.tree.nodes.iter().all(|node| node.bytes <= Some(0)) {
            builder.problems.add(NOTHING_ALIVE, None);
        }
        let mut counts = vec![0_u32; stacks.len()];
        self.samples.iter().filter_map(|id| places.get(id)).for_each(|&place| counts[place as usize] += 1);
        let event = builder.add_event(SampledEvent {
            name: "live bytes".into(),
            unit: Unit::Bytes,
            counts: if self.samples.is_empty() { SampleCounts::One } else { SampleCounts::Listed(Vec::new()) },
            ..SampledEvent::default()
        });
        for ((node, stack), count) in self.tree.nodes.into_iter().zip(stacks).zip(counts) {
            if let Some(bytes @ 1..) = node.bytes {
                let sample = Sample { ts: 0, weight: bytes as f64, stack, thread, cpu: None, is_idle: false };
                builder.merged_sample(event, sample, count.max(1));
            }
        }
    }

    fn finish_hits(self, thread: ThreadIx, builder: &mut RunBuilder) {
        let (stacks, mut lined) = (self.tree.link(&mut builder.stacks).stacks, LinedStacks::default());
        let (name, counts) = (EVENT_NAME.into(), SampleCounts::Weights);
        let event = builder.add_event(SampledEvent { name, unit: Unit::Count, counts, ..SampledEvent::default() });
        for (node, stack) in self.tree.nodes.iter().zip(stacks) {
            let mut left = node.hits.max(0).unsigned_abs();
            for (line, ticks) in node.lines.iter().flat_map(|lines| lines.ticks()).chain([(0, u64::MAX)]) {
                let hits = ticks.min(left);
                left -= hits;
                if hits > 0 {
                    let stack = lined.at(stack, line, &mut builder.stacks);
                    let (weight, is_idle) = (hits as f64, node.function.is_idle);
                    builder.sample(event, Sample { ts: 0, weight, stack, thread, cpu: None, is_idle });
                }
            }
        }
    }

    /// For a profile that has times. `start` is used if it states none.
    pub fn finish(mut self, event: EventKey, thread: ThreadIx, start: i64, builder: &mut RunBuilder) {
        let (Linked { places, stacks }, mut lined) = (self.tree.link(&mut builder.stacks), LinedStacks::default());
        if self.tree.nodes.iter().any(|node| node.lines.is_some()) {
            for_each_in_batches(self.samples.iter().filter_map(|id| places.get(id)), |&place| {
                self.tree.nodes[place as usize].lines.iter_mut().for_each(|lines| lines.expect_sample());
            });
        }
        let leaves = FxHashMap::from_iter(places.into_iter().map(|(id, place)| {
            let node = &self.tree.nodes[place as usize];
            let (is_idle, has_lines) = (node.function.is_idle, node.lines.is_some());
            (id, Leaf { place, stack: stacks[place as usize], is_idle, has_lines })
        }));
        let mut ts = self.start[usize::from(self.is_oldest_form)].unwrap_or(start).clamp(-TIME_LIMIT, TIME_LIMIT);
        let length = self.end[usize::from(self.is_oldest_form)].map(|end| end.saturating_sub(ts).max(0));
        let even_step = length.filter(|_| self.deltas.is_empty()).map(|length| length / self.samples.len() as i64);
        // Some writers put the start before the samples' own timestamps.
        let extra = self.timestamps.len().saturating_sub(self.samples.len()).min(1);
        let (mut deltas, mut timestamps) = (self.deltas.into_iter(), self.timestamps.into_iter().skip(extra));
        let mut lines = self.lines.into_iter();
        for_each_in_batches(looked_up(self.samples, &leaves), |leaf| {
            let summed = deltas.next().or(even_step).and_then(|step| ts.checked_add(step));
            match timestamps.next().or(summed).filter(|&ts| is_in_range(ts)) {
                Some(next) => ts = next,
                None => builder.problems.add(MISSING_TIMES, None),
            }
            let line = lines.next().filter(|&line| line > 0);
            let (stack, is_idle) = match leaf {
                Some(Leaf { place, stack, is_idle, has_lines }) => {
                    let hot_lines = has_lines.then(|| self.tree.nodes[place as usize].lines.as_mut()).flatten();
                    let line = line.or_else(|| Some(hot_lines?.next_line())).unwrap_or(0);
                    (lined.at(stack, line, &mut builder.stacks), is_idle)
                }
                None => {
                    builder.problems.add(UNKNOWN_FRAME, None);
                    (None, false)
                }
            };
            builder.sample(event, Sample { ts, weight: 1.0, stack, thread, cpu: None, is_idle });
        });
    }
}

/// What a sample needs of its node, in one place, since each read of a large tree waits for memory.
#[derive(Clone, Copy)]
struct Leaf {
    place: u32,
    stack: Option<StackId>,
    is_idle: bool,
    has_lines: bool,
}

/// In a short loop of their own, the processor waits for the memory of many look-ups at once.
fn looked_up(ids: Column<i64>, leaves: &FxHashMap<i64, Leaf>) -> impl Iterator<Item = Option<Leaf>> {
    ids.into_chunks().into_iter().flat_map(|ids| Vec::from_iter(ids.iter().map(|id| leaves.get(id).copied())))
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
