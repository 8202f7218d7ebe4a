//! The arrows that have both ends in a crop.

use std::fmt;
use std::io;

use rustc_hash::FxHashMap;
use tracedrop_base::{RunId, TimeRange, TrackKind};
use tracedrop_model::{Flow, SliceIx};

use super::Crop;
use super::events::write_label;
use super::writer::Writer;

/// Flow events find slices only on threads, so an arrow with an end on an async track is written on its slices.
pub type Anchors = FxHashMap<SliceIx, Anchor>;

pub struct Anchor {
    run: RunId,
    chain: u32,
    enters: bool,
    leaves: bool,
}

impl fmt::Display for Anchor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { run: RunId(run), chain, enters, leaves } = self;
        write!(formatter, r#""bind_id":"0x1{run:06x}{chain:08x}","flow_in":{enters},"flow_out":{leaves}"#)
    }
}

impl Crop<'_> {
    fn time_at(&self, at: SliceIx) -> Option<TimeRange> {
        self.tracks.binary_search(&at.track).ok()?;
        self.time_of(self.run.tracks[at.track.index()].slices()?.get(at.index)?)
    }

    fn flows(&self, are_anchored: bool) -> impl Iterator<Item = &Flow> {
        let is_async = |at: SliceIx| self.run.tracks[at.track.index()].kind == TrackKind::Async;
        let within = self.run.flows.iter().filter(|flow| self.time_at(flow.from).and(self.time_at(flow.to)).is_some());
        within.filter(move |flow| (is_async(flow.from) || is_async(flow.to)) == are_anchored)
    }

    /// The first time from `earliest` on at which a reader finds this slice and none inside it, if there is one.
    fn moment_of(&self, at: SliceIx, earliest: i64) -> i64 {
        let time = self.time_at(at).unwrap_or_default();
        let first = earliest.clamp(time.start, time.end);
        let children = self.run.tracks[at.track.index()].slices().into_iter().flat_map(|all| all.children(at.index));
        let mut moment = first;
        for (_, child) in children {
            if child.start > moment {
                break;
            }
            moment = moment.max(child.end() + 1);
        }
        if moment <= time.end { moment } else { first }
    }
}

pub fn anchors(crop: &Crop) -> Anchors {
    let mut anchors = Anchors::default();
    for flow in crop.flows(true) {
        let unused = || Anchor { run: crop.run.id, chain: flow.chain, enters: false, leaves: false };
        let from = anchors.entry(flow.from).or_insert_with(unused);
        from.leaves = true;
        let chain = from.chain;
        let to = anchors.entry(flow.to).or_insert_with(|| Anchor { chain, ..unused() });
        to.enters |= to.chain == chain;
    }
    anchors
}

pub async fn write(writer: &mut Writer<'_>, crop: &Crop<'_>) -> io::Result<()> {
    let mut flows = crop.flows(false).peekable();
    while let Some(mut flow) = flows.next() {
        let (id, label, mut moment) = (writer.new_id(), flow.label, i64::MIN);
        let mut point = async |phase: char, at: SliceIx| {
            let ids = writer.track(crop.run, at.track)?;
            moment = crop.moment_of(at, moment);
            writer.formatted(format_args!(r#""ph":"{phase}","id":{id},"bp":"e""#)).at(crop.run, moment, &ids);
            write_label(writer, crop.run, label);
            writer.end().await
        };
        point('s', flow.from).await?;
        while let Some(next) = flows.next_if(|next| (next.chain, next.from) == (flow.chain, flow.to)) {
            point('t', flow.to).await?;
            flow = next;
        }
        point('f', flow.to).await?;
    }
    Ok(())
}
