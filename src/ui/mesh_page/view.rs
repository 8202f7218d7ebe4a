//! The mesh on its canvas: pan, zoom, tooltips and pins.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_base::mesh::{Part, Tile};
use tracedrop_protocol::mesh::Basis;
use tracedrop_render::mesh::{Heat, Level, MeshLayout};
use tracedrop_render::{Point, Surface};
use web_sys::{MouseEvent, PointerEvent, WheelEvent};

use super::state::{Mesh, name};
use crate::dom::handler_element;
use crate::dom::prelude::*;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;
use crate::parts::keys::Keys;
use crate::parts::menu::{MenuItem, open_menu};
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

const SHORTEST_DRAG: f64 = 4.0;
const KEY_PAN: f64 = 80.0;
const KEY_ZOOM: f64 = 1.5;

#[derive(Clone, Copy)]
struct Picture {
    mesh: Mesh,
    heat: ReadSignal<Option<Rc<Heat>>>,
    /// On the canvas, and in the window.
    pointer: Signal<Option<(Point, Point)>>,
    hovered: ReadSignal<Option<Part>>,
    /// Where the button went down, the layout then, and whether the pointer has moved far enough for a drag.
    press: Signal<Option<(Point, MeshLayout, bool)>>,
}

pub fn view(mesh: Mesh) -> View {
    let heat = create_memo(move || Some(Rc::new(Heat::new(mesh.layout()?, &mesh.link_loads()))));
    let pointer = transient(None::<(Point, Point)>);
    let hovered = create_selector(move || mesh.layout()?.hit(pointer.get()?.0));
    let picture = Picture { mesh, heat, pointer, hovered, press: transient(None) };
    picture.bind_keys();
    create_effect(move || {
        let tip = heat.get_clone().zip(hovered.get()).and_then(|(heat, part)| picture.tip(&heat, part));
        let Some((_, in_window)) = pointer.get() else { return };
        tip.map_or_else(hide_tooltip, |tip| show_tooltip(in_window, tip));
    });

    let canvas = mesh
        .canvas
        .view("The mesh, with its links coloured by load", move |surface| picture.draw(surface))
        .class(move || if hovered.get().is_some() { "canvas mesh-canvas pointing" } else { "canvas mesh-canvas" })
        .on(events::pointerdown, move |event: PointerEvent| {
            if let Some(layout) = mesh.layout().filter(|_| event.button() == 0) {
                handler_element(&event).set_pointer_capture(event.pointer_id()).unwrap_or_default();
                picture.press.set(Some((mesh.canvas.position(&event), layout, false)));
            }
        })
        .on(events::pointermove, move |event: PointerEvent| picture.on_move(&event))
        .on(events::pointerup, move |event: PointerEvent| {
            if let Some((_, _, false)) = picture.press.take() {
                picture.on_click(mesh.canvas.position(&event));
            }
        })
        .on(events::pointercancel, move |_| picture.press.set(None))
        .on(events::pointerleave, move |_| picture.leave())
        .on(events::contextmenu, move |event: MouseEvent| picture.on_right_click(&event))
        .on(events::wheel, move |event: WheelEvent| {
            event.prevent_default();
            let pixels = event.delta_y() * if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 32.0 };
            let factor = (-pixels.clamp(-300.0, 300.0) / 400.0).exp();
            mesh.camera.set(mesh.layout().and_then(|layout| layout.zoomed(factor, Some(mesh.canvas.position(&event)))));
        });

    let zoom = div().class("mesh-zoom floating").children((
        icon_button(Icon::MINUS, "Zoom out (-)", move || mesh.zoom(1.0 / KEY_ZOOM)),
        icon_button(Icon::PLUS, "Zoom in (+)", move || mesh.zoom(KEY_ZOOM)),
        icon_button(Icon::RESET, "Show the whole mesh (0)", move || mesh.camera.set(None)),
    ));
    div().class("fill").children((canvas, zoom, mesh.description.status())).into()
}

impl Picture {
    fn bind_keys(self) {
        let mesh = self.mesh;
        let pan = move |x, y| move || mesh.camera.set(mesh.layout().map(|layout| layout.panned(x, y)));
        Keys("Mesh")
            .describe(&["Click"], "Pin a link or switch")
            .bind(&["+", "="], "Zoom in", move || mesh.zoom(KEY_ZOOM))
            .bind(&["-"], "Zoom out", move || mesh.zoom(1.0 / KEY_ZOOM))
            .bind(&["0"], "Show the whole mesh", move || mesh.camera.set(None))
            .bind(&["W"], "Pan up", pan(0.0, KEY_PAN))
            .bind(&["A"], "Pan left", pan(KEY_PAN, 0.0))
            .bind(&["S"], "Pan down", pan(0.0, -KEY_PAN))
            .bind(&["D"], "Pan right", pan(-KEY_PAN, 0.0));
    }

