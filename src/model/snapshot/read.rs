//! Builds a run from a snapshot's records. The file may come from anyone, so every number in it is checked against what the
//! rest of the program takes for granted: indexes exist, times lie within the run and ascend, and parents hold children.

use std::collections::BTreeMap;

use tracedrop_base::TimeRange;

use super::arguments::RecentArguments;
use super::mesh::SavedMesh;
use super::records::{self, Record};
use crate::build::is_in_range;
use crate::{
    ArgsId, Label, LabelId, OsId, Pace, Process, ProcessIx, Run, Schedule, StackId, StrId, Strings, Thread, ThreadIx,
    ThreadLabel, TrackIx,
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
    pub(super) run: Run,
    pub(super) schedule: Option<Schedule>,
    mesh: Option<SavedMesh>,
    /// Apart from the run's strings, as those of frames go elsewhere.
    texts: Strings,
    text_ids: Vec<StrId>,
    pub(super) labels: Vec<LabelId>,
    /// Of the latest track, by their numbers in the file, where rows that have no slice left are missing.
    pub(super) rows: BTreeMap<u32, Vec<u32>>,
    /// The row of each slice of the latest track.
    pub(super) row_numbers: Vec<u32>,
    pub(super) arguments: RecentArguments,
    /// Those of the next slice, if they had a record of their own.
    pub(super) next_arguments: Option<ArgsId>,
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

pub(super) fn below(number: u32, count: usize) -> Option<u32> {
    ((number as usize) < count).then_some(number)
}

impl SnapshotReader {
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

    pub(super) fn text(&self, number: u32) -> Option<&str> {
        Some(&self.texts[*self.text_ids.get(number as usize)?])
    }

    pub(super) fn string(&mut self, number: u32) -> Option<StrId> {
        Some(self.run.strings.intern(&self.texts[*self.text_ids.get(number as usize)?]))
    }

    pub(super) fn optional_string(&mut self, number: Option<u32>) -> Option<Option<StrId>> {
        optional(number, |number| self.string(number))
    }

    fn os_id(&mut self, id: records::Id) -> Option<OsId> {
        match id {
            records::Id::Number(number) => Some(OsId::Number(number)),
            records::Id::Text(text) => self.string(text).map(OsId::Text),
        }
    }

    pub(super) fn process(&self, number: Option<u32>) -> Option<Option<ProcessIx>> {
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
            Record::ThreadLabel { key, value } => {
                let thread = ThreadIx(self.run.threads.len().checked_sub(1)? as u32);
                let label = ThreadLabel { thread, key: self.string(key)?, value: self.string(value)? };
                self.run.thread_labels.push(label);
            }
            Record::Module { .. } | Record::Location { .. } | Record::Stack { .. } | Record::NamedStack { .. } => {
                self.stack_record(record)?;
            }
            Record::Track { .. }
            | Record::Slice { .. }
            | Record::Point { .. }
            | Record::Steps(_)
            | Record::Arguments { .. }
            | Record::Flow { .. }
            | Record::StacksTrack(_)
            | Record::CpuUseTrack(_) => self.track_record(record)?,
            Record::Event { .. }
            | Record::Balance
            | Record::SharesSamples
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
}
