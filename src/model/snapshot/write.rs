//! Writes a part of a run. Whatever a record refers to is written when it is first needed, so a name, a function or a
//! thread that occurs only outside the part is nowhere in the file.
//!
//! The model's structs are taken apart field by field, so that a new field does not compile until it has been given a
//! place here or left out on purpose.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use super::MAGIC;
use super::records::{self, Numbered, Record};
use crate::mesh::Mesh;
use crate::{
    ArgsId, CallEdge, CallFigures, CallGraph, Column, CpuTime, Flow, FrameText, Label, LabelId, Location, LocationIx,
    Module, ModuleIx, OsId, Pace, Point, Process, ProcessIx, Run, Sample, SampleCounts, SampledEvent, SliceIx,
    SliceTrack, StackId, StrId, Strings, Thread, ThreadIx, Track, TrackData, TrackIx,
};

const BLOCK_BYTES: usize = 64 << 10;

/// What to write of a run.
pub struct Part<'a> {
    /// On the run's own clock. `None` is all time.
    pub range: Option<TimeRange>,
    /// A thread's samples and schedule go with the last of its tracks.
    pub has_track: &'a dyn Fn(TrackIx) -> bool,
    pub metadata: Vec<&'a (String, ArgsId)>,
    pub has_host: bool,
}

/// From the run's indexes to the numbers that they have in the file.
#[derive(Default)]
struct Numbers(FxHashMap<usize, u32>);

impl Numbers {
    fn get(&self, index: usize) -> Option<u32> {
        self.0.get(&index).copied()
    }

    fn add(&mut self, index: usize) -> u32 {
        let number = self.0.len() as u32;
        *self.0.entry(index).or_insert(number)
    }
}

/// The indexes of the slices of one track that were written: a few that reach into the range, and then all from `first`.
#[derive(Default)]
struct WrittenSlices {
    reaching: Vec<u32>,
    first: u32,
    count: u32,
}

impl WrittenSlices {
    fn number(&self, index: u32) -> Option<u32> {
        let number = match index.checked_sub(self.first) {
            Some(later) => self.reaching.len() as u32 + later,
            None => self.reaching.binary_search(&index).ok()? as u32,
        };
        (number < self.count).then_some(number)
    }
}

pub(super) struct Writer<'a> {
    pub run: &'a Run,
    pub range: TimeRange,
    /// By [`ThreadIx`].
    pub has_thread: Vec<bool>,
    pub has_track: &'a dyn Fn(TrackIx) -> bool,
    /// By [`ThreadIx`], whether it has a sample in the range.
    is_sampled: Vec<bool>,
    is_parcel: bool,
    output: &'a mut dyn Write,
    pace: &'a Pace,
    block: Vec<u8>,
    texts: Strings,
    labels: Numbers,
    processes: Numbers,
    threads: Numbers,
    modules: Numbers,
    locations: Numbers,
    stacks: Numbers,
    tracks: Numbers,
    slices: FxHashMap<TrackIx, WrittenSlices>,
    cut_slices: u64,
}

pub async fn write(
    run: &Run,
    mesh: Option<&Mesh>,
    part: Part<'_>,
    output: &mut dyn Write,
    pace: &Pace,
) -> io::Result<()> {
    write_as(run, mesh, part, false, output, pace).await
}

/// Writes all of `run` under its own numbers, with empty tracks too, and with only the ids of its slices' arguments.
pub(super) async fn write_for_parcel(run: &Run, output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let part = Part { range: None, has_track: &|_| true, metadata: run.metadata.iter().collect(), has_host: true };
    write_as(run, None, part, true, output, pace).await
}

