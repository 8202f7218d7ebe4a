//! Where tiles are on screen, and what is under the pointer. Tiles that would be too small merge into square blocks.

use std::ops::Range;

use tracedrop_base::mesh::{Link, MeshSize, Part, Tile};

use crate::{Point, Rect, Size};

/// For the numbers of rows and columns.
pub(super) const MARGIN: f64 = 26.0;
const SMALLEST_CELL: f64 = 24.0;
const LARGEST_FITTED_CELL: f64 = 190.0;
const LARGEST_CELL: f64 = 280.0;
/// A block shows its tiles in this many parts each way, with [`GAP_PARTS`] more for its links.
pub(super) const BLOCK_PARTS: u16 = 4;
pub(super) const GAP_PARTS: u16 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Pixels from one tile to the next.
    pub pitch: f64,
    /// What is in the middle of the view, in tiles from the top left corner.
    pub center: Point,
}

impl Camera {
    /// `None` for one that no mesh could have.
    pub fn new(pitch: f64, center: Point) -> Option<Self> {
        let side = f64::from(MeshSize::LONGEST_SIDE);
        let is_near = [center.x, center.y].iter().all(|place| (0.0..=side).contains(place));
        (is_near && (1.0 / side..=LARGEST_CELL).contains(&pitch)).then_some(Self { pitch, center })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeshLayout {
    pub mesh: MeshSize,
    pub(super) view: Size,
    camera: Camera,
    /// Tiles across a block; 1 when they are not merged.
    pub side: u16,
}

impl MeshLayout {
    /// With no camera the whole mesh shows.
    pub fn new(mesh: MeshSize, view: Size, camera: Option<Camera>) -> Self {
        let camera = camera.unwrap_or_else(|| fitted(mesh, view));
        let side =
            sides().find(|&side| camera.pitch * f64::from(side) >= SMALLEST_CELL).unwrap_or(MeshSize::LONGEST_SIDE);
        Self { mesh, view, camera, side }
    }

    /// Pixels from one block to the next.
    pub(super) fn cell(&self) -> f64 {
        self.camera.pitch * f64::from(self.side)
    }

    fn middle(&self) -> Point {
        Point::new((self.view.width + MARGIN / 2.0) / 2.0, (self.view.height + MARGIN / 2.0) / 2.0)
    }

    /// In tiles from the top left corner.
    fn place_at(&self, pixel: Point) -> Point {
        let (Camera { pitch, center }, middle) = (self.camera, self.middle());
        Point::new(center.x + (pixel.x - middle.x) / pitch, center.y + (pixel.y - middle.y) / pitch)
    }

    /// The part of the mesh in view, in tiles.
    pub fn viewport(&self) -> Rect {
        Rect::between(self.place_at(Point::default()), self.place_at(Point::new(self.view.width, self.view.height)))
    }

    pub fn center(&self, block: Tile) -> Point {
        let (Camera { pitch, center }, middle) = (self.camera, self.middle());
        let at = |index: u16| (f64::from(index) + 0.5) * f64::from(self.side);
        Point::new(middle.x + (at(block.column) - center.x) * pitch, middle.y + (at(block.row) - center.y) * pitch)
    }

    pub(super) fn node_size(&self) -> f64 {
        if self.side > 1 {
            return self.cell() * f64::from(BLOCK_PARTS) / f64::from(BLOCK_PARTS + GAP_PARTS);
        }
        (self.cell() * 0.4).min(20.0 + self.cell() * 0.15)
    }

    pub(super) fn node(&self, block: Tile) -> Rect {
        let (center, size) = (self.center(block), self.node_size());
        Rect::new(center.x - size / 2.0, center.y - size / 2.0, size, size)
    }

    /// The rows and columns of the blocks in view, and one more all around.
    pub(super) fn visible(&self) -> (Range<u16>, Range<u16>) {
        let (viewport, blocks, side) = (self.viewport(), self.mesh.blocks(self.side), f64::from(self.side));
        let range = |from: f64, to: f64, count: u16| {
            ((from / side - 1.0) as u16).min(count)..((to / side + 2.0) as u16).min(count)
        };
        (range(viewport.y, viewport.bottom(), blocks.height), range(viewport.x, viewport.right(), blocks.width))
    }

    /// A block, or a link between blocks. Links keep to the right, as traffic does.
    pub fn hit(&self, pixel: Point) -> Option<Part> {
        let (place, side, blocks) = (self.place_at(pixel), f64::from(self.side), self.mesh.blocks(self.side));
        let block = Tile::new((place.y / side) as u16, (place.x / side) as u16);
        if place.x < 0.0 || place.y < 0.0 || !blocks.contains(block) {
            return None;
        } else if self.node(block).contains(pixel) {
            return Some(Part::Switch(block));
        }
        let center = self.center(block);
        let (x, y) = (pixel.x - center.x, pixel.y - center.y);
        blocks.links_from(block).find_map(|link| {
            let ahead = heading(link);
            let (along, rightward) = (x * ahead.x + y * ahead.y, y * ahead.x - x * ahead.y);
            let is_on_it = along >= self.node_size() / 2.0 && rightward.abs() <= self.node_size() / 2.0;
            is_on_it.then_some(Part::Link(if rightward >= 0.0 { link } else { link.reversed() }))
        })
    }

    /// Looks at `center`, which is kept on the mesh.
    pub fn centered(&self, center: Point) -> Camera {
        let center =
            Point::new(center.x.clamp(0.0, self.mesh.width.into()), center.y.clamp(0.0, self.mesh.height.into()));
        Camera { center, ..self.camera }
    }

    /// With the picture moved by `x` and `y` pixels.
    pub fn panned(&self, x: f64, y: f64) -> Camera {
        let Camera { pitch, center } = self.camera;
        self.centered(Point::new(center.x - x / pitch, center.y - y / pitch))
    }

    /// What is at `anchor` stays there. `None` once the whole mesh fits.
    pub fn zoomed(&self, factor: f64, anchor: Option<Point>) -> Option<Camera> {
        let pitch = (self.camera.pitch * factor).min(LARGEST_CELL);
        let (middle, anchor) = (self.middle(), anchor.unwrap_or(self.middle()));
        let fixed = self.place_at(anchor);
        let center = Point::new(fixed.x - (anchor.x - middle.x) / pitch, fixed.y - (anchor.y - middle.y) / pitch);
        (pitch > fitted(self.mesh, self.view).pitch).then_some(Camera { pitch, ..self.centered(center) })
    }

    /// A camera that shows `tile` by itself, unless this one does.
    pub fn showing(&self, tile: Tile) -> Option<Camera> {
        let center = Point::new(f64::from(tile.column) + 0.5, f64::from(tile.row) + 0.5);
        let pitch = if self.side == 1 { self.camera.pitch } else { 2.0 * SMALLEST_CELL };
        (self.side > 1 || !self.viewport().contains(center)).then_some(Camera { pitch, center })
    }
}

/// A step of one along `link`, on screen.
pub(super) fn heading(link: Link) -> Point {
    let step = |from: u16, to: u16| f64::from(to) - f64::from(from);
    Point::new(step(link.source.column, link.target.column), step(link.source.row, link.target.row))
}

fn sides() -> impl Iterator<Item = u16> {
    (0..=MeshSize::LONGEST_SIDE.ilog2()).map(|power| 1 << power)
}

fn fitted(mesh: MeshSize, view: Size) -> Camera {
    let camera = |side: u16| {
        let (blocks, side) = (mesh.blocks(side), f64::from(side));
        let (width, height) = (f64::from(blocks.width.max(1)), f64::from(blocks.height.max(1)));
        let cell = ((view.width - MARGIN) / width).min((view.height - MARGIN) / height);
        Camera {
            pitch: cell.clamp(1.0, LARGEST_FITTED_CELL) / side,
            center: Point::new(width * side / 2.0, height * side / 2.0),
        }
    };
    let side = sides().find(|&side| camera(side).pitch * f64::from(side) >= SMALLEST_CELL);
    camera(side.unwrap_or(MeshSize::LONGEST_SIDE))
}

#[cfg(test)]
mod tests {
    use super::*;

    const VIEW: Size = Size { width: 800.0, height: 450.0 };

    #[test]
    fn each_lane_is_hit_from_both_of_its_tiles() {
        let layout = MeshLayout::new(MeshSize { width: 3, height: 2 }, VIEW, None);
        let (left, right) = (Tile::new(1, 0), Tile::new(1, 1));
        let eastward = Link { source: left, target: right };
        assert_eq!(layout.hit(layout.center(left)), Some(Part::Switch(left)));
        for share in [0.3, 0.7] {
            let at =
                |below: f64| Point::new(layout.center(left).x + share * layout.cell(), layout.center(left).y + below);
            assert_eq!(
                [5.0, -5.0].map(|below| layout.hit(at(below))),
                [eastward, eastward.reversed()].map(|link| Some(Part::Link(link)))
            );
        }
    }

    #[test]
    fn zooming_splits_blocks_and_keeps_the_point_under_the_pointer() {
        let mesh = MeshSize { width: 63, height: 61 };
        let (whole, anchor) = (MeshLayout::new(mesh, VIEW, None), Point::new(300.0, 100.0));
        let near = MeshLayout::new(mesh, VIEW, whole.zoomed(8.0, Some(anchor)));
        assert_eq!((whole.side, near.side), (4, 1));
        assert!((whole.place_at(anchor).x - near.place_at(anchor).x).abs() < 1e-9);
        assert_eq!(near.zoomed(0.1, None), None);
    }
}
