//! Completes a run with processes of the same recording that were read from another file.

use rustc_hash::FxHashMap;

use crate::{
    ArgsId, Flow, Label, LabelId, OsId, Process, ProcessIx, Run, SliceIx, StrId, Thread, ThreadIx, Track, TrackData,
    TrackIx,
};

impl Run {
    /// Whether it has all the processes, threads, tracks and slices of `earlier`, each in the same place.
    pub fn starts_with(&self, earlier: &Self) -> bool {
        fn starts<T>(all: &[T], start: &[T], is_same: impl Fn(&T, &T) -> bool) -> bool {
            all.len() >= start.len() && all.iter().zip(start).all(|(ours, theirs)| is_same(ours, theirs))
        }
        let is_same_id = |ours, theirs| self.os_id_text(ours) == earlier.os_id_text(theirs);
        let shape = |track: &Track| (track.kind, track.process, track.thread, track.provenance, track.slice_rows());
        // The name of a track of drawn stacks says how many of the samples it shows.
        let is_same_name = |a: &Track, b: &Track| !a.is_in_tables() || self.text(a.name) == earlier.text(b.name);
        starts(&self.processes, &earlier.processes, |a, b| is_same_id(a.pid, b.pid))
            && starts(&self.threads, &earlier.threads, |a, b| is_same_id(a.tid, b.tid) && a.process == b.process)
            && starts(&self.tracks, &earlier.tracks, |a, b| shape(a) == shape(b) && is_same_name(a, b))
    }

    /// Appends `processes` of `other`, with their tracks and the flows among those. All that is here keeps its place.
    pub fn absorb(&mut self, other: &Self, processes: &[ProcessIx]) {
        let mut copier = Copier { from: other, to: self, labels: FxHashMap::default() };
        let processes: FxHashMap<_, _> = processes.iter().map(|&ix| (ix, copier.process(ix))).collect();
        let mut threads = FxHashMap::default();
        for (ix, thread) in (0..).map(ThreadIx).zip(&other.threads) {
            threads.extend(
                thread.process.and_then(|process| Some((ix, copier.thread(thread, *processes.get(&process)?)))),
            );
        }
        let mut tracks = FxHashMap::default();
        for (ix, track) in (0..).map(TrackIx).zip(&other.tracks) {
            let Some(&process) = track.process.and_then(|process| processes.get(&process)) else { continue };
            let thread = track.thread.and_then(|thread| threads.get(&thread).copied());
            tracks.insert(ix, copier.track(track, process, thread));
        }
        let first_chain = copier.to.flows.last().map_or(0, |flow| flow.chain + 1);
        let moved = |slice: SliceIx| Some(SliceIx { track: *tracks.get(&slice.track)?, ..slice });
        for flow in other.flows.iter() {
            let (Some(from), Some(to)) = (moved(flow.from), moved(flow.to)) else { continue };
            let label = copier.label(flow.label);
            copier.to.flows.push(Flow { from, to, label, chain: first_chain + flow.chain });
        }
        for (key, value) in &other.metadata {
            if copier.to.metadata.iter().all(|(known, _)| known != key) {
                let value = copier.args(*value);
                copier.to.metadata.push((key.clone(), value));
            }
        }
        self.range = self.range.into_iter().chain(other.range).reduce(|a, b| a.union(b));
        self.args.seal();
    }
}

struct Copier<'a> {
    from: &'a Run,
    to: &'a mut Run,
    labels: FxHashMap<LabelId, LabelId>,
}

impl Copier<'_> {
    fn text(&mut self, text: StrId) -> StrId {
        self.to.strings.intern(&self.from.strings[text])
    }

    fn optional(&mut self, text: Option<StrId>) -> Option<StrId> {
        text.map(|text| self.text(text))
    }

    fn os_id(&mut self, id: OsId) -> OsId {
        if let OsId::Text(text) = id { OsId::Text(self.text(text)) } else { id }
    }

    fn args(&mut self, args: ArgsId) -> ArgsId {
        if args == ArgsId::NONE { args } else { self.to.args.add(self.from.args.read(args).value().raw()) }
    }

    fn label(&mut self, id: LabelId) -> LabelId {
        self.labels.get(&id).copied().unwrap_or_else(|| {
            let Label { name, category, color, detail } = self.from.labels[id];
            let [category, color, detail] = [category, color, detail].map(|text| self.optional(text));
            let name = self.text(name);
            *self.labels.entry(id).or_insert(self.to.labels.intern(Label { name, category, color, detail }))
        })
    }

    fn process(&mut self, process: ProcessIx) -> ProcessIx {
        let process = &self.from.processes[process.index()];
        let (pid, name, labels) = (self.os_id(process.pid), self.optional(process.name), self.optional(process.labels));
        self.to.processes.push(Process { pid, name, labels, ..*process });
        ProcessIx(self.to.processes.len() as u32 - 1)
    }

    fn thread(&mut self, thread: &Thread, process: ProcessIx) -> ThreadIx {
        let (tid, name) = (self.os_id(thread.tid), self.optional(thread.name));
        self.to.threads.push(Thread { tid, name, process: Some(process), ..*thread });
        ThreadIx(self.to.threads.len() as u32 - 1)
    }

    fn track(&mut self, track: &Track, process: ProcessIx, thread: Option<ThreadIx>) -> TrackIx {
        let mut track = Track { name: self.optional(track.name), process: Some(process), thread, ..track.clone() };
        if let TrackData::Slices(track) = &mut track.data {
            let slices = &mut track.slices;
            for index in 0..slices.len() {
                let slice = &mut slices[index];
                (slice.label, slice.args) = (self.label(slice.label), self.args(slice.args));
            }
        }
        self.to.tracks.push(track);
        TrackIx(self.to.tracks.len() as u32 - 1)
    }
}
