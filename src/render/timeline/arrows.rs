//! Flow arrows.

use tracedrop_protocol::timeline::{Arrow, ArrowEnd, Arrows};

use super::slices::SLICE_HEIGHT;
use super::{RULER_HEIGHT, Scene};
use crate::{Color, Point, Surface, Theme};

const HEAD_LENGTH: f64 = 6.5;

impl Scene<'_> {
    pub(super) fn draw_arrows(&self, surface: &mut dyn Surface, theme: &Theme, arrows: &Arrows) {
        // The more there are, the fainter each is, so that the slices show through.
        let faded =
            |color: Color, arrows: &[Arrow]| color.with_alpha((4.0 / (arrows.len() as f64).sqrt()).clamp(0.25, 0.8));
        let layers = [
            (&arrows.chosen, faded(theme.text, &arrows.chosen), 1.0),
            (&arrows.through, faded(theme.accent, &arrows.through), 1.0),
            (&arrows.own, theme.text, 1.4),
        ];
        for (arrows, color, width) in layers {
            arrows.iter().for_each(|arrow| self.draw_arrow(surface, arrow, color, width));
        }
    }

    /// An end that is scrolled away lies at the edge of its section.
    fn anchor(&self, end: ArrowEnd) -> Option<(Point, bool)> {
        let (item, top) = self.stage.row_top(end.track, end.row)?;
        let (section, y) = (self.stage.section_of(item), top + SLICE_HEIGHT / 2.0);
        let nearest = y.clamp(section.top.max(RULER_HEIGHT), section.bottom().max(RULER_HEIGHT));
        Some((Point::new(self.scale.x(end.ts), nearest), nearest == y))
    }

    fn draw_arrow(&self, surface: &mut dyn Surface, arrow: &Arrow, color: Color, width: f64) {
        let (Some((from, from_shows)), Some((to, to_shows))) = (self.anchor(arrow.from), self.anchor(arrow.to)) else {
            return;
        };
        let is_beside = from.x.max(to.x) < 0.0 || from.x.min(to.x) > self.scale.width;
        let length = (to.x - from.x).hypot(to.y - from.y);
        if is_beside || length < 2.0 || (!from_shows && !to_shows && from.y == to.y) {
            return;
        }
        let along = Point::new((to.x - from.x) / length, (to.y - from.y) / length);
        // Deep in a zoom an end is billions of pixels away, which a canvas cannot draw to.
        let near = |point: Point| {
            let x = point.x.clamp(-20.0, self.scale.width + 20.0);
            if x == point.x { point } else { Point::new(x, from.y + (to.y - from.y) * (x - from.x) / (to.x - from.x)) }
        };
        surface.stroke_line(&[near(from), near(to)], color, width);
        if to_shows && near(to) == to {
            let corner = |side: f64| {
                Point::new(
                    to.x - HEAD_LENGTH * (along.x + side * along.y),
                    to.y - HEAD_LENGTH * (along.y - side * along.x),
                )
            };
            surface.fill_polygon(&[to, corner(0.45), corner(-0.45)], color);
        }
    }
}
