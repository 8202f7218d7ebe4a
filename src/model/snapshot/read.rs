//! Builds a run from a snapshot's records. The file may come from anyone, so every number in it is checked against what the
//! rest of the program takes for granted: indexes exist, times lie within the run and ascend, and parents hold children.

use std::collections::BTreeMap;

use tracedrop_base::table::Unit;
use tracedrop_base::{SliceKind, TimeRange, TrackKind};

use super::mesh::SavedMesh;
use super::records::{self, Numbered, Record};
use crate::build::is_in_range;
use crate::cpu_time::Streak;
use crate::{
    ArgsId, ArgsStore, CallEdge, CallFigures, CpuTime, Flow, FrameText, Inode, Label, LabelId, Location, LocationIx,
    Module, ModuleIx, ModuleKind, OsId, Pace, Point, Process, ProcessIx, Provenance, Run, Sample, SampleCounts,
    SampledEvent, Schedule, Slice, SliceIx, Stack, StackId, StrId, Strings, Thread, ThreadIx, Track, TrackData,
    TrackIx,
};

/// A record makes no sense, or the last one is missing.
pub struct Damaged;

pub struct Snapshot {
    pub run: Run,
    pub mesh: Option<SavedMesh>,
    /// How many slices cross an edge of the crop.
    pub cut_slices: u64,
}

#[derive(Default)]
pub struct SnapshotReader {
    run: Run,
    pub(super) schedule: Option<Schedule>,
    mesh: Option<SavedMesh>,
    /// Apart from the run's strings, as those of frames go elsewhere.
    texts: Strings,
    text_ids: Vec<StrId>,
    labels: Vec<LabelId>,
    /// Of the latest track, by their numbers in the file, where rows that have no slice left are missing.
    rows: BTreeMap<u32, Vec<u32>>,
    /// The row of each slice of the latest track.
    row_numbers: Vec<u32>,
    /// Whether a slice has the id of its arguments in place of their text, as in a parcel.
    has_argument_ids: bool,
    cut_slices: u64,
    has_begun: bool,
    has_ended: bool,
}

