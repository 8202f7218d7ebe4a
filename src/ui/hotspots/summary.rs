//! The Summary view: totals, the top hotspots, CPU usage, and the modules that lack symbols.

use tracedrop_base::format;
use tracedrop_protocol::hotspots::{self, Hotspot, UnnamedModule};

use super::{BOTTOM_UP, Hotspots, NOTHING_CHOSEN, bar_style, usage};
use crate::dom::prelude::*;
use crate::parts::controls::{empty_state, text_button};
use crate::parts::icons::Icon;

type Figures = hotspots::Hotspots;

pub(super) fn view(page: Hotspots) -> View {
    let part = move |view: fn(Hotspots, &Figures) -> View| move || page.summary.reply().map(|it| view(page, &it));
    let usage = create_selector(move || page.summary.reply()?.usage.clone());
    let has_usage = create_selector(move || usage.with(Option::is_some));
    let usage = move || has_usage.get().then(|| usage::view(page, usage));
    let cards = div().class("hotspot-cards").children((part(top_hotspots), usage, part(unnamed_modules)));
    let content = div().class("hotspot-summary").children((part(totals), cards));
    div().class("fill").children((content, page.summary.status())).into()
}

/// The time on a CPU that context switches show and no sample stands for, if that is too much to be a sampling error.
fn unsampled_time(figures: &Figures) -> Option<f64> {
    const LEAST_SHARE: f64 = 0.2;
    let usage = figures.usage.as_ref().filter(|usage| usage.is_measured && !usage.is_share)?;
    let measured: f64 = usage.histogram.iter().enumerate().map(|(cpus, time)| cpus as f64 * time).sum();
    Some(measured - figures.cpu_time?).filter(|&missing| missing > measured * LEAST_SHARE)
}

fn totals(page: Hotspots, figures: &Figures) -> View {
    let unsampled = unsampled_time(figures);
    let on_cpu = figures.cpu_time.map(|sampled| sampled + unsampled.unwrap_or(0.0));
    let busy = on_cpu.zip(figures.elapsed.filter(|&elapsed| elapsed > 0));
    let is_timeless = figures.elapsed.is_none();
    let is_count = figures.samples.is_some_and(|samples| samples as f64 == figures.weight);
    let has_own_weight = !page.bar.has_samples() || figures.cpu_time.is_none() && !is_count;
    let weight = has_own_weight.then(|| format::quantity(figures.weight, figures.unit));
    let all = [
        ("Elapsed time", "The length of the recording, or of the selection", figures.elapsed.map(format::duration)),
        ("CPU time", "The time on a CPU that the samples stand for", figures.cpu_time.map(format::fractional_duration)),
        (
            "Not sampled",
            "Context switches show this much more time on a CPU, as when the profiler may not sample the kernel",
            unsampled.map(format::fractional_duration),
        ),
        (if page.bar.has_samples() { "Total weight" } else { "Time in slices" }, "Summed over all threads", weight),
        (
            "Average busy CPUs",
            "The time on a CPU, divided by the elapsed time",
            busy.map(|(time, elapsed)| format!("{:.2}", time / elapsed as f64)),
        ),
        ("Threads", "Those with any samples or slices", (!is_timeless).then(|| format::count(figures.threads))),
        ("Samples", "The number of samples", figures.samples.map(format::count)),
    ];
    let shown = all.into_iter().filter_map(|(name, meaning, value)| {
        Some(div().title(meaning).children((dt().children(name), dd().children(value?))).into())
    });
    dl().class("hotspot-totals").children(shown.collect::<Vec<View>>()).into()
}

pub(super) fn card(title: &'static str, beside: impl Into<View>, content: impl Into<View>) -> tags::HtmlSection {
    let head = header().children((h2().children(title), beside.into()));
    section().class("hotspot-card").attr("aria-label", title).children((head, content.into()))
}

fn table(headings: Vec<(&'static str, String)>, rows: Vec<View>) -> View {
    let headings = headings.into_iter().map(|(class, name)| tags::th().class(class).children(name).into());
    let head = tags::thead().children(tags::tr().children(headings.collect::<Vec<View>>()));
    tags::table().children((head, tags::tbody().children(rows))).into()
}

fn weight_cells(weight: f64, figures: &Figures) -> View {
    let share = format::share(weight / figures.weight.max(f64::MIN_POSITIVE));
    let amount = tags::td().class("number").children(format::quantity(weight, figures.unit));
    (amount, tags::td().class("number share").prop("style", bar_style(weight, figures.weight)).children(share)).into()
}

fn top_hotspots(page: Hotspots, figures: &Figures) -> View {
    if figures.top.is_empty() {
        return card("Top hotspots", (), empty_state(NOTHING_CHOSEN, "Widen or clear them.")).into();
    }
    let has_modules = figures.top.iter().any(|hotspot| hotspot.module.is_some());
    let row = |name: View, module: Option<String>, weight| -> View {
        let module = has_modules
            .then(|| tags::td().class("module").title(module.clone()).children(module.unwrap_or_default()).into());
        tags::tr().children((tags::td().class("name").children(name), module, weight_cells(weight, figures))).into()
    };
    let top = figures.top.iter().cloned().map(|Hotspot { function, module, own }| {
        let (name, has_code) = (function.to_string(), module.is_some());
        let hint = format!("{name}\nShow its {}", if has_code { "source and assembly" } else { "callers and callees" });
        let open =
            move || if has_code { page.show_code(function.clone(), None) } else { page.show_callers(function.clone()) };
        row(text_button(name, open).class("hotspot-link").title(hint).into(), module, own)
    });
    let (weight, count) = figures.others;
    let others = span().class("muted").title(format::counted(count, "other function")).children("[Others]");
    let rows = top.chain((count > 0).then(|| row(others.into(), None, weight))).collect();
    let module = has_modules.then(|| ("module", "Module".into()));
    let weights = [("number", figures.weight_name.clone()), ("number share", "Share".into())];
    let headings = [("name", "Function".into())].into_iter().chain(module).chain(weights).collect();
    let all = text_button(("All functions", Icon::RIGHT), move || page.tab.set(BOTTOM_UP)).class("button quiet");
    let doubt = figures.doubt.clone().map(|doubt| {
        let badge = span().class("badge warning").children((Icon::WARNING, "Unverified"));
        p().class("hotspot-doubt").children((badge, doubt)).into()
    });
    card("Top hotspots", all, (table(headings, rows), doubt)).into()
}

fn unnamed_modules(_: Hotspots, figures: &Figures) -> View {
    let row = |module: &UnnamedModule| -> View {
        let refused =
            module.is_refused.then(|| span().class("badge warning").children((Icon::WARNING, "Refused")).into());
        let cells = (
            tags::td().class("module").title(module.name.clone()).children(module.name.clone()),
            weight_cells(module.heat.own, figures),
            tags::td().class("number").children(format::quantity(module.heat.total, figures.unit)),
            tags::td().class("advice").children((refused, module.advice.clone())),
        );
        tags::tr().children(cells).into()
    };
    if figures.unnamed.is_empty() {
        return View::new();
    }
    let headings = [
        ("module", "Module"),
        ("number", "Self"),
        ("number share", "Share"),
        ("number", "Total"),
        ("advice", "What to drop"),
    ];
    let table =
        table(headings.map(|(class, name)| (class, name.into())).into(), figures.unnamed.iter().map(row).collect());
    let hint = span().class("muted").children("Drop the files anywhere on this page");
    card("Modules without symbols", hint, table).class("hotspot-card wide").into()
}
