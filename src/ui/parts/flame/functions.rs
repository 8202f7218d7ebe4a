//! The table of top functions below a flame graph. Each marks what is selected in the other.

use tracedrop_protocol::grid::Row;
use tracedrop_protocol::hotspots::{Subject, TopFunctions};

use super::FlameGraph;
use super::transforms::OFFERS;
use crate::dom::prelude::*;
use crate::parts::grid::Grid;
use crate::parts::menu::MenuItem;

pub(super) fn view(graph: FlameGraph) -> View {
    let menu = move |row: &Row| {
        let Some(function) = Subject::function_of_row(&row.cells) else { return Vec::new() };
        let steps = OFFERS.iter().map(|offer| {
            let step = (offer.make)(function.clone());
            MenuItem::new(offer.text, move || graph.transform(step.clone())).key(offer.keys[0])
        });
        let shown = function.clone();
        let code = MenuItem::new("Source and assembly", move || graph.show_code(shown.clone())).key("Enter");
        [code].into_iter().chain(steps).collect()
    };
    let mark = move |row: &Row| {
        batch(|| {
            graph.selected.set(None);
            graph.marked.set(Subject::function_of_row(&row.cells));
        });
    };
    // Ranking a million functions would hold up the graph, so the table follows it.
    let source = move || match graph.query.failure() {
        Some(_) => Some(graph.source.get_clone()),
        None => graph.tree().map(|tree| tree.source),
    };
    Grid::new("Top functions")
        .when_empty("No function passes the selection, the filters and the transforms")
        .following(move || graph.chosen_function().map(|function| function.to_string()))
        .on_select(mark)
        .on_activate(move |row| Subject::function_of_row(&row.cells).into_iter().for_each(|it| graph.show_code(it)))
        .menu(menu)
        .view(move || source().map(TopFunctions))
}
