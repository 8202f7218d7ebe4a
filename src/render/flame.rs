//! Draws a flame graph, root on top, and finds its boxes by pointer and by key.

use std::ops::Range;

use tracedrop_base::format;
use tracedrop_protocol::call_tree::{Flame, Frame, Step};
use tracedrop_protocol::compare::Change;
use tracedrop_protocol::ownership::CodeKind;
use tracedrop_protocol::paint::Paint;

use crate::short_names::fitted;
use crate::svg::SvgSurface;
use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle, Theme};

pub const ROW_HEIGHT: f64 = 19.0;
const MARGIN: f64 = 8.0;
const PADDING: f64 = 4.0;
/// From this width on a box also shows its weight.
const WEIGHT_SHOWN_FROM: f64 = 140.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

/// What stands out in a picture.
#[derive(Clone, Copy, Default)]
pub struct Emphasis<'a> {
    pub outlined: &'a [usize],
    /// Its boxes are outlined, and all others fade.
    pub function: Option<&'a Frame>,
}

/// A flame graph at one width. Its coordinates are those of the whole picture, however far that is scrolled.
#[derive(Clone, Copy)]
pub struct FlameLayout<'a> {
    pub flame: &'a Flame,
    pub width: f64,
}

impl FlameLayout<'_> {
    pub fn height(self) -> f64 {
        self.flame.boxes.last().map_or(0.0, |last| f64::from(last.depth + 1) * ROW_HEIGHT) + 2.0 * MARGIN
    }

    pub fn rect(self, index: usize) -> Rect {
        let (found, room) = (self.flame.boxes[index], self.width - 2.0 * MARGIN);
        let y = MARGIN + f64::from(found.depth) * ROW_HEIGHT;
        Rect::new(MARGIN + f64::from(found.left) * room, y, f64::from(found.width) * room, ROW_HEIGHT)
    }

    /// The boxes of the rows that reach from `top` to `bottom`.
    fn between(self, top: f64, bottom: f64) -> Range<usize> {
        let above = |y: f64| {
            self.flame.boxes.partition_point(|found| f64::from(found.depth) < ((y - MARGIN) / ROW_HEIGHT).floor())
        };
        above(top)..above(bottom + ROW_HEIGHT)
    }

    pub fn box_at(self, point: Point) -> Option<usize> {
        self.between(point.y, point.y).find(|&index| self.rect(index).contains(point))
    }

    /// Draws the part that starts at `top`.
    pub fn draw(self, surface: &mut dyn Surface, theme: &Theme, top: f64, emphasis: Emphasis) {
        let inside = |index| {
            let rect = self.rect(index);
            Rect::new(rect.x, rect.y - top, rect.width - (rect.width / 3.0).min(1.0), rect.height - 1.0)
        };
        for index in self.between(top, top + surface.size().height) {
            let (rect, fill) = (inside(index), color(self.flame, index, theme));
            let is_caller_of_zoom = (self.flame.boxes[index].depth as usize) < self.flame.zoom.len();
            let is_marked = emphasis.function.map(|function| self.flame.function(index) == Some(function));
            let is_dull = (is_caller_of_zoom || self.flame.matched.is_some()) && !self.flame.boxes[index].is_match;
            let is_faded = is_marked.map_or(is_dull, |is_marked| !is_marked);
            let fill = if is_faded { fill.mix(theme.background, 0.6) } else { fill };
            surface.fill_rect(rect, fill);
            if is_marked == Some(true) {
                surface.outline(rect, theme.accent, 1.0);
            }
            if rect.width > 4.0 * PADDING {
                self.draw_label(surface, index, rect, if is_faded { theme.muted } else { fill.ink() });
            }
        }
        emphasis.outlined.iter().for_each(|&index| surface.outline(inside(index), theme.text, 1.0));
    }

    fn draw_label(self, surface: &mut dyn Surface, index: usize, rect: Rect, ink: Color) {
        let (title, style) = (title(self.flame, index), TextStyle::label(ink));
        let room = Rect { x: rect.x + PADDING, width: rect.width - 2.0 * PADDING, ..rect };
        let title = fitted(&title, room.width, style.size, surface);
        surface.label(&title, room, style);
        if rect.width >= WEIGHT_SHOWN_FROM {
            let (found, unit) = (self.flame.boxes[index], self.flame.measure.unit);
            let weight = match found.change.and_then(Change::difference) {
                Some(difference) => format::signed(difference, unit),
                None => format::quantity(found.weights.total, unit),
            };
            if surface.text_width(&title, style.size) + surface.text_width(&weight, style.size) + 4.0 * PADDING
                < room.width
            {
                surface.label(&weight, room, TextStyle::label(ink.with_alpha(0.7)).aligned(Align::Right));
            }
        }
    }

    /// Draws all rows within the surface's height, with labels if they are tall enough.
    pub fn draw_miniature(self, surface: &mut dyn Surface, theme: &Theme) {
        let squeeze = (surface.size().height / self.height()).min(1.0);
        for index in 0..self.flame.boxes.len() {
            let (rect, fill) = (self.rect(index), color(self.flame, index, theme));
            let gap = |length: f64| (length / 4.0).min(1.0);
            let height = rect.height * squeeze;
            let rect = Rect::new(rect.x, rect.y * squeeze, rect.width - gap(rect.width), height - gap(height));
            surface.fill_rect(rect, fill);
            if rect.width > 4.0 * PADDING && height >= 12.0 {
                self.draw_label(surface, index, rect, fill.ink());
            }
        }
    }

    pub fn to_svg(self, theme: &Theme) -> String {
        let legend = legend(self.flame, theme);
        let height = self.height() + if legend.is_empty() { 0.0 } else { ROW_HEIGHT };
        let mut surface = SvgSurface::new(Size { width: self.width, height }, theme.background);
        self.draw(&mut surface, theme, 0.0, Emphasis::default());
        let (mut at, style) = (Point::new(MARGIN, height - ROW_HEIGHT / 2.0 - PADDING), TextStyle::label(theme.text));
        for (name, _, color) in legend {
            surface.fill_rect(Rect::new(at.x, at.y - style.size / 2.0, style.size, style.size), color);
            at.x += style.size + PADDING;
            surface.text(name, at, style);
            at.x += surface.text_width(name, style.size) + 2.0 * MARGIN;
        }
        surface.finish()
    }
}