async fn write_as(
    run: &Run,
    mesh: Option<&Mesh>,
    part: Part<'_>,
    is_parcel: bool,
    output: &mut dyn Write,
    pace: &Pace,
) -> io::Result<()> {
    output.write_all(MAGIC)?;
    let mut writer = Writer { is_parcel, ..Writer::new(run, &part, output, pace) };
    writer.run_record(part.has_host);
    if is_parcel {
        (0..run.processes.len() as u32).for_each(|index| _ = writer.process(ProcessIx(index)));
        (0..run.threads.len() as u32).for_each(|index| _ = writer.thread(ThreadIx(index)));
    }
    for (key, value) in part.metadata {
        writer.put(&Record::Metadata { key, json: run.args.read(*value).value().raw() });
    }
    for track in (0..run.tracks.len() as u32).map(TrackIx).filter(|&track| (part.has_track)(track)) {
        pace.set_done(track.0.into(), run.tracks.len() as u64);
        if is_parcel {
            writer.track(track);
        }
        writer.track_with_contents(track).await?;
    }
    for flow in run.flows.iter() {
        writer.flow(flow);
        writer.step().await?;
    }
    for event in run.sampled.iter() {
        writer.event(event).await?;
    }
    if let Some(schedule) = &*run.schedule {
        super::schedule::write(&mut writer, schedule).await?;
    }
    if let Some(mesh) = mesh {
        super::mesh::write(&mut writer, mesh).await?;
    }
    writer.origin().await;
    writer.put(&Record::End);
    writer.flush()
}

impl<'a> Writer<'a> {
    fn new(run: &'a Run, part: &Part<'a>, output: &'a mut dyn Write, pace: &'a Pace) -> Self {
        let mut has_thread = vec![None; run.threads.len()];
        for (index, track) in (0..).map(TrackIx).zip(&run.tracks) {
            track.thread.inspect(|thread| *has_thread[thread.index()].get_or_insert(false) |= (part.has_track)(index));
        }
        let (range, mut is_sampled) = (part.range.unwrap_or(TimeRange::ALL), vec![false; run.threads.len()]);
        for sample in run.sampled.iter().flat_map(|event| event.samples_in(range)) {
            is_sampled[sample.thread.index()] = true;
        }
        let (block, texts, labels, processes, threads, modules, locations, stacks, tracks, slices) = Default::default();
        let mut this = Self {
            run,
            range,
            is_sampled,
            is_parcel: false,
            has_thread: has_thread.into_iter().map(|has| has.unwrap_or(true)).collect(),
            has_track: part.has_track,
            output,
            pace,
            block,
            texts,
            labels,
            processes,
            threads,
            modules,
            locations,
            stacks,
            tracks,
            slices,
            cut_slices: 0,
        };
        // A table of strings starts with the empty one.
        this.put(&Record::Text(""));
        this
    }

    pub fn put(&mut self, record: &Record) {
        self.block = postcard::to_extend(record, std::mem::take(&mut self.block)).expect("records have known lengths");
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.write_all(&(self.block.len() as u32).to_le_bytes())?;
        self.output.write_all(&self.block)?;
        self.block.clear();
        Ok(())
    }

    /// Call after each of many records.
    pub async fn step(&mut self) -> io::Result<()> {
        if self.block.len() >= BLOCK_BYTES {
            self.flush()?;
        }
        if self.pace.is_due(8) {
            self.pace.pause().await;
        }
        Ok(())
    }

    /// Whether no event of the run lies outside the part's time.
    pub fn is_whole(&self) -> bool {
        self.run.range.is_none_or(|whole| self.range.start <= whole.start && whole.end < self.range.end)
    }

    fn run_record(&mut self, has_host: bool) {
        #[rustfmt::skip]
        let Run {
            name, rank, host, is_from_query, range, recording_start, stacks,
            // These belong to the files that the run was read from.
            key: _, encoding: _, may_grow: _,
            // These have records of their own.
            strings: _, labels: _, args: _, processes: _, threads: _, tracks: _, flows: _, metadata: _, sampled: _,
            schedule: _, stack_tracks: _, lead_in: _, single_threaded_when_whole: _, snapshot_of: _,
        } = self.run;
        let range = range.map(|whole| whole.clipped(self.range));
        self.put(&Record::Run {
            name,
            host: host.as_deref().filter(|_| has_host),
            rank: *rank,
            range: range.map(|range| (range.start, range.end)),
            recording_start: recording_start.filter(|&ts| self.range.contains(ts)),
            is_from_query: *is_from_query,
            splits_inlined: stacks.splits_inlined,
        });
    }

