//! Samples on the timeline: CPU use as counters, and stacks over time as slices.
//!
//! The slices can outweigh the samples many times, and change when symbols arrive. So a profile opens with those tracks
//! empty, and they are filled when the timeline is looked at.

use tracedrop_base::table::Unit;
use tracedrop_base::{SliceKind, TimeRange, TrackKind};

use crate::cpu_time::Streak;
use crate::{
    ArgsId, Binding, Column, FunctionIdentity, Label, LabelId, LocationIx, Pace, Point, Provenance, Run, Sample,
    SampledEvent, Slice, SliceTrack, StackId, Stacks, ThreadIx, Track, TrackData, TrackIx,
};

const BUCKETS: i64 = 2000;
/// Over all threads.
const MOST_POINTS: i64 = 400_000;
/// Beyond this many frames in all stacks together, only every so many samples are drawn.
const MOST_FRAMES: usize = 12_000_000;

#[derive(Clone, Default)]
pub struct StackTracks {
    /// By track.
    pub(crate) tracks: Vec<(ThreadIx, TrackIx)>,
    /// The counter of all threads together, or of the only one.
    pub(crate) cpu_use: Option<TrackIx>,
    /// The symbols that they were last filled with, and the number of functions that those gave.
    drawn_with: Option<(Vec<Binding>, usize)>,
}

impl StackTracks {
    pub(crate) fn thread_drawn_on(&self, track: TrackIx) -> Option<ThreadIx> {
        Some(self.tracks[self.tracks.binary_search_by_key(&track, |&(_, track)| track).ok()?].0)
    }
}

impl Run {
    fn drawn_event(&self) -> Option<&SampledEvent> {
        // A scheduler's tracepoints are drawn as its schedule, which their stacks would push off the screen.
        self.cpu_event()
            .or(self.sampled.first().filter(|event| event.has_times && !event.is_balance && self.schedule.is_none()))
    }

    pub(crate) async fn add_sample_tracks(&mut self, pace: &Pace) {
        let Some((event, range)) = self.drawn_event().zip(self.range) else { return };
        let mut is_sampled = vec![false; self.threads.len()];
        event
            .samples
            .iter()
            .filter(|sample| !sample.is_idle)
            .for_each(|sample| is_sampled[sample.thread.index()] = true);
        let threads: Vec<_> = (0..).map(ThreadIx).zip(is_sampled).filter_map(|(ix, is)| is.then_some(ix)).collect();

        let mut usage = vec![Usage::default(); self.threads.len()];
        let has_cpu_time = self.cpu_event().is_some();
        let length_of = |sample: &Sample| if has_cpu_time { event.cpu_time_of(sample) } else { length(event, sample) };
        if has_cpu_time || event.wall_interval.is_some() || event.unit == Unit::Duration {
            let interval = event.samples.iter().find_map(|sample| length_of(sample).filter(|&time| time > 0.0));
            let count = (MOST_POINTS / threads.len().max(1) as i64).clamp(16, BUCKETS);
            let width = (range.duration() / count + 1).max((interval.unwrap_or(0.0) * 2.0) as i64);
            let mut total = vec![0.0; (range.duration() / width) as usize + 1];
            let add = |thread: ThreadIx, time: TimeRange| {
                for (bucket, share) in shares(time.clipped(range), range, width) {
                    usage[thread.index()].add(bucket, 100.0 * share);
                    total[bucket as usize] += share;
                }
            };
            if has_cpu_time {
                self.each_stint(add, pace).await;
            } else {
                self.each_streak(event, length_of, add, pace).await;
            }
            self.stack_tracks.cpu_use = (!threads.is_empty()).then_some(TrackIx(self.tracks.len() as u32));
            // A wall clock also samples threads that sleep, so its samples say nothing of the CPUs.
            if threads.len() > usize::from(has_cpu_time) {
                let (total, name) =
                    (Usage((0..).zip(total).collect()), if has_cpu_time { "Busy CPUs" } else { "Sampled threads" });
                self.add_derived(name.into(), None, TrackData::Counter(total.points(range, width).into()));
            }
            for &thread in threads.iter().filter(|_| has_cpu_time) {
                let points = usage[thread.index()].points(range, width);
                self.add_derived(
                    self.sample_track_name(thread, "CPU %"),
                    Some(thread),
                    TrackData::Counter(points.into()),
                );
            }
        }
        for thread in threads {
            self.stack_tracks.tracks.push((thread, TrackIx(self.tracks.len() as u32)));
            self.add_derived(
                self.sample_track_name(thread, "stacks"),
                Some(thread),
                TrackData::Slices(Default::default()),
            );
        }
        // A trace opens on the timeline, so its stacks are needed at once.
        if self.totals().slices > 0 {
            self.draw_stacks(pace).await;
        }
    }

