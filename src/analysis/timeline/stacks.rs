//! Counters on top of each other. Their peaks need not coincide, so they are added up first and reduced afterwards.

use tracedrop_base::{Buckets, SessionRange, SessionTime, Shift, TrackId};
use tracedrop_model::{Column, Pace, Point, gallop};
use tracedrop_protocol::timeline::{LaneData, Step};
use tracedrop_trace::{Footprint, Inputs, Trace};

use super::buckets::by_bucket;
use super::counters::{Extremes, blocks_of, extremes, find};

/// One counter, read in session time.
struct Layer<'a> {
    points: &'a Column<Point>,
    shift: Shift,
    end: SessionTime,
    /// How many points lie at or before the moment that was read last.
    passed: usize,
}

impl<'a> Layer<'a> {
    fn new(trace: &'a Trace, track: TrackId) -> Option<Self> {
        let open = trace.track(track)?;
        let shift = open.run.shift();
        Some(Self { points: open.track.points()?, shift, end: shift.to_session(open.run.range?.end), passed: 0 })
    }

    /// For times that do not descend. A gap adds nothing.
    fn value_at(&mut self, ts: SessionTime) -> f64 {
        self.passed =
            gallop(self.passed..self.points.len(), |place| self.shift.to_session(self.points[place].ts) <= ts);
        let value = self.passed.checked_sub(1).map(|place| self.points[place].value);
        value.filter(|value| value.is_finite() && ts <= self.end).unwrap_or(0.0)
    }

    /// When its value may change next, after it was read at `ts`.
    fn change_after(&self, ts: SessionTime) -> Option<SessionTime> {
        self.points
            .get(self.passed)
            .map(|point| self.shift.to_session(point.ts))
            .or((ts <= self.end).then(|| self.end + 1))
    }
}

/// A stack's counters may be on several clocks, so its total is kept on a clock that is the shared axis itself.
const TOTAL: Shift = Shift::NONE;

/// The height of a whole stack, at each moment that it may change.
struct Total {
    points: Column<Point>,
    blocks: Vec<Extremes>,
    range: Extremes,
}

impl Footprint for Total {
    fn bytes(&self) -> usize {
        self.points.bytes() + self.blocks.bytes()
    }
}

impl Total {
    async fn new(mut layers: Vec<Layer<'_>>, end: SessionTime, pace: &Pace) -> Self {
        let (mut points, mut range, mut ts) = (Column::default(), (0f64, 0f64), SessionRange::ALL.start);
        while let Some(next) = layers.iter().filter_map(|layer| layer.change_after(ts)).min().filter(|&ts| ts <= end) {
            let mut value = 0.0;
            for layer in &mut layers {
                value += layer.value_at(next);
                range = (range.0.min(value), range.1.max(value));
            }
            ts = next;
            points.push(Point { ts: TOTAL.to_own(ts), value });
            if pace.is_due(layers.len()) {
                pace.pause().await;
            }
        }
        Self { blocks: blocks_of(&points), points, range }
    }
}

pub(super) async fn stack(trace: &Trace, tracks: &[TrackId], buckets: Buckets, pace: &Pace) -> Option<LaneData> {
    let open = || tracks.iter().map(|&track| Layer::new(trace, track)).collect::<Option<Vec<_>>>();
    let mut layers = open()?;
    let end = layers.iter().map(|layer| layer.end).max()?;
    let total = trace.cache.get(tracks.to_vec(), Inputs::SHIFTS, Total::new(open()?, end, pace)).await;

    let Total { points, blocks, range } = &*total;
    let mut levels = vec![Vec::new(); layers.len()];
    for places in by_bucket(points.len(), TOTAL.to_own(buckets), |place| points[place].ts) {
        let (low, high) = extremes(points, blocks, places.clone());
        let [trough, peak] = [low, high].map(|value| find(points, blocks, places.start, value).ts);
        let (moments, mut sums) = ([trough.min(peak), trough.max(peak), points[places.end - 1].ts], [0.0; 3]);
        for (layer, steps) in layers.iter_mut().zip(&mut levels) {
            sums.iter_mut().zip(moments).for_each(|(sum, ts)| *sum += layer.value_at(TOTAL.to_session(ts)));
            let [one, other, last] = sums;
            steps.push(Step {
                ts: TOTAL.to_session(points[places.start].ts),
                low: one.min(other),
                high: one.max(other),
                last,
            });
        }
    }
    Some(LaneData::Stack { levels, end, range: *range })
}
