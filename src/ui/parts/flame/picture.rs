//! The flame graph's canvas, with its pointer and keys.

use tracedrop_base::format;
use tracedrop_protocol::call_tree::{Flame, Step};
use tracedrop_protocol::compare::SIDES;
use tracedrop_protocol::transform::Transform;
use tracedrop_render::flame::{Direction, Emphasis, FlameLayout, ROW_HEIGHT, color, neighbour, title};
use tracedrop_render::{Point, Theme};
use web_sys::{MouseEvent, PointerEvent};

use super::FlameGraph;
use super::transforms::OFFERS;
use crate::dom::prelude::*;
use crate::dom::{element, handler_element};
use crate::parts::download::copy_text;
use crate::parts::keys::Keys;
use crate::parts::menu::{MenuItem, open_menu};
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

pub(super) fn view(graph: FlameGraph) -> View {
    let (canvas, scroller, top) = (graph.canvas, create_node_ref(), transient(0.0));
    let box_at = move |at: Point| {
        FlameLayout { flame: &*graph.flame()?, width: canvas.size().width }.box_at(Point::new(at.x, at.y + top.get()))
    };
    // On the canvas and in the window.
    let pointer = transient(None::<(Point, Point)>);
    let hovered = create_selector(move || box_at(pointer.get()?.0));
    let selected = create_selector(move || graph.flame()?.find(&graph.selected.get_clone()?));
    create_effect(move || match (graph.query.answer(), hovered.get(), pointer.get()) {
        (Some((request, flame)), Some(index), Some((_, at))) if index < flame.boxes.len() => {
            show_tooltip(at, tip(&flame, index, request.tree.shape.inverted, &graph.app.theme.get()));
        }
        _ => hide_tooltip(),
    });
    bind_keys(graph, selected, scroller);

    let picture = canvas
        .view("Flame graph", move |surface| {
            if let Some(flame) = graph.flame().filter(|flame| flame.boxes[0].weights.total > 0.0) {
                let outlined: Vec<_> = selected.get().into_iter().chain(hovered.get()).collect();
                let marked = graph.marked.get_clone();
                FlameLayout { flame: &flame, width: surface.size().width }.draw(
                    surface,
                    &graph.app.theme.get(),
                    top.get(),
                    Emphasis { outlined: &outlined, function: marked.as_ref() },
                );
            }
        })
        .bool_attr("data-over-box", move || hovered.get().is_some())
        .on(events::pointermove, move |event: PointerEvent| {
            pointer.set(Some((canvas.position(&event), pointer_position(&event))))
        })
        .on(events::pointerleave, move |_| pointer.set(None))
        .on(events::click, move |event: MouseEvent| match graph.flame().zip(box_at(canvas.position(&event))) {
            Some((flame, index)) => {
                graph.marked.set(None);
                graph.zoom_to(flame.path(index));
            }
            None => graph.select(None),
        })
        .on(events::dblclick, move |_| graph.chosen_function().into_iter().for_each(|it| graph.show_code(it)))
        .on(events::contextmenu, move |event: MouseEvent| {
            if let Some((flame, index)) = graph.flame().zip(box_at(canvas.position(&event))) {
                pointer.set(None);
                graph.select(Some(flame.path(index)));
                open_menu(&event, menu(graph, &flame, index));
            }
        });
    let height = move || graph.flame().map_or(0.0, |flame| FlameLayout { flame: &flame, width: 0.0 }.height());
    div()
        .class("flame-scroller")
        .r#ref(scroller)
        .on(events::scroll, move |event: web_sys::Event| top.set(handler_element(&event).scroll_top() as f64))
        .children(div().prop("style", move || format!("height:{}px", height())).children(picture))
        .into()
}

pub(super) fn tip(flame: &Flame, index: usize, inverted: bool, theme: &Theme) -> Tip {
    let (weights, unit) = (flame.boxes[index].weights, flame.measure.unit);
    let share_of = |other: usize| format::share(weights.total / flame.boxes[other].weights.total);
    let tip = Tip::new(title(flame, index)).swatch(color(flame, index, theme));
    if let Some(change) = flame.boxes[index].change {
        let [before, after, difference, relative] = change.texts(unit);
        let remarks: Vec<_> = change.relative().map(|_| relative.as_str()).into_iter().chain(change.remark()).collect();
        return tip
            .row(SIDES[0], before)
            .row(SIDES[1], after)
            .row("Change", format!("{difference} ({})", remarks.join(", ")));
    }
    // In an inverted tree every weight is the self weight of the frame at its root.
    let mut tip = tip.row(if inverted { "Weight" } else { "Total" }, format::quantity(weights.total, unit));
    if !inverted && matches!(flame.step(index), Some(Step::Frame(_))) {
        tip = tip.row("Self", format::quantity(weights.own, unit));
    }
    let Some(parent) = flame.parent(index) else { return tip };
    let tip = tip.row(&flame.measure.counted, format::count(weights.count));
    let tip = tip.row("Of parent", share_of(parent)).row("Of all", share_of(0));
    flame.ownership(index).into_iter().fold(tip, |tip, it| tip.row(it.kind.name(), &it.library))
}

