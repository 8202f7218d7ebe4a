//! Writes a part of a run. Whatever a record refers to is written when it is first needed, so a name, a function or a
//! thread that occurs only outside the part is nowhere in the file.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;

use super::MAGIC;
use super::arguments::RecentArguments;
use super::records::{self, Record};
use super::tracks::WrittenSlices;
use crate::mesh::Mesh;
use crate::{ArgsId, Label, LabelId, OsId, Pace, Process, ProcessIx, Run, StrId, Strings, Thread, ThreadIx, TrackIx};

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
pub(super) struct Numbers(FxHashMap<usize, u32>);

impl Numbers {
    pub fn get(&self, index: usize) -> Option<u32> {
        self.0.get(&index).copied()
    }

    pub fn add(&mut self, index: usize) -> u32 {
        let number = self.0.len() as u32;
        *self.0.entry(index).or_insert(number)
    }
}

pub(super) struct Writer<'a> {
    pub run: &'a Run,
    pub range: TimeRange,
    /// By [`ThreadIx`].
    pub has_thread: Vec<bool>,
    pub has_track: &'a dyn Fn(TrackIx) -> bool,
    /// By [`ThreadIx`], whether it has a sample in the range.
    pub is_sampled: Vec<bool>,
    output: &'a mut dyn Write,
    pace: &'a Pace,
    block: Vec<u8>,
    texts: Strings,
    labels: Numbers,
    processes: Numbers,
    threads: Numbers,
    pub modules: Numbers,
    pub locations: Numbers,
    pub stacks: Numbers,
    pub tracks: Numbers,
    pub slices: FxHashMap<TrackIx, WrittenSlices>,
    pub arguments: RecentArguments,
    pub cut_slices: u64,
}

pub async fn write(
    run: &Run,
    mesh: Option<&Mesh>,
    part: Part<'_>,
    output: &mut dyn Write,
    pace: &Pace,
) -> io::Result<()> {
    output.write_all(MAGIC)?;
    let mut writer = Writer::new(run, &part, output, pace);
    writer.run_record(part.has_host);
    for (key, value) in part.metadata {
        writer.put(&Record::Metadata { key, json: run.args.read(*value).value().raw() });
    }
    for track in (0..run.tracks.len() as u32).map(TrackIx).filter(|&track| (part.has_track)(track)) {
        pace.set_done(track.0.into(), run.tracks.len() as u64);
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
            arguments: RecentArguments::default(),
            cut_slices: 0,
        };
        // A table of strings starts with the empty one.
        this.put(&Record::Text(""));
        this
    }

    pub fn put(&mut self, record: &Record) {
        super::block::append(record, &mut self.block);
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
            // This follows from the tracks and the flows.
            span_families: _,
            // These have records of their own.
            strings: _, labels: _, args: _, processes: _, threads: _, tracks: _, flows: _, metadata: _, sampled: _,
            schedule: _, stack_tracks: _, lead_in: _, single_threaded_when_whole: _, snapshot_of: _, thread_labels: _,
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
            && let Some(key) = run.snapshot_of.or(run.key.known())
        {
            self.put(&Record::Original(&key.to_string()));
        }
    }

    pub fn text(&mut self, text: &str) -> u32 {
        let known = self.texts.count();
        let number = self.texts.intern(text).index();
        if number == known {
            self.put(&Record::Text(text));
        }
        number as u32
    }

    pub fn string(&mut self, id: Option<StrId>) -> Option<u32> {
        self.run.text(id).map(|text| self.text(text))
    }

    fn os_id(&mut self, id: OsId) -> records::Id {
        match id {
            OsId::Number(number) => records::Id::Number(number),
            OsId::Text(text) => records::Id::Text(self.text(&self.run.strings[text])),
        }
    }

    pub fn label(&mut self, id: LabelId) -> u32 {
        self.labels.get(id.index()).unwrap_or_else(|| {
            let Label { name, category, color, detail } = self.run.labels[id];
            let [category, color, detail] = [category, color, detail].map(|text| self.string(text));
            let name = self.text(&self.run.strings[name]);
            self.put(&Record::Label { name, category, color, detail });
            self.labels.add(id.index())
        })
    }

    pub fn process(&mut self, index: ProcessIx) -> u32 {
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
            for label in self.run.labels_of(index) {
                if let (Some(key), Some(value)) = (self.string(Some(label.key)), self.string(Some(label.value))) {
                    self.put(&Record::ThreadLabel { key, value });
                }
            }
            self.threads.add(index.index())
        })
    }

    /// The number of a track that was written.
    pub fn track_number(&self, track: Option<TrackIx>) -> Option<u32> {
        self.tracks.get(track?.index())
    }
}
