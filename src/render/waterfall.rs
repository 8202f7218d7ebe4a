//! A bar for each request on the time axis, split into its phases.

use std::rc::Rc;

use tracedrop_base::SessionRange;
use tracedrop_protocol::curve::{Axis, Mark, Plot, Span};
use tracedrop_protocol::serving::{Bar, Phase, Waterfall};

use crate::chart::ChartLayout;
use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle, Theme};

const THINNEST_ROW: f64 = 2.0;
const THICKEST_ROW: f64 = 20.0;
const LABELLED_ROW: f64 = 12.0;
const MARGIN: f64 = 16.0;
/// A thin bar this near the pointer is the one that it means.
const REACH: f64 = 6.0;

pub fn phase_color(phase: Phase, theme: &Theme) -> Color {
    match phase {
        Phase::BeforeEnqueue => theme.muted.mix(theme.background, 0.35),
        Phase::Queue => theme.series(1),
        Phase::Prefill => theme.series(2),
        Phase::Decode => theme.series(0).mix(theme.background, 0.4),
        Phase::Stalled | Phase::Failed => theme.danger,
        Phase::Outside => theme.series(3),
        Phase::ToFirstToken => theme.series(1),
        Phase::InFlight => theme.muted.mix(theme.background, 0.55),
    }
}

pub struct WaterfallLayout {
    waterfall: Rc<Waterfall>,
    /// Supplies the time axis.
    pub chart: ChartLayout,
    row_height: f64,
}

impl WaterfallLayout {
    /// How many bars fit.
    pub fn rows(size: Size) -> u32 {
        (size.height / THINNEST_ROW) as u32
    }

    pub fn new(waterfall: Rc<Waterfall>, time: SessionRange, size: Size) -> Self {
        let span = Span::new(time.start.x(), time.end.max(time.start + 1).x());
        let axis = Plot::new(Axis::TIME, "", vec![span.low, span.high], Vec::new());
        let mut chart = ChartLayout::new(axis.into(), Mark::Line, &[], Some(span), size);
        (chart.area.x, chart.area.width) = (MARGIN, (size.width - 2.0 * MARGIN).max(1.0));
        let row_height = (chart.area.height / waterfall.bars.len().max(1) as f64).min(THICKEST_ROW);
        Self { waterfall, chart, row_height }
    }

    fn rect(&self, row: usize, time: SessionRange) -> Rect {
        let area = self.chart.area;
        let [left, right] = [time.start, time.end].map(|ts| self.chart.pixel_of(ts.x()).clamp(area.x, area.right()));
        let gap = if self.row_height >= 4.0 { (self.row_height / 5.0).round() } else { 0.0 };
        Rect::new(left, area.y + row as f64 * self.row_height, right - left, self.row_height - gap)
    }

    pub fn bar_at(&self, point: Point) -> Option<&Bar> {
        let distances = self.waterfall.bars.iter().enumerate().map(|(row, bar)| {
            let rect = self.rect(row, bar.time);
            let outside = |at: f64, low: f64, high: f64| (low - at).max(at - high).max(0.0);
            (bar, outside(point.x, rect.x, rect.right()).hypot(outside(point.y, rect.y, rect.bottom())))
        });
        distances.filter(|&(_, distance)| distance <= REACH).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(bar, _)| bar)
    }

    pub fn draw(&self, surface: &mut dyn Surface, theme: &Theme, selected: Option<u32>) {
        let (area, bars) = (self.chart.area, &self.waterfall.bars);
        self.chart.draw_x_axis(surface, theme);
        let selected = bars.iter().position(|bar| Some(bar.number) == selected);
        if let Some(row) = selected {
            let band = Rect { x: area.x, width: area.width, ..self.rect(row, bars[row].time) };
            surface
                .fill_rect(Rect { y: band.y - 2.0, height: band.height + 4.0, ..band }, theme.accent.with_alpha(0.16));
        }
        let in_view = |time: &SessionRange| {
            time.start < time.end && self.chart.span.low < time.end.x() && time.start.x() < self.chart.span.high
        };
        // Decode goes first: where a bar is a pixel wide, the phases that explain a slow request stay on top.
        let others = Phase::ALL.into_iter().filter(|&phase| phase != Phase::Decode);
        for phase in [Phase::Decode].into_iter().chain(others) {
            let color = phase_color(phase, theme);
            for (row, bar) in bars.iter().enumerate() {
                let parts = bar.parts.iter().filter(|(own, time)| *own == phase && in_view(time)).map(|(_, time)| time);
                let is_visible = |rect: &Rect| {
                    rect.width >= 0.5
                        || matches!(phase, Phase::Decode | Phase::InFlight | Phase::Stalled | Phase::Failed)
                };
                parts
                    .map(|&time| self.rect(row, time))
                    .filter(is_visible)
                    .for_each(|rect| surface.fill_rect(rect, color));
            }
        }
        for (row, bar) in bars.iter().enumerate().filter(|_| self.row_height >= LABELLED_ROW) {
            self.label(surface, theme, row, bar);
        }
        if let Some(row) = selected {
            let rect = self.rect(row, bars[row].time);
            surface.outline(
                Rect::new(rect.x - 2.0, rect.y - 2.0, rect.width + 4.0, rect.height + 4.0),
                theme.text,
                1.0,
            );
        }
    }

    /// On the side of the bar that has more room.
    fn label(&self, surface: &mut dyn Surface, theme: &Theme, row: usize, bar: &Bar) {
        let (area, rect, style) = (self.chart.area, self.rect(row, bar.time), TextStyle::label(theme.muted));
        let (before, after) = (rect.x - area.x - 6.0, area.right() - rect.right() - 6.0);
        if after >= before {
            surface.label(&bar.id, Rect { x: rect.right() + 6.0, width: after, ..rect }, style);
        } else {
            surface.label(&bar.id, Rect { x: area.x, width: before, ..rect }, style.aligned(Align::Right));
        }
    }
}

#[cfg(test)]
mod tests {
    use tracedrop_base::SessionTime;

    use super::*;

    #[test]
    fn a_point_finds_the_bar_under_it_or_just_beside_it() {
        let bar = |number: u32| {
            let [start, end] = [0, 40].map(|edge| SessionTime(edge + 30 * i64::from(number)));
            Bar {
                number,
                id: number.to_string(),
                time: SessionRange::new(start, end),
                parts: Vec::new(),
                phases: Default::default(),
            }
        };
        let waterfall = Waterfall { requests: 3, bars: (0..3).map(bar).collect() };
        let layout = WaterfallLayout::new(
            waterfall.into(),
            SessionRange::new(SessionTime(0), SessionTime(100)),
            Size { width: 132.0, height: 300.0 },
        );
        let at = |time: f64, row: f64| {
            layout
                .bar_at(Point::new(MARGIN + time, layout.chart.area.y + (row + 0.4) * THICKEST_ROW))
                .map(|bar| bar.number)
        };
        assert_eq!([at(35.0, 0.0), at(35.0, 1.0), at(57.0, 2.0), at(35.0, 2.0)], [Some(0), Some(1), Some(2), None]);
    }
}