    fn draw(self, surface: &mut dyn Surface) {
        let (Some(heat), theme) = (self.heat.get_clone(), self.mesh.app.theme.get()) else { return };
        heat.draw(surface, &theme, &self.mesh.hidden_levels.get_clone());
        let marked = self.mesh.marked.get_clone().into_iter().map(|part| heat.merged(part));
        marked.chain(self.hovered.get()).for_each(|part| heat.draw_outline(surface, &theme, part, theme.text, None));
        for (number, pin) in (1..).zip(self.mesh.pins.get_clone()) {
            heat.draw_outline(surface, &theme, heat.merged(pin), theme.accent, Some(number));
        }
    }

    fn tip(self, heat: &Heat, part: Part) -> Option<Tip> {
        let info = self.mesh.info.get_clone()?;
        let (load, side) = (heat.load(part), heat.layout.side);
        let about = if info.basis == Basis::Estimate { "≈ " } else { "" };
        let share = |flits: f64| format!("{about}{}", format::share(flits / heat.capacity));
        let flits = format!("{about}{}", format::number(load.flits.round()));
        let corner = |block: Tile| Tile::new(block.row * side, block.column * side);
        let tip = match part {
            Part::Link(link) if side == 1 => {
                let nodes = format!("{} → {}", info.size.id(link.source), info.size.id(link.target));
                let tip =
                    Tip::new(name(part)).row("Utilisation", share(load.flits)).row("Flits", flits).row("Nodes", nodes);
                return Some(tip.swatch(Level::of(load.flits / heat.capacity).color(&self.mesh.app.theme.get())));
            }
            Part::Switch(tile) if side == 1 => {
                let mean = load.flits / info.size.links_from(tile).count().max(1) as f64;
                Tip::new(name(part))
                    .row("Node", info.size.id(tile).to_string())
                    .row("Flits sent", flits)
                    .row("Mean utilisation", share(mean))
            }
            Part::Link(link) => {
                Tip::new(format!("Block {} → block {}", corner(link.source), corner(link.target))).row("Flits", flits)
            }
            Part::Switch(block) => {
                Tip::new(format!("Block of {side} × {side} tiles from {}", corner(block))).row("Flits sent", flits)
            }
        };
        Some(
            load.busiest
                .into_iter()
                .fold(tip, |tip, (link, flits)| tip.row("Busiest link", format!("{link}, {}", share(flits)))),
        )
    }

    fn leave(self) {
        self.pointer.set(None);
        hide_tooltip();
    }

    fn on_move(self, event: &PointerEvent) {
        let at = self.mesh.canvas.position(event);
        match self.press.get() {
            Some((from, layout, is_drag)) if is_drag || (at.x - from.x).hypot(at.y - from.y) >= SHORTEST_DRAG => {
                self.press.set(Some((from, layout, true)));
                self.leave();
                self.mesh.camera.set(Some(layout.panned(at.x - from.x, at.y - from.y)));
            }
            _ => self.pointer.set(Some((at, pointer_position(event)))),
        }
    }

    /// The switch or link at `at`. What has merged stands for its busiest link.
    fn part_at(self, at: Point) -> Option<Part> {
        let heat = self.heat.get_clone()?;
        let part = heat.layout.hit(at)?;
        if heat.layout.side == 1 { Some(part) } else { heat.load(part).busiest.map(|(link, _)| Part::Link(link)) }
    }

    fn on_click(self, at: Point) {
        match self.part_at(at) {
            Some(part) if self.mesh.is_pinned(part) => self.mesh.unpin(part),
            Some(part) => self.mesh.pin(part),
            None => self.mesh.marked.set(Vec::new()),
        }
    }

    fn on_right_click(self, event: &MouseEvent) {
        if let Some(part) = self.part_at(self.mesh.canvas.position(event)) {
            self.leave();
            open_menu(event, menu(self.mesh, part));
        }
    }
}

pub fn menu(mesh: Mesh, part: Part) -> Vec<MenuItem> {
    vec![
        MenuItem::new(format!("Pin {}", name(part).to_lowercase()), move || mesh.pin(part)),
        MenuItem::new("Show on the mesh", move || mesh.show(part)),
        MenuItem::new("Find in Timeline", move || mesh.show_tasks(part)).enabled(mesh.has_tasks()),
    ]
}
