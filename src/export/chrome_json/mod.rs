//! Writes a selection as Chrome JSON. Nothing outside it is written: no event, name, stack or metadata.

mod events;
mod flows;
mod samples;
mod writer;

use std::io::{self, Write};

use tracedrop_base::{Selection, TimeRange, TrackKind};
use tracedrop_model::{Pace, Provenance, Slice, ThreadIx, TrackData, TrackIx};
use tracedrop_trace::{OpenRun, OpenTrack, Trace};

use self::writer::Writer;

/// Readers take times as floats, which beyond this no longer hold nanoseconds. Later times are written from a base.
const LARGEST_PLAIN_TIME: u64 = 1_000_000_000_000_000;
const SECOND: i64 = 1_000_000_000;

/// What is selected of one run.
pub struct Crop<'a> {
    pub run: &'a OpenRun,
    /// On the run's own clock.
    range: TimeRange,
    /// Ascending.
    tracks: Vec<TrackIx>,
    /// Whose samples count, ascending. `None` is all.
    threads: Option<Vec<ThreadIx>>,
}

impl<'a> Crop<'a> {
    /// Those that hold anything, of which there is at least one.
    pub fn of_runs(trace: &'a Trace, selection: &Selection) -> io::Result<Vec<Self>> {
        let crops = trace.runs().iter().filter_map(|run| Self::new(run, selection)).filter(|crop| !crop.is_empty());
        let crops: Vec<_> = crops.collect();
        if crops.is_empty() {
            Err(io::Error::other("the selection holds no events that have a time"))
        } else {
            Ok(crops)
        }
    }

    fn new(run: &'a OpenRun, selection: &Selection) -> Option<Self> {
        let whole = run.range?;
        let range = run.own_time(selection.range).clipped(TimeRange::new(whole.start, whole.end + 1));
        let ids = selection.tracks.as_ref().map(|ids| ids.iter().collect::<rustc_hash::FxHashSet<_>>());
        let selected = run.open_tracks().filter(|open| ids.as_ref().is_none_or(|ids| ids.contains(&open.id)));
        let selected: Vec<_> = selected.collect();
        // What is drawn from samples or slices is drawn again when the crop is opened. A schedule has no other form.
        let is_written = |OpenTrack { track, .. }: &&OpenTrack| match track.provenance {
            Provenance::Derived if run.sampled.is_empty() => run.schedule.is_some() || ids.is_some(),
            Provenance::Derived => {
                track.kind == TrackKind::ThreadState || (track.thread.is_none() && track.slices().is_some())
            }
            _ => true,
        };
        let mut threads: Vec<_> = selected.iter().filter_map(|open| open.track.thread).collect();
        threads.sort_unstable();
        let tracks = selected.iter().filter(is_written).map(OpenTrack::ix).collect();
        (range.duration() > 0).then(|| Self { run, range, tracks, threads: ids.is_some().then_some(threads) })
    }

    fn is_empty(&self) -> bool {
        let has_events = |track: &TrackIx| match &self.run.tracks[track.index()].data {
            TrackData::Slices(slices) => slices.touching(self.range).next().is_some(),
            TrackData::Counter(points) => points.get(0).is_some_and(|first| first.ts < self.range.end),
        };
        !self.tracks.iter().any(has_events) && self.samples().next().is_none()
    }

    /// The part of `slice` that is written.
    fn time_of(&self, slice: &Slice) -> Option<TimeRange> {
        let is_within = self.range.contains(slice.start) || self.range.overlap(slice.time()) > 0;
        is_within.then(|| slice.time().clipped(self.range))
    }
}

/// Several runs are put on the clock of the first, as they line up now.
pub async fn write(crops: &[Crop<'_>], output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    pace.set_activity("Writing the events");
    let start = crops[0].range.start;
    let base = if start.unsigned_abs() > LARGEST_PLAIN_TIME { start / SECOND * SECOND } else { 0 };
    let mut writer = Writer::new(output, crops, base, pace);
    writer.begin_list(&format!(r#"{{"displayTimeUnit":"ns","baseTimeNanoseconds":{base},"traceEvents":["#))?;
    let (total, mut done) = (crops.iter().map(|crop| crop.tracks.len() as u64).sum(), 0);
    for crop in crops {
        let anchors = flows::anchors(crop);
        for &track in &crop.tracks {
            pace.set_done(done, total);
            events::write_track(&mut writer, crop, track, &anchors).await?;
            done += 1;
        }
        flows::write(&mut writer, crop).await?;
        samples::name_threads(&mut writer, crop)?;
    }
    samples::write(&mut writer, crops).await?;
    writer.finish()
}
