//! The one chart. `plotters` draws the marks, from points that are reduced already. Axes and the crosshair go on a
//! [`Surface`], so that their text and hairlines match the other views.

mod marks;
mod on_surface;
mod picture;
mod ticks;

use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::table::Unit;
use tracedrop_protocol::curve::{Axis, Mark, Plot, Span};

use self::ticks::{Tick, label_tick, x_ticks, y_ticks};
pub use self::ticks::{value_text, x_text};
use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle, Theme};

/// The same for most charts, so that those on one axis line up.
const LEFT_MARGIN: f64 = 64.0;
const RIGHT_MARGIN: f64 = 16.0;
const TOP_MARGIN: f64 = 10.0;
const BOTTOM_MARGIN: f64 = 24.0;
/// Of the bottom margin.
pub const X_LABEL_HEIGHT: f64 = 17.0;
const LABEL_GAP: f64 = 10.0;
const DIGIT_WIDTH: f64 = 6.5;

/// A series that is not hidden.
struct Layer {
    series: usize,
    /// Where it is drawn: in a stack, on top of the series before it.
    ys: Vec<f64>,
}

pub struct ChartLayout {
    plot: Rc<Plot>,
    mark: Mark,
    /// Where the marks go.
    pub area: Rect,
    /// The stretch of the x axis in view.
    pub span: Span,
    /// The points in view, and one beyond each end.
    points: Range<usize>,
    layers: Vec<Layer>,
    y_span: Span,
    y_ticks: Vec<Tick>,
}

impl ChartLayout {
    /// `hidden` are names of series. With no `span` the whole curve shows.
    pub fn new(plot: Rc<Plot>, mark: Mark, hidden: &[String], span: Option<Span>, size: Size) -> Self {
        let span = span.unwrap_or_else(|| whole_span(&plot, mark));
        let first = plot.xs.partition_point(|&x| x < span.low).saturating_sub(1);
        let points = first..(plot.xs.partition_point(|&x| x <= span.high) + 1).clamp(first, plot.xs.len());

        let mut stack = vec![f64::NAN; plot.xs.len()];
        let shown = plot.series.iter().enumerate().filter(|(_, series)| !hidden.contains(&series.name));
        let layers = shown.map(|(index, series)| {
            if !mark.is_stacked() || series.is_reference {
                return Layer { series: index, ys: series.ys.clone() };
            }
            for (top, &y) in stack.iter_mut().zip(&series.ys).filter(|(_, y)| !y.is_nan()) {
                *top = if top.is_nan() { y } else { *top + y };
            }
            Layer { series: index, ys: stack.clone() }
        });
        let layers = layers.collect();

        let height = (size.height - TOP_MARGIN - BOTTOM_MARGIN).max(1.0);
        let area = Rect::new(0.0, TOP_MARGIN, 1.0, height);
        let mut chart = Self { plot, mark, area, span, points, layers, y_span: Span::default(), y_ticks: Vec::new() };
        chart.fit_y();
        let widest = chart.y_ticks.iter().map(|tick| tick.text.chars().count()).max().unwrap_or(0);
        chart.area.x = LEFT_MARGIN.max((widest as f64 * DIGIT_WIDTH).ceil() + 12.0);
        chart.area.width = (size.width - chart.area.x - RIGHT_MARGIN).max(1.0);
        chart
    }

