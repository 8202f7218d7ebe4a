//! The context menu.

use std::rc::Rc;

use tracedrop_render::Point;
use web_sys::{Element, FocusEvent, KeyboardEvent, MouseEvent};

use super::keys::key_cap;
use super::tooltip::{hide_tooltip, place_near};
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{element, focus, handler_element};

#[derive(Clone)]
pub struct MenuItem {
    text: String,
    key: Option<&'static str>,
    enabled: bool,
    starts_group: bool,
    action: Rc<dyn Fn()>,
}

impl MenuItem {
    pub fn new(text: impl Into<String>, action: impl Fn() + 'static) -> Self {
        Self { text: text.into(), key: None, enabled: true, starts_group: false, action: Rc::new(action) }
    }

    /// Shows the key that does the same.
    pub fn key(self, key: &'static str) -> Self {
        Self { key: Some(key), ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// Puts a line above it.
    pub fn starts_group(self) -> Self {
        Self { starts_group: true, ..self }
    }
}

#[derive(Clone)]
struct Menu {
    at: Point,
    items: Vec<MenuItem>,
    opener: Option<Element>,
}

#[derive(Clone, Copy)]
struct OpenMenu(Signal<Option<Menu>>);

/// Opens a menu at the pointer, in place of the browser's. For a click made by keyboard it opens under the control.
pub fn open_menu(event: &MouseEvent, items: Vec<MenuItem>) {
    event.prevent_default();
    let at = if event.type_() == "click" {
        let bounds = handler_element(event).get_bounding_client_rect();
        Point::new(bounds.left(), bounds.bottom() + 2.0)
    } else {
        Point::new(event.client_x() as f64, event.client_y() as f64)
    };
    hide_tooltip();
    use_context::<OpenMenu>().0.set(Some(Menu { at, items, opener: document().active_element() }));
}

/// Provides the menu to the current scope, and returns the place where it appears.
pub fn menu_layer() -> View {
    let open = transient(None::<Menu>);
    provide_context(OpenMenu(open));
    let (app, scope) = (use_app(), use_current_scope());
    create_effect(on((app.summary, app.tab), move || open.set(None)));
    View::from_dynamic(move || open.get_clone().map(|menu| view(menu, open, scope)))
}

fn view(menu: Menu, open: Signal<Option<Menu>>, scope: NodeHandle) -> View {
    let opener = menu.opener;
    let close = Rc::new(move || {
        open.set(None);
        opener.as_ref().inspect(|opener| focus(opener));
    });
    let items = menu.items.into_iter().map(|item| {
        let close = close.clone();
        button()
            .role("menuitem")
            .class(if item.starts_group { "menu-item starts-group" } else { "menu-item" })
            .disabled(!item.enabled)
            .children((span().children(item.text), item.key.map(key_cap)))
            .on(events::pointermove, |event: web_sys::PointerEvent| focus(&handler_element(&event)))
            .on(events::click, move |_| {
                close();
                scope.run_in(|| (item.action)());
            })
            .into()
    });
    let items: Vec<View> = items.collect();
    let node = create_node_ref();
    on_mount(move || {
        place_near(&element(node), menu.at, 0.0);
        focus(&element(node));
    });
    div()
        .class("menu floating")
        .role("menu")
        .tabindex("-1")
        .r#ref(node)
        .children(items)
        .on(events::contextmenu, |event: MouseEvent| event.prevent_default())
        .on(events::focusout, move |event: FocusEvent| {
            if !handler_element(&event).contains(event.related_target().as_ref().map(JsCast::unchecked_ref)) {
                open.set(None);
            }
        })
        .on(events::keydown, move |event: KeyboardEvent| {
            match event.key().as_str() {
                "Enter" | " " => return,
                "Escape" | "Tab" => close(),
                "ArrowDown" => move_focus(&handler_element(&event), 1),
                "ArrowUp" => move_focus(&handler_element(&event), -1),
                _ => {}
            }
            event.prevent_default();
        })
        .into()
}

fn move_focus(menu: &Element, step: i32) {
    let Ok(items) = menu.query_selector_all("button:enabled") else { return };
    let (count, active) = (items.length() as i32, document().active_element().map(Into::into));
    let current = (0..count).find(|&index| items.item(index as u32) == active);
    let next = current.map_or(step.min(0), |current| current + step).rem_euclid(count.max(1));
    items.item(next as u32).inspect(|item| focus(item.unchecked_ref()));
}
