//! The spans of distributed traces as the source of a call tree. A stack follows its parents from service to service.

use tracedrop_base::{Failure, Selection, SliceKind, SliceRef};
use tracedrop_model::spans::{children_of, is_span_track, parent_of, self_time};
use tracedrop_model::{Pace, SliceIx, TrackIx};
use tracedrop_protocol::call_tree::{Frame, Weights};
use tracedrop_trace::{OpenRun, Trace};

use super::CallsBuilder;

/// Adds the selected spans of `run`. One whose parent is not selected is a root, under its own track.
pub async fn add_spans(
    trace: &Trace,
    run: &OpenRun,
    selection: &Selection,
    frames: &[u32],
    calls: &mut CallsBuilder,
    pace: &Pace,
) -> Result<(), Failure> {
    let range = run.own_time(selection.range);
    let tracks = trace.selected_tracks(selection).into_iter();
    let tracks = tracks.filter(|(open, _)| open.run.id == run.id && is_span_track(run, open.track));
    let mut selected = Vec::new();
    for (open, track) in tracks {
        let spans = track.touching(range).filter(|(_, slice)| slice.kind() == SliceKind::Span);
        selected.extend(spans.map(|(index, slice)| (SliceIx { track: open.ix(), index }, slice)));
    }
    selected.sort_unstable_by_key(|&(place, _)| place);
    let is_selected = |place| selected.binary_search_by_key(&place, |&(place, _)| place).is_ok();

    for of_track in selected.chunk_by(|a, b| a.0.track == b.0.track) {
        let (open, mut thread) = (run.track(of_track[0].0.track), None);
        for &(root, slice) in of_track.iter().filter(|&&(place, _)| !parent_of(run, place).is_some_and(is_selected)) {
            let service = || {
                let name = open.track.process.and_then(|process| run.text(run.processes[process.index()].name));
                let detail = (trace.runs().len() > 1).then(|| format!("({})", run.name));
                Frame { name: name.map_or_else(|| run.track_name(open.track).into(), Into::into), detail }
            };
            let mut waiting = vec![(*thread.get_or_insert_with(|| calls.thread(service(), open.id.0)), root, slice)];
            while let Some((parent, place, slice)) = waiting.pop() {
                let (total, own) = (slice.time().overlap(range) as f64, self_time(run, place, range) as f64);
                let origin = (run.slice_id(place) - first_id(run)) as u32;
                let call = calls.call(parent, frames[slice.label.index()], Weights { total, own, count: 1 }, origin)?;
                let children = children_of(run, place).filter(|&(child, _)| is_selected(child));
                waiting.extend(children.map(|(child, slice)| (call, child, slice)));
                pace.spend(16).await;
            }
        }
    }
    Ok(())
}

fn first_id(run: &OpenRun) -> u64 {
    run.slice_id(SliceIx { track: TrackIx(0), index: 0 })
}

/// A call's origin counts through all the slices of its run, as its span need not be on its root's track.
pub fn span_at(trace: &Trace, run: &OpenRun, origin: u32) -> Option<SliceRef> {
    trace.slice_by_id(first_id(run) + u64::from(origin))
}