    /// Says how the part stands to the recording. Call it when all else is written.
    async fn origin(&mut self) {
        let run = self.run;
        if !self.is_whole() || run.single_threaded_when_whole.is_some() {
            let written =
                |scope: Option<ProcessIx>| scope.map_or(Some(None), |it| self.processes.get(it.index()).map(Some));
            let single_threaded = run.single_threaded(self.pace).await.into_iter().filter_map(written).collect();
            self.put(&Record::Crop { cut_slices: self.cut_slices, single_threaded });
        } else if (0..run.tracks.len() as u32).map(TrackIx).all(self.has_track)
            && let Some(key) = run.snapshot_of.or(run.key.known().filter(|_| !self.is_parcel))
        {
            self.put(&Record::Original(&key.to_string()));
        }
    }

    fn text(&mut self, text: &str) -> u32 {
        let known = self.texts.count();
        let number = self.texts.intern(text).index();
        if number == known {
            self.put(&Record::Text(text));
        }
        number as u32
    }

    fn string(&mut self, id: Option<StrId>) -> Option<u32> {
        self.run.text(id).map(|text| self.text(text))
    }

    fn os_id(&mut self, id: OsId) -> records::Id {
        match id {
            OsId::Number(number) => records::Id::Number(number),
            OsId::Text(text) => records::Id::Text(self.text(&self.run.strings[text])),
        }
    }

    fn label(&mut self, id: LabelId) -> u32 {
        self.labels.get(id.index()).unwrap_or_else(|| {
            let Label { name, category, color, detail } = self.run.labels[id];
            let [category, color, detail] = [category, color, detail].map(|text| self.string(text));
            let name = self.text(&self.run.strings[name]);
            self.put(&Record::Label { name, category, color, detail });
            self.labels.add(id.index())
        })
    }

    fn process(&mut self, index: ProcessIx) -> u32 {
        self.processes.get(index.index()).unwrap_or_else(|| {
            let Process { pid, name, labels, sort_index } = self.run.processes[index.index()];
            let (pid, name, labels) = (self.os_id(pid), self.string(name), self.string(labels));
            self.put(&Record::Process { pid, name, labels, sort_index });
            self.processes.add(index.index())
        })
    }

    pub fn thread(&mut self, index: ThreadIx) -> u32 {
        self.threads.get(index.index()).unwrap_or_else(|| {
            let Thread { tid, process, name, sort_index } = self.run.threads[index.index()];
            let (tid, process, name) = (self.os_id(tid), process.map(|it| self.process(it)), self.string(name));
            self.put(&Record::Thread { tid, process, name, sort_index });
            self.threads.add(index.index())
        })
    }

