//! The Mesh page's state, as controls of a saved view.

use tracedrop_base::mesh::{Facet, Filter, Link, MeshSize, Part, Tile};
use tracedrop_protocol::mesh::Counting;
use tracedrop_render::Point;
use tracedrop_render::mesh::{Camera, Level};

use super::state::Mesh;
use super::tables::TABS;
use crate::share::controls::{remember, remember_choice, remember_run, remember_tab, set_if_changed};

/// Each has a card with requests of its own.
const MOST_PINS: usize = 200;

/// The row and the column of a switch, or of both ends of a link.
fn part_word(part: Part) -> String {
    let tile = |tile: Tile| format!("{} {}", tile.row, tile.column);
    match part {
        Part::Switch(switch) => tile(switch),
        Part::Link(link) => format!("{} {}", tile(link.source), tile(link.target)),
    }
}

fn part_in(word: &str) -> Option<Part> {
    let numbers = word.split(' ').map(|number| number.parse().ok().filter(|&number| number < MeshSize::LONGEST_SIDE));
    match numbers.collect::<Option<Vec<_>>>()?[..] {
        [row, column] => Some(Part::Switch(Tile::new(row, column))),
        [row, column, to_row, to_column] => {
            Link::between(Tile::new(row, column), Tile::new(to_row, to_column)).map(Part::Link)
        }
        _ => None,
    }
}

fn camera_in(words: &[String]) -> Option<Camera> {
    let [pitch, x, y] = words.first_chunk()?.each_ref().map(|word| word.parse().ok());
    Camera::new(pitch?, Point::new(x?, y?))
}

pub fn remember_all(mesh: Mesh) {
    remember_run("mesh.run", mesh.chosen_run);
    remember_tab("mesh.tab", mesh.tab, &TABS);
    remember_choice("mesh.counting", mesh.counting, &[(Counting::Recorded, "recorded")]);
    remember_choice("mesh.stack_by", mesh.stacked_by, &Facet::ALL.map(|facet| (facet, facet.name())));
    remember(
        "mesh.hidden",
        move |_| {
            mesh.filter.get_clone().0.into_iter().flat_map(|(facet, value)| [facet.name().into(), value]).collect()
        },
        move |_, words| {
            let entry = |[name, value]: &[String; 2]| {
                Some((Facet::ALL.into_iter().find(|facet| facet.name() == name)?, value.clone()))
            };
            set_if_changed(mesh.filter, Filter(words.as_chunks().0.iter().filter_map(entry).collect()));
        },
    );
    remember(
        "mesh.hidden_levels",
        move |_| mesh.hidden_levels.get_clone().iter().map(|level| level.index().to_string()).collect(),
        move |_, words| {
            mesh.hidden_levels.set(Level::all().filter(|level| words.contains(&level.index().to_string())).collect());
        },
    );
    remember(
        "mesh.pins",
        move |_| mesh.pins.get_clone().into_iter().map(part_word).collect(),
        move |_, words| {
            let mut pins = Vec::new();
            for part in words.iter().take(MOST_PINS).filter_map(|word| part_in(word)) {
                pins.extend(Some(part).filter(|part| !pins.contains(part)));
            }
            set_if_changed(mesh.pins, pins);
        },
    );
    remember(
        "mesh.camera",
        move |_| {
            let numbers = mesh.camera.get().into_iter().flat_map(|it| [it.pitch, it.center.x, it.center.y]);
            numbers.map(|number| format!("{number:.3}")).collect()
        },
        move |_, words| mesh.camera.set(camera_in(words)),
    );
}
