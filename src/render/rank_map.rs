//! The heat map of ranks by steps: a row for each rank, a column for each step, and a scale at the right.

use tracedrop_base::format;
use tracedrop_protocol::gpu::{DeviceId, RankCell, RankMap};

use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle, Theme};

const LABELS_WIDTH: f64 = 140.0;
const SCALE_WIDTH: f64 = 92.0;
const TOP_MARGIN: f64 = 8.0;
const AXIS_HEIGHT: f64 = 22.0;
const SMALLEST_CELL: f64 = 3.0;
const TALLEST_ROW: f64 = 40.0;
/// The least room that a label needs, down the side and along the bottom.
const LABEL_PITCH: Size = Size { width: 64.0, height: 14.0 };

pub struct RankMapLayout<'a> {
    map: &'a RankMap,
    area: Rect,
    cell: Size,
}

fn plot_area(size: Size) -> Rect {
    Rect::new(LABELS_WIDTH, TOP_MARGIN, size.width - LABELS_WIDTH - SCALE_WIDTH, size.height - TOP_MARGIN - AXIS_HEIGHT)
}

fn heat(share: f64, theme: &Theme) -> Color {
    theme.grid.mix(theme.series(5), share)
}

impl<'a> RankMapLayout<'a> {
    /// How many rows and columns can be told apart in `size`.
    pub fn room(size: Size) -> (u32, u32) {
        let area = plot_area(size);
        ((area.height / SMALLEST_CELL) as u32, (area.width / SMALLEST_CELL) as u32)
    }

    pub fn new(map: &'a RankMap, size: Size) -> Self {
        let (area, rows) = (plot_area(size), map.rows.len().max(1) as f64);
        let cell =
            Size { width: area.width / map.columns.len().max(1) as f64, height: (area.height / rows).min(TALLEST_ROW) };
        Self { map, area: Rect { height: cell.height * rows, ..area }, cell }
    }

    pub fn cell_at(&self, point: Point) -> Option<RankCell> {
        let (row, column) = ((point.y - self.area.y) / self.cell.height, (point.x - self.area.x) / self.cell.width);
        let is_inside = row >= 0.0 && column >= 0.0 && (column as usize) < self.map.columns.len();
        *self.map.cells.get(row as usize * self.map.columns.len() + column as usize).filter(|_| is_inside)?
    }

    fn row(&self, row: usize) -> Rect {
        Rect { y: self.area.y + row as f64 * self.cell.height, height: self.cell.height, ..self.area }
    }

    /// The row of `picked` is outlined.
    pub fn draw(&self, surface: &mut dyn Surface, theme: &Theme, picked: Option<DeviceId>) {
        let (map, area, text) = (self.map, self.area, TextStyle::label(theme.muted));
        let Some(largest) = map.cells.iter().flatten().map(|cell| cell.value).max() else { return };
        let color = |cell: &Option<RankCell>| {
            cell.map_or(Color::CLEAR, |it| heat(it.value as f64 / largest.max(1) as f64, theme))
        };
        let gap = |size: f64| if size >= 8.0 { 1.0 } else { 0.0 };
        let strips =
            (0..map.rows.len()).map(|row| Rect { height: self.cell.height - gap(self.cell.height), ..self.row(row) });
        surface.fill_strips(
            &strips.collect::<Vec<_>>(),
            map.columns.len(),
            &map.cells.iter().map(color).collect::<Vec<_>>(),
        );
        let left_of = |column: usize| area.x + column as f64 * self.cell.width;
        for column in (1..map.columns.len()).filter(|_| gap(self.cell.width) > 0.0) {
            surface.fill_rect(Rect { x: left_of(column) - 1.0, width: 1.0, ..area }, theme.background);
        }

        for (row, title) in
            map.rows.iter().enumerate().step_by((LABEL_PITCH.height / self.cell.height).ceil().max(1.0) as usize)
        {
            surface.label(
                title,
                Rect { x: 8.0, width: LABELS_WIDTH - 16.0, ..self.row(row) },
                text.aligned(Align::Right),
            );
        }
        for (column, step) in
            map.columns.iter().enumerate().step_by((LABEL_PITCH.width / self.cell.width).ceil().max(1.0) as usize)
        {
            let at = Point::new(left_of(column) + self.cell.width / 2.0, area.bottom() + AXIS_HEIGHT / 2.0);
            let has_steps = map.cells.iter().flatten().any(|cell| cell.step.is_some());
            surface.text(
                &if has_steps { format!("Step {step}") } else { "No steps are marked".into() },
                at,
                text.aligned(Align::Center),
            );
        }
        let is_picked = |cells: &[Option<RankCell>]| cells.iter().flatten().any(|cell| Some(cell.device) == picked);
        if let Some(row) = map.cells.chunks(map.columns.len()).position(is_picked) {
            surface.outline(self.row(row), theme.accent, 1.0);
        }
        self.draw_scale(surface, theme, largest);
    }

    fn draw_scale(&self, surface: &mut dyn Surface, theme: &Theme, largest: i64) {
        const SHADES: u32 = 24;
        let scale = Rect::new(self.area.right() + 14.0, self.area.y, 10.0, self.area.height.min(96.0));
        for shade in 0..SHADES {
            let (share, height) = (f64::from(shade) / f64::from(SHADES - 1), scale.height / f64::from(SHADES));
            surface
                .fill_rect(Rect { y: scale.y + f64::from(shade) * height, height, ..scale }, heat(1.0 - share, theme));
        }
        for (value, y) in [(largest, scale.y + 5.0), (0, scale.bottom() - 5.0)] {
            surface.text(&format::duration(value), Point::new(scale.right() + 6.0, y), TextStyle::label(theme.muted));
        }
    }
}
