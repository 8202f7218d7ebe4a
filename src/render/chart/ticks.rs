//! Round values for a chart's axes, and the text of its values.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::Offset;
use tracedrop_base::format;
use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Plot, Span};

const X_SPACING: f64 = 100.0;
const Y_SPACING: f64 = 44.0;
const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;
const LONGEST_LABEL: usize = 24;

#[derive(Debug, PartialEq)]
pub(super) struct Tick {
    pub at: f64,
    pub text: String,
}

/// The smallest of 1, 2 and 5 times a power of ten that is at least `step`.
fn round_step(step: f64) -> f64 {
    let power = 10f64.powf(step.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&round| round >= step).unwrap_or(10.0 * power)
}

fn multiples(step: f64, span: Span) -> impl Iterator<Item = f64> + Clone {
    let first = (span.low / step - 1e-9).ceil();
    // The bound ends a span that is too short for its numbers to differ.
    (0..200)
        .map(move |count| (first + f64::from(count)) * step + 0.0)
        .take_while(move |&at| at <= span.high + step * 1e-9)
}

/// Short texts where they are exact, and otherwise every digit down to the step's.
fn number_ticks(step: f64, span: Span, unit: Unit) -> Vec<Tick> {
    let is_short = span.low.abs().max(span.high.abs()) < step * 999.0;
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let text = |at: f64| match unit {
        _ if at == 0.0 => "0".into(),
        Unit::Time | Unit::Duration => format::time(at.round() as i64),
        Unit::Share if is_short => format!("{}%", format::number(at * 100.0)),
        Unit::Bytes if is_short => format::quantity(at, unit),
        _ if is_short && step >= 5000.0 => format::compact(at),
        _ if is_short || decimals == 0 => format::number(at),
        _ => format!("{at:.decimals$}"),
    };
    multiples(step, span).map(|at| Tick { at, text: text(at) }).collect()
}

/// The ticks for `values` on an axis `height` long, and the span from the first to the last.
pub(super) fn y_ticks(values: Span, height: f64, unit: Unit, is_whole: bool) -> (Span, Vec<Tick>) {
    // Halved first, since the length of a span of huge values is not finite.
    let length = Some((values.high / 2.0 - values.low / 2.0) / (height / Y_SPACING).max(2.0) * 2.0)
        .filter(|&length| length > 0.0);
    let step = round_step(length.unwrap_or(1.0)).max(if is_whole || unit == Unit::Duration { 1.0 } else { 0.0 });
    let low = (values.low / step).floor() * step;
    let span = Span::new(low.max(f64::MIN), ((values.high / step).ceil() * step).max(low + step).min(f64::MAX));
    let span = if span.length() > 0.0 { span } else { Span::new(values.low.next_down(), values.high.next_up()) };
    (span, number_ticks(step, span, unit))
}