    fn fit_y(&mut self) {
        let corners = self.layers.iter().flat_map(|layer| self.outlines(&layer.ys)).flatten();
        let (mut low, mut high) =
            corners.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), (_, y)| (y.min(low), y.max(high)));
        if low > high {
            (low, high) = (0.0, 1.0);
        }
        // A filled mark means its height. A line also starts at zero, unless that would flatten it.
        let is_filled = !matches!(self.mark, Mark::Line | Mark::Step | Mark::Scatter);
        if is_filled || low == high || low > 0.0 && low < high * 0.6 {
            (low, high) = (low.min(0.0), high.max(0.0));
        }
        let mut units = self.layers.iter().map(|layer| self.plot.series[layer.series].unit);
        let unit = units.next().filter(|&first| units.all(|unit| unit == first)).unwrap_or(Unit::Plain);
        let is_whole = self.layers.iter().flat_map(|layer| &layer.ys).all(|y| y.is_nan() || y.fract() == 0.0);
        (self.y_span, self.y_ticks) = y_ticks(Span::new(low, high), self.area.height, unit, is_whole);
    }

    pub fn plot(&self) -> &Plot {
        &self.plot
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// The series that are not hidden.
    pub fn shown(&self) -> impl Iterator<Item = usize> {
        self.layers.iter().map(|layer| layer.series)
    }

    /// `x` on a scale that is even across the chart.
    fn even(&self, x: f64) -> f64 {
        if matches!(self.plot.axis, Axis::Logarithmic(_)) { x.max(0.5).ln() } else { x }
    }

    pub fn pixel_of(&self, x: f64) -> f64 {
        let (low, high) = (self.even(self.span.low), self.even(self.span.high));
        self.area.x + (self.even(x) - low) / (high - low) * self.area.width
    }

    /// Beyond the chart's edges it stays at the ends of the span.
    pub fn x_at(&self, pixel: f64) -> f64 {
        let (low, high) = (self.even(self.span.low), self.even(self.span.high));
        let even = low + ((pixel - self.area.x) / self.area.width).clamp(0.0, 1.0) * (high - low);
        if matches!(self.plot.axis, Axis::Logarithmic(_)) { even.exp() } else { even }
    }

    fn pixel_of_y(&self, y: f64) -> f64 {
        self.area.bottom() - (y - self.y_span.low) / self.y_span.length() * self.area.height
    }

    fn holds_values(&self) -> bool {
        self.mark == Mark::Step || self.mark.has_bins()
    }

    /// The point that the chart shows at `x`.
    pub fn point_at(&self, x: f64) -> Option<usize> {
        let xs = &self.plot.xs;
        let after = xs.partition_point(|&other| other <= x);
        if self.holds_values() {
            return Some(after.checked_sub(1)?.min(xs.len().checked_sub(1 + usize::from(self.mark.has_bins()))?));
        }
        let near = (after.saturating_sub(1)..xs.len().min(after + 1)).filter(|&point| self.span.contains(xs[point]));
        near.min_by(|&a, &b| (xs[a] - x).abs().total_cmp(&(xs[b] - x).abs()))
    }

    /// The point whose mark is within `reach` of `pixel`. A spike is thinner than a pointer is exact.
    pub fn point_near(&self, pixel: Point, reach: f64) -> Option<usize> {
        let marks = self.layers.iter().filter(|layer| !self.plot.series[layer.series].is_reference).flat_map(|layer| {
            self.points.clone().map(move |point| {
                let (x, y) = (self.pixel_of(self.plot.xs[point]), self.pixel_of_y(layer.ys[point]));
                (point, (x - pixel.x).hypot(y - pixel.y))
            })
        });
        let near = marks.filter(|&(point, distance)| distance <= reach && self.span.contains(self.plot.xs[point]));
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(point, _)| point)
    }

    /// The lines that `ys` make, one between each two gaps, cut at the ends of the span.
    fn outlines(&self, ys: &[f64]) -> Vec<Vec<(f64, f64)>> {
        let xs = &self.plot.xs;
        let points: Vec<_> = self.points.clone().collect();
        let runs = points.split(|&point| ys[point].is_nan()).filter(|run| !run.is_empty());
        let outline = |run: &[usize]| {
            let mut line = Vec::new();
            for &point in run {
                line.push((xs[point], ys[point]));
                if self.holds_values() {
                    line.push((xs.get(point + 1).copied().unwrap_or(self.plot.extent.high), ys[point]));
                }
            }
            if matches!(self.mark, Mark::Scatter | Mark::Bars) {
                line.retain(|&(x, _)| self.span.contains(x));
            }
            cut(&line, self.span)
        };
        runs.map(outline).filter(|line| !line.is_empty()).collect()
    }

    pub fn draw_axes(&self, surface: &mut dyn Surface, theme: &Theme) {
        let (area, style) = (self.area, TextStyle::label(theme.muted));
        for tick in &self.y_ticks {
            let y = self.pixel_of_y(tick.at);
            surface.fill_rect(Rect::new(area.x, y, area.width, 0.0), theme.grid);
            surface.text(&tick.text, Point::new(area.x - 8.0, y), style.aligned(Align::Right));
        }
        self.draw_x_axis(surface, theme);
    }

    /// Where there is no room for every bar's name, that of the tallest comes first.
    fn tallest_label(&self) -> Option<Tick> {
        let height = |point: usize| self.layers.iter().map(|layer| layer.ys[point].abs()).fold(0.0, f64::max);
        let in_view = self.points.clone().rev().filter(|&point| self.span.contains(self.plot.xs[point]));
        let tallest = in_view.max_by(|&a, &b| height(a).total_cmp(&height(b)))?;
        Some(label_tick(self.plot.xs[tallest], self.plot.labels.get(tallest)?))
    }

    pub fn draw_x_axis(&self, surface: &mut dyn Surface, theme: &Theme) {
        let (area, style) = (self.area, TextStyle::label(theme.muted));
        let mut taken: Vec<Range<f64>> = Vec::new();
        for tick in self.tallest_label().into_iter().chain(x_ticks(&self.plot, self.span, area.width)) {
            let (x, width) = (self.pixel_of(tick.at), surface.text_width(&tick.text, style.size));
            let left = (x - width / 2.0).min(surface.size().width - width - 2.0).max(2.0);
            let is_free = taken.iter().all(|other| left >= other.end || left + width <= other.start);
            if is_free {
                surface.text(&tick.text, Point::new(left, area.bottom() + 13.0), style);
                taken.push(left - LABEL_GAP..left + width + LABEL_GAP);
            }
            // Among names, a mark with no text would make it unclear which bar a name belongs to.
            if is_free || self.plot.axis != Axis::Labels {
                surface.fill_rect(Rect::new(x, area.bottom(), 0.0, 4.0), theme.border);
            }
        }
        surface.fill_rect(Rect::new(area.x, area.bottom(), area.width, 0.0), theme.border);
    }

    /// A line at `x`, and a ring around each of `point`'s marks.
    pub fn draw_crosshair(&self, surface: &mut dyn Surface, theme: &Theme, x: f64, point: Option<usize>) {
        let area = self.area;
        if let Some(bin) = point.filter(|_| self.mark.has_bins()) {
            let [left, right] =
                [bin, bin + 1].map(|edge| self.pixel_of(self.plot.xs[edge]).clamp(area.x, area.right()));
            return surface.fill_rect(Rect::new(left, area.y, right - left, area.height), theme.text.with_alpha(0.08));
        }
        let x = point.filter(|_| !self.holds_values()).map_or(x, |point| self.plot.xs[point]);
        if !self.span.contains(x) {
            return;
        }
        surface.fill_rect(Rect::new(self.pixel_of(x), area.y, 0.0, area.height), theme.muted.with_alpha(0.7));
        for layer in self.layers.iter().filter(|layer| !self.plot.series[layer.series].is_reference) {
            if let Some(point) = point.filter(|&point| !self.plot.series[layer.series].ys[point].is_nan()) {
                let center = Point::new(self.pixel_of(x), self.pixel_of_y(layer.ys[point]));
                surface.fill_polygon(&circle(center, 5.0), theme.background);
                surface.fill_polygon(&circle(center, 3.5), series_color(&self.plot, layer.series, theme));
            }
        }
    }
}

