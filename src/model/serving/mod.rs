//! The vocabulary of msServiceProfiler's captures of LLM servers, in all their generations, and of [`benchmark`] results.

pub mod benchmark;
mod ids;

pub use self::ids::{LINK, RecentLists, RequestIds, members};
use crate::{OsId, Provenance, Run, Slice, SliceIx, Track, TrackIx};

/// The [`crate::Source::format`] of the collector's own files.
pub const RAW_FORMAT: &str = "serving-raw";
/// The key in [`Run::metadata`] of the size of the KV cache.
pub const KV_BLOCKS: &str = "KV-cache blocks";

/// What a slice means for the requests that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Arrival,
    /// Tokenising, which may state the prompt's length.
    Encode,
    Enqueue,
    Dequeue,
    /// The scheduler forms a batch.
    Schedule,
    /// The scheduler has a batch run.
    Execute,
    /// One worker's pass through the model.
    Forward,
    /// The front end has a token of each request.
    Token,
    /// A request leaves the running state because its step is over.
    StepOver,
    /// A change of state whose name does not say which.
    StateChange,
    /// The last token is out.
    DecodeEnd,
    Response,
}

impl Event {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "httpReq" => Self::Arrival,
            "encode" | "tokenize" | "recvReq" | "processReq" => Self::Encode,
            "Enqueue" | "ReqEnQueue" => Self::Enqueue,
            "Dequeue" | "ReqDeQueue" => Self::Dequeue,
            "BatchSchedule" | "batchFrameworkProcessing" => Self::Schedule,
            "modelExec" | "Execute" => Self::Execute,
            "forward" => Self::Forward,
            "detokenize" | "decode" | "sendResponse" => Self::Token,
            "PENDING" | "END" => Self::StepOver,
            "ReqState" => Self::StateChange,
            "DecodeEnd" => Self::DecodeEnd,
            "httpRes" => Self::Response,
            _ => return None,
        })
    }
}

/// The part of a track's name before the thread's id: `Execute` of `Execute(41500)`.
pub fn domain(track_name: &str) -> &str {
    track_name.split('(').next().unwrap_or_default()
}

/// No file says that it is a capture, so this goes by its tracks, which have names for ids, and its events.
pub fn is_capture(run: &Run) -> bool {
    let is_known = |domain| {
        matches!(domain, "Request" | "http" | "Engine" | "Schedule" | "ModelExecute")
            || matches!(Event::named(domain), Some(Event::Arrival | Event::Schedule | Event::Execute))
    };
    let names = ["httpReq", "batchFrameworkProcessing", "BatchSchedule", "modelExec", "forward"];
    names.iter().any(|name| run.strings.find(name).is_some())
        && run.threads.iter().any(|thread| matches!(thread.tid, OsId::Text(tid) if is_known(domain(&run.strings[tid]))))
}

/// Whether the run has an LLM server's requests, from any source.
pub fn has_requests(run: &Run) -> bool {
    is_capture(run) || has_request_spans(run) || benchmark::is_benchmark(run)
}

pub fn has_request_spans(run: &Run) -> bool {
    run.strings.find(crate::spans::LLM_REQUEST).is_some() && crate::spans::has_spans(run)
}

/// Whether a track counts the KV cache's free blocks, and is to be believed.
pub fn is_kv_counter(run: &Run, track: &Track) -> bool {
    let name = run.text(track.name).unwrap_or_default();
    track.points().is_some()
        && track.provenance != Provenance::Superseded
        && ["KVCache", "Schedule.KVCache", "deviceKvCache"].iter().any(|start| name.starts_with(start))
}

/// The server's `wanted` slices by start, which is also about the order that their arguments are stored in. Embedded
/// system traces, whose threads have numbers, are left out.
pub fn slices_by_time(run: &Run, wanted: impl Fn(&Slice) -> bool) -> Vec<(SliceIx, Slice)> {
    let is_named = |track: &Track| track.thread.is_some_and(|ix| matches!(run.threads[ix.index()].tid, OsId::Text(_)));
    let mut found = Vec::new();
    for (track, data) in (0..).map(TrackIx).zip(&run.tracks).filter(|(_, track)| is_named(track)) {
        let slices = (0..).zip(data.slices().into_iter().flat_map(|track| track.slices.iter()));
        found
            .extend(slices.filter(|(_, slice)| wanted(slice)).map(|(index, slice)| (SliceIx { track, index }, *slice)));
    }
    found.sort_by_key(|(_, slice)| slice.start);
    found
}
