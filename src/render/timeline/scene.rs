//! One frame of the timeline.

use tracedrop_protocol::timeline::{Lane, LaneData, Lanes};

use super::ruler::{LABEL_HEIGHT, draw_ticks, ticks};
use super::strip::draw_activity;
use super::{Content, Item, Marks, RULER_HEIGHT, Scale, Section, Stage};
use crate::{Rect, Surface, Theme};

pub struct Scene<'a> {
    pub scale: Scale,
    pub stage: &'a Stage,
    /// The last that arrived. If they were asked for another view, they are drawn stretched.
    pub lanes: Option<&'a Lanes>,
}

impl Scene<'_> {
    pub(super) fn lane(&self, lane: Lane) -> Option<&LaneData> {
        self.lanes?.get(lane)
    }

    pub(super) fn band(&self, top: f64, height: f64) -> Rect {
        Rect::new(0.0, top, self.scale.width, height)
    }

    pub(super) fn bounds(&self, item: &Item) -> Rect {
        self.band(self.stage.top_of(item), item.height)
    }

    pub fn draw(&self, surface: &mut dyn Surface, theme: &Theme, marks: &Marks) {
        surface.fill_rect(self.band(0.0, surface.size().height), theme.background);
        for section in self.stage.sections.iter().filter(|section| section.height > 0.0) {
            surface.push_clip(self.band(section.top, section.height));
            self.draw_section(surface, theme, section);
            self.draw_section_marks(surface, theme, section, marks);
            surface.pop_clip();
        }
        let [pinned, _] = &self.stage.sections;
        if pinned.height > 0.0 {
            surface.fill_rect(self.band(pinned.bottom() - 1.0, 1.0), theme.muted);
        }
        if let Some(arrows) = marks.arrows {
            self.draw_arrows(surface, theme, arrows);
        }
        surface.fill_rect(self.band(0.0, RULER_HEIGHT), theme.background);
        draw_ticks(surface, self.scale, theme, LABEL_HEIGHT);
        surface.fill_rect(self.band(RULER_HEIGHT - 1.0, 1.0), theme.border);
        self.draw_ruler_marks(surface, theme, marks);
    }

    fn draw_section(&self, surface: &mut dyn Surface, theme: &Theme, section: &Section) {
        let items = self.stage.visible(section);
        for ts in ticks(self.scale) {
            surface.fill_rect(Rect::new(self.scale.x(ts), section.top, 1.0, section.height), theme.grid);
        }
        for item in items {
            let bounds = self.bounds(item);
            if item.is_group() {
                surface.fill_rect(bounds, theme.panel);
            }
            surface.fill_rect(self.band(bounds.bottom() - 1.0, 1.0), theme.grid);
            match (&item.content, self.lanes) {
                (Content::Activity, Some(lanes)) => {
                    let area = self.band(bounds.y + 4.0, bounds.height - 5.0);
                    draw_activity(
                        surface,
                        self.scale,
                        lanes,
                        Some(item.node),
                        area,
                        theme.muted.mix(theme.panel, 0.55),
                    );
                }
                (Content::Counters(series, mode), _) => self.draw_counters(surface, theme, bounds, series, *mode),
                _ => {}
            }
        }
        self.draw_slices(surface, theme, items);
    }
}
