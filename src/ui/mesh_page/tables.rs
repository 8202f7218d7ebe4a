//! The pane beside the mesh: links by load, pins, flows and latency.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_base::mesh::{Link, Part, Tile};
use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Mark, Plot, Series};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::mesh::{
    GetHopCounts, GetTrafficMatrix, ListBisections, ListFlitLatencies, ListMeshFlows, Matrix, RankLinks,
};
use tracedrop_render::Point;
use tracedrop_render::mesh::{Squares, draw_matrix};
use web_sys::PointerEvent;

use super::pinned;
use super::state::{LINKS, Mesh, PINNED};
use super::view::menu;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::canvas::Canvas;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::empty_state;
use crate::parts::grid::Grid;
use crate::parts::tabs::{tab_list, tab_panel};
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

const FLOWS: &str = "Flows";
const LATENCY: &str = "Latency";
pub const TABS: [&str; 4] = [LINKS, PINNED, FLOWS, LATENCY];

pub fn view(mesh: Mesh) -> View {
    (
        div().class("toolbar").children(tab_list("Mesh details", || TABS.into(), mesh.tab)),
        tab_panel(LINKS, mesh.tab, move || links(mesh)),
        tab_panel(PINNED, mesh.tab, move || pinned::view(mesh)),
        tab_panel(FLOWS, mesh.tab, move || {
            with_flits(mesh, |mesh| (matrix(mesh), div().class("mesh-table").children(flows(mesh, None))).into())
        }),
        tab_panel(LATENCY, mesh.tab, move || with_flits(mesh, latency)),
    )
        .into()
}

fn with_flits(mesh: Mesh, content: fn(Mesh) -> View) -> View {
    let has_flits = create_selector(move || mesh.info.get_clone().is_none_or(|info| info.has_flits));
    let advice = "Only tasks tell where a flit came from and how long it took. Record Akita's task trace, with -trace-vis, and open it too.";
    View::from_dynamic(move || {
        if has_flits.get() {
            untrack(|| content(mesh))
        } else {
            empty_state("This needs the tasks of flits", advice).into()
        }
    })
}

/// The tiles in a row's last two cells.
fn ends(mesh: Mesh, row: &Row) -> Option<(Tile, Tile)> {
    let (size, [source, target]) = (mesh.info.get_clone()?.size, row.cells.last_chunk()?);
    size.tile(source.integer()?).zip(size.tile(target.integer()?))
}

fn links(mesh: Mesh) -> View {
    let link = move |row: &Row| ends(mesh, row).map(|(source, target)| Part::Link(Link { source, target }));
    let ranked = Grid::new("Links by load")
        .on_select(move |row: &Row| mesh.marked.set(link(row).into_iter().collect()))
        .on_activate(move |row: &Row| {
            if let Some(link) = link(row) {
                mesh.pin(link);
                mesh.show(link);
            }
        })
        .menu(move |row: &Row| link(row).map(|link| menu(mesh, link)).unwrap_or_default())
        .view(move || mesh.calm_period.get_clone().map(RankLinks));
    let bisections = Grid::new("Bisection load").view(move || mesh.calm_period.get_clone().map(ListBisections));
    (div().class("mesh-table").children(ranked), div().class("mesh-table short").children(bisections)).into()
}

pub fn flows(mesh: Mesh, through: Option<Part>) -> View {
    let switches = move |row: &Row| ends(mesh, row).map(|(source, target)| [source, target].map(Part::Switch));
    Grid::new("Flows")
        .on_select(move |row: &Row| mesh.marked.set(switches(row).into_iter().flatten().collect()))
        .on_activate(move |row: &Row| switches(row).into_iter().for_each(|[source, _]| mesh.show_tasks(source)))
        .menu(move |row: &Row| switches(row).map(|[source, _]| menu(mesh, source)).unwrap_or_default())
        .view(move || Some(ListMeshFlows { period: mesh.calm_period.get_clone()?, through }))
}

fn matrix(mesh: Mesh) -> View {
    let (canvas, matrix) =
        (Canvas::default(), create_query(move || mesh.calm_period.get_clone().map(GetTrafficMatrix)));
    let picture = canvas.view("Traffic matrix", move |surface| {
        matrix.reply().inspect(|matrix| draw_matrix(surface, &mesh.app.theme.get(), matrix));
    });
    let cell = move |event: &PointerEvent| {
        let matrix = matrix.reply()?;
        cell_at(&matrix, Squares::of_matrix(&matrix, canvas.size()).place_at(canvas.position(event)))
    };
    let picture = picture
        .on(events::pointermove, move |event: PointerEvent| {
            cell(&event).map_or_else(hide_tooltip, |(_, tip)| show_tooltip(pointer_position(&event), tip));
        })
        .on(events::pointerdown, move |event: PointerEvent| {
            mesh.marked.set(cell(&event).into_iter().flat_map(|(tiles, _)| tiles.map(Part::Switch)).collect());
        })
        .on(events::pointerleave, |_| hide_tooltip());
    div().class("mesh-matrix").children(picture).into()
}

fn cell_at(matrix: &Matrix, place: Point) -> Option<([Tile; 2], Tip)> {
    let (blocks, side) = (matrix.blocks, matrix.block_side);
    let (from, to) = blocks.tile(place.y.floor() as i64).zip(blocks.tile(place.x.floor() as i64))?;
    let flits = matrix.flits[(blocks.id(from) * blocks.tile_count() + blocks.id(to)) as usize];
    let [from, to] = [from, to].map(|block| Tile::new(block.row * side, block.column * side));
    let kind = if side == 1 { String::new() } else { format!("Blocks of {side} × {side} tiles: ") };
    Some(([from, to], Tip::new(format!("{kind}{from} → {to}")).row("Flits", format::count(flits))))
}

fn latency(mesh: Mesh) -> View {
    let percentiles = Grid::new("Flit latency").view(move || mesh.calm_period.get_clone().map(ListFlitLatencies));
    let counts = create_query(move || mesh.calm_period.get_clone().map(GetHopCounts));
    let hops = Chart::new(ChartAxis::default()).view("Flits by hop count", move || {
        let counts = counts.reply()?;
        let series = Series {
            name: "Flits".into(),
            unit: Unit::Count,
            is_reference: false,
            ys: counts.iter().map(|&count| count as f64).collect(),
        };
        let plot = Plot::new(Axis::Labels, "Hops", (0..counts.len()).map(|hops| hops as f64).collect(), vec![series]);
        Some((Rc::new(Plot { labels: (0..counts.len()).map(|hops| hops.to_string()).collect(), ..plot }), Mark::Bars))
    });
    let heading = |text: &'static str| h3().class("mesh-heading").children(text);
    (
        heading("Latency of a flit"),
        div().class("mesh-table latency").children(percentiles),
        heading("Flits by the number of hops"),
        div().class("mesh-hops").children(hops),
    )
        .into()
}
