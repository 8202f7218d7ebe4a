//! Beside the mesh: the legend, which hides levels, and the minimap.

use tracedrop_base::format;
use tracedrop_render::mesh::{Level, Squares, draw_minimap};
use web_sys::{MouseEvent, PointerEvent};

use super::state::Mesh;
use crate::dom::prelude::*;
use crate::dom::{aria, handler_element};
use crate::parts::canvas::Canvas;
use crate::parts::controls::text_button;

pub fn view(mesh: Mesh) -> View {
    let link_counts = create_selector(move || {
        let (loads, mut counts) = (mesh.link_loads(), [0_u32; Level::COUNT]);
        loads.links.iter().for_each(|(_, flits)| counts[Level::of(flits / loads.capacity).index()] += 1);
        counts
    });
    let is_hidden = move |level| mesh.hidden_levels.with(|hidden| hidden.contains(&level));
    let hide = move |hides: &dyn Fn(Level) -> bool| {
        mesh.hidden_levels.set(Level::all().filter(|&level| hides(level)).collect())
    };
    let entry = move |level: Level| -> View {
        let count = create_selector(move || link_counts.get()[level.index()]);
        let color = move || format!("background:{}", level.color(&mesh.app.theme.get()));
        let count = move || if count.get() == 0 { String::new() } else { format::count(count.get()) };
        let content = (
            span().class("swatch").prop("style", color),
            span().class("spacer").children(level.name()),
            span().class("muted").children(count),
        );
        button()
            .class("legend-entry")
            .title("Hide or show the links at this level; with Shift, hide all below it")
            .attr("aria-pressed", move || aria(!is_hidden(level)))
            .children(content)
            .on(events::click, move |event: MouseEvent| {
                hide(&|other| if event.shift_key() { other < level } else { is_hidden(other) != (other == level) });
            })
            .into()
    };
    let shortcut = move |name, hides: fn(bool) -> bool| {
        text_button(name, move || hide(&|level| hides(is_hidden(level)))).class("button quiet")
    };
    let heading = h3().title("Flits in the selected frames, over the most that a link could have carried");
    let legend = div().class("mesh-levels").role("group").attr("aria-label", "Levels of utilisation").children((
        heading.children((span().children("Utilisation"), span().children("Links"))),
        Level::all().rev().map(entry).collect::<Vec<View>>(),
        div().class("row").children((
            shortcut("All", |_| false),
            shortcut("None", |_| true),
            shortcut("Flip", |hidden| !hidden),
        )),
    ));
    let side = create_selector(move || mesh.layout().map_or(1, |layout| layout.side));
    let scale = p().class("mesh-scale").title("A block and its links have the colour of their busiest link");
    let scale =
        scale.hidden(move || side.get() == 1).children(move || format!("Blocks of {0} × {0} tiles", side.get()));
    div().class("mesh-legend").children((legend, div().class("spacer"), scale, minimap(mesh))).into()
}

fn minimap(mesh: Mesh) -> View {
    let canvas = Canvas::default();
    let go_to = move |event: &PointerEvent| {
        if let Some(layout) = mesh.layout().filter(|_| handler_element(event).has_pointer_capture(event.pointer_id())) {
            mesh.camera.set(Some(
                layout.centered(Squares::of_minimap(layout.mesh, canvas.size()).place_at(canvas.position(event))),
            ));
        }
    };
    let picture = canvas.view("Minimap", move |surface| {
        let Some(layout) = mesh.layout() else { return };
        let pins: Vec<_> = mesh.pins.get_clone().into_iter().map(|pin| pin.tile()).collect();
        let viewport = mesh.camera.get().map(|_| layout.viewport());
        draw_minimap(surface, &mesh.app.theme.get(), layout.mesh, &mesh.link_loads(), viewport, &pins);
    });
    let picture = picture.on(events::pointermove, move |event: PointerEvent| go_to(&event)).on(
        events::pointerdown,
        move |event: PointerEvent| {
            handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
            go_to(&event);
        },
    );
    div()
        .class("mesh-minimap")
        .title("Each tile by its busiest link. Click or drag to go there.")
        .children(picture)
        .into()
}