    /// The CPU use of all sampled threads over time: in CPUs, or in percent if there is one thread. Without CPU time, it
    /// is the number of threads that were sampled.
    pub fn cpu_use(&self) -> Option<&Column<Point>> {
        self.tracks[self.stack_tracks.cpu_use?.index()].points()
    }

    fn sample_track_name(&self, thread: ThreadIx, content: &str) -> String {
        let thread = &self.threads[thread.index()];
        let (name, tid) = (self.text(thread.name).unwrap_or("Thread"), self.os_id_text(thread.tid));
        if name == tid { format!("{name} · {content}") } else { format!("{name} {tid} · {content}") }
    }

    fn add_derived(&mut self, name: String, thread: Option<ThreadIx>, data: TrackData) {
        let kind = if matches!(data, TrackData::Counter(_)) { TrackKind::Counter } else { TrackKind::Thread };
        let process = thread.and_then(|thread| self.threads[thread.index()].process);
        let name = Some(self.strings.intern(&name));
        self.tracks.push(Track { kind, name, process, thread, provenance: Provenance::Derived, data });
    }

    fn symbols(&self) -> Option<(Vec<Binding>, usize)> {
        Some((self.stacks.frames().bindings.clone(), self.stacks.frames().functions.len()))
    }

    pub fn has_stacks_to_draw(&self) -> bool {
        !self.stack_tracks.tracks.is_empty() && self.stack_tracks.drawn_with != self.symbols()
    }

    pub async fn draw_stacks(&mut self, pace: &Pace) {
        let labels = self.label_functions();
        let Some((event, range)) = self.drawn_event().zip(self.range) else { return };
        let (stacks, count) = (&self.stacks, event.samples.len());
        let probes = (0..count).step_by(count / 256 + 1).map(|index| event.samples[index].stack);
        let frames: usize = probes.clone().map(|stack| stacks.locations_of(stack).count()).sum();
        let stride = (count.saturating_mul(frames / probes.count().max(1) + 1) / MOST_FRAMES) + 1;
        let usual_interval = range.duration() as f64 / count as f64;

        let mut painters: Vec<_> = self.threads.iter().map(|_| Painter::default()).collect();
        for sample in event.samples.iter().filter(|sample| !sample.is_idle) {
            let painter = &mut painters[sample.thread.index()];
            let length = length(event, sample).unwrap_or(usual_interval).max(0.0);
            // samply gives a row that merges the samples of a sleep the time of the last of them.
            let earlier = event.wall_time_of(sample).map_or(0.0, |time| time - length) as i64;
            let start = sample.ts.saturating_sub(earlier).max(painter.streak.map_or(range.start, |it| it.time.end));
            let start = start.min(sample.ts);
            painter.advance(Streak::new(start, length).until(Streak::new(sample.ts, length)));
            if painter.seen.is_multiple_of(stride) && (painter.path.stack() != sample.stack || painter.open.is_empty())
            {
                painter.path.go_to(sample.stack, stacks, &labels);
                painter.paint(start);
            }
            painter.seen += 1;
            if pace.is_due(4) {
                pace.pause().await;
            }
        }
        let content = if stride > 1 { format!("stacks of 1 sample in {stride}") } else { "stacks".into() };
        for (thread, track) in self.stack_tracks.tracks.clone() {
            let name = self.sample_track_name(thread, &content);
            let track = &mut self.tracks[track.index()];
            track.name = Some(self.strings.intern(&name));
            track.data = TrackData::Slices(std::mem::take(&mut painters[thread.index()]).finish(range.end).into());
        }
        self.stack_tracks.drawn_with = self.symbols();
    }

    /// By [`crate::FunctionIx`].
    fn label_functions(&mut self) -> Vec<LabelId> {
        let Self { stacks, strings, labels, .. } = self;
        let distinct = stacks.distinct_functions();
        let label = |&number: &u32| {
            let (function, detail) = &distinct.functions[number as usize];
            let FunctionIdentity { name, module, .. } = stacks.identity(*function);
            let [category, detail] = [module, detail.as_deref()].map(|text| text.map(|text| strings.intern(text)));
            labels.intern(Label { category, detail, ..Label::named(strings.intern(name)) })
        };
        distinct.numbers.iter().map(label).collect()
    }
}

/// For how many nanoseconds one sample is drawn.
fn length(event: &SampledEvent, sample: &Sample) -> Option<f64> {
    event.wall_interval.or(event.cpu_time_of(sample)).or((event.unit == Unit::Duration).then_some(sample.weight))
}