pub(super) fn ensure(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// A field that may be absent, but that must make sense if it is there.
pub(super) fn optional<Saved, Read>(
    saved: Option<Saved>,
    read: impl FnOnce(Saved) -> Option<Read>,
) -> Option<Option<Read>> {
    saved.map_or(Some(None), |saved| read(saved).map(Some))
}

fn below(number: u32, count: usize) -> Option<u32> {
    ((number as usize) < count).then_some(number)
}

fn is_length(nanoseconds: f64) -> bool {
    nanoseconds.is_finite() && nanoseconds >= 0.0
}

fn call_figures((calls, primitive_calls, own, total): records::Figures) -> Option<CallFigures> {
    (own.is_finite() && total.is_finite()).then_some(CallFigures { calls, primitive_calls, own, total })
}

impl SnapshotReader {
    /// For the snapshot in a parcel, whose slices refer to `args`.
    pub(super) fn with_arguments(args: ArgsStore) -> Self {
        Self { run: Run { args, ..Run::default() }, has_argument_ids: true, ..Self::default() }
    }

    pub fn read_block(&mut self, mut block: &[u8]) -> Result<(), Damaged> {
        while !block.is_empty() {
            let record;
            (record, block) = postcard::take_from_bytes(block).map_err(|_| Damaged)?;
            self.record(record).ok_or(Damaged)?;
        }
        Ok(())
    }

    pub async fn finish(mut self, pace: &Pace) -> Result<Snapshot, Damaged> {
        ensure(self.has_ended && self.run.sampled.iter().all(|event| !event.samples.is_empty())).ok_or(Damaged)?;
        self.finish_track();
        self.run.args.seal();
        for event in self.run.sampled.iter_mut() {
            event.measured.sort_by_key(|&(moment, _)| moment);
        }
        if let Some(schedule) = &mut self.schedule {
            schedule.threads.sort_by_key(|thread| thread.thread);
        }
        self.run.schedule = self.schedule.into();
        if self.run.totals().slices > 0 {
            self.run.draw_stacks(pace).await;
        }
        Ok(Snapshot { run: self.run, mesh: self.mesh, cut_slices: self.cut_slices })
    }

    fn text(&self, number: u32) -> Option<&str> {
        Some(&self.texts[*self.text_ids.get(number as usize)?])
    }

    fn string(&mut self, number: u32) -> Option<StrId> {
        Some(self.run.strings.intern(&self.texts[*self.text_ids.get(number as usize)?]))
    }

    fn optional_string(&mut self, number: Option<u32>) -> Option<Option<StrId>> {
        optional(number, |number| self.string(number))
    }

    fn os_id(&mut self, id: records::Id) -> Option<OsId> {
        match id {
            records::Id::Number(number) => Some(OsId::Number(number)),
            records::Id::Text(text) => self.string(text).map(OsId::Text),
        }
    }

    fn process(&self, number: Option<u32>) -> Option<Option<ProcessIx>> {
        optional(number, |number| below(number, self.run.processes.len()).map(ProcessIx))
    }

    pub(super) fn thread(&self, number: u32) -> Option<ThreadIx> {
        below(number, self.run.threads.len()).map(ThreadIx)
    }

    pub(super) fn track(&self, number: u32) -> Option<TrackIx> {
        below(number, self.run.tracks.len()).map(TrackIx)
    }

    pub(super) fn stack(&self, number: u32) -> Option<StackId> {
        below(number, self.run.stacks.count()).map(|number| StackId::at(number as usize))
    }

    pub(super) fn time(&self, ts: i64) -> Option<i64> {
        self.run.range.is_some_and(|range| range.start <= ts && ts <= range.end).then_some(ts)
    }

    pub(super) fn range(&self, (start, end): records::Times) -> Option<TimeRange> {
        Some(TimeRange::new(self.time(start)?, self.time(end)?)).filter(|_| start <= end)
    }

    fn record(&mut self, record: Record) -> Option<()> {
        ensure(!self.has_ended)?;
        match record {
            Record::Run { name, host, rank, range, recording_start, is_from_query, splits_inlined } => {
                ensure(!std::mem::replace(&mut self.has_begun, true))?;
                let is_sound = |&(start, end): &(i64, i64)| is_in_range(start) && is_in_range(end) && start <= end;
                self.run.range = optional(range, |range| is_sound(&range).then(|| TimeRange::new(range.0, range.1)))?;
                self.run.recording_start = recording_start.and_then(|ts| self.time(ts));
                (self.run.name, self.run.host, self.run.rank) = (name.to_owned(), host.map(str::to_owned), rank);
                (self.run.is_from_query, self.run.stacks.splits_inlined) = (is_from_query, splits_inlined);
            }
            Record::Crop { cut_slices, single_threaded } => {
                let scopes = single_threaded.into_iter().map(|process| self.process(process)).collect::<Option<_>>()?;
                (self.run.single_threaded_when_whole, self.cut_slices) = (Some(scopes), cut_slices);
            }
            Record::Original(key) => self.run.snapshot_of = Some(key.parse().ok()?),
            Record::End => self.has_ended = self.has_begun,
            Record::Text(text) => self.text_ids.push(self.texts.intern(text)),
            Record::Metadata { key, json } => self.run.metadata.push((key.to_owned(), self.run.args.add(json))),
            Record::Label { name, category, color, detail } => {
                let [category, color, detail] = [category, color, detail].map(|text| self.optional_string(text));
                let label = Label { name: self.string(name)?, category: category?, color: color?, detail: detail? };
                self.labels.push(self.run.labels.intern(label));
            }
            Record::Process { pid, name, labels, sort_index } => {
                let (pid, name, labels) =
                    (self.os_id(pid)?, self.optional_string(name)?, self.optional_string(labels)?);
                self.run.processes.push(Process { pid, name, labels, sort_index });
            }
            Record::Thread { tid, process, name, sort_index } => {
                let (tid, process, name) = (self.os_id(tid)?, self.process(process)?, self.optional_string(name)?);
                self.run.threads.push(Thread { tid, process, name, sort_index });
            }
            Record::Module { .. } | Record::Location { .. } | Record::Stack { .. } | Record::NamedStack { .. } => {
                self.stack_record(record)?;
            }
            Record::Track { .. }
            | Record::Slice { .. }
            | Record::Point { .. }
            | Record::Flow { .. }
            | Record::StacksTrack(_)
            | Record::CpuUseTrack(_) => self.track_record(record)?,
            Record::Event { .. }
            | Record::Balance
            | Record::Sample { .. }
            | Record::LeadIn { .. }
            | Record::Function { .. }
            | Record::CallEdge { .. } => self.sample_record(record)?,
            Record::Schedule { .. }
            | Record::Cpu { .. }
            | Record::Switch { .. }
            | Record::ThreadSchedule { .. }
            | Record::Stint { .. }
            | Record::Wait { .. } => self.schedule_record(record)?,
            Record::Mesh { size, classes, hops_are_rebuilt, frames } => {
                self.mesh = Some(SavedMesh::new(size, classes, hops_are_rebuilt, frames)?);
            }
            Record::MeshTrack { .. } | Record::Hop { .. } | Record::Flit { .. } | Record::FlitCount { .. } => {
                self.mesh.as_mut()?.read(record, self.run.tracks.len())?;
            }
        }
        Some(())
    }

    fn stack_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Module { path, kind, build_id, loaded_at, code_offset, has_relative_addresses, inode } => {
                self.run.stacks.modules.push(Module {
                    path: path.to_owned(),
                    kind: ModuleKind::numbered(kind)?,
                    build_id: build_id.to_vec(),
                    loaded_at: loaded_at.map(|(start, end)| start..end),
                    code_offset,
                    has_relative_addresses,
                    inode: inode.map(|(number, generation)| Inode { number, generation }),
                })
            }
            Record::Location { module, recorded_address, address, symbol_offset, is_return, is_inlined, frames } => {
                let module = optional(module, |module| below(module, self.run.stacks.modules.len()).map(ModuleIx))?;
                let mut recorded = std::mem::take(&mut self.run.stacks.recorded);
                let frames =
                    frames.into_iter().map(|records::Frame { name, file, line, function_file, first_line }| {
                        let (name, file, function_file) =
                            (self.text(name)?, self.text(file)?, Some(self.text(function_file)?));
                        Some(recorded.intern(module, FrameText { name, file, line, first_line, function_file }))
                    });
                let frames = frames.collect::<Option<Vec<_>>>().filter(|frames| !frames.is_empty())?;
                recorded.push(address, &frames);
                self.run.stacks.recorded = recorded;
                self.run.stacks.locations.push(Location {
                    module,
                    address: recorded_address,
                    symbol_offset,
                    is_return,
                    is_inlined,
                });
            }
            Record::Stack { parent, location } => {
                let location = LocationIx(below(location, self.run.stacks.locations.len())?);
                let parent = optional(parent, |parent| self.stack(parent))?;
                self.run.stacks.nodes.push(Stack { parent, location });
            }
            Record::NamedStack { id, stack } => {
                let (id, stack) = (self.string(id)?, self.stack(stack)?);
                self.run.stacks.named.insert(id, stack);
            }
            _ => return None,
        }
        Some(())
    }

    fn finish_track(&mut self) {
        self.row_numbers.clear();
        if let Some(Track { data: TrackData::Slices(track), .. }) = self.run.tracks.last_mut() {
            track.rows = std::mem::take(&mut self.rows).into_values().collect();
        }
    }

    fn track_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Track { kind, provenance, is_counter, name, process, thread } => {
                self.finish_track();
                let (kind, provenance) = (TrackKind::numbered(kind)?, Provenance::numbered(provenance)?);
                ensure(is_counter == (kind == TrackKind::Counter))?;
                let (name, process) = (self.optional_string(name)?, self.process(process)?);
                let thread = optional(thread, |thread| self.thread(thread))?;
                let data = if is_counter {
                    TrackData::Counter(Default::default())
                } else {
                    TrackData::Slices(Default::default())
                };
                self.run.tracks.push(Track { kind, name, process, thread, provenance, data });
            }
            Record::Slice { after, dur, kind, label, parent, row, arguments } => {
                let earlier = &self.run.tracks.last()?.slices()?.slices;
                let start =
                    earlier.last().map_or(Some(after), |last| last.start.checked_add(after).filter(|_| after >= 0))?;
                let time = self.range((start, start.checked_add(dur)?))?;
                let holder = optional(parent, |parent| {
                    earlier
                        .get(parent as usize)
                        .filter(|it| time.end <= it.end() && self.row_numbers[parent as usize] < row)
                })?;
                let (index, depth) = (earlier.len() as u32, holder.map_or(0, |holder| holder.depth() + 1));
                let neighbours = self.rows.entry(row).or_default();
                ensure(neighbours.last().is_none_or(|&last| earlier[last as usize].end() <= start))?;
                neighbours.push(index);
                self.row_numbers.push(row);
                let arguments = match arguments {
                    id if self.has_argument_ids => ArgsId::from_bytes(id)?,
                    [] => ArgsId::NONE,
                    json => self.run.args.add(json),
                };
                let slice = Slice::new(
                    time,
                    SliceKind::numbered(kind)?,
                    *self.labels.get(label as usize)?,
                    arguments,
                    parent,
                    depth,
                );
                let TrackData::Slices(track) = &mut self.run.tracks.last_mut()?.data else { return None };
                track.slices.push(slice);
            }
            Record::Point { ts, value } => {
                let ts = self.time(ts)?;
                let TrackData::Counter(points) = &mut self.run.tracks.last_mut()?.data else { return None };
                ensure(!value.is_infinite() && points.last().is_none_or(|last| last.ts <= ts))?;
                points.push(Point { ts, value });
            }
            Record::Flow { from, to, label, chain } => {
                let end = |(track, index)| {
                    let track =
                        self.track(track).filter(|&track| self.run.stack_tracks.thread_drawn_on(track).is_none())?;
                    self.run.tracks[track.index()].slices()?.get(index).map(|_| SliceIx { track, index })
                };
                let flow = Flow { from: end(from)?, to: end(to)?, label: *self.labels.get(label as usize)?, chain };
                self.run.flows.push(flow);
            }
            Record::StacksTrack(track) => {
                let (index, track) = (self.track(track)?, self.run.tracks.last()?);
                let is_latest = index.index() + 1 == self.run.tracks.len();
                ensure(is_latest && !track.is_in_tables() && track.slices()?.slices.is_empty())?;
                self.run.stack_tracks.tracks.push((track.thread?, index));
            }
            Record::CpuUseTrack(track) => self.run.stack_tracks.cpu_use = Some(self.track(track)?),
            _ => return None,
        }
        Some(())
    }

    fn sample_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Event { name, unit, counts, cpu_time, wall_interval, has_times } => {
                let counts = match counts {
                    records::Counts::One => SampleCounts::One,
                    records::Counts::Weights => SampleCounts::Weights,
                    records::Counts::Listed => SampleCounts::Listed(Vec::new()),
                };
                let cpu_time = match cpu_time {
                    records::CpuTime::Unknown => CpuTime::Unknown,
                    records::CpuTime::Weight => CpuTime::Weight,
                    records::CpuTime::PerSample(interval) => {
                        CpuTime::PerSample(Some(interval).filter(|&it| is_length(it))?)
                    }
                    records::CpuTime::Measured => CpuTime::Measured,
                };
                ensure(wall_interval.is_none_or(is_length))?;
                let (name, unit, (measured, samples)) = (name.to_owned(), Unit::numbered(unit)?, Default::default());
                self.run.sampled.push(SampledEvent {
                    name,
                    unit,
                    counts,
                    cpu_time,
                    wall_interval,
                    measured,
                    has_times,
                    is_balance: false,
                    samples,
                    call_graph: None,
                });
            }
            Record::Balance => self.run.sampled.last_mut().filter(|event| event.has_times)?.is_balance = true,
            Record::Sample { ts, weight, stack, thread, cpu, is_idle, count, cpu_time } => {
                let (stack, thread) = (optional(stack, |stack| self.stack(stack))?, self.thread(thread)?);
                let is_within = self.time(ts).is_some();
                let event = self.run.sampled.last_mut()?;
                ensure(weight.is_finite() && if event.has_times { is_within } else { ts == 0 })?;
                ensure(event.samples.last().is_none_or(|last| last.ts <= ts))?;
                match &mut event.counts {
                    SampleCounts::Listed(counts) => counts.push(count?),
                    SampleCounts::Weights => ensure((0.0..=u32::MAX.into()).contains(&weight))?,
                    SampleCounts::One => {}
                }
                event
                    .measured
                    .extend(cpu_time.filter(|&time| time > 0.0 && is_length(time)).map(|time| ((thread, ts), time)));
                event.samples.push(Sample { ts, weight, stack, thread, cpu, is_idle });
            }
            Record::Function { location, figures } => {
                let location = LocationIx(below(location, self.run.stacks.locations.len())?);
                let graph = self.run.sampled.last_mut()?.call_graph.get_or_insert_default();
                graph.functions.push((location, call_figures(figures)?));
            }
            Record::CallEdge { caller, callee, figures } => {
                let graph = self.run.sampled.last_mut()?.call_graph.as_mut()?;
                let [caller, callee] =
                    [caller, callee].map(|it| below(it, graph.functions.len()).map(|it| it as usize));
                graph.edges.push(CallEdge { caller: caller?, callee: callee?, figures: call_figures(figures)? });
            }
            Record::LeadIn { thread, until, reach } => {
                let (thread, start) = (self.thread(thread)?, self.run.range?.start);
                self.run.lead_in.push((thread, Streak { time: TimeRange::new(start, until.max(start)), reach }));
            }
            _ => return None,
        }
        Some(())
    }
}