    fn module(&mut self, index: ModuleIx) -> u32 {
        self.modules.get(index.index()).unwrap_or_else(|| {
            let Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode } =
                &self.run.stacks.modules[index.index()];
            let loaded_at = loaded_at.as_ref().map(|range| (range.start, range.end));
            let (code_offset, has_relative_addresses) = (*code_offset, *has_relative_addresses);
            let (kind, inode) = (kind.number(), inode.map(|inode| (inode.number, inode.generation)));
            self.put(&Record::Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode });
            self.modules.add(index.index())
        })
    }

    /// With the names and lines that are known of it now, wherever they came from.
    fn location(&mut self, index: LocationIx) -> u32 {
        self.locations.get(index.index()).unwrap_or_else(|| {
            let stacks = &self.run.stacks;
            let Location { module, address, symbol_offset, is_return, is_inlined } = stacks.locations[index.index()];
            let frames = stacks.frames().at(index).iter().map(|&frame| {
                let FrameText { name, file, line, first_line, function_file } = stacks.frames().text(frame);
                let [name, file, function_file] = [name, file, function_file.unwrap_or(file)].map(|it| self.text(it));
                records::Frame { name, file, line, function_file, first_line }
            });
            let (frames, module) = (frames.collect(), module.map(|module| self.module(module)));
            let (recorded_address, address) = (address, stacks.frames().address(index));
            self.put(&Record::Location {
                module,
                recorded_address,
                address,
                symbol_offset,
                is_return,
                is_inlined,
                frames,
            });
            self.locations.add(index.index())
        })
    }

    pub fn stack(&mut self, leaf: StackId) -> u32 {
        let stacks = &self.run.stacks;
        let callers = std::iter::successors(Some(leaf), |&stack| stacks.get(stack).parent);
        let unwritten: Vec<_> = callers.take_while(|stack| self.stacks.get(stack.index()).is_none()).collect();
        for stack in unwritten.into_iter().rev() {
            let parent = stacks.get(stack).parent.and_then(|parent| self.stacks.get(parent.index()));
            let location = self.location(stacks.get(stack).location);
            self.put(&Record::Stack { parent, location });
            self.stacks.add(stack.index());
        }
        self.stacks.add(leaf.index())
    }

    /// The number of a track that was written.
    pub fn track_number(&self, track: Option<TrackIx>) -> Option<u32> {
        self.tracks.get(track?.index())
    }

    fn track(&mut self, index: TrackIx) -> u32 {
        if let Some(number) = self.tracks.get(index.index()) {
            return number;
        }
        let Track { kind, name, process, thread, provenance, data } = &self.run.tracks[index.index()];
        let (name, process) = (self.string(*name), process.map(|process| self.process(process)));
        let (thread, is_counter) = (thread.map(|thread| self.thread(thread)), matches!(data, TrackData::Counter(_)));
        self.put(&Record::Track {
            kind: kind.number(),
            provenance: provenance.number(),
            is_counter,
            name,
            process,
            thread,
        });
        self.tracks.add(index.index())
    }

    /// A track with nothing in the range is left out, since its title may say something.
    async fn track_with_contents(&mut self, index: TrackIx) -> io::Result<()> {
        let run = self.run;
        match (run.stack_tracks.thread_drawn_on(index), &run.tracks[index.index()].data) {
            (Some(thread), _) if self.is_sampled[thread.index()] => {
                let track = self.track(index);
                self.put(&Record::StacksTrack(track));
                Ok(())
            }
            (Some(_), _) => Ok(()),
            (None, TrackData::Slices(slices)) => self.slices(index, slices).await,
            (None, TrackData::Counter(points)) => self.points(index, points).await,
        }
    }

    async fn slices(&mut self, track: TrackIx, slices: &SliceTrack) -> io::Result<()> {
        let (run, mut previous) = (self.run, 0);
        let mut written = WrittenSlices { first: slices.first_from(self.range.start), ..WrittenSlices::default() };
        for (index, slice) in slices.touching(self.range) {
            if written.count == 0 {
                self.track(track);
            }
            let (time, label) = (slice.time().clipped(self.range), self.label(slice.label));
            self.cut_slices += u64::from(time != slice.time() && run.tracks[track.index()].is_in_tables());
            let (id, arguments) = (slice.args.to_bytes(), (!self.is_parcel).then(|| run.args.of_part(slice, time)));
            arguments.iter().for_each(|arguments| self.named_stacks(arguments.value()));
            self.put(&Record::Slice {
                after: time.start - std::mem::replace(&mut previous, time.start),
                dur: time.duration(),
                kind: slice.kind().number(),
                label,
                parent: slice.parent().and_then(|parent| written.number(parent)),
                row: slices.row_of(index).unwrap_or(slice.depth()),
                arguments: arguments.as_ref().map_or(&id, |arguments| arguments.value().raw()),
            });
            written.reaching.extend((index < written.first).then_some(index));
            written.count += 1;
            self.step().await?;
        }
        self.slices.insert(track, written);
        Ok(())
    }

    /// Chrome JSON gives a slice's stacks as the ids `sf` and `esf`.
    fn named_stacks(&mut self, arguments: tracedrop_json::Value) {
        let run = self.run;
        for id in ["sf", "esf"].iter().filter(|_| !run.stacks.named.is_empty()).filter_map(|key| arguments.get(key)) {
            if let Some(&stack) = run.strings.find(&id.text()).and_then(|id| run.stacks.named.get(&id)) {
                let (id, stack) = (self.text(&id.text()), self.stack(stack));
                self.put(&Record::NamedStack { id, stack });
            }
        }
    }

    async fn points(&mut self, track: TrackIx, points: &Column<Point>) -> io::Result<()> {
        let mut within = points.within(self.range).peekable();
        // CPU use that was worked out from samples says nothing where it stays at zero, except the thread's name.
        let is_idle = self.run.tracks[track.index()].thread.is_some()
            && !self.run.tracks[track.index()].is_in_tables()
            && within.clone().all(|point| point.value == 0.0);
        if within.peek().is_none() || is_idle && !self.is_whole() {
            return Ok(());
        }
        let number = self.track(track);
        if self.run.stack_tracks.cpu_use == Some(track) {
            self.put(&Record::CpuUseTrack(number));
        }
        for Point { ts, value } in within {
            self.put(&Record::Point { ts, value });
            self.step().await?;
        }
        Ok(())
    }

    fn flow(&mut self, &Flow { from, to, label, chain }: &Flow) {
        let end = |at: SliceIx| self.track_number(Some(at.track)).zip(self.slices.get(&at.track)?.number(at.index));
        if let Some((from, to)) = end(from).zip(end(to)) {
            let label = self.label(label);
            self.put(&Record::Flow { from, to, label, chain });
        }
    }

    async fn event(&mut self, event: &SampledEvent) -> io::Result<()> {
        let SampledEvent {
            name,
            unit,
            counts,
            cpu_time,
            wall_interval,
            measured: _,
            has_times,
            is_balance,
            samples: _,
            call_graph,
        } = event;
        let mut is_announced = false;
        let carried = if *is_balance { event.carried_to(self.range.start) } else { Vec::new() };
        for (sample, count) in carried.iter().map(|sample| (sample, 1.0)).chain(event.counted_in(self.range)) {
            let Sample { ts, weight, stack, thread, cpu, is_idle } = *sample;
            if !self.has_thread[thread.index()] {
                continue;
            }
            if !std::mem::replace(&mut is_announced, true) {
                let counts = match counts {
                    SampleCounts::One => records::Counts::One,
                    SampleCounts::Weights => records::Counts::Weights,
                    SampleCounts::Listed(_) => records::Counts::Listed,
                };
                let cpu_time = match *cpu_time {
                    CpuTime::Unknown => records::CpuTime::Unknown,
                    CpuTime::Weight => records::CpuTime::Weight,
                    CpuTime::PerSample(interval) => records::CpuTime::PerSample(interval),
                    CpuTime::Measured => records::CpuTime::Measured,
                };
                let (unit, wall_interval, has_times) = (unit.number(), *wall_interval, *has_times);
                self.put(&Record::Event { name, unit, counts, cpu_time, wall_interval, has_times });
                if *is_balance {
                    self.put(&Record::Balance);
                }
                self.lead_in(event);
            }
            let (stack, thread) = (stack.map(|stack| self.stack(stack)), self.thread(thread));
            let count = matches!(counts, SampleCounts::Listed(_)).then_some(count as u32);
            let cpu_time = event.cpu_time_of(sample).filter(|_| *cpu_time == CpuTime::Measured);
            self.put(&Record::Sample { ts, weight, stack, thread, cpu, is_idle, count, cpu_time });
            self.step().await?;
        }
        call_graph.iter().filter(|_| is_announced).for_each(|graph| self.call_graph(graph));
        Ok(())
    }

    fn call_graph(&mut self, CallGraph { functions, edges }: &CallGraph) {
        let saved = |CallFigures { calls, primitive_calls, own, total }| (calls, primitive_calls, own, total);
        for &(location, figures) in functions {
            let location = self.location(location);
            self.put(&Record::Function { location, figures: saved(figures) });
        }
        for &CallEdge { caller, callee, figures } in edges {
            self.put(&Record::CallEdge { caller: caller as u32, callee: callee as u32, figures: saved(figures) });
        }
    }

    /// A sample stands for the time after it, so without those just before the crop its first moments would seem idle.
    fn lead_in(&mut self, event: &SampledEvent) {
        let run = self.run;
        if run.cpu_event().is_some_and(|first| std::ptr::eq(first, event)) {
            for (thread, streak) in run.streaks_reaching(self.range.start) {
                if self.has_thread[thread.index()] {
                    let (thread, until) = (self.thread(thread), streak.time.end.max(self.range.start));
                    self.put(&Record::LeadIn { thread, until, reach: streak.reach });
                }
            }
        }
    }
}
