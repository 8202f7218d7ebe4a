//! What the profilers of GPUs and NPUs write beside the program's own slices.

use tracedrop_base::TrackKind;
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{OsId, Provenance, TrackIx};

use super::event::Event;
use super::phases::Importer;

impl Importer<'_> {
    /// The track for a complete event. The categories are those of Kineto's `ActivityType.cpp`, and of its files of 2021.
    #[inline(always)]
    pub(super) fn complete_track(&mut self, event: &Event) -> TrackIx {
        match event.category.raw {
            b"kernel" | b"gpu_memcpy" | b"gpu_memset" | b"Kernel" | b"Memcpy" | b"Memset" => self.stream_track(event),
            b"gpu_user_annotation" => self.annotation_copies_track(event),
            b"Trace" | b"overhead" => self.profiler_track(event),
            _ => self.thread_track(event),
        }
    }

    /// Kernels overlap even within one stream, and one that lies within another is not its child.
    #[inline(never)]
    fn stream_track(&mut self, event: &Event) -> TrackIx {
        let track = self.thread_track(event);
        if !self.builder.is_unnested(track) && event.args.is_some_and(|args| args.get("stream").is_some()) {
            self.builder.keep_unnested(track);
        }
        track
    }

    /// Kineto repeats each of the host's annotations on the streams that it launched work on.
    #[inline(never)]
    fn annotation_copies_track(&mut self, event: &Event) -> TrackIx {
        let (thread, name) = (self.thread(event), Some(self.builder.run.strings.intern("Annotations")));
        let key =
            TrackKey { kind: TrackKind::Thread, name, provenance: Provenance::Sums, ..self.builder.thread_key(thread) };
        self.builder.track(key)
    }

    /// The span of the whole recording, and CUPTI's own work, each of which has a made-up process.
    #[inline(never)]
    fn profiler_track(&mut self, event: &Event) -> TrackIx {
        let track = self.thread_track(event);
        if event.name.raw.starts_with(b"PyTorch Profiler") || self.os_id(event.pid) == OsId::Number(-1) {
            self.builder.run.tracks[track.index()].provenance = Provenance::Sums;
        }
        track
    }
}

/// Once processes have their names: Ascend's summary is no work of its own, and its tasks are not each other's children.
pub(super) fn settle_ascend_tracks(builder: &mut RunBuilder) {
    for index in 0..builder.run.tracks.len() {
        let run = &builder.run;
        match run.tracks[index].process.and_then(|process| run.text(run.processes[process.index()].name)) {
            Some("Overlap Analysis") => builder.run.tracks[index].provenance = Provenance::Sums,
            Some("Ascend Hardware") => builder.keep_unnested(TrackIx(index as u32)),
            _ => {}
        }
    }
}
