//! The row of figures: percentiles, throughput, and the share of requests that meet the user's targets.

use tracedrop_base::format::{self, fractional_duration};
use tracedrop_protocol::serving::{GetServingSummary, Latency, ServingSummary};

use super::Serving;
use crate::dom::prelude::*;
use crate::dom::{aria, input_value};
use crate::engine::create_query;

const UNKNOWN: &str = "–";

type Wording = Box<dyn Fn(&ServingSummary) -> Option<String>>;

/// A bare number is milliseconds.
pub(super) fn parse_target(text: &str) -> Option<i64> {
    let has_unit = text.trim_end().ends_with(char::is_alphabetic);
    format::parse_time(&if has_unit { text.to_owned() } else { format!("{text} ms") }).filter(|&target| target >= 0)
}

pub(super) fn view(page: Serving) -> View {
    let query = create_query(move || {
        Some(GetServingSummary { run: page.run.get()?, range: page.range.get(), targets: page.targets() })
    });
    let text = move |write: Wording| {
        View::from_dynamic(move || query.reply().and_then(|summary| write(&summary)).unwrap_or(UNKNOWN.into()))
    };
    let line = |name: &'static str, value: View| -> View { (dt().children(name), dd().children(value)).into() };

    let latencies = Latency::ALL.into_iter().map(|latency| {
        let of = |pick: fn(tracedrop_protocol::serving::Percentiles) -> f64| {
            text(Box::new(move |summary| known(pick(summary.latencies[latency as usize]?)).map(fractional_duration)))
        };
        let rest = (line("p90", of(|all| all.p90)), line("p99", of(|all| all.p99)), line("max", of(|all| all.max)));
        tile(latency.name(), latency.definition(), of(|all| all.p50), "median".into(), dl().children(rest).into())
    });
    let counts = (
        line("replies/s", text(Box::new(|summary| known(summary.replies_per_second).map(format::compact)))),
        line("requests", text(Box::new(|summary| Some(format::count(summary.requests))))),
        move || {
            let failed = Some(query.reply()?.failed).filter(|&failed| failed > 0)?;
            Some(line("failed", span().class("serving-failed").children(format::count(failed)).into()))
        },
    );
    let throughput = tile(
        "Throughput",
        "Reply tokens and finished requests per second, and the requests in flight during the selected time",
        text(Box::new(|summary| known(summary.tokens_per_second).map(format::compact))),
        "tokens/s".into(),
        dl().children(counts).into(),
    );

    let verdict = move || {
        let (_, summary) = query.answer().filter(|(request, _)| !request.targets.is_empty())?;
        Some(summary.meeting_targets).filter(|&(_, judged)| judged > 0)
    };
    let share = move || verdict().map_or(UNKNOWN.into(), |(met, judged)| format::share(met as f64 / judged as f64));
    let note = move || {
        let without = if page.targets().is_empty() { "type a target" } else { "none to judge" };
        verdict().map_or(without.into(), |(met, judged)| format!("{} of {}", format::count(met), format::count(judged)))
    };
    let fields = div()
        .class("serving-targets")
        .children(Vec::from(page.typed_targets.map(|(latency, text)| target_field(latency, text))));
    let definition = "The share of requests that meet every target. One that failed meets none, and those of which too little is known are left out";
    let targets = tile("Meet targets", definition, View::from_dynamic(share), View::from_dynamic(note), fields.into());
    div().class("figures serving-figures").children((latencies.collect::<Vec<_>>(), throughput, targets)).into()
}

fn known(figure: f64) -> Option<f64> {
    (!figure.is_nan()).then_some(figure)
}

fn tile(name: &'static str, definition: &'static str, figure: View, note: View, beside: View) -> View {
    let main = div().children((
        h3().title(definition).children(name),
        strong().children(figure),
        span().class("muted").children(note),
    ));
    section().class("figure").attr("aria-label", name).children((main, beside)).into()
}

fn target_field(latency: Latency, text: Signal<String>) -> View {
    let field = input()
        .prop("value", move || text.get_clone())
        .inputmode("decimal")
        .placeholder("ms")
        .attr("aria-label", format!("{} target", latency.name()))
        .attr("aria-invalid", move || aria(text.with(|text| !text.trim().is_empty() && parse_target(text).is_none())))
        .on(events::input, move |event: web_sys::Event| text.set(input_value(&event)));
    label().children((span().class("muted").children(format!("{} ≤", latency.name())), field)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_milliseconds_unless_they_say_otherwise() {
        assert_eq!(["50", "0.5 s", " 12.5ms "].map(parse_target), [50_000_000, 500_000_000, 12_500_000].map(Some));
        assert_eq!(["", "fast", "-1"].map(parse_target), [None; 3]);
    }
}
