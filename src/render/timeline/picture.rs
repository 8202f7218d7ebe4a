//! The timeline as an SVG file, beside the titles of its tracks.

use super::{Marks, RULER_HEIGHT, Scene};
use crate::svg::SvgSurface;
use crate::{Point, Rect, Size, Surface, TextStyle, Theme};

const TITLE_HEIGHT: f64 = 24.0;
const INDENT: f64 = 12.0;

impl Scene<'_> {
    pub fn to_svg(&self, title_width: f64, theme: &Theme, marks: &Marks) -> String {
        let [_, rest] = &self.stage.sections;
        let height = (rest.top + rest.height.min(rest.content_height)).max(RULER_HEIGHT);
        let mut picture = SvgSurface::new(Size { width: title_width + self.scale.width, height }, theme.background);
        for section in &self.stage.sections {
            picture.push_clip(Rect::new(0.0, section.top, title_width, section.height));
            for item in self.stage.visible(section) {
                let bounds = Rect { width: title_width, ..self.bounds(item) };
                if item.is_group() {
                    picture.fill_rect(bounds, theme.panel);
                }
                picture.fill_rect(Rect { y: bounds.bottom() - 1.0, height: 1.0, ..bounds }, theme.grid);
                let (left, top) = (INDENT * f64::from(item.level + 1), bounds.y.max(section.top));
                let within = Rect::new(left, top, title_width - left - 4.0, TITLE_HEIGHT);
                picture.label(&item.title, within, TextStyle::label(theme.text));
            }
            picture.pop_clip();
        }
        picture.fill_rect(Rect::new(0.0, RULER_HEIGHT - 1.0, title_width, 1.0), theme.border);
        picture.fill_rect(Rect::new(title_width - 1.0, 0.0, 1.0, height), theme.border);
        let mut tracks = SvgSurface::new(Size { width: self.scale.width, height }, theme.background);
        self.draw(&mut tracks, theme, marks);
        picture.place(tracks, Point::new(title_width, 0.0));
        picture.finish()
    }
}
