//! The time in view, and its mapping to pixels.

use serde::{Deserialize, Serialize};
use tracedrop_base::{Buckets, SessionRange, SessionTime};

const SHORTEST_SPAN: f64 = 1.0;
/// What is fetched is aligned to this many buckets, so that a short pan asks for the same again.
const TILE: i64 = 192;

/// The start is whole nanoseconds and a fraction, as a float alone cannot tell nanoseconds apart after 104 days.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    start: SessionTime,
    fraction: f64,
    span: f64,
}

impl Viewport {
    /// `range`, with `margin` times its length on each side.
    pub fn around(range: SessionRange, margin: f64) -> Self {
        let length = (range.duration() as f64).max(SHORTEST_SPAN);
        Self { start: range.start, fraction: 0.0, span: length * (1.0 + 2.0 * margin) }.moved(-length * margin)
    }

    /// All of `range`, and enough more that what lies on its ends shows.
    pub fn whole(range: SessionRange) -> Self {
        Self::around(range, 0.005)
    }

    /// Nanoseconds from edge to edge.
    pub fn span(self) -> f64 {
        self.span
    }

    pub fn range(self) -> SessionRange {
        SessionRange::new(self.start, self.start + (self.fraction + self.span).ceil() as i64)
    }

    /// Where `ts` is: 0 at the left edge and 1 at the right.
    pub fn share(self, ts: SessionTime) -> f64 {
        ((ts - self.start) as f64 - self.fraction) / self.span
    }

    pub fn time_at(self, share: f64) -> SessionTime {
        self.start + (self.fraction + share * self.span).round() as i64
    }

    fn moved(self, nanoseconds: f64) -> Self {
        let offset = self.fraction + nanoseconds;
        Self { start: self.start + offset.floor() as i64, fraction: offset - offset.floor(), ..self }
    }

    pub fn shifted(self, nanoseconds: i64) -> Self {
        Self { start: self.start + nanoseconds, ..self }
    }

    /// Moves by a share of the span.
    pub fn panned(self, share: f64) -> Self {
        self.moved(share * self.span)
    }

    /// Multiplies the span by `factor`, and keeps the time at the share `anchor` in place.
    pub fn zoomed(self, factor: f64, anchor: f64) -> Self {
        let span = (self.span * factor).max(SHORTEST_SPAN);
        Self { span, ..self.moved((self.span - span) * anchor) }
    }

    /// The nearest viewport that shows no more than all of `range`.
    pub fn within(self, range: SessionRange) -> Self {
        let whole = Self::whole(range);
        if self.span >= whole.span || (self.start, self.fraction) < (whole.start, whole.fraction) {
            return Self { span: self.span.min(whole.span), ..whole };
        }
        // Measured from the end, so that it is exact there however long the range is.
        let margin = (whole.span - range.duration() as f64) / 2.0;
        let excess = (self.start - range.end) as f64 + self.fraction + self.span - margin;
        self.moved(-excess.max(0.0))
    }

    /// The least change that shows `time` at a size that can be seen.
    pub fn showing(self, time: SessionRange) -> Self {
        let (left, right) = (self.share(time.start), self.share(time.end));
        if time.duration() > 0 && right - left < 0.002 {
            Self::around(time, 10.0)
        } else if left >= 0.0 && right <= 1.0 {
            self
        } else if right - left > 0.9 {
            Self::around(time, 0.1)
        } else {
            self.shifted(time.start - self.start).moved(time.duration() as f64 / 2.0 - self.span / 2.0)
        }
    }
}

/// A viewport across so many pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub viewport: Viewport,
    pub width: f64,
}

impl Scale {
    #[inline]
    pub fn x(self, ts: SessionTime) -> f64 {
        self.viewport.share(ts) * self.width
    }

    /// The left and right of `range`, no further than just off screen.
    pub fn extent(self, range: SessionRange) -> (f64, f64) {
        let near = |ts| self.x(ts).clamp(-8.0, self.width + 8.0);
        (near(range.start), near(range.end))
    }

    pub fn time_at(self, x: f64) -> SessionTime {
        self.viewport.time_at(x / self.width)
    }

