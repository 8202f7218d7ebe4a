//! Where a slice is drawn, and which slices are one key press away.

use std::collections::BTreeSet;

use tracedrop_base::SliceRef;
use tracedrop_model::{Pace, SliceIx};
use tracedrop_protocol::timeline::{FlowEnds, GetNeighbour, LocatedSlice, Neighbour, SomeSlices, Toward};
use tracedrop_trace::Trace;

use super::styles::display_name;

pub fn locate(trace: &Trace, slice: SliceRef) -> Option<LocatedSlice> {
    let (open, found) = trace.slice(slice)?;
    let run = open.run;
    Some(LocatedSlice {
        slice,
        run: run.id,
        row: open.track.slices()?.row_of(slice.index)?,
        time: run.shift().to_session(found.time()),
        kind: found.kind(),
        name: display_name(run, found.label),
        category: run.text(run.labels[found.label].category).map(str::to_owned),
    })
}

/// The slices that the arrows of `slice` come from and lead to.
pub async fn flow_ends(trace: &Trace, slice: SliceRef, pace: &Pace) -> FlowEnds {
    const MOST_LISTED: usize = 5;
    let Some(open) = trace.track(slice.track) else { return FlowEnds::default() };
    let (run, here) = (open.run, SliceIx { track: open.ix(), index: slice.index });
    let (mut sources, mut targets) = (BTreeSet::new(), BTreeSet::new());
    let by_start = |end: SliceIx| (trace.slice(run.slice_ref(end)).map(|(_, slice)| slice.start), run.slice_ref(end));
    for flows in run.flows.pieces(0..run.flows.len()) {
        sources
            .extend(flows.iter().filter(|flow| flow.to == here && flow.from != here).map(|flow| by_start(flow.from)));
        targets.extend(flows.iter().filter(|flow| flow.from == here && flow.to != here).map(|flow| by_start(flow.to)));
        pace.breathe().await;
    }
    let [sources, targets] = [sources, targets].map(|ends| SomeSlices {
        listed: ends.iter().take(MOST_LISTED).filter_map(|&(_, end)| locate(trace, end)).collect(),
        left_out: ends.len().saturating_sub(MOST_LISTED) as u64,
    });
    FlowEnds { sources, targets }
}

pub fn neighbour(trace: &Trace, request: &GetNeighbour) -> Option<Neighbour> {
    let (open, slice) = trace.slice(request.slice)?;
    let (track, index) = (open.track.slices()?, request.slice.index);
    let along_row = |step| {
        let row = &track.rows[track.row_of(index)? as usize];
        row.get(row.binary_search(&index).ok()?.checked_add_signed(step)?).copied()
    };
    let index = match request.toward {
        Toward::Parent => slice.parent(),
        Toward::FirstChild => track.children(index).next().map(|(index, _)| index),
        Toward::Previous => along_row(-1),
        Toward::Next => along_row(1),
        Toward::FlowSource | Toward::FlowTarget => {
            let here = SliceIx { track: open.ix(), index };
            let ends = open.run.flows.iter().map(|flow| match request.toward {
                Toward::FlowSource => (flow.to, flow.from, flow.chain),
                _ => (flow.from, flow.to, flow.chain),
            });
            let leaving = ends.filter(|&(near, far, _)| near == here && far != here);
            let (_, far, chain) = leaving.min_by_key(|&(.., chain)| Some(chain) != request.chain)?;
            return Some(Neighbour { slice: open.run.slice_ref(far), chain: Some(chain) });
        }
    };
    Some(Neighbour { slice: SliceRef { track: open.id, index: index? }, chain: None })
}