pub fn series_color(plot: &Plot, series: usize, theme: &Theme) -> Color {
    let usual = (!plot.series[series].is_reference).then_some(series);
    plot.colors.get(series).copied().unwrap_or(usual).map_or(theme.muted, |color| theme.series(color))
}

fn circle(center: Point, radius: f64) -> [Point; 16] {
    std::array::from_fn(|corner| {
        let (sine, cosine) = (corner as f64 * std::f64::consts::TAU / 16.0).sin_cos();
        Point::new(center.x + radius * cosine, center.y + radius * sine)
    })
}

/// The curve's extent, with room for the outer bars, and never of no length.
fn whole_span(plot: &Plot, mark: Mark) -> Span {
    let extent = plot.extent;
    let room = match mark {
        _ if extent.length() == 0.0 => (extent.low.abs() * 1e-9).max(1.0),
        Mark::Bars => extent.length() / (plot.count.max(2) - 1) as f64 / 2.0,
        _ => 0.0,
    };
    Span::new(extent.low - room, extent.high + room)
}

/// The part of a line that lies within `span`.
fn cut(line: &[(f64, f64)], span: Span) -> Vec<(f64, f64)> {
    let crossing = |after: usize, x: f64| {
        let (&(x0, y0), &(x1, y1)) = (line.get(after.checked_sub(1)?)?, line.get(after)?);
        Some((x, y0 + (y1 - y0) * (x - x0) / (x1 - x0)))
    };
    let first = line.partition_point(|&(x, _)| x < span.low);
    let end = line.partition_point(|&(x, _)| x <= span.high).max(first);
    crossing(first, span.low)
        .into_iter()
        .chain(line[first..end].iter().copied())
        .chain(crossing(end, span.high))
        .collect()
}

#[cfg(test)]
mod tests {
    use tracedrop_protocol::curve::Series;

