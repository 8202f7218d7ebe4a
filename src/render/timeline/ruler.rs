//! The time axis.

use tracedrop_base::SessionTime;

use super::Scale;
use crate::{Point, Rect, Surface, TextStyle, Theme};

/// The labels, and under them the band for markers.
pub const RULER_HEIGHT: f64 = 36.0;
pub(super) const LABEL_HEIGHT: f64 = 18.0;
/// Room for a label that is exact to the nanosecond.
const TICK_SPACING: f64 = 120.0;

/// Round times in view, 1, 2 or 5 times a power of ten apart.
pub(super) fn ticks(scale: Scale) -> impl Iterator<Item = SessionTime> {
    let least = scale.viewport.span() * TICK_SPACING / scale.width;
    let steps = (0..=18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
    let step = steps.into_iter().find(|&step| step as f64 >= least).unwrap_or(i64::MAX);
    let range = scale.viewport.range();
    let numbers = range.start.0.div_euclid(step)..=range.end.0.div_euclid(step);
    numbers.filter_map(move |number| number.checked_mul(step).map(SessionTime))
}

/// A line of `height` at each tick, with its time.
pub(super) fn draw_ticks(surface: &mut dyn Surface, scale: Scale, theme: &Theme, height: f64) {
    for ts in ticks(scale) {
        let x = scale.x(ts);
        surface.fill_rect(Rect::new(x, 0.0, 1.0, height), theme.border);
        let text = if ts == SessionTime::ZERO { "0".to_owned() } else { ts.to_string() };
        let style = TextStyle { size: 10.5, ..TextStyle::label(theme.muted) };
        // Half a label would read as another time.
        if x >= -4.0 && x + 5.0 + surface.text_width(&text, style.size) <= scale.width {
            surface.text(&text, Point::new(x + 5.0, LABEL_HEIGHT / 2.0 + 0.5), style);
        }
    }
}
