//! The activity strip: the whole trace, with the selection as its brush and the timeline's view as a bar under it.

use tracedrop_base::{SessionRange, SessionTime};
use tracedrop_protocol::timeline::{Lane, LaneData, Lanes, Node};

use super::ruler::draw_ticks;
use super::{Scale, Viewport};
use crate::{Color, Point, Rect, Surface, Theme};

const BAR_HEIGHT: f64 = 9.0;
const SHORTEST_BAR: f64 = 10.0;
const HANDLE_REACH: f64 = 5.0;

/// A silhouette whose height is the square root of the count, so that quiet times show beside bursts.
pub(super) fn draw_activity(
    surface: &mut dyn Surface,
    scale: Scale,
    lanes: &Lanes,
    node: Option<Node>,
    area: Rect,
    color: Color,
) {
    let Some(LaneData::Activity(counts)) = lanes.get(Lane::Activity(node)) else { return };
    let mut columns = vec![0; scale.width.ceil() as usize];
    for (bucket, &count) in (0..).zip(counts).filter(|&(_, &count)| count > 0) {
        let (left, right) = (scale.x(lanes.buckets.edge(bucket)), scale.x(lanes.buckets.edge(bucket + 1)));
        let end = (right.ceil() as usize).min(columns.len());
        columns
            .get_mut(left as usize..end)
            .unwrap_or_default()
            .iter_mut()
            .for_each(|column| *column = count.max(*column));
    }
    let most = f64::from(columns.iter().copied().max().unwrap_or(0).max(4));
    let top = |count| area.bottom() - (area.height * (f64::from(count) / most).sqrt()).round().max(1.0);
    let spans: Vec<_> = columns.into_iter().map(|count| (count > 0).then(|| (top(count), area.bottom()))).collect();
    surface.fill_columns(&spans, color);
}

pub struct Strip {
    pub scale: Scale,
    pub height: f64,
    pub selection: Option<SessionRange>,
    /// The timeline's, while that is in front.
    pub view: Option<Viewport>,
}

/// What a press on the strip takes hold of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grip {
    Nothing,
    /// An edge of the selection; this is the time of the other.
    Edge(SessionTime),
    Selection(SessionRange),
    View(Viewport),
}

impl Strip {
    /// There is none while the timeline shows everything.
    fn bar(&self) -> Option<(Viewport, Rect)> {
        let view = self.view.filter(|view| view.span() < self.scale.viewport.span() * 0.999)?;
        let (left, right) = self.scale.extent(view.range());
        let width = (right - left).max(SHORTEST_BAR);
        Some((view, Rect::new((left + right - width) / 2.0, self.height - BAR_HEIGHT, width, BAR_HEIGHT)))
    }

    pub fn grip(&self, at: Point) -> Grip {
        if let Some((view, _)) = self.bar().filter(|(_, bar)| bar.contains(at)) {
            return Grip::View(view);
        }
        let Some(range) = self.selection else { return Grip::Nothing };
        match self.scale.extent(range) {
            (_, right) if (at.x - right).abs() <= HANDLE_REACH => Grip::Edge(range.start),
            (left, _) if (at.x - left).abs() <= HANDLE_REACH => Grip::Edge(range.end),
            (left, right) if (left..right).contains(&at.x) => Grip::Selection(range),
            _ => Grip::Nothing,
        }
    }

    pub fn draw(&self, surface: &mut dyn Surface, theme: &Theme, lanes: Option<&Lanes>) {
        let all = Rect::new(0.0, 0.0, self.scale.width, self.height);
        surface.fill_rect(all, theme.background);
        if let Some(lanes) = lanes {
            let area = Rect { y: 15.0, height: self.height - 15.0, ..all };
            draw_activity(
                surface,
                self.scale,
                lanes,
                None,
                area,
                theme.accent.mix(theme.muted, 0.45).mix(theme.background, 0.55),
            );
        }
        draw_ticks(surface, self.scale, theme, 13.0);
        if let Some(range) = self.selection {
            let (left, right) = self.scale.extent(range);
            surface.fill_rect(Rect { x: left, width: right - left, ..all }, theme.accent.with_alpha(0.16));
            for x in [left, right] {
                surface.fill_rect(Rect { x, width: 1.0, ..all }, theme.accent);
                surface.fill_rect(Rect::new(x - 2.0, self.height / 2.0 - 7.0, 5.0, 14.0), theme.accent);
            }
        }
        if let Some((_, bar)) = self.bar() {
            surface.fill_rect(Rect { y: 0.0, height: self.height, ..bar }, theme.text.with_alpha(0.07));
            surface.fill_rect(Rect { y: self.height - 4.0, height: 4.0, ..bar }, theme.muted);
        }
    }
}