/// The buckets of `range` that `time` reaches into, each with the share of it that is covered.
fn shares(time: TimeRange, range: TimeRange, width: i64) -> impl Iterator<Item = (i64, f64)> {
    let buckets = (time.start - range.start) / width..=(time.end - range.start) / width;
    buckets.filter_map(move |bucket| {
        let start = range.start + bucket * width;
        let whole = TimeRange::new(start, start.saturating_add(width)).clipped(range);
        Some((bucket, Some(time.overlap(whole)).filter(|&overlap| overlap > 0)? as f64 / whole.duration() as f64))
    })
}

/// (bucket, value), ascending. The other buckets are zero.
#[derive(Clone, Default)]
struct Usage(Vec<(i64, f64)>);

impl Usage {
    fn add(&mut self, bucket: i64, value: f64) {
        match self.0.last_mut() {
            Some((last, sum)) if *last == bucket => *sum += value,
            _ => self.0.push((bucket, value)),
        }
    }

    fn points(&self, range: TimeRange, width: i64) -> Column<Point> {
        let mut points = vec![Point { ts: range.start, value: 0.0 }];
        for &(bucket, value) in &self.0 {
            let ts = range.start + bucket * width;
            points.pop_if(|last| last.ts == ts);
            points.push(Point { ts, value: (value * 100.0).round() / 100.0 });
            points.push(Point { ts: ts.saturating_add(width), value: 0.0 });
        }
        points.retain(|point| point.ts < range.end || point.ts == range.start);
        points.dedup_by_key(|point| point.value);
        points.into_iter().collect()
    }
}

/// The frames of one stack after another. Stacks that follow each other mostly start alike, so only the rest is looked up.
#[derive(Default)]
struct Path {
    /// The root first.
    labels: Vec<LabelId>,
    /// The stack and its callers, the root first, each with the number of `labels` that lead up to it.
    stacks: Vec<(StackId, usize)>,
    /// Those still to be added, the leaf first.
    new: Vec<(StackId, LocationIx)>,
}

impl Path {
    fn stack(&self) -> Option<StackId> {
        self.stacks.last().map(|&(stack, _)| stack)
    }

    /// `labels` are by function.
    #[inline(never)]
    fn go_to(&mut self, mut next: Option<StackId>, stacks: &Stacks, labels: &[LabelId]) {
        // A caller has a lower id than its callees, so the two stacks meet if the higher one always steps up.
        while next != self.stack() {
            match next.filter(|next| self.stack().is_none_or(|known| known.index() < next.index())) {
                Some(id) => {
                    let stack = stacks.get(id);
                    self.new.push((id, stack.location));
                    next = stack.parent;
                }
                None => _ = self.stacks.pop(),
            }
        }
        self.labels.truncate(self.stacks.last().map_or(0, |&(_, length)| length));
        while let Some((id, location)) = self.new.pop() {
            stacks.shown_at(location).iter().for_each(|frame| self.labels.push(labels[frame.function.index()]));
            self.stacks.push((id, self.labels.len()));
        }
    }
}

/// Turns one thread's samples into slices. A frame lasts for as long as the samples that follow on have it.
#[derive(Default)]
struct Painter {
    track: SliceTrack,
    /// The slices of the latest stack, the root first.
    open: Vec<u32>,
    path: Path,
    streak: Option<Streak>,
    seen: usize,
}

impl Painter {
    fn advance(&mut self, next: Streak) {
        if !self.streak.as_mut().is_some_and(|streak| streak.join(next))
            && let Some(ended) = self.streak.replace(next)
        {
            self.close_from(0, ended.time.end);
        }
    }

    /// Brings the open slices into line with the path.
    fn paint(&mut self, ts: i64) {
        let open = self.open.iter().map(|&open| self.track.slices[open as usize].label);
        let kept = open.zip(&self.path.labels).take_while(|(open, label)| open == *label).count();
        self.close_from(kept, ts);
        let path = &self.path.labels;
        self.track.rows.resize_with(self.track.rows.len().max(path.len()), Vec::new);
        for (depth, &label) in path.iter().enumerate().skip(kept) {
            let (index, parent) = (self.track.slices.len() as u32, self.open.last().copied());
            let time = TimeRange::new(ts, ts);
            self.track.slices.push(Slice::new(time, SliceKind::Span, label, ArgsId::NONE, parent, depth as u32));
            self.track.rows[depth].push(index);
            self.open.push(index);
        }
    }

    fn close_from(&mut self, depth: usize, end: i64) {
        for index in self.open.drain(depth..) {
            let slice = &mut self.track.slices[index as usize];
            slice.dur = end - slice.start;
        }
    }

    fn finish(mut self, last: i64) -> SliceTrack {
        self.close_from(0, self.streak.map_or(last, |streak| streak.time.end.min(last)));
        self.track.slices.shrink_to_fit();
        self.track.rows.iter_mut().for_each(Vec::shrink_to_fit);
        self.track
    }
}
