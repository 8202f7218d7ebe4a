//! Lays out spans, which name their parents. Requests that run side by side must not nest just because their times do.

use std::cmp::Reverse;

use super::nesting::{Frame, Interval, Nesting};
use super::rows::RowEnds;
use crate::spans::{PARENT_FLOW, SpanIds, kinships};
use crate::{ArgsId, Flow, Label, LabelId, Pace, Run, SliceIx, TrackData, TrackIx};

#[derive(Clone, Copy)]
pub struct Span {
    pub ids: SpanIds,
    pub track: TrackIx,
    pub start: i64,
    pub dur: i64,
    pub label: LabelId,
    pub args: ArgsId,
}

impl Span {
    fn interval(&self) -> Interval {
        Interval { start: self.start, dur: self.dur, label: self.label, args: self.args }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    index: u32,
    band: u32,
    row: u32,
}

/// Fills the empty tracks of a finished run that has no flows. `spans` are sorted by their ids.
pub async fn place_spans(run: &mut Run, spans: &[Span], pace: &Pace) {
    let kinships = kinships(spans, |span| span.ids);
    pace.breathe().await;
    let order = (0_u32..).zip(spans).zip(&kinships);
    let mut order: Vec<_> = order
        .map(|((number, span), kinship)| (span.track, span.start, Reverse(span.dur), kinship.depth, number))
        .collect();
    order.sort_unstable();

    let (mut places, mut links) = (vec![Place::default(); spans.len()], Vec::new());
    for of_track in order.chunk_by(|a, b| a.0 == b.0) {
        let mut nesting = Nesting::new(Frame { offset: 0, last: i64::MAX }, of_track.len());
        let mut bands = RowEnds::default();
        for (index, &(.., number)) in (0..).zip(of_track) {
            let (span, parent) = (&spans[number as usize], kinships[number as usize].parent);
            let interval = span.interval();
            let holder = parent.filter(|&parent| {
                let parent = &spans[parent as usize];
                parent.track == span.track && parent.start <= span.start && interval.is_within(parent.interval().end())
            });
            let holder = holder.map(|holder| places[holder as usize]);
            let band =
                holder.map_or_else(|| bands.occupy(0, span.start, interval.end()), |holder| holder.band as usize);
            let row = nesting.add_under(interval, band, holder.map(|holder| (holder.index, holder.row as usize)));
            places[number as usize] = Place { index, band: band as u32, row: row as u32 };
            links.extend(parent.filter(|_| holder.is_none()).map(|parent| [parent, number]));
            pace.spend(1).await;
        }
        run.tracks[of_track[0].0.index()].data = TrackData::Slices(nesting.finish().into());
    }

    let label = run.labels.intern(Label::named(run.strings.intern(PARENT_FLOW)));
    for (chain, link) in (0..).zip(links) {
        let [from, to] =
            link.map(|number| SliceIx { track: spans[number as usize].track, index: places[number as usize].index });
        run.flows.push(Flow { from, to, label, chain });
    }
}
