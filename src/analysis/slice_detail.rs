//! One slice in full, and how it compares with the others of its name.

use tracedrop_base::{Selection, SliceKind, SliceRef};
use tracedrop_json::Value;
use tracedrop_model::spans::{is_span_track, parent_of, self_time};
use tracedrop_model::{Covered, Pace, Run, SliceIx};
use tracedrop_protocol::slice::{SliceDetail, SliceRank};
use tracedrop_trace::Trace;

use crate::arguments;
use crate::distribution::percentile;
use crate::names::Names;

pub fn slice_detail(trace: &Trace, place: SliceRef) -> Option<SliceDetail> {
    let (open, slice) = trace.slice(place)?;
    let (run, track) = (open.run, open.track.slices()?);
    let (label, args) = (run.labels[slice.label], run.args.read(slice.args));
    let in_run = SliceIx { track: open.ix(), index: place.index };
    let own = || {
        if is_span_track(run, open.track) {
            return self_time(run, in_run, slice.time());
        }
        let mut covered = Covered::default();
        slice.dur - track.children(place.index).map(|(_, child)| covered.add(child.time())).sum::<i64>()
    };
    let parent = parent_of(run, in_run).map(|parent| run.slice_ref(parent));
    let named = |place| Some((place, run.name_of(trace.slice(place)?.1.label).into()));
    Some(SliceDetail {
        name: run.name_of(slice.label).into(),
        detail: run.text(label.detail).map(Into::into),
        category: run.text(label.category).filter(|text| !text.is_empty()).map(Into::into),
        kind: slice.kind(),
        start: run.shift().to_session(slice.start),
        raw_start: slice.start,
        durations: (slice.kind() == SliceKind::Span).then(|| (slice.dur, own())),
        id: open.track.is_in_tables().then(|| open.first_slice_id + u64::from(place.index)),
        parent: parent.and_then(named),
        arguments: arguments::page(args.value(), 0),
        stacks: stacks(run, args.value()),
    })
}

fn stacks(run: &Run, args: Value) -> Vec<(String, Vec<String>)> {
    let stack = |id: &str, list: &str| -> Vec<String> {
        if let Some(id) = args.get(id) {
            return run.stack_from(&id.text()).into_iter().map(Into::into).collect();
        }
        // A stack that is written out starts at its root.
        let mut frames: Vec<_> =
            args.get(list).into_iter().flat_map(Value::items).map(|frame| frame.text().into()).collect();
        frames.reverse();
        frames
    };
    let found = [("Call stack", stack("sf", "stack")), ("Call stack at the end", stack("esf", "estack"))];
    found.into_iter().filter(|(_, frames)| !frames.is_empty()).map(|(title, frames)| (title.into(), frames)).collect()
}

pub async fn slice_rank(trace: &Trace, place: SliceRef, pace: &Pace) -> Option<SliceRank> {
    let (own_track, own) = trace.slice(place).filter(|(_, slice)| slice.kind() == SliceKind::Span)?;
    let names = Names::of(trace, pace).await;
    let name = names.numbers(own_track.run.id)[own.label.index()];
    let mut tracks = trace.selected_tracks(&Selection::default());
    if tracks.iter().all(|(open, _)| open.id != place.track) {
        tracks = vec![(own_track, own_track.track.slices()?)];
    }
    let (mut durations, mut longest) = (Vec::new(), (place, own.dur));
    for (open, track) in tracks {
        let numbers = names.numbers(open.run.id);
        for (index, slice) in (0..).zip(track.slices.iter()) {
            if numbers[slice.label.index()] == name && slice.kind() == SliceKind::Span {
                durations.push(slice.dur);
                if slice.dur > longest.1 {
                    longest = (SliceRef { track: open.id, index }, slice.dur);
                }
            }
            if pace.is_due(1) {
                pace.pause().await;
            }
        }
    }
    Some(SliceRank {
        count: durations.len() as u64,
        longer: durations.iter().filter(|&&dur| dur > own.dur).count() as u64,
        median: percentile(&mut durations, 0.5)?,
        longest,
    })
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{any_events, measured, seeded, trace_of};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn times_and_ranks_agree_with_a_plain_count(events in any_events()) {
            let trace = trace_of(&events);
            let all = measured(&trace, &Selection::default());
            for slice in &all {
                let is_span = slice.kind == SliceKind::Span;
                prop_assert_eq!(slice_detail(&trace, slice.slice).unwrap().durations, is_span.then_some((slice.wall, slice.own)));
                let peers = all.iter().filter(|peer| peer.kind == SliceKind::Span && peer.stack.last() == slice.stack.last());
                let walls: Vec<_> = peers.map(|peer| peer.wall).collect();
                let longer = walls.iter().filter(|&&wall| wall > slice.wall).count() as u64;
                let rank = block_on(slice_rank(&trace, slice.slice, &Pace::uninterrupted()));
                let expected = is_span.then(|| (walls.len() as u64, longer, *walls.iter().max().unwrap()));
                prop_assert_eq!(rank.map(|rank| (rank.count, rank.longer, rank.longest.1)), expected);
            }
        }
    }
}
