//! Draws the switches and, between each two, a lane each way.

use tracedrop_base::format;
use tracedrop_base::mesh::{Link, Part, Tile};

use super::layout::{BLOCK_PARTS, GAP_PARTS, MARGIN, heading};
use super::{Heat, Level};
use crate::{Align, Color, Point, Rect, Surface, TextStyle, Theme};

/// With smaller cells lanes are plain bars, which are much quicker to draw.
const ARROWS_FROM: f64 = 34.0;
const COUNTS_FROM: f64 = 92.0;
const NAMES_FROM: f64 = 28.0;

/// A lane, measured from its start and to its right.
struct Lane {
    start: Point,
    ahead: Point,
    length: f64,
}

impl Lane {
    fn at(&self, along: f64, rightward: f64) -> Point {
        let Self { start, ahead, .. } = self;
        Point::new(start.x + ahead.x * along - ahead.y * rightward, start.y + ahead.y * along + ahead.x * rightward)
    }
}

impl Heat {
    /// Links of the `hidden` levels are left out.
    pub fn draw(&self, surface: &mut dyn Surface, theme: &Theme, hidden: &[Level]) {
        if self.rows.is_empty() || self.columns.is_empty() {
            return;
        }
        self.draw_grid(surface, theme);
        if self.layout.side == 1 {
            self.draw_tiles(surface, theme)
        } else {
            self.draw_blocks(surface, theme)
        }

        let blocks = self.layout.mesh.blocks(self.layout.side);
        let links =
            self.blocks().flat_map(|block| blocks.links_from(block)).map(|link| (link, self.load(Part::Link(link))));
        let links =
            links.filter(|(_, load)| load.flits > 0.0).map(|(link, load)| (self.level(load.most()), link, load.flits));
        let mut links: Vec<_> = links.filter(|(level, ..)| !hidden.contains(level)).collect();
        links.sort_by_key(|&(level, ..)| level);
        for &(level, link, _) in &links {
            self.draw_lane(surface, link, level, level.color(theme));
        }
        if self.layout.cell() >= COUNTS_FROM {
            links.into_iter().for_each(|(_, link, flits)| self.draw_count(surface, theme, link, flits));
        }
        if !self.names_tiles() {
            self.draw_rulers(surface, theme);
        }
    }

    fn level(&self, flits: f64) -> Level {
        Level::of(flits / self.capacity)
    }

    fn names_tiles(&self) -> bool {
        self.layout.side == 1 && self.layout.node_size() >= NAMES_FROM
    }

    fn corners(&self) -> (Point, Point) {
        let center = |row, column| self.layout.center(Tile::new(row, column));
        (center(self.rows.start, self.columns.start), center(self.rows.end - 1, self.columns.end - 1))
    }

    /// All that shows of an idle link.
    fn draw_grid(&self, surface: &mut dyn Surface, theme: &Theme) {
        let ((first, last), cell) = (self.corners(), self.layout.cell());
        for row in 0..self.rows.len() {
            surface.fill_rect(Rect::new(first.x, first.y + row as f64 * cell - 0.5, last.x - first.x, 1.0), theme.grid);
        }
        for column in 0..self.columns.len() {
            surface
                .fill_rect(Rect::new(first.x + column as f64 * cell - 0.5, first.y, 1.0, last.y - first.y), theme.grid);
        }
    }

    /// A switch has the mean of the links that leave it, more faintly than they do.
    fn draw_tiles(&self, surface: &mut dyn Surface, theme: &Theme) {
        let fill = |tile| match self.load(Part::Switch(tile)).flits {
            0.0 => theme.panel,
            flits => {
                theme.panel.mix(self.level(flits / self.layout.mesh.links_from(tile).count() as f64).color(theme), 0.5)
            }
        };
        self.blocks().for_each(|tile| surface.fill_rect(self.layout.node(tile), theme.border));
        self.blocks().for_each(|tile| surface.fill_rect(grown(self.layout.node(tile), -1.0), fill(tile)));
        for tile in self.blocks().filter(|_| self.names_tiles()) {
            let style = TextStyle::label(theme.text).aligned(Align::Center);
            surface.label(&format!("{},{}", tile.row, tile.column), self.layout.node(tile), style);
        }
    }

    fn draw_blocks(&self, surface: &mut dyn Surface, theme: &Theme) {
        let (mut strips, mut cells) = (Vec::new(), Vec::new());
        let width = self.layout.cell() * self.columns.len() as f64;
        for (row, part_row) in self.rows.clone().flat_map(|row| (0..BLOCK_PARTS).map(move |part| (row, part))) {
            let first = self.layout.node(Tile::new(row, self.columns.start));
            let height = first.height / f64::from(BLOCK_PARTS);
            strips.push(Rect::new(first.x, first.y + f64::from(part_row) * height, width, height));
            for column in self.columns.clone() {
                cells.extend((0..BLOCK_PARTS).map(|part| {
                    match self.in_part(Tile::new(row, column), Tile::new(part_row, part)) {
                        None => Color::CLEAR,
                        Some(0.0) => theme.grid,
                        Some(flits) => self.level(flits).color(theme),
                    }
                }));
                cells.extend([Color::CLEAR; GAP_PARTS as usize]);
            }
        }
        surface.fill_strips(&strips, self.columns.len() * usize::from(BLOCK_PARTS + GAP_PARTS), &cells);
    }

    /// The room that a lane has, across.
    fn lane_room(&self) -> f64 {
        (self.layout.node_size() / 2.0).min(17.0)
    }

    fn lane(&self, link: Link) -> Lane {
        let (cell, node) = (self.layout.cell(), self.layout.node_size());
        let gap = (cell * 0.025).min(4.0);
        let from_center =
            Lane { start: self.layout.center(link.source), ahead: heading(link), length: cell - node - 2.0 * gap };
        Lane { start: from_center.at(node / 2.0 + gap, self.lane_room() / 2.0), ..from_center }
    }

