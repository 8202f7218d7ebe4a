//! Slice Detail: the selected slice's times, rank, arguments and call stacks.

use std::rc::Rc;

use tracedrop_base::{SliceKind, SliceRef, format};
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::slice::{GetSliceDetail, GetSliceRank, SliceDetail, SliceRank};
use tracedrop_protocol::timeline::{GetFlowEnds, LocatedSlice, SomeSlices};

use super::arguments::{Arguments, RowFollower};
use crate::app::{Reveal, use_app};
use crate::curves::show_curve;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{empty_state, icon_button, text_button};
use crate::parts::download::copy_text;
use crate::parts::icons::Icon;
use crate::parts::tooltip::swatch;

/// A damaged or recursive stack may have thousands.
const MOST_FRAMES: usize = 500;
/// A longer name may scroll, which the keyboard has to be able to do too.
const LONG_NAME: usize = 120;

/// For a flex column. `follow` may give a view to show beside a row that the user picks in a table of arguments.
pub fn slice_detail(follow: Option<RowFollower>) -> View {
    let selected = use_app().selected_slice;
    let query = create_query(move || selected.get().map(GetSliceDetail));
    let shown = create_selector(move || query.answer().map(|(request, detail)| (request.0, detail)));
    let content = move || match shown.get_clone() {
        Some((slice, detail)) => untrack(|| details(slice, detail, follow)),
        None => empty_state("No slice is selected", "Click a slice to see its times and arguments.").into(),
    };
    div().class("fill").children((content, query.status())).into()
}

fn details(slice: SliceRef, detail: Rc<SliceDetail>, follow: Option<RowFollower>) -> View {
    let arguments = Arguments::new(slice, follow);
    let tree = if detail.arguments.is_empty() {
        p().class("muted").children("None").into()
    } else {
        arguments.tree(&detail.arguments)
    };
    let stacks: Vec<_> = detail.stacks.iter().map(|(title, frames)| stack(title, frames)).collect();
    let middle = section().class("slice-arguments").children((h3().children("Arguments"), tree, stacks));
    div().class("slice-detail").children((facts(slice, &detail), middle, arguments.table())).into()
}

pub fn link(text: String, action: impl FnMut() + 'static) -> View {
    text_button(text.clone(), action).class("link ellipsis").title(text).into()
}

pub fn fact(name: &'static str, meaning: &'static str, value: impl Into<View>) -> View {
    (dt().title(meaning).children(name), dd().children(value)).into()
}

fn facts(slice: SliceRef, detail: &SliceDetail) -> View {
    let (app, name) = (use_app(), detail.name.clone());
    let color = move || swatch(app.theme.get().name_color(&name));
    let name = detail.name.clone();
    let copy = icon_button(Icon::COPY, "Copy the name", move || copy_text(&name));
    let heading = div().class("slice-name").children((
        color,
        h2().attr("tabindex", (detail.name.len() > LONG_NAME).then_some("0")).children(detail.name.clone()),
        copy,
    ));

    let mut facts =
        Vec::from_iter(detail.detail.clone().map(|text| fact("Detail", "What tells it from others of its name", text)));
    facts.extend(detail.category.clone().map(|text| fact("Category", "As the file has it", text)));
    facts.push(fact("Start", "From the start of the trace", format::time(detail.start.0)));
    facts.push(fact("Raw start", "On the file's own clock", format!("{} ns", detail.raw_start)));
    let is_from_query = app.summary.with_untracked(|summary| {
        summary.runs.iter().filter(|run| run.is_from_query).flat_map(|run| run.tracks()).any(|it| it.id == slice.track)
    });
    let wall = |text: String| fact("Wall duration", "From its start to its end", text);
    match (detail.durations, detail.kind) {
        (Some((dur, own)), _) => {
            let share =
                (dur > 0).then(|| span().class("muted").children(format::share(own as f64 / dur as f64)).into());
            facts.push(wall(format::time(dur)));
            // On a query's track, a row that merely lies within another is drawn as its child.
            if !is_from_query {
                let own = (span().children(format::time(own)), share);
                facts.push(fact("Self time", "Wall time that no child covers", own));
            }
            facts.push(rank(slice));
        }
        (None, SliceKind::Instant) => facts.push(wall("Instant".into())),
        (None, _) => facts.push(wall("Did not end".into())),
    }
    if let Some((parent, name)) = detail.parent.clone() {
        facts.push(fact(
            "Parent",
            "The innermost slice around it, or the parent that a span names",
            link(name, move || app.reveal(Reveal::Slice(parent))),
        ));
    }
    facts.push(flow_ends(slice));
    facts.push(crate::traces_page::trace_fact(slice));
    facts.push(crate::gpu_page::device_facts(slice));
    let charts = (
        link("Durations".into(), move || show_curve(app, CurveSource::Durations(slice))),
        link("Bubbles".into(), move || show_curve(app, CurveSource::Bubbles(slice))),
    );
    facts.push(fact("Chart", "Of the slices with this name on this track", charts));
    facts.extend(detail.id.map(|id| fact("SQL id", "Its id in the table slice", id.to_string())));
    section().class("slice-facts").children((heading, dl().children(facts))).into()
}

