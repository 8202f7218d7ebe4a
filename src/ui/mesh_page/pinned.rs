//! A card for each pinned link or switch: its history, and the flows behind it.

use tracedrop_base::format;
use tracedrop_base::mesh::Part;
use tracedrop_base::table::Unit;

use super::state::{Mesh, name};
use super::tables::flows;
use super::time_bar::HistoryChart;
use crate::dom::prelude::*;
use crate::parts::controls::{empty_state, icon_button};
use crate::parts::icons::Icon;

pub fn view(mesh: Mesh) -> View {
    let advice = "Click a link or a switch to chart its history and, with a task trace, to see the flows behind it.";
    let empty = empty_state("Nothing is pinned", advice).hidden(move || !mesh.pins.with(Vec::is_empty));
    // The latest goes on top, where it is seen at once.
    let pins = create_memo(move || mesh.pins.get_clone().into_iter().rev().collect::<Vec<_>>());
    let cards = Keyed(
        sycamore::web::KeyedProps::builder().list(pins).view(move |part| card(mesh, part)).key(|part| *part).build(),
    );
    div().class("mesh-cards").children((empty, cards)).into()
}

fn card(mesh: Mesh, part: Part) -> View {
    let number = move || {
        mesh.pins
            .with(|pins| pins.iter().position(|&pin| pin == part))
            .map_or(String::new(), |place| (place + 1).to_string())
    };
    let load = move || {
        let loads = mesh.link_loads();
        let links: Vec<_> = match (part, mesh.info.get_clone()) {
            (Part::Link(link), _) => vec![link],
            (Part::Switch(tile), info) => info.iter().flat_map(|info| info.size.links_from(tile)).collect(),
        };
        let places = links.iter().filter_map(|link| loads.links.binary_search_by_key(link, |&(link, _)| link).ok());
        let flits = places.fold(0.0, |sum, place| sum + loads.links[place].1);
        format!(
            "{} flits · {}",
            format::number(flits.round()),
            format::share(flits / (loads.capacity * links.len() as f64).max(f64::MIN_POSITIVE))
        )
    };
    let heading = div().class("toolbar").children((
        span().class("mesh-pin").children(number),
        strong().children(name(part)),
        span().class("muted ellipsis spacer").title("In the selected frames").children(load),
        icon_button(Icon::SEARCH, "Show on the mesh", move || mesh.show(part)),
        icon_button(Icon::TIMELINE, "Find in Timeline", move || mesh.show_tasks(part))
            .hidden(move || !mesh.has_tasks()),
        icon_button(Icon::CLOSE, "Unpin", move || mesh.unpin(part)),
    ));
    let history = div()
        .class("mesh-history")
        .children(HistoryChart::new(mesh, Some(part), || {}).view("Utilisation over time", Unit::Share));
    let has_flits = create_selector(move || mesh.info.get_clone().is_some_and(|info| info.has_flits));
    let flows = move || {
        has_flits
            .get()
            .then(|| View::from(div().class("mesh-card-flows").children(untrack(|| flows(mesh, Some(part))))))
    };
    section().class("mesh-card").attr("aria-label", name(part)).children((heading, history, flows)).into()
}