    use super::*;
    use crate::recording::Recording;

    fn chart(mark: Mark, span: Option<Span>, series: &[[f64; 4]]) -> ChartLayout {
        let series =
            series.iter().map(|ys| Series { name: "y".into(), unit: Unit::Plain, is_reference: false, ys: ys.into() });
        let plot = Plot::new(Axis::TIME, "x", vec![0.0, 10.0, 20.0, 100.0], series.collect());
        ChartLayout::new(plot.into(), mark, &[], span, Size { width: 180.0, height: 234.0 })
    }

    fn lines(chart: &ChartLayout, layer: usize) -> Vec<Vec<(f64, f64)>> {
        chart.outlines(&chart.layers[layer].ys)
    }

    #[test]
    fn a_gap_breaks_a_line_and_a_step_holds_until_it() {
        let ys = [[1.0, 2.0, f64::NAN, 4.0]];
        assert_eq!(lines(&chart(Mark::Line, None, &ys), 0), [vec![(0.0, 1.0), (10.0, 2.0)], vec![(100.0, 4.0)]]);
        assert_eq!(lines(&chart(Mark::Step, None, &ys), 0)[0], [(0.0, 1.0), (10.0, 1.0), (10.0, 2.0), (20.0, 2.0)]);
    }

    #[test]
    fn a_zoom_between_two_points_shows_the_line_between_them() {
        let zoomed = chart(Mark::Line, Some(Span::new(40.0, 60.0)), &[[900.0, 0.0, 0.0, 80.0]]);
        assert_eq!(lines(&zoomed, 0), [[(40.0, 20.0), (60.0, 40.0)]]);
        assert_eq!(zoomed.y_span, Span::new(0.0, 40.0));
    }

    #[test]
    fn the_tallest_bar_has_its_name_wherever_it_stands() {
        for tallest in [0, 37, 99] {
            let ys = (0..100).map(|bar| if bar == tallest { 9.0 } else { 1.0 }).collect();
            let series = Series { name: "y".into(), unit: Unit::Plain, is_reference: false, ys };
            let plot = Plot {
                labels: (0..100).map(|bar| format!("a rather long name {bar}")).collect(),
                ..Plot::new(Axis::Labels, "x", (1..=100).map(f64::from).collect(), vec![series])
            };
            let mut surface = Recording { size: Size { width: 600.0, height: 200.0 }, ..Recording::default() };
            ChartLayout::new(plot.into(), Mark::Bars, &[], None, surface.size)
                .draw_x_axis(&mut surface, &Theme::default());
            assert!(surface.texts.iter().any(|(text, _)| *text == format!("a rather long name {tallest}")));
        }
    }

    #[test]
    fn of_the_bars_in_a_pixel_the_longest_each_way_are_drawn() {
        const COUNT: u32 = 20_000;
        let y_of = |bar| match bar {
            7001 => 9.0,
            7003 => -4.0,
            _ => 1.0,
        };
        let series =
            Series { name: "y".into(), unit: Unit::Plain, is_reference: false, ys: (0..COUNT).map(y_of).collect() };
        let plot = Plot::new(Axis::Labels, "x", (1..=COUNT).map(f64::from).collect(), vec![series]);
        let mut surface = Recording { size: Size { width: 300.0, height: 200.0 }, ..Recording::default() };
        let chart = ChartLayout::new(plot.into(), Mark::Bars, &[], None, surface.size);
        chart.draw_marks_on(&mut surface, &Theme::default());
        assert!(surface.rects.len() < COUNT as usize / 5, "{}", surface.rects.len());
        let is_at = |edge: f64, y| (edge - chart.pixel_of_y(y)).abs() < 0.2;
        assert!(surface.rects.iter().any(|(rect, _)| is_at(rect.y, 9.0)));
        assert!(surface.rects.iter().any(|(rect, _)| is_at(rect.bottom(), -4.0)));
    }

    #[test]
    fn stacks_add_up_and_time_is_spaced_as_time() {
        let stacked = chart(Mark::Stacked, None, &[[1.0, f64::NAN, 3.0, 4.0], [10.0; 4]]);
        assert_eq!(stacked.layers[1].ys, [11.0, 10.0, 13.0, 14.0]);
        assert_eq!([0.0, 20.0, 100.0].map(|x| stacked.pixel_of(x) - LEFT_MARGIN), [0.0, 20.0, 100.0]);
        assert_eq!([59.0, 61.0].map(|x| stacked.point_at(x)), [Some(2), Some(3)]);
    }
}
