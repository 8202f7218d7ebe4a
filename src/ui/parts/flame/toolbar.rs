//! The bars above and below the flame graph.

use sycamore::web::tags::HtmlButton;
use tracedrop_base::format;
use tracedrop_protocol::call_tree::{Step, TreeShape};
use tracedrop_protocol::share::WriteExport;
use tracedrop_render::flame::FlameLayout;

use super::{FlameGraph, legend, picture};
use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, text_button, text_toggle};
use crate::parts::exports::{offer_export, offer_svg};
use crate::parts::icons::Icon;
use crate::parts::search_box::search_box;
use crate::share::Exporter;

/// Of a longer zoom, the breadcrumb has only the last steps.
const MOST_CRUMBS: usize = 4;

pub(super) fn view(graph: FlameGraph, controls: View, has_labels: impl Fn() -> bool + 'static) -> View {
    let toggle = move |name, meaning, field: ShapeField| {
        let is_on = move || *field(&mut graph.shape.get_clone());
        text_toggle(name, meaning, is_on, move || graph.reshape(|shape| *field(shape) ^= true))
    };
    offer_svg(
        "Flame graph",
        move || graph.flame().is_some(),
        move || {
            Some(
                FlameLayout { flame: &*graph.flame()?, width: graph.canvas.size().width }
                    .to_svg(&graph.app.theme.get()),
            )
        },
    );
    offer_export("Folded stacks".into(), move || !graph.is_difference(), move || save_folded(graph));
    div()
        .class("toolbar")
        .children((
            controls,
            toggle("Inverted", "Start from where the time is spent, and show who called it", |shape| {
                &mut shape.inverted
            }),
            move || roots_toggle(has_labels(), toggle),
            toggle("Fold recursion", "Merge a call into the same function further up its stack", |shape| {
                &mut shape.fold_recursion
            }),
            div().class("spacer"),
            span().class("flame-matched").role("status").children(move || matched(graph)),
            search_box("Search frames", graph.app.search, move |step| select_match(graph, step)),
            full_screen_button(),
        ))
        .into()
}

type ShapeField = fn(&mut TreeShape) -> &mut bool;

/// The switch that splits a tree by thread, or by the values of a label where those take the place of threads.
pub fn roots_toggle(has_labels: bool, toggle: impl Fn(&'static str, &'static str, ShapeField) -> HtmlButton) -> View {
    let (name, meaning) = match has_labels {
        true => ("By label", "Give each value of the label a root of its own"),
        false => ("By thread", "Give each thread a root of its own"),
    };
    toggle(name, meaning, |shape| &mut shape.by_thread).into()
}

/// Of the whole page, so that tooltips and menus stay in view; the style sheet leaves only the graph's panel.
fn full_screen_button() -> View {
    let toggle = || match gloo::utils::document().fullscreen_element() {
        Some(_) => gloo::utils::document().exit_fullscreen(),
        None => gloo::utils::body().request_fullscreen().unwrap_or_default(),
    };
    icon_button(Icon::FULL_SCREEN, "Full screen", toggle).into()
}

fn matched(graph: FlameGraph) -> Option<View> {
    let flame = graph.flame()?;
    let text = match (&flame.search_failure, flame.matched) {
        (Some(failure), _) => failure.message.clone(),
        (_, None) => return None,
        (_, Some(..=0.0)) => "No match".into(),
        (_, Some(_)) if graph.is_difference() => return None,
        (_, Some(weight)) => {
            let share = format::share(weight / flame.boxes[0].weights.total);
            format!("{share} matched ({})", format::quantity(weight, flame.measure.unit))
        }
    };
    Some(text.into())
}

fn select_match(graph: FlameGraph, step: i32) {
    let Some(flame) = graph.flame() else { return };
    let count = flame.boxes.len();
    let current = graph.selected.get_clone().and_then(|path| flame.find(&path)).unwrap_or(0);
    let mut onward = (1..=count).map(|ahead| if step > 0 { current + ahead } else { current + count - ahead } % count);
    if let Some(index) = onward.find(|&index| flame.boxes[index].is_match) {
        graph.select(Some(flame.path(index)));
    }
}

fn save_folded(graph: FlameGraph) {
    let Some((tree, flame)) = graph.tree().zip(graph.flame()) else { return };
    use_context::<Exporter>().save(
        "stacks.folded".into(),
        "text/plain",
        WriteExport::Folded(tree.into(), flame.zoom.clone()),
    );
}

/// The zoom as a path to click, and the figures of the selected box.
pub(super) fn breadcrumb(graph: FlameGraph) -> View {
    let zoom = create_selector(move || graph.flame().map(|flame| flame.zoom.clone()).unwrap_or_default());
    let crumbs = move || {
        let zoom = zoom.get_clone();
        let crumb = |text: String, length: usize| -> View {
            let path = zoom[..length].to_vec();
            let content = span().class("ellipsis").children(text.clone());
            text_button(content, move || graph.zoom_to(path.clone())).class("button quiet").title(text).into()
        };
        let skipped = zoom.len().saturating_sub(MOST_CRUMBS);
        let steps = zoom.iter().enumerate().skip(skipped.saturating_sub(1)).map(|(place, step)| match step {
            _ if place < skipped => crumb("…".into(), place + 1),
            Step::Frame(frame) | Step::Thread(frame) => crumb(frame.to_string(), place + 1),
            Step::Others { .. } => crumb("others".into(), place + 1),
        });
        [crumb("All".into(), 0)]
            .into_iter()
            .chain(steps.map(|crumb| (Icon::RIGHT, crumb).into()))
            .collect::<Vec<View>>()
    };
    let selected = move || {
        let ((request, flame), path) = graph.query.answer().zip(graph.selected.get_clone())?;
        let tip = picture::tip(&flame, flame.find(&path)?, request.tree.shape.inverted, &graph.app.theme.get());
        // The legend beside them tells the kind of code.
        let count = tip.rows.len() - usize::from(flame.ownership(flame.find(&path)?).is_some());
        let figures =
            tip.rows.into_iter().take(count).map(|(name, value)| (dt().children(name), dd().children(value)).into());
        let name = (path != flame.zoom).then(|| strong().class("ellipsis").children(tip.title).into());
        Some(View::from((name, dl().children(figures.collect::<Vec<View>>()))))
    };
    let find = text_button((Icon::TIMELINE, "Find in Timeline"), move || {
        graph.find_in_timeline(graph.selected.get_clone().unwrap_or_default())
    });
    div()
        .class("toolbar flame-footer")
        .children((
            nav().class("breadcrumb").attr("aria-label", "Zoom").children(crumbs),
            div().class("spacer"),
            span()
                .class("muted ellipsis")
                .hidden(move || graph.selected.with(Option::is_some))
                .children("Click a box to zoom in, and right-click for more"),
            div().class("flame-selected").attr("aria-live", "polite").children(selected),
            find.class("button quiet")
                .title("Show the longest slice of the selected box, or one of its samples")
                .hidden(move || graph.selected.with(Option::is_none)),
            legend::view(graph),
        ))
        .into()
}