/// Links along the arrows that end or start at `slice`.
fn flow_ends(slice: SliceRef) -> View {
    let app = use_app();
    let has_flows = move || app.summary.with(|summary| summary.runs.iter().any(|run| run.totals.flows > 0));
    let query = create_query(move || has_flows().then_some(GetFlowEnds(slice)));
    let list = move |name, meaning, ends: &SomeSlices| {
        let entry = |end: &LocatedSlice| -> View {
            let (to, start) = (end.slice, span().class("muted").children(format!("at {}", end.time.start)));
            div().class("row").children((link(end.name.clone(), move || app.reveal(Reveal::Slice(to))), start)).into()
        };
        let more = (ends.left_out > 0)
            .then(|| span().class("muted").children(format!("and {} more", format::count(ends.left_out))).into());
        let entries: Vec<View> = ends.listed.iter().map(entry).chain(more).collect();
        (!entries.is_empty()).then(|| fact(name, meaning, entries))
    };
    View::from_dynamic(move || -> View {
        let ends = query.reply().unwrap_or_default();
        (
            list("Comes from", "Where its arrows start. The key [ follows one", &ends.sources),
            list("Leads to", "Where its arrows end. The key ] follows one", &ends.targets),
        )
            .into()
    })
}

fn rank(slice: SliceRef) -> View {
    let (app, query) = (use_app(), create_query(move || Some(GetSliceRank(slice))));
    let text = move || -> Option<View> {
        let SliceRank { count, longer, median, longest: (longest, dur) } = (*query.reply()?).clone()?;
        if count == 1 {
            return Some("The only one".into());
        }
        let place = span().children(match longer {
            0 => format!("The longest of {}", format::count(count)),
            _ => format!("{} of {} took longer", format::count(longer), format::count(count)),
        });
        let median = span().class("muted").children(format!("median {}", format::fractional_duration(median)));
        let longest = (longer > 0)
            .then(|| link(format!("longest {}", format::duration(dur)), move || app.reveal(Reveal::Slice(longest))));
        Some((place, median, longest).into())
    };
    fact("Of its name", "How it compares with the slices of its name in the whole trace", text)
}

fn stack(title: &str, frames: &[String]) -> View {
    let more = (frames.len() > MOST_FRAMES)
        .then(|| format!("and {}", format::counted((frames.len() - MOST_FRAMES) as u64, "more frame")));
    let frames = frames.iter().take(MOST_FRAMES).cloned().chain(more).map(|frame| li().children(frame).into());
    (h3().children(title.to_owned()), ul().class("call-stack").children(frames.collect::<Vec<View>>())).into()
}
