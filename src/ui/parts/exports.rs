//! What the parts on screen add to the Export menu.

use std::rc::Rc;

use sycamore::prelude::*;

use super::download::{download, file_stem};
use super::menu::MenuItem;
use crate::pages::use_shown;
use crate::state::transient;

type Offer = Rc<dyn Fn() -> Option<MenuItem>>;

#[derive(Clone, Copy)]
pub struct Offers(Signal<Vec<Offer>>);

impl Offers {
    pub fn provide() -> Self {
        let this = Self(transient(Vec::new()));
        provide_context(this);
        this
    }

    pub fn items(self) -> Vec<MenuItem> {
        self.0.get_clone().iter().filter_map(|offer| offer()).collect()
    }
}

/// Lists `action` while the current scope is in front and `applies`.
pub fn offer_export(text: String, applies: impl Fn() -> bool + 'static, action: impl Fn() + 'static) {
    let (Offers(offers), shown, scope, action) = (use_context(), use_shown(), use_current_scope(), Rc::new(action));
    let offer: Offer = Rc::new(move || {
        let action = action.clone();
        (shown.get() && applies()).then(|| MenuItem::new(text.clone(), move || scope.run_in(&*action)))
    });
    offers.update_silent(|offers| offers.push(offer.clone()));
    on_cleanup(move || offers.update_silent(|offers| offers.retain(|other| !Rc::ptr_eq(other, &offer))));
}

pub fn offer_svg(
    name: &'static str,
    applies: impl Fn() -> bool + 'static,
    draw: impl Fn() -> Option<String> + 'static,
) {
    offer_export(format!("{name} as SVG"), applies, move || {
        let file_name = format!("{}-{}.svg", file_stem(), name.to_lowercase().replace(' ', "-"));
        draw().inspect(|svg| download(&file_name, "image/svg+xml", svg.as_bytes()));
    });
}
