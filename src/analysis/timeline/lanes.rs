//! The lanes that the timeline has on screen, each reduced to its buckets.

use tracedrop_base::{Buckets, Failure, TrackId};
use tracedrop_model::{Pace, SliceTrack};
use tracedrop_protocol::timeline::{GetLanes, Lane, LaneData, Lanes, Misses, Piece};
use tracedrop_trace::{OpenTrack, Trace};

use super::activity::activity;
use super::buckets::row_by_bucket;
use super::counters::steps;
use super::search::Hits;
use super::stacks::stack;
use super::styles::Styles;

/// A slice that spans fewer buckets has no room for a label.
const LABELLED_FROM: i64 = 8;

pub async fn lanes(trace: &Trace, request: &GetLanes, pace: &Pace) -> Result<Lanes, Failure> {
    let buckets = request.buckets;
    let search = match &request.search {
        None | Some((_, Misses::Keep)) => None,
        Some((search, misses)) => Some((Hits::of(trace, search, pace).await?, *misses)),
    };
    let search = search.as_ref().map(|(hits, misses)| (&**hits, *misses));
    let mut styles = Styles::new(&request.coloring);
    let mut lanes = Vec::new();
    for &lane in &request.lanes {
        let data = match lane {
            Lane::Row(track, row) => row_data(trace, track, row, buckets, search, &mut styles),
            Lane::Counter(track) => counter_data(trace, track, buckets),
            Lane::Stack(bottom) => {
                let tracks = request.stacks.iter().find(|tracks| tracks.first() == Some(&bottom));
                stack(trace, tracks.map_or(&[], Vec::as_slice), buckets, pace).await
            }
            Lane::Activity(node) => Some(LaneData::Activity(activity(trace, node, buckets, pace).await)),
        };
        lanes.extend(data.map(|data| (lane, data)));
        pace.breathe().await;
    }
    Ok(Lanes { buckets, lanes, labels: styles.labels })
}

fn counter_data(trace: &Trace, track: TrackId, buckets: Buckets) -> Option<LaneData> {
    let open = trace.track(track)?;
    let end = open.run.shift().to_session(open.run.range?.end);
    Some(LaneData::Counter { steps: steps(trace, open, open.track.points()?, buckets), end })
}

fn row_data(
    trace: &Trace,
    track: TrackId,
    row: u32,
    buckets: Buckets,
    search: Option<(&Hits, Misses)>,
    styles: &mut Styles,
) -> Option<LaneData> {
    let open = trace.track(track)?;
    let slices = open.track.slices()?;
    let all = slices.rows.get(row as usize)?;
    let mut reduce = |row: &[u32]| pieces(open, slices, row, buckets, styles);
    // The hits are reduced apart from the rest, so that one among thousands still colours its pixel.
    Some(match search {
        None => LaneData::Row { pieces: reduce(all), dimmed: Vec::new() },
        Some((hits, misses)) => LaneData::Row {
            pieces: reduce(&hits.in_row(track, row, all)),
            dimmed: if misses == Misses::Dim { reduce(all) } else { Vec::new() },
        },
    })
}

fn pieces(open: OpenTrack, track: &SliceTrack, row: &[u32], buckets: Buckets, styles: &mut Styles) -> Vec<Piece> {
    let shift = open.run.shift();
    let pieces = row_by_bucket(track, row, shift.to_own(buckets)).map(|indexes| {
        let index = indexes[indexes.len() - 1];
        let slice = &track.slices[index as usize];
        // At the finest resolution a bucket can be wider than a pixel.
        let is_labelled = buckets.width == 1 || slice.dur / LABELLED_FROM >= buckets.width;
        Piece {
            index,
            start: shift.to_session(slice.start),
            dur: slice.dur,
            kind: slice.kind(),
            paint: styles.paint(open.run, slice),
            label: is_labelled.then(|| styles.label(open.run, slice)),
            count: indexes.len() as u32,
            lead: slice.start - track.slices[indexes[0] as usize].start,
        }
    });
    pieces.collect()
}
