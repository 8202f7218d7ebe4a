//! Where a slice is drawn, and which slices are one key press away.

use tracedrop_base::SliceRef;
use tracedrop_model::SliceIx;
use tracedrop_protocol::timeline::{GetNeighbour, LocatedSlice, Neighbour, Toward};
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