    /// Buckets of one to two pixels that reach beyond both edges. Their width is a power of two and their edges are its
    /// multiples, so a slice stays in its bucket while the view moves, and nothing shimmers.
    pub fn buckets(self) -> Buckets {
        let width = 1i64 << ((2.0 * self.viewport.span / self.width.max(1.0)) as i64).max(1).ilog2().min(54);
        let (range, tile) = (self.viewport.range(), width * TILE);
        let (first, last) = (range.start.0.div_euclid(tile) - 1, range.end.0.div_euclid(tile) + 2);
        let first = first.max(i64::MIN / tile);
        Buckets { start: SessionTime(first * tile), width, count: ((last - first) * TILE) as u32 }
    }
}

/// The viewports that undo returns to.
#[derive(Clone, Debug, Default)]
pub struct ZoomHistory {
    earlier: Vec<Viewport>,
    last_glide_ms: Option<f64>,
}

impl ZoomHistory {
    const PAUSE_MS: f64 = 500.0;

    /// Call before a change that is made at once.
    pub fn jump(&mut self, from: Viewport) {
        self.earlier.push(from);
        self.last_glide_ms = None;
    }

    /// Call before each small step of a wheel or a held key. Steps with no pause between are undone together.
    pub fn glide(&mut self, from: Viewport, now_ms: f64) {
        if self.last_glide_ms.replace(now_ms).is_none_or(|last| now_ms - last > Self::PAUSE_MS) {
            self.earlier.push(from);
        }
    }

    pub fn undo(&mut self) -> Option<Viewport> {
        self.last_glide_ms = None;
        self.earlier.pop()
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const EPOCH: i64 = 1_700_000_000_000_000_000;

    fn between(start: i64, end: i64) -> SessionRange {
        SessionRange::new(SessionTime(start), SessionTime(end))
    }

    #[test]
    fn nanoseconds_stay_apart_decades_from_zero() {
        let all = between(0, EPOCH + 100);
        let viewport = Viewport::around(between(EPOCH, EPOCH + 4), 0.0).within(all).zoomed(0.5, 0.5).within(all);
        let scale = Scale { viewport, width: 1000.0 };
        assert_eq!([1, 2, 3].map(|offset| scale.x(SessionTime(EPOCH + offset))), [0.0, 500.0, 1000.0]);
        assert_eq!(viewport.zoomed(1e-9, 0.0).span(), 1.0);
    }

    #[test]
    fn the_view_stops_at_the_ends() {
        let (all, view) = (between(0, 1000), Viewport::around(between(100, 200), 0.0));
        assert_eq!(view.panned(-9.0).within(all).range(), between(-5, 95));
        assert_eq!(view.panned(99.0).within(all).time_at(1.0), SessionTime(1005));
        assert_eq!(view.zoomed(99.0, 0.3).within(all), Viewport::whole(all));
    }

    #[test]
    fn showing_changes_only_what_it_must() {
        let view = Viewport::around(between(0, 10_000), 0.0);
        assert_eq!(view.showing(between(100, 600)), view);
        assert_eq!(view.showing(between(20_000, 21_000)).range(), between(15_500, 25_500));
        assert_eq!(view.showing(between(500, 502)).range(), between(480, 522));
    }

    #[test]
    fn a_glide_is_undone_in_one_step() {
        let view = |end| Viewport::around(between(0, end), 0.0);
        let mut history = ZoomHistory::default();
        [(1, 0.0), (2, 400.0), (3, 800.0), (4, 2000.0)].into_iter().for_each(|(end, ms)| history.glide(view(end), ms));
        assert_eq!([history.undo(), history.undo(), history.undo()], [Some(view(4)), Some(view(1)), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn buckets_cover_the_view_in_work_that_follows_pixels(start in -EPOCH..EPOCH, bits in 0..61u32, width in 200.0..4000.0) {
            let range = between(start, start + (3 << bits) / 2);
            let buckets = Scale { viewport: Viewport::around(range, 0.0), width }.buckets();
            prop_assert!(buckets.start <= range.start && buckets.range().end > range.end);
            prop_assert!(f64::from(buckets.count) <= width + 5.0 * TILE as f64);
            prop_assert!(buckets.width == 1 || buckets.width as f64 <= 2.0 * range.duration() as f64 / width);
        }
    }
}
