//! The Mesh page's state, as controls of a saved view.

use tracedrop_base::mesh::{Facet, Filter, Link, MeshSize, Part, Tile};
use tracedrop_render::Point;
use tracedrop_render::mesh::{Camera, Level};

use crate::dom::prelude::*;
use crate::state::{Names, kept_as, value_in};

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

pub fn parts(key: &str) -> Signal<Vec<Part>> {
    let read = |_: &Names, words: &[String]| {
        let mut parts = Vec::new();
        for part in words.iter().take(MOST_PINS).filter_map(|word| part_in(word)) {
            parts.extend(Some(part).filter(|part| !parts.contains(part)));
        }
        Some(parts)
    };
    kept_as(key, Vec::new(), |_, parts| parts.iter().copied().map(part_word).collect(), read)
}

pub fn filter() -> Signal<Filter> {
    let entry =
        |[name, value]: &[String; 2]| Some((Facet::ALL.into_iter().find(|facet| facet.name() == name)?, value.clone()));
    kept_as(
        "mesh.hidden",
        Filter::default(),
        |_, filter| filter.0.iter().flat_map(|(facet, value)| [facet.name().into(), value.clone()]).collect(),
        move |_, words| Some(Filter(words.as_chunks().0.iter().filter_map(entry).collect())),
    )
}

pub fn hidden_levels() -> Signal<Vec<Level>> {
    kept_as(
        "mesh.hidden_levels",
        Vec::<Level>::new(),
        |_, levels| levels.iter().map(|level| level.index().to_string()).collect(),
        |_, words| Some(Level::all().filter(|level| words.contains(&level.index().to_string())).collect()),
    )
}

pub fn camera() -> Signal<Option<Camera>> {
    kept_as(
        "mesh.camera",
        None::<Camera>,
        |_, camera| {
            camera.iter().flat_map(|it| [it.pitch, it.center.x, it.center.y]).map(|it| format!("{it:.3}")).collect()
        },
        |names, words| value_in(names, words).map(|(pitch, (x, y))| Camera::new(pitch, Point::new(x, y))),
    )
}
