//! A chart as an SVG file, under its legend.

use super::{ChartLayout, LEFT_MARGIN, series_color};
use crate::svg::SvgSurface;
use crate::{Point, Rect, Size, Surface, TextStyle, Theme};

const LEGEND_LINE: f64 = 18.0;
const SWATCH: f64 = 10.0;

impl ChartLayout {
    /// `size` is the one that it was laid out for. `draw_under` draws what lies behind the axes.
    pub fn to_svg(&self, size: Size, theme: &Theme, draw_under: impl FnOnce(&mut dyn Surface)) -> String {
        let mut plot = SvgSurface::new(size, theme.background);
        draw_under(&mut plot);
        self.draw_axes(&mut plot, theme);
        self.draw_marks_on(&mut plot, theme);

        let style = TextStyle::label(theme.text);
        let mut at = Point::new(LEFT_MARGIN, LEGEND_LINE * 0.75);
        let mut entries = Vec::new();
        for layer in &self.layers {
            let name = &self.plot.series[layer.series].name;
            let width = plot.text_width(name, style.size) + SWATCH * 3.0;
            if at.x > LEFT_MARGIN && at.x + width > size.width {
                at = Point::new(LEFT_MARGIN, at.y + LEGEND_LINE);
            }
            entries.push((name, at, series_color(&self.plot, layer.series, theme)));
            at.x += width;
        }
        let top = at.y + LEGEND_LINE / 2.0;
        let mut picture = SvgSurface::new(Size { height: size.height + top, ..size }, theme.background);
        for (name, at, color) in entries {
            picture.fill_rect(Rect::new(at.x, at.y - SWATCH / 2.0, SWATCH, SWATCH), color);
            picture.text(name, Point::new(at.x + SWATCH * 1.5, at.y), style);
        }
        picture.place(plot, Point::new(0.0, top));
        picture.finish()
    }
}
