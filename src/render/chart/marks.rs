//! Draws a chart's series with `plotters`, in device pixels.

use plotters::coord::Shift;
use plotters::prelude::{
    Circle, Color as _, DashedLineSeries, DrawingArea, DrawingAreaErrorKind, DrawingBackend, IntoDrawingArea,
    PathElement, Polygon, RGBAColor, Rectangle, ShapeStyle,
};
use tracedrop_protocol::curve::Mark;

use super::{ChartLayout, Layer, series_color};
use crate::{Color, Theme};

/// With at least this many pixels for each point, a line also shows its points.
const DOTS_FROM: f64 = 14.0;
const WIDEST_BAR: f64 = 56.0;

type Drawn<Backend> = Result<(), DrawingAreaErrorKind<<Backend as DrawingBackend>::ErrorType>>;

struct Painter<'a, Backend: DrawingBackend> {
    chart: &'a ChartLayout,
    canvas: DrawingArea<Backend, Shift>,
    theme: &'a Theme,
    ratio: f64,
}

impl ChartLayout {
    /// The backend has `ratio` of its pixels to each of ours.
    pub fn draw_marks<Backend: DrawingBackend>(&self, backend: Backend, ratio: f64, theme: &Theme) -> Drawn<Backend> {
        let painter = Painter { chart: self, canvas: backend.into_drawing_area(), theme, ratio };
        let (references, mut layers): (Vec<_>, Vec<_>) =
            self.layers.iter().partition(|layer| self.plot.series[layer.series].is_reference);
        let count = layers.len();
        if self.mark.is_stacked() {
            layers.reverse();
        }
        for (place, &layer) in layers.iter().enumerate() {
            match self.mark {
                Mark::Line | Mark::Step | Mark::Area => painter.line(layer, count)?,
                Mark::Stacked => painter.band(layer, layers.get(place + 1).copied())?,
                Mark::Scatter => painter
                    .dots(self.outlines(&layer.ys).into_iter().flatten(), painter.color(layer).with_alpha(0.7))?,
                Mark::Bars => painter.bars(layer, place, count)?,
                Mark::Histogram | Mark::Columns => painter.bins(layer)?,
            }
        }
        references.into_iter().try_for_each(|layer| painter.dashes(layer))?;
        painter.canvas.present()
    }
}

fn filled(Color([red, green, blue, alpha]): Color) -> ShapeStyle {
    RGBAColor(red, green, blue, f64::from(alpha) / 255.0).filled()
}

