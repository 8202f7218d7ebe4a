//! Small pictures made of coloured squares: the minimap and the traffic matrix.

use tracedrop_base::mesh::{MeshSize, Tile};
use tracedrop_protocol::mesh::{LinkLoads, Matrix};

use super::Level;
use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle, Theme};

/// More would be under two pixels each.
const MINIMAP_CELLS: u16 = 64;

/// A grid of equal squares, as large as fits.
#[derive(Clone, Copy)]
pub struct Squares {
    pub area: Rect,
    pitch: f64,
}

impl Squares {
    pub fn new(grid: MeshSize, room: Rect) -> Self {
        let (columns, rows) = (f64::from(grid.width), f64::from(grid.height));
        let pitch = (room.width / columns).min(room.height / rows);
        let (center, width, height) = (room.center(), pitch * columns, pitch * rows);
        Self { area: Rect::new(center.x - width / 2.0, center.y - height / 2.0, width, height), pitch }
    }

    pub fn of_minimap(mesh: MeshSize, view: Size) -> Self {
        Self::new(mesh, Rect::new(2.0, 2.0, view.width - 4.0, view.height - 4.0))
    }

    pub fn of_matrix(matrix: &Matrix, view: Size) -> Self {
        let side = matrix.blocks.tile_count() as u16;
        Self::new(MeshSize { width: side, height: side }, Rect::new(52.0, 36.0, view.width - 68.0, view.height - 46.0))
    }

    /// In squares from the top left corner.
    pub fn place_at(&self, pixel: Point) -> Point {
        Point::new((pixel.x - self.area.x) / self.pitch, (pixel.y - self.area.y) / self.pitch)
    }

    fn pixel_of(&self, x: f64, y: f64) -> Point {
        Point::new(self.area.x + x * self.pitch, self.area.y + y * self.pitch)
    }

    /// `cells` are `columns` to a row, and each is `side` squares across.
    fn fill(&self, surface: &mut dyn Surface, theme: &Theme, cells: &[Color], columns: usize, side: u16) {
        let step = self.pitch * f64::from(side);
        let strip = |row| Rect::new(self.area.x, self.area.y + row as f64 * step, columns as f64 * step, step);
        surface.push_clip(self.area);
        surface.fill_strips(&(0..cells.len() / columns).map(strip).collect::<Vec<_>>(), columns, cells);
        if step >= 7.0 {
            (1..cells.len() / columns)
                .for_each(|row| surface.fill_rect(Rect { height: 0.0, ..strip(row) }, theme.background));
            for column in 1..columns {
                surface.fill_rect(
                    Rect { x: self.area.x + column as f64 * step, width: 0.0, ..self.area },
                    theme.background,
                );
            }
        }
        surface.pop_clip();
    }
}

/// Each cell has the colour of the busiest link that leaves it. `viewport` is in tiles.
pub fn draw_minimap(
    surface: &mut dyn Surface,
    theme: &Theme,
    mesh: MeshSize,
    loads: &LinkLoads,
    viewport: Option<Rect>,
    pins: &[Tile],
) {
    let squares = Squares::of_minimap(mesh, surface.size());
    let side = mesh.width.max(mesh.height).div_ceil(MINIMAP_CELLS);
    let blocks = mesh.blocks(side);
    let mut busiest = vec![0.0_f64; blocks.tile_count() as usize];
    for &(link, flits) in loads.links.iter().filter(|(link, _)| mesh.contains(link.source)) {
        let cell = &mut busiest[blocks.id(link.source.block(side)) as usize];
        *cell = cell.max(flits);
    }
    let color = |flits: f64| if flits == 0.0 { theme.grid } else { Level::of(flits / loads.capacity).color(theme) };
    squares.fill(surface, theme, &busiest.into_iter().map(color).collect::<Vec<_>>(), blocks.width.into(), side);
    for pin in pins {
        let at = squares.pixel_of(f64::from(pin.column) + 0.5, f64::from(pin.row) + 0.5);
        surface.fill_rect(Rect::new(at.x - 3.5, at.y - 3.5, 7.0, 7.0), theme.background);
        surface.fill_rect(Rect::new(at.x - 2.5, at.y - 2.5, 5.0, 5.0), theme.accent);
    }
    if let Some(viewport) = viewport {
        let corner =
            |x: f64, y: f64| squares.pixel_of(x.clamp(0.0, mesh.width.into()), y.clamp(0.0, mesh.height.into()));
        surface.outline(
            Rect::between(corner(viewport.x, viewport.y), corner(viewport.right(), viewport.bottom())),
            theme.accent,
            2.0,
        );
    }
}

pub fn draw_matrix(surface: &mut dyn Surface, theme: &Theme, matrix: &Matrix) {
    let (squares, count) = (Squares::of_matrix(matrix, surface.size()), matrix.blocks.tile_count());
    let most = f64::from(matrix.flits.iter().copied().max().unwrap_or(0));
    // A square root keeps the small flows visible beside a large one.
    let color = |&flits: &u32| {
        if flits == 0 {
            theme.grid
        } else {
            theme.grid.mix(theme.accent, 0.15 + 0.85 * (f64::from(flits) / most).sqrt())
        }
    };
    squares.fill(surface, theme, &matrix.flits.iter().map(color).collect::<Vec<_>>(), count as usize, 1);

    let (area, style) = (squares.area, TextStyle { size: 10.0, ..TextStyle::label(theme.muted) });
    let row_length = u32::from(matrix.blocks.width);
    let step = if squares.pitch >= 24.0 {
        1
    } else {
        row_length * (26.0 / (squares.pitch * f64::from(row_length))).ceil() as u32
    };
    for (id, block) in (0..).zip(matrix.blocks.tiles()).step_by(step.max(1) as usize) {
        let name = format!("{},{}", block.row * matrix.block_side, block.column * matrix.block_side);
        let at = squares.pixel_of(f64::from(id) + 0.5, f64::from(id) + 0.5);
        surface.text(&name, Point::new(at.x, area.y - 8.0), style.aligned(Align::Center));
        surface.text(&name, Point::new(area.x - 5.0, at.y), style.aligned(Align::Right));
    }
    surface.text("From ↓   to →", Point::new(area.x, area.y - 24.0), TextStyle::label(theme.muted));
}
