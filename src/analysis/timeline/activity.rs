//! How much goes on in each bucket of time, over many tracks.

use tracedrop_base::{Buckets, TimeRange, TrackKind};
use tracedrop_model::{Pace, Provenance, TrackData};
use tracedrop_protocol::timeline::Node;
use tracedrop_trace::{OpenTrack, Trace};

use super::buckets::{bucket_of, by_bucket, row_by_bucket};

fn tracks_under(trace: &Trace, node: Option<Node>) -> Vec<OpenTrack<'_>> {
    let of_run = |run| trace.run(run).into_iter().flat_map(|run| run.open_tracks());
    match node {
        None => trace.tracks().filter(|open| !repeats_others(open)).collect(),
        Some(Node::Run(run)) => of_run(run).collect(),
        Some(Node::Process(run, id)) => {
            of_run(run).filter(|open| open.track.process.map(|process| open.run.process_id(process)) == id).collect()
        }
        Some(Node::Track(id)) => trace.track(id).into_iter().collect(),
    }
}

fn repeats_others(open: &OpenTrack) -> bool {
    let has_cpus = open.run.schedule.as_ref().is_some_and(|schedule| !schedule.is_partial && !schedule.cpus.is_empty());
    open.track.provenance == Provenance::Sums || has_cpus && open.track.kind == TrackKind::ThreadState
}

/// Reading slices in order is about this many times faster than a search of a row's bucket.
const SCAN_ADVANTAGE: usize = 16;

/// For each bucket, the slices that start in it or last into it, and its counter points.
pub(super) async fn activity(trace: &Trace, node: Option<Node>, buckets: Buckets, pace: &Pace) -> Vec<u32> {
    // From each bucket to the next, the change in the count.
    let mut changes = vec![0i32; buckets.count as usize + 2];
    // Samples are no slices, and a counter that holds still has no points, so a profile shows its CPU use.
    let profiles = trace.runs().iter().filter(|run| node.is_none() && run.totals().slices == 0);
    let profiles: Vec<_> = profiles.filter_map(|run| Some((run, run.cpu_use()?))).collect();
    for (run, points) in &profiles {
        let own = run.shift().to_own(buckets);
        for bucket in 0..own.count {
            let middle = own.edge(bucket).saturating_add(own.width / 2);
            let point = points.partition_point(|point| point.ts <= middle).checked_sub(1);
            let point = point.filter(|_| run.range.is_some_and(|range| range.contains(middle)));
            let level = point.map_or(0, |point| (points[point].value * 100.0) as i32);
            changes[bucket as usize] += level;
            changes[bucket as usize + 1] -= level;
        }
    }
    let is_counted = |open: &OpenTrack| profiles.iter().all(|(run, _)| run.id != open.run.id);
    for open in tracks_under(trace, node).into_iter().filter(is_counted) {
        if pace.is_due(add_track(&mut changes, open, open.run.shift().to_own(buckets))) {
            pace.pause().await;
        }
    }
    let counts = changes[..buckets.count as usize].iter().scan(0i32, |count, &change| {
        *count = count.wrapping_add(change);
        Some(*count as u32)
    });
    counts.collect()
}

/// Returns the work done. It is a function of its own because WebAssembly is optimised only between calls.
#[inline(never)]
fn add_track(changes: &mut [i32], open: OpenTrack, buckets: Buckets<i64>) -> usize {
    let mut work = 1;
    // Adds `count` items that start in one bucket, of which only one, with this `time`, may last beyond it.
    let mut add = |time: TimeRange, count: usize| {
        let first = bucket_of(buckets, time.start.max(buckets.start)) as usize;
        let last = bucket_of(buckets, (time.end - 1).max(time.start).max(buckets.start)) as usize;
        changes[first] += count as i32;
        changes[first + 1] -= count as i32 - 1;
        changes[last + 1] -= 1;
        work += 1 + count / SCAN_ADVANTAGE;
    };
    match &open.track.data {
        TrackData::Slices(track)
            if track.slices.len() / SCAN_ADVANTAGE / track.rows.len().max(1) < buckets.count as usize =>
        {
            for mut rest in track.pieces_touching(buckets.range()).map(|(_, piece)| piece) {
                while let [first, later @ ..] = rest {
                    // Most slices that follow lie wholly in the bucket where this one starts.
                    let end = buckets.edge(bucket_of(buckets, first.start.max(buckets.start)) + 1);
                    let within = later.iter().position(|slice| slice.end() >= end).unwrap_or(later.len());
                    add(first.time(), 1 + within);
                    rest = &later[within..];
                }
            }
        }
        TrackData::Slices(track) => {
            for indexes in track.rows.iter().flat_map(|row| row_by_bucket(track, row, buckets)) {
                add(track.slices[indexes[indexes.len() - 1] as usize].time(), indexes.len());
            }
        }
        TrackData::Counter(points) => {
            let groups = by_bucket(points.len(), buckets, |place| points[place].ts);
            for (ts, count) in
                groups.map(|places| (points[places.start].ts, places.len())).filter(|&(ts, _)| ts >= buckets.start)
            {
                add(TimeRange::new(ts, ts), count);
            }
        }
    }
    work
}