fn menu(graph: FlameGraph, flame: &Flame, index: usize) -> Vec<MenuItem> {
    let with_path = |action: fn(FlameGraph, Vec<Step>)| {
        let path = flame.path(index);
        move || action(graph, path.clone())
    };
    let (name, function) = (title(flame, index), flame.function(index).cloned());
    let (shown, has_code) = (function.clone(), graph.has_code() && function.is_some());
    let show_code = move || shown.iter().for_each(|function| graph.show_code(function.clone()));
    let mut items = vec![
        MenuItem::new("Find in Timeline", with_path(FlameGraph::find_in_timeline)).key("J"),
        MenuItem::new("Source and assembly", show_code).key("S").enabled(has_code),
        MenuItem::new("Zoom in", with_path(FlameGraph::zoom_to)).key("Enter").starts_group(),
    ];
    let item = |text: String, key, step: Option<Transform>| {
        let is_offered = step.is_some();
        MenuItem::new(text, move || step.iter().for_each(|step| graph.transform(step.clone())))
            .key(key)
            .enabled(is_offered)
    };
    items.extend(OFFERS.iter().map(|offer| item(offer.text.into(), offer.keys[0], function.clone().map(offer.make))));
    items.extend(flame.ownership(index).map(|it| {
        item(format!("Collapse all of {}", it.library), "L", Some(Transform::CollapseLibrary(it.library.clone())))
    }));
    items.push(MenuItem::new("Copy name", move || copy_text(&name)).starts_group());
    items
}

fn collapse_library(graph: FlameGraph) {
    let Some((flame, function)) = graph.flame().zip(graph.chosen_function()) else { return };
    let place = flame.steps.iter().position(|step| matches!(step, Step::Frame(frame) if *frame == function));
    if let Some(ownership) = place.and_then(|place| flame.ownerships[place].clone()) {
        graph.transform(Transform::CollapseLibrary(ownership.library));
    }
}

fn bind_keys(graph: FlameGraph, selected: ReadSignal<Option<usize>>, scroller: NodeRef) {
    let step = move |direction| {
        move || {
            let Some(flame) = graph.flame() else { return };
            let Some(index) = neighbour(&flame, selected.get().unwrap_or(0), direction) else { return };
            graph.select(Some(flame.path(index)));
            let (scroller, rect) = (element(scroller), FlameLayout { flame: &flame, width: 0.0 }.rect(index));
            let lowest = rect.bottom() + ROW_HEIGHT - graph.canvas.size().height;
            scroller.scroll_to_with_x_and_y(0.0, (scroller.scroll_top() as f64).max(lowest).min(rect.y - ROW_HEIGHT));
        }
    };
    let on_selected = move |action: fn(FlameGraph, Vec<Step>)| {
        move || graph.selected.get_clone().into_iter().for_each(|path| action(graph, path))
    };
    let keys = Keys("Flame graph")
        .describe(&["Click"], "Zoom into a box")
        .bind(&["ArrowUp"], "Select the parent", step(Direction::Up))
        .bind(&["ArrowDown"], "Select the heaviest child", step(Direction::Down))
        .bind(&["ArrowLeft"], "Select the box to the left", step(Direction::Left))
        .bind(&["ArrowRight"], "Select the box to the right", step(Direction::Right))
        .bind(&["Enter"], "Zoom into the selected box", on_selected(FlameGraph::zoom_to))
        .bind(&["Backspace"], "Zoom out one level", move || graph.zoom_out())
        .bind(&["0"], "Reset the zoom", move || graph.zoom_to(Vec::new()))
        .bind(&["S"], "Show its source and assembly", move || {
            graph.chosen_function().into_iter().for_each(|function| graph.show_code(function));
        })
        .bind(&["J"], "Jump to its longest slice in the timeline", on_selected(FlameGraph::find_in_timeline));
    for offer in &OFFERS {
        let apply = move || graph.chosen_function().into_iter().for_each(|it| graph.transform((offer.make)(it)));
        keys.bind(offer.keys, offer.text, apply);
    }
    keys.bind(&["L"], "Collapse all of its library", move || collapse_library(graph));
}
