//! The rules by which Akita's `noctracing` counts, mistakes included.

use std::ops::RangeInclusive;

use super::{Count, Hop};

/// Long hops in short frames give counts without bound; this many take about 400 MB.
const MOST_COUNTS: u64 = 16 << 20;
/// A few hops get less room, so that one damaged time cannot fill it all.
const LEAST_ROOM: u64 = 1 << 18;
const ROOM_PER_HOP: u64 = 1 << 10;

/// The tracer subtracts `frame` from `time` until it is negative. That is division, except that the rounding of all
/// those steps can put a time on a boundary one frame early.
pub fn frame_of(time: f64, frame: f64) -> u64 {
    let frames = time / frame;
    let error = frames * frames * f64::EPSILON + 1e-9;
    if (frames - frames.round()).abs() > error || frames > f64::from(u32::MAX) {
        return frames as u64;
    }
    let (mut left, mut steps) = (time, 0);
    while left >= frame {
        // Between two powers of two every step but the first rounds alike, so most can be taken at once.
        let floor = f64::from_bits(left.to_bits() & f64::INFINITY.to_bits());
        left -= frame;
        let step = left - (left - frame);
        let skipped = (((left - floor) / step).floor() - 1.0).max(0.0);
        left -= skipped * step;
        steps += 1 + skipped as u64;
    }
    steps
}

/// A hop is counted in every frame that it touches, and in the next.
pub fn frames_of(hop: &Hop, frame: f64) -> RangeInclusive<u64> {
    frame_of(hop.start, frame)..=frame_of(hop.end, frame).saturating_add(1)
}

/// What `hop` adds to one of its frames. The link is turned around. `hop` comes from [`super::Tasks::traced`].
pub fn count_of(hop: &Hop, frame: u32) -> Count {
    Count { link: hop.link.reversed(), frame, class: hop.class, flits: 1.0 }
}

/// Counts hops one at a time, so that a caller can pause between them. They come link by link.
pub struct Counter {
    frame: f64,
    counts: Vec<Count>,
    /// Those of the latest link, which are not merged yet.
    of_link: Vec<Count>,
    room: u64,
}

impl Counter {
    pub fn new(frame: f64) -> Self {
        Self { frame, counts: Vec::new(), of_link: Vec::new(), room: LEAST_ROOM }
    }

    /// `None` if there would be too many frames or counts.
    pub fn add(&mut self, hop: &Hop) -> Option<()> {
        if self.of_link.last().is_some_and(|last| last.link != hop.link.reversed()) || self.of_link.len() > 1 << 16 {
            Count::merge(&mut self.of_link);
            self.counts.append(&mut self.of_link);
        }
        self.room = (self.room + ROOM_PER_HOP).min(MOST_COUNTS);
        let (first, last) = frames_of(hop, self.frame).into_inner();
        let held = (self.counts.len() + self.of_link.len()) as u64;
        let fits = last < u64::from(u32::MAX - 1) && held + last.saturating_sub(first) <= self.room;
        fits.then(|| self.of_link.extend((first..=last).map(|frame| count_of(hop, frame as u32))))
    }

    pub fn finish(mut self) -> Vec<Count> {
        self.counts.append(&mut self.of_link);
        Count::merge(&mut self.counts);
        self.counts
    }
}

/// The counts of `hops`, merged; `None` if there would be too many frames or counts.
pub fn count<'a>(mut hops: impl Iterator<Item = &'a Hop>, frame: f64) -> Option<Vec<Count>> {
    let mut counter = Counter::new(frame);
    hops.try_for_each(|hop| counter.add(hop))?;
    Some(counter.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_subtraction(mut time: f64, frame: f64) -> u64 {
        let mut subtractions = 0;
        while time >= 0.0 {
            time -= frame;
            subtractions += 1;
        }
        subtractions - 1
    }

    #[test]
    fn boundaries_fall_where_the_tracer_puts_them() {
        assert_eq!([1e-5, 1.1e-5, 1e-4, 1e-3].map(|time| frame_of(time, 1e-6)), [10, 10, 100, 999]);
        for frame_ns in [1, 3, 250, 1000, 4096] {
            for frames in (0..1500).chain([65_536, 99_999, 1_000_003]) {
                for offset in [0, 1] {
                    let (time, frame) =
                        (super::super::seconds(frames * frame_ns + offset), super::super::seconds(frame_ns));
                    assert_eq!(frame_of(time, frame), by_subtraction(time, frame), "{time} by {frame}");
                }
            }
        }
    }
}