pub fn title(flame: &Flame, index: usize) -> String {
    match flame.step(index) {
        None => "All".into(),
        Some(Step::Frame(frame) | Step::Thread(frame)) => frame.to_string(),
        Some(Step::Others { .. }) => format::counted(flame.boxes[index].frames, "other"),
    }
}

/// From -1 for what vanished, through 0 for no change, to 1 for what is new.
pub fn growth_color(growth: f64, theme: &Theme) -> Color {
    let strong = if growth > 0.0 { theme.danger } else { theme.accent };
    theme.border.mix(strong, growth.abs().powf(0.7) * if theme.is_dark { 0.55 } else { 0.5 })
}

fn growth(change: Change) -> Option<f64> {
    let larger = change.before?.max(change.after?);
    (!change.is_noise && larger > 0.0).then_some(change.difference()? / larger)
}

fn kind_color(kind: Option<CodeKind>, theme: &Theme) -> Color {
    match kind {
        Some(CodeKind::User) => theme.fill(8),
        Some(CodeKind::Library) => theme.fill(0),
        Some(CodeKind::Runtime) => theme.fill(2),
        Some(CodeKind::Kernel) => theme.fill(6),
        Some(CodeKind::Jit) => theme.fill(4),
        None => theme.paint(Paint::NEUTRAL),
    }
}

/// The name, meaning and colour of each kind of code in the picture. It is empty where colours only tell names apart.
pub fn legend(flame: &Flame, theme: &Theme) -> Vec<(&'static str, &'static str, Color)> {
    let functions = flame.steps.iter().zip(&flame.ownerships).filter(|(step, _)| matches!(step, Step::Frame(_)));
    let kinds = functions.filter(|_| flame.knows_user_code).map(|(_, it)| it.as_ref().map(|it| it.kind));
    let shown = CodeKind::ALL.map(Some).into_iter().chain([None]).filter(|&kind| kinds.clone().any(|it| it == kind));
    let entry = |kind: Option<CodeKind>| {
        let unknown = ("Unknown", "The profile does not say where this code is from");
        let (name, meaning) = kind.map_or(unknown, |kind| (kind.name(), kind.meaning()));
        (name, meaning, kind_color(kind, theme))
    };
    shown.map(entry).collect()
}