impl<Backend: DrawingBackend> Painter<'_, Backend> {
    fn color(&self, layer: &Layer) -> Color {
        series_color(&self.chart.plot, layer.series, self.theme)
    }

    fn pixels(&self, length: f64) -> i32 {
        (length * self.ratio).round() as i32
    }

    fn place(&self, (x, y): (f64, f64)) -> (i32, i32) {
        (self.pixels(self.chart.pixel_of(x)), self.pixels(self.chart.pixel_of_y(y)))
    }

    fn placed(&self, line: &[(f64, f64)]) -> Vec<(i32, i32)> {
        let mut placed: Vec<_> = line.iter().map(|&corner| self.place(corner)).collect();
        placed.dedup();
        placed
    }

    fn floor(&self) -> f64 {
        0f64.clamp(self.chart.y_span.low, self.chart.y_span.high)
    }

    fn stroke(&self, line: &[(f64, f64)], color: Color) -> Drawn<Backend> {
        // A heavy stroke turns a dense curve into a blot.
        let width = if self.chart.points.len() as f64 * 3.0 > self.chart.area.width { 1.0 } else { 1.5 };
        self.canvas
            .draw(&PathElement::new(self.placed(line), filled(color).stroke_width(self.pixels(width).max(1) as u32)))
    }

    fn fill(&self, top: &[(f64, f64)], bottom: &[(f64, f64)], color: Color) -> Drawn<Backend> {
        let corners: Vec<_> = self.placed(top).into_iter().chain(self.placed(bottom).into_iter().rev()).collect();
        self.canvas.draw(&Polygon::new(corners, filled(color)))
    }

    fn dots(&self, mut points: impl Iterator<Item = (f64, f64)>, color: Color) -> Drawn<Backend> {
        points.try_for_each(|point| self.canvas.draw(&Circle::new(self.place(point), self.pixels(2.5), filled(color))))
    }

    fn line(&self, layer: &Layer, layers: usize) -> Drawn<Backend> {
        let (chart, color) = (self.chart, self.color(layer));
        let shade = match chart.mark {
            Mark::Area => Some(0.22),
            Mark::Step if layers == 1 => Some(0.1),
            _ => None,
        };
        for line in chart.outlines(&layer.ys) {
            if let Some(shade) = shade {
                let floor = [line[0], line[line.len() - 1]].map(|(x, _)| (x, self.floor()));
                self.fill(&line, &floor, color.with_alpha(shade))?;
            }
            self.stroke(&line, color)?;
            // A point between two gaps has no line to show it.
            if self.placed(&line).len() == 1 {
                self.dots(line.into_iter().take(1), color)?;
            }
        }
        if chart.mark != Mark::Step && chart.points.len() as f64 * DOTS_FROM <= chart.area.width {
            self.dots(self.points(layer), color)?;
        }
        Ok(())
    }

    fn points(&self, layer: &Layer) -> impl Iterator<Item = (f64, f64)> {
        let points = self.chart.points.clone().map(|point| (self.chart.plot.xs[point], layer.ys[point]));
        points.filter(|&(x, y)| self.chart.span.contains(x) && !y.is_nan())
    }

    fn band(&self, layer: &Layer, below: Option<&Layer>) -> Drawn<Backend> {
        let under = |point: usize| below.map(|below| below.ys[point]).filter(|y| !y.is_nan()).unwrap_or(0.0);
        let bottom: Vec<_> =
            layer.ys.iter().enumerate().map(|(point, &y)| if y.is_nan() { y } else { under(point) }).collect();
        for (top, bottom) in self.chart.outlines(&layer.ys).iter().zip(self.chart.outlines(&bottom)) {
            self.fill(top, &bottom, self.color(layer).with_alpha(0.55))?;
            self.stroke(top, self.color(layer))?;
        }
        Ok(())
    }

    fn bar(&self, left: f64, right: f64, y: f64, color: Color) -> Drawn<Backend> {
        let area = self.chart.area;
        let [left, right] = [left, right].map(|x| self.pixels(x.clamp(area.x, area.right())));
        let [end, floor] = [y, self.floor()].map(|y| self.pixels(self.chart.pixel_of_y(y)));
        // The smallest value still shows, for a bin of one slice may be the one that matters.
        let end = if end == floor && y != 0.0 { floor - self.pixels(1.0) } else { end };
        self.canvas.draw(&Rectangle::new([(left, end), (right.max(left + 1), floor)], filled(color)))
    }

    fn bars(&self, layer: &Layer, place: usize, layers: usize) -> Drawn<Backend> {
        let chart = self.chart;
        let gaps = chart.plot.xs[chart.points.clone()]
            .windows(2)
            .map(|pair| chart.pixel_of(pair[1]) - chart.pixel_of(pair[0]));
        let room = gaps.filter(|&gap| gap > 0.0).fold(chart.area.width, f64::min) * 0.8;
        let width = (room / layers as f64).min(WIDEST_BAR);
        let left_of = |x| chart.pixel_of(x) + width * (place as f64 - layers as f64 / 2.0);
        let mut bars: Vec<_> = self.points(layer).map(|(x, y)| (left_of(x), y)).collect();
        // Bars are opaque, so of those that share their pixels only the longest in each direction shows.
        bars.dedup_by(|(left, y), (kept_left, kept_y)| {
            let is_merged = self.pixels(*left) == self.pixels(*kept_left) && (*y < 0.0) == (*kept_y < 0.0);
            if is_merged && y.abs() > kept_y.abs() {
                *kept_y = *y;
            }
            is_merged
        });
        bars.into_iter().try_for_each(|(left, y)| self.bar(left, left + width, y, self.color(layer)))
    }

    fn bins(&self, layer: &Layer) -> Drawn<Backend> {
        let chart = self.chart;
        // The columns of a stack hide those behind them, while several histograms show through each other.
        let color = match chart.mark == Mark::Histogram && chart.layers.len() > 1 {
            true => self.color(layer).with_alpha(0.55),
            false => self.color(layer).mix(self.theme.background, 0.15),
        };
        let bins = chart.plot.xs.windows(2).zip(&layer.ys).filter(|(_, y)| **y > 0.0);
        bins.filter(|(edges, _)| edges[1] > chart.span.low && edges[0] < chart.span.high).try_for_each(|(edges, &y)| {
            let (left, right) = (chart.pixel_of(edges[0]), chart.pixel_of(edges[1]));
            self.bar(left, if right - left >= 6.0 { right - 1.0 } else { right }, y, color)
        })
    }

    fn dashes(&self, layer: &Layer) -> Drawn<Backend> {
        let style = filled(self.color(layer)).stroke_width(self.pixels(1.0).max(1) as u32);
        for line in self.chart.outlines(&layer.ys) {
            for dash in DashedLineSeries::new(self.placed(&line), self.pixels(5.0), self.pixels(4.0), style) {
                self.canvas.draw(&dash)?;
            }
        }
        Ok(())
    }
}
