//! A sharp canvas that fills its parent and redraws, at most once a frame, when a signal that its drawing read changes.

use std::cell::Cell;
use std::rc::Rc;

use gloo::render::request_animation_frame;
use sycamore::web::tags::HtmlCanvas;
use tracedrop_render::{Point, Size, Surface};
use web_sys::MouseEvent;

use super::busy::Busy;
use super::canvas_surface::CanvasSurface;
use crate::dom::prelude::*;
use crate::dom::{element, keep, listen, on_resize};

type Drawing = Box<dyn FnMut(&mut dyn Surface)>;

#[derive(Clone, Copy)]
pub struct Canvas {
    node: NodeRef,
    size: Signal<Size>,
}

impl Default for Canvas {
    fn default() -> Self {
        Self { node: create_node_ref(), size: transient(Size::default()) }
    }
}

impl Canvas {
    /// Empty until the canvas is laid out. While it is hidden it keeps its last size.
    pub fn size(self) -> Size {
        self.size.get()
    }

    /// Where an event is on the canvas.
    pub fn position(self, event: &MouseEvent) -> Point {
        let bounds = element(self.node).get_bounding_client_rect();
        Point::new(event.client_x() as f64 - bounds.left(), event.client_y() as f64 - bounds.top())
    }

    pub fn element(self) -> web_sys::HtmlElement {
        element(self.node)
    }

    /// The element, to which the caller may add handlers. `draw` gets a cleared surface.
    pub fn view(self, description: &'static str, draw: impl FnMut(&mut dyn Surface) + 'static) -> HtmlCanvas {
        let view = tags::canvas().class("canvas").role("img").attr("aria-label", description).r#ref(self.node);
        let mounting = Busy::begin();
        on_mount(move || {
            self.start(Box::new(draw));
            drop(mounting);
        });
        view
    }

    fn start(self, mut draw: Drawing) {
        let canvas = self.element();
        let mut surface = CanvasSurface::new(canvas.clone().unchecked_into());
        let (frame, due) = (transient(()), Rc::new(Cell::new(false)));
        let draw_now = {
            let due = due.clone();
            move || {
                due.set(true);
                frame.set(());
            }
        };
        self.measure();

        // A run either draws, and so subscribes to what the drawing reads, or books the frame that will.
        let (on_frame, scope) = (draw_now.clone(), use_current_scope());
        create_effect(move || {
            frame.track();
            if !due.take() {
                let on_frame = on_frame.clone();
                keep((Busy::begin(), request_animation_frame(move |_| scope.run_in(on_frame))));
            } else if !self.size().is_empty() {
                surface.begin(self.size(), window().device_pixel_ratio());
                draw(&mut surface);
            }
        });

        // Drawing at once spares the user a frame of the old picture, stretched.
        on_resize(&canvas, move || {
            if self.measure() {
                draw_now();
            }
        });
        // The pixel ratio can change while the size does not.
        listen(&window(), "resize", move |_: web_sys::Event| frame.set(()));
    }

    /// Returns whether the size changed.
    fn measure(self) -> bool {
        let bounds = self.element().get_bounding_client_rect();
        let size = Size { width: bounds.width(), height: bounds.height() };
        let changed = !size.is_empty() && size != self.size.get_untracked();
        if changed {
            self.size.set(size);
        }
        changed
    }
}