pub(super) fn x_ticks(plot: &Plot, span: Span, width: f64) -> Vec<Tick> {
    let shortest = span.length() / (width / X_SPACING).max(2.0);
    match plot.axis {
        Axis::Linear(unit) => {
            let is_whole = plot.xs.iter().all(|x| x.fract() == 0.0);
            let ticks = |least: f64| number_ticks(round_step(least).max(if is_whole { 1.0 } else { 0.0 }), span, unit);
            // One tick alone gives no scale.
            Some(ticks(shortest)).filter(|ticks| ticks.len() > 1).unwrap_or_else(|| ticks(shortest / 2.0))
        }
        Axis::Logarithmic(unit) if span.high < 10.0 * span.low => number_ticks(round_step(shortest), span, unit),
        Axis::Logarithmic(unit) => {
            let decades = (span.high / span.low.max(1.0)).log10();
            let digits: &[f64] = if width / decades > 2.0 * X_SPACING { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let round = (0..19).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
            round.filter(|&at| span.contains(at)).map(|at| Tick { at, text: format::quantity(at, unit) }).collect()
        }
        Axis::Calendar { origin } => calendar_ticks(origin, shortest, span),
        Axis::Labels => {
            let labels = plot.xs.iter().zip(&plot.labels).filter(|(at, _)| span.contains(**at));
            let every = (labels.clone().count() as f64 * 30.0 / width).ceil().max(1.0) as usize;
            labels.step_by(every).map(|(&at, label)| label_tick(at, label)).collect()
        }
    }
}

pub(super) fn label_tick(x: f64, label: &str) -> Tick {
    // A bin starts half a step before its number.
    Tick { at: x.ceil(), text: format::shortened(label, LONGEST_LABEL) }
}

fn calendar_ticks(origin: i64, shortest: f64, span: Span) -> Vec<Tick> {
    const SECONDS: [i64; 17] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
    let step = match SECONDS.into_iter().map(|seconds| seconds * SECOND).find(|&step| step as f64 >= shortest) {
        Some(SECOND) => round_step(shortest).max(1.0) as i64,
        Some(step) => step,
        None => (round_step((shortest / DAY as f64).max(1.0)) as i64).saturating_mul(DAY),
    };
    let shown = match step {
        DAY.. => 0..10,
        _ if span.length() > DAY as f64 => 5..16,
        _ if step >= 60 * SECOND => 11..16,
        _ => 11..usize::MAX,
    };
    let past_step = origin.rem_euclid(step) as f64;
    let ticks = multiples(step as f64, Span::new(span.low + past_step, span.high + past_step)).map(|at| at - past_step);
    ticks.map(|at| Tick { at, text: calendar_text(origin, at, shown.clone()) }).collect()
}

/// The part `shown` of a text such as `2025-03-01 12:30:05.25`.
fn calendar_text(origin: i64, x: f64, shown: Range<usize>) -> String {
    let time = Timestamp::from_nanosecond(i128::from(origin) + x.round() as i128);
    let text = time.map(|time| Offset::UTC.to_datetime(time).to_string()).unwrap_or_default();
    text.replace('T', " ").chars().take(shown.end).skip(shown.start).collect()
}

/// A value with more digits than an axis has room for, for a tooltip.
pub fn value_text(value: f64, unit: Unit) -> String {
    match unit {
        _ if value.is_nan() => "none".into(),
        Unit::Duration => format::rounded_time(value.round() as i64),
        _ => format::quantity(value, unit),
    }
}

pub fn x_text(plot: &Plot, point: usize) -> String {
    match plot.axis {
        Axis::TIME => value_text(plot.xs[point], Unit::Time),
        Axis::Linear(unit) | Axis::Logarithmic(unit) => format!("{} {}", plot.x_name, value_text(plot.xs[point], unit)),
        Axis::Calendar { origin } => calendar_text(origin, plot.xs[point], 0..usize::MAX),
        Axis::Labels => plot.labels[point].clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(ticks: Vec<Tick>) -> Vec<String> {
        ticks.into_iter().map(|tick| tick.text).collect()
    }

    #[test]
    fn y_ticks_are_round_and_tell_each_other_apart() {
        let ticks = |low, high, unit| texts(y_ticks(Span::new(low, high), 3.0 * Y_SPACING, unit, false).1);
        assert_eq!(ticks(0.0, 303e6, Unit::Duration), ["0", "200 ms", "400 ms"]);
        assert_eq!(ticks(0.0, 2.5e6, Unit::Plain), ["0", "1 M", "2 M", "3 M"]);
        assert_eq!(ticks(1e6 + 0.01, 1e6 + 0.25, Unit::Plain), ["1000000.0", "1000000.1", "1000000.2", "1000000.3"]);
        assert_eq!(ticks(0.0, 0.0, Unit::Plain), ["0", "1"]);
    }

    #[test]
    fn calendar_ticks_fall_on_round_times_of_day() {
        let origin = 1_781_000_007 * SECOND;
        assert_eq!(texts(calendar_ticks(origin, 11e9, Span::new(0.0, 40e9))), ["10:13:30", "10:13:45", "10:14:00"]);
        assert_eq!(texts(calendar_ticks(origin, 0.4e9, Span::new(0.1e9, 1e9))), ["10:13:27.5", "10:13:28"]);
    }
}
