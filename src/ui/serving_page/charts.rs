//! The distributions of the latencies, and the time of a step against its size.

use tracedrop_protocol::curve::Mark;
use tracedrop_protocol::serving::{GetServingChart, Latency, ServingChart};

use super::Serving;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::chart::{Chart, ChartAxis};
use crate::state::on_change;

/// A chart under its heading.
pub(super) fn frame(heading: impl Into<View>, chart: View) -> View {
    section().class("serving-chart").children((header().class("row").children(heading), chart)).into()
}

fn chart(page: Serving, chart: ServingChart, mark: Mark, name: &'static str, definition: &'static str) -> View {
    let plot = create_query(move || Some(GetServingChart { run: page.run.get()?, range: page.range.get(), chart }));
    let missing = move || {
        plot.reply()
            .is_some_and(|plot| plot.xs.is_empty())
            .then(|| if page.range.get().is_some() { "None in this range." } else { "This was not recorded." })
            .map(|text| p().class("serving-missing muted").children(text).into())
    };
    // A zoom belongs to the values that it was made on, and others may all lie outside it.
    let axis = ChartAxis::default();
    on_change((page.range, page.run), move || axis.reset(None));
    let picture = Chart::new(axis).view(name, move || Some((plot.reply()?, mark)));
    let heading = (h3().children(name), span().class("muted ellipsis").title(definition).children(definition));
    frame(heading, (picture, missing, plot.status()).into())
}

pub(super) fn distributions(page: Serving) -> View {
    let charts = Latency::ALL.map(|latency| {
        chart(page, ServingChart::Distribution(latency), Mark::Histogram, latency.name(), latency.definition())
    });
    div().class("fill serving-distributions").children(Vec::from(charts)).into()
}

pub(super) fn step_times(page: Serving) -> View {
    let charts = (
        chart(
            page,
            ServingChart::StepBySize,
            Mark::Scatter,
            "Step time by batch size",
            "A dot for each step, by the requests in its batch",
        ),
        chart(
            page,
            ServingChart::StepByTokens,
            Mark::Scatter,
            "Step time by tokens",
            "A dot for each step, by the tokens that it processed",
        ),
    );
    div().class("fill serving-steps").children(charts).into()
}