    fn draw_lane(&self, surface: &mut dyn Surface, link: Link, level: Level, color: Color) {
        let (lane, room) = (self.lane(link), self.lane_room());
        let weight = level.index() as f64 / (Level::COUNT - 1) as f64;
        if self.layout.cell() < ARROWS_FROM {
            let half = room * (0.08 + 0.2 * weight);
            return surface.fill_rect(Rect::between(lane.at(0.0, -half), lane.at(lane.length, half)), color);
        }
        let (shaft, head) = (room * (0.07 + 0.22 * weight), room * (0.28 + 0.22 * weight));
        let neck = lane.length - head * 1.5;
        surface.fill_rect(Rect::between(lane.at(0.0, -shaft), lane.at(neck + 1.0, shaft)), color);
        surface.fill_polygon(&[lane.at(neck, -head), lane.at(lane.length, 0.0), lane.at(neck, head)], color);
    }

    fn draw_count(&self, surface: &mut dyn Surface, theme: &Theme, link: Link, flits: f64) {
        let lane = self.lane(link);
        let (align, gap) = match lane.ahead.y {
            0.0 => (Align::Center, 7.0),
            1.0 => (Align::Right, 2.0),
            _ => (Align::Left, 2.0),
        };
        let at = lane.at(lane.length / 2.0, self.lane_room() / 2.0 + gap);
        surface.text(&format::compact(flits), at, TextStyle::label(theme.muted).aligned(align));
    }

    /// The numbers of rows and columns stay at the edges of the view when the mesh runs past them.
    fn draw_rulers(&self, surface: &mut dyn Surface, theme: &Theme) {
        let ((first, _), view, side) = (self.corners(), self.layout.view, self.layout.side);
        let reach = self.layout.node_size() / 2.0 + 13.0;
        let (x, y) = ((first.x - reach).max(MARGIN / 2.0), (first.y - reach).max(MARGIN / 2.0 - 3.0));
        surface.fill_rect(Rect::new(0.0, 0.0, view.width, y + 9.0), theme.background);
        surface.fill_rect(Rect::new(0.0, 0.0, x + 11.0, view.height), theme.background);
        let style = TextStyle { size: 10.0, ..TextStyle::label(theme.muted).aligned(Align::Center) };
        let center = |row, column| self.layout.center(Tile::new(row, column));
        let columns = self
            .columns
            .clone()
            .map(|column| (column, Point::new(center(0, column).x, y)))
            .filter(|(_, at)| at.x > x + 11.0);
        let rows = self.rows.clone().map(|row| (row, Point::new(x, center(row, 0).y))).filter(|(_, at)| at.y > y + 9.0);
        columns.chain(rows).for_each(|(index, at)| surface.text(&(index * side).to_string(), at, style));
    }

    /// Outlines a block or a link between blocks, with a pin's `number` if it has one.
    pub fn draw_outline(
        &self,
        surface: &mut dyn Surface,
        theme: &Theme,
        part: Part,
        color: Color,
        number: Option<usize>,
    ) {
        let bounds = match part {
            Part::Switch(block) => grown(self.layout.node(block), 2.0),
            Part::Link(link) => {
                let (lane, half) = (self.lane(link), self.lane_room() / 2.0);
                grown(Rect::between(lane.at(0.0, -half), lane.at(lane.length, half)), 2.0)
            }
        };
        surface.outline(bounds, color, 1.5);
        if let Some(number) = number {
            let badge = Rect::new(bounds.right() - 6.0, bounds.y - 9.0, 14.0, 14.0);
            surface.fill_rect(badge, color);
            let style = TextStyle { size: 10.0, ..TextStyle::label(theme.background).aligned(Align::Center) };
            surface.text(&number.to_string(), badge.center(), style);
        }
    }

    /// Where a switch or link is drawn: itself, or what it has merged into.
    pub fn merged(&self, part: Part) -> Part {
        let block = |tile: Tile| tile.block(self.layout.side);
        match part {
            Part::Link(link) if block(link.source) != block(link.target) => {
                Part::Link(Link { source: block(link.source), target: block(link.target) })
            }
            part => Part::Switch(block(part.tile())),
        }
    }
}

fn grown(rect: Rect, by: f64) -> Rect {
    Rect::new(rect.x - by, rect.y - by, rect.width + 2.0 * by, rect.height + 2.0 * by)
}

#[cfg(test)]
mod tests {
    use tracedrop_base::mesh::MeshSize;
    use tracedrop_protocol::mesh::LinkLoads;

    use super::*;
    use crate::Size;
    use crate::mesh::MeshLayout;
    use crate::recording::Recording;

    #[test]
    fn a_link_beyond_its_capacity_has_the_top_colour_at_every_scale() {
        let (theme, view) = (Theme::default(), Size { width: 700.0, height: 400.0 });
        let top = Level::all().next_back().unwrap();
        for side in [3, 20, 64, 999] {
            let mesh = MeshSize { width: side, height: side };
            let link = Link { source: Tile::new(side - 1, side - 1), target: Tile::new(side - 1, side - 2) };
            let mut surface = Recording { size: view, ..Recording::default() };
            Heat::new(MeshLayout::new(mesh, view, None), &LinkLoads { links: vec![(link, 1300.0)], capacity: 1000.0 })
                .draw(&mut surface, &theme, &[]);
            let in_view = |rect: &Rect| Rect::new(0.0, 0.0, view.width, view.height).contains(rect.center());
            assert!(surface.rects.iter().any(|(rect, color)| *color == top.color(&theme) && in_view(rect)), "{side}");
        }
    }
}
