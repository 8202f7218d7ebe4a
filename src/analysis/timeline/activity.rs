//! How much goes on in each bucket of time, over many tracks.

use tracedrop_model::{OpenTrack, Pace, Provenance, Trace, TrackData};
use tracedrop_protocol::Buckets;
use tracedrop_protocol::timeline::Node;

use super::buckets::{bucket_of, by_bucket, row_by_bucket};

fn tracks_under(trace: &Trace, node: Option<Node>) -> Vec<OpenTrack<'_>> {
    let of_run = |run| trace.run(run).into_iter().flat_map(|run| run.open_tracks());
    match node {
        None => trace.tracks().filter(|open| open.track.provenance != Provenance::Sums).collect(),
        Some(Node::Run(run)) => of_run(run).collect(),
        Some(Node::Process(run, id)) => {
            of_run(run).filter(|open| open.track.process.map(|process| open.run.process_id(process)) == id).collect()
        }
        Some(Node::Track(id)) => trace.track(id).into_iter().collect(),
    }
}

/// For each bucket, the slices that start in it or last into it, and its counter points.
pub(super) async fn activity(trace: &Trace, node: Option<Node>, buckets: Buckets, pace: &Pace) -> Vec<u32> {
    let mut starting = vec![0u32; buckets.count as usize];
    // The change, at each bucket, in the number of slices that last into it from an earlier one.
    let mut lasting = vec![0i32; buckets.count as usize + 2];
    for open in tracks_under(trace, node) {
        let buckets = buckets.shifted(-open.run.shift());
        let mut work = 1;
        // Returns the first bucket after the one in which the items start.
        let mut add = |start: i64, count: usize| {
            work += 4;
            (start >= buckets.start).then(|| bucket_of(buckets, start) as usize).map_or(0, |bucket| {
                starting[bucket] += count as u32;
                bucket + 1
            })
        };
        match &open.track.data {
            TrackData::Slices(track) => {
                for indexes in track.rows.iter().flat_map(|row| row_by_bucket(track, row, buckets)) {
                    let last = &track.slices[indexes[indexes.len() - 1] as usize];
                    let next = add(last.start, indexes.len());
                    if last.end() > buckets.edge(next as u32) {
                        lasting[next] += 1;
                        lasting[bucket_of(buckets, last.end() - 1) as usize + 1] -= 1;
                    }
                }
            }
            TrackData::Counter(points) => {
                for places in by_bucket(points.len(), buckets, |place| points[place].ts) {
                    add(points[places.start].ts, places.len());
                }
            }
        }
        if pace.is_due(work) {
            pace.pause().await;
        }
    }
    let mut open = 0;
    for (count, change) in starting.iter_mut().zip(lasting) {
        open += change;
        *count += open as u32;
    }
    starting
}
