//! A surface for tests, which keeps what is drawn. Every character is half a font size wide.

use crate::{Color, Point, Rect, Size, Surface, TextStyle};

#[derive(Default)]
pub(crate) struct Recording {
    pub size: Size,
    pub rects: Vec<(Rect, Color)>,
    pub polygons: Vec<(Vec<Point>, Color)>,
    pub lines: Vec<(Vec<Point>, Color)>,
    pub texts: Vec<(String, Point)>,
}

impl Surface for Recording {
    fn size(&self) -> Size {
        self.size
    }

    fn pixel_ratio(&self) -> f64 {
        1.0
    }

    fn fill_rect(&mut self, rect: Rect, color: Color) {
        self.rects.push((rect, color));
    }

    fn fill_polygon(&mut self, points: &[Point], color: Color) {
        self.polygons.push((points.to_vec(), color));
    }

    fn stroke_line(&mut self, points: &[Point], color: Color, _: f64) {
        self.lines.push((points.to_vec(), color));
    }

    fn text(&mut self, text: &str, at: Point, _: TextStyle) {
        self.texts.push((text.to_owned(), at));
    }

    fn char_width(&mut self, _: char) -> f64 {
        0.5
    }

    fn push_clip(&mut self, _: Rect) {}

    fn pop_clip(&mut self) {}
}
