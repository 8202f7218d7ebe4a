//! Counters: alone, overlaid or stacked.

use tracedrop_base::{SessionTime, TrackId, format};
use tracedrop_protocol::timeline::{Lane, LaneData, Step};

use super::layout::Series;
use super::{CounterMode, Scene};
use crate::{Point, Rect, Surface, TextStyle, Theme};

/// The least and greatest value in a column of pixels; NaN where there is none.
pub(super) type Span = (f64, f64);

impl Scene<'_> {
    /// A counter's values in each column of pixels.
    pub(super) fn counter_spans(&self, track: TrackId) -> Vec<Span> {
        match self.lane(Lane::Counter(track)) {
            Some(LaneData::Counter { steps, end }) => self.spans(steps, *end),
            _ => self.spans(&[], SessionTime::ZERO),
        }
    }

    fn spans(&self, steps: &[Step], end: SessionTime) -> Vec<Span> {
        let mut spans = vec![(f64::NAN, f64::NAN); self.scale.width.ceil() as usize];
        let Some(lanes) = self.lanes else { return spans };
        // Of the time beyond what was fetched, nothing is known.
        let known = lanes.buckets.range();
        let column = |ts: SessionTime| self.scale.x(ts.max(known.start).min(known.end)).floor();
        let ends = steps.iter().skip(1).map(|step| step.ts).chain([end]);
        let mut widen = |from: f64, to: f64, low: f64, high: f64| {
            let end = ((to + 1.0) as usize).min(spans.len());
            for span in spans.get_mut(from as usize..end).unwrap_or_default() {
                *span = (span.0.min(low), span.1.max(high));
            }
        };
        for (&Step { ts, low, high, last }, end) in steps.iter().zip(ends) {
            // A bucket is up to two columns wide.
            widen(column(ts), (column(ts) + 1.0).min(column(end)), low, high);
            widen(column(ts), column(end), last, last);
        }
        spans
    }

    pub(super) fn draw_counters(
        &self,
        surface: &mut dyn Surface,
        theme: &Theme,
        bounds: Rect,
        series: &[Series],
        mode: CounterMode,
    ) {
        let stack = series.first().filter(|_| mode == CounterMode::Stacked);
        // Zero is always in range, so heights compare.
        let (levels, end, (low, high)) = match stack.and_then(|bottom| self.lane(Lane::Stack(bottom.track))) {
            Some(LaneData::Stack { levels, end, range }) => (&levels[..], *end, *range),
            _ => (
                &[][..],
                SessionTime::ZERO,
                series.iter().fold((0.0, 0.0), |(low, high), one| (one.min.min(low), one.max.max(high))),
            ),
        };
        let (bottom, height) = (bounds.bottom() - 2.0, bounds.height - 7.0);
        // Halving keeps the difference of the largest floats finite.
        let y = |value: f64| {
            (bottom - height * (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE)).round()
        };
        let mut bases = vec![0.0; self.scale.width.ceil() as usize];
        for (number, one) in series.iter().enumerate() {
            let (mut areas, mut lines) = (Vec::new(), Vec::new());
            let own = self.counter_spans(one.track);
            let level = levels.get(number).map(|steps| self.spans(steps, end));
            for ((base, value), &(least, most)) in bases.iter_mut().zip(&own).zip(level.as_ref().unwrap_or(&own)) {
                let (floor, top, under) = (y(*base), y(most), y(least));
                let has_value = !value.0.is_nan() && !most.is_nan();
                areas.push(has_value.then(|| (top.min(floor), under.max(floor))));
                lines.push(has_value.then_some((top, under + 1.0)));
                if level.is_some() && has_value {
                    *base = most;
                }
            }
            let color = theme.series(number);
            if series.len() == 1 || level.is_some() {
                surface.fill_columns(&areas, color.mix(theme.background, if series.len() == 1 { 0.8 } else { 0.6 }));
            }
            surface.fill_columns(&lines, color.mix(theme.background, 0.25));
        }
        let style = TextStyle { size: 10.0, ..TextStyle::label(theme.muted) };
        let text = if low < 0.0 {
            format!("{} to {}", format::compact(low), format::compact(high))
        } else {
            format::compact(high)
        };
        let backing = Rect::new(0.0, bounds.y + 1.0, surface.text_width(&text, style.size) + 8.0, 13.0);
        surface.fill_rect(backing, theme.background.with_alpha(0.8));
        surface.text(&text, Point::new(4.0, backing.center().y), style);
    }
}
