//! A panel that drops from a button. The browser closes it on Escape or a click elsewhere.

use std::sync::atomic::{AtomicU32, Ordering};

use sycamore::web::tags::HtmlButton;

use crate::dom::prelude::*;
use crate::dom::{element, listen, root_element};

#[derive(Clone, Copy)]
pub struct Popover {
    panel: NodeRef,
    open: Signal<bool>,
}

impl Default for Popover {
    fn default() -> Self {
        Self { panel: create_node_ref(), open: transient(false) }
    }
}

impl Popover {
    pub fn set_open(self, open: bool) {
        drop(element(self.panel).toggle_popover_with_force(open));
    }

    pub fn is_open(self) -> bool {
        self.open.get()
    }

    /// The button and its panel, whose content is built each time that it opens. `name` labels the panel.
    pub fn view(self, trigger: HtmlButton, name: &'static str, content: impl Fn() -> View + 'static) -> View {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let id = format!("popover-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let anchor = create_node_ref();
        let trigger = trigger.attr("popovertarget", id.clone()).attr("aria-haspopup", "dialog").r#ref(anchor);
        let panel = div()
            .id(id)
            .class("popover floating")
            .popover("auto")
            .role("dialog")
            .attr("aria-label", name)
            .r#ref(self.panel)
            .children(move || self.open.get().then(|| untrack(&content)));
        listen(&element(self.panel), "beforetoggle", move |_: web_sys::Event| {
            let panel = element(self.panel);
            let opening = !panel.matches(":popover-open").unwrap_or_default();
            if opening {
                panel.style().set_css_text(&placement(&element(anchor).get_bounding_client_rect()));
            }
            self.open.set(opening);
        });
        (trigger, panel).into()
    }
}

/// It grows from the button toward the middle of the window.
fn placement(anchor: &web_sys::DomRect) -> String {
    let (width, height) = (f64::from(root_element().client_width()), f64::from(root_element().client_height()));
    let (side, x) =
        if anchor.left() < width / 2.0 { ("left", anchor.left()) } else { ("right", width - anchor.right()) };
    let (edge, y) =
        if anchor.top() < height * 0.6 { ("top", anchor.bottom()) } else { ("bottom", height - anchor.top()) };
    format!("{side}:{x}px;{edge}:{}px;max-width:{}px;max-height:{}px", y + 4.0, width - x - 8.0, height - y - 12.0)
}