pub fn color(flame: &Flame, index: usize, theme: &Theme) -> Color {
    if let Some(change) = flame.boxes[index].change.filter(|_| !flame.boxes[index].is_match) {
        return growth_color(growth(change).unwrap_or(0.0), theme);
    }
    match (flame.step(index), flame.boxes[index].is_match) {
        (Some(Step::Others { .. }), true) => theme.highlight.mix(theme.background, 0.55),
        (_, true) => theme.highlight,
        (Some(Step::Frame(frame)), _) if flame.knows_user_code => {
            // A slight difference for each name keeps neighbours of one kind apart.
            let shade = f64::from(Paint::of_text(&frame.name).0 % 4) * 0.09;
            kind_color(flame.ownership(index).map(|it| it.kind), theme).mix(theme.background, shade)
        }
        (Some(Step::Frame(frame)), _) => theme.name_color(&frame.name),
        (Some(Step::Others { .. }), _) => theme.border.mix(theme.background, 0.3),
        (Some(Step::Thread(_)) | None, _) => theme.border,
    }
}

/// Down leads to the heaviest child.
pub fn neighbour(flame: &Flame, index: usize, direction: Direction) -> Option<usize> {
    let in_row = |other: &usize| flame.boxes.get(*other).is_some_and(|found| found.depth == flame.boxes[index].depth);
    match direction {
        Direction::Up => flame.parent(index),
        Direction::Down => (index..flame.boxes.len()).find(|&other| flame.parent(other) == Some(index)),
        Direction::Left => index.checked_sub(1).filter(in_row),
        Direction::Right => Some(index + 1).filter(in_row),
    }
}

#[cfg(test)]
mod tests {
    use tracedrop_protocol::call_tree::{FlameBox, Weights};

    use super::*;
    use crate::recording::Recording;

    /// `a` and `b` under the root, and `c` under `b`.
    fn flame() -> Flame {
        let boxes = [(None, 0, 0.0, 1.0), (Some(0), 1, 0.0, 0.6), (Some(0), 1, 0.6, 0.4), (Some(2), 2, 0.6, 0.3)];
        let boxes = (0u32..).zip(boxes).map(|(index, (parent, depth, left, width))| {
            let step = index.checked_sub(1);
            FlameBox {
                parent,
                step,
                depth,
                left,
                width,
                weights: Weights::default(),
                change: None,
                frames: 1,
                is_match: false,
            }
        });
        let steps = ["a", "b", "c"].map(|name| Step::Frame(Frame { name: name.into(), detail: None })).into();
        Flame { boxes: boxes.collect(), steps, ..Flame::default() }
    }

    #[test]
    fn boxes_are_found_by_place_by_path_and_by_key() {
        let flame = flame();
        let layout = FlameLayout { flame: &flame, width: 116.0 };
        let at = |x, row| layout.box_at(Point::new(MARGIN + x, MARGIN + row * ROW_HEIGHT));
        assert_eq!(
            [at(59.0, 1.0), at(61.0, 1.9), at(61.0, 2.0), at(10.0, 2.5), at(5.0, -0.1)],
            [Some(1), Some(2), Some(3), None, None]
        );
        assert_eq!(flame.find(&flame.path(3)), Some(3));
        let moves = [Direction::Up, Direction::Down, Direction::Left, Direction::Right];
        assert_eq!(moves.map(|direction| neighbour(&flame, 2, direction)), [Some(0), Some(3), Some(1), None]);
    }

    #[test]
    fn only_rows_in_view_are_drawn() {
        let mut surface = Recording { size: Size { width: 116.0, height: 10.0 }, ..Recording::default() };
        FlameLayout { flame: &flame(), width: 116.0 }.draw(
            &mut surface,
            &Theme::default(),
            MARGIN + ROW_HEIGHT,
            Emphasis::default(),
        );
        assert_eq!(surface.texts.iter().map(|(text, _)| text).collect::<Vec<_>>(), ["a", "b"]);
    }
}
