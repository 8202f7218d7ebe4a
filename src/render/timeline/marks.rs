//! What is drawn over the tracks: the selection, outlined slices and markers.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tracedrop_base::{Selection, SessionRange, SessionTime, SliceKind, TrackId, format};
use tracedrop_protocol::timeline::{Arrows, LocatedSlice};

use super::ruler::LABEL_HEIGHT;
use super::slices::{SLICE_HEIGHT, arrowhead};
use super::{Content, RULER_HEIGHT, Scene, Section};
use crate::{Align, Color, Rect, Surface, TextStyle, Theme};

const FLAG_HEIGHT: f64 = 15.0;
const WIDEST_FLAG: f64 = 180.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    pub name: String,
    /// For [`Theme::series`].
    pub color: usize,
    /// A point has no length.
    pub time: SessionRange,
}

impl Marker {
    fn caption(&self) -> String {
        match self.time.duration() {
            0 => self.name.clone(),
            length => format!("{} · {}", self.name, format::duration(length)),
        }
    }
}

#[derive(Default)]
pub struct Marks<'a> {
    pub selection: Option<&'a Selection>,
    pub selected: Option<&'a LocatedSlice>,
    pub hovered: Option<&'a LocatedSlice>,
    /// A moment that another page has pointed to.
    pub moment: Option<SessionTime>,
    pub markers: &'a [Marker],
    pub arrows: Option<&'a Arrows>,
}

impl Scene<'_> {
    /// Its size does not depend on a font, so it can be hit without one.
    pub(super) fn flag(&self, marker: &Marker) -> Rect {
        let width = (marker.caption().chars().count() as f64 * 6.2 + 12.0).min(WIDEST_FLAG);
        let (left, right) = (self.scale.x(marker.time.start), self.scale.x(marker.time.end));
        // The flag of a range stays in view while the range does.
        Rect::new(left.max((right - width).min(0.0)), LABEL_HEIGHT + 1.0, width, FLAG_HEIGHT)
    }

    pub(super) fn draw_section_marks(
        &self,
        surface: &mut dyn Surface,
        theme: &Theme,
        section: &Section,
        marks: &Marks,
    ) {
        if let Some(Selection { range: Some(range), tracks }) = marks.selection {
            let (left, right) = self.scale.extent(*range);
            let tracks: Option<FxHashSet<&TrackId>> = tracks.as_ref().map(|tracks| tracks.iter().collect());
            let mut shade = |area: Rect| {
                surface.fill_rect(Rect { x: left, width: right - left, ..area }, theme.accent.with_alpha(0.14))
            };
            match tracks {
                None => shade(self.band(section.top, section.height)),
                Some(tracks) => {
                    let items = self.stage.visible(section).iter();
                    items
                        .filter(|item| item.tracks.iter().any(|track| tracks.contains(track)))
                        .for_each(|item| shade(self.bounds(item)));
                }
            }
            self.draw_edges(surface, *range, section.top, section.height, theme.accent);
        }
        for marker in marks.markers {
            self.draw_edges(surface, marker.time, section.top, section.height, theme.series(marker.color));
        }
        if let Some(ts) = marks.moment {
            self.draw_edges(surface, SessionRange::new(ts, ts), section.top, section.height, theme.accent);
        }
        for (slice, color, width) in
            [(marks.hovered, theme.text.with_alpha(0.55), 1.0), (marks.selected, theme.text, 2.0)]
        {
            slice.inspect(|slice| self.draw_outline(surface, section, slice, color, width));
        }
    }

    fn draw_edges(&self, surface: &mut dyn Surface, time: SessionRange, top: f64, height: f64, color: Color) {
        let (left, right) = self.scale.extent(time);
        for x in [left, right] {
            surface.fill_rect(Rect::new(x, top, 1.0, height), color);
        }
    }

    fn draw_outline(
        &self,
        surface: &mut dyn Surface,
        section: &Section,
        slice: &LocatedSlice,
        color: Color,
        width: f64,
    ) {
        let place = self.stage.row_top(slice.slice.track, slice.row);
        let Some((item, top)) = place.filter(|(item, _)| item.is_pinned == section.is_pinned) else { return };
        let (left, right) = self.scale.extent(slice.time);
        if slice.kind == SliceKind::Instant && matches!(item.content, Content::Rows(..)) {
            let [a, b, c, d] = arrowhead(left + 0.5, top);
            surface.stroke_line(&[a, b, c, d, a], color, width);
        } else {
            surface.outline(
                Rect::new(left - 1.0, top - 1.0, (right - left + 1.0).max(2.0 * width + 1.0), SLICE_HEIGHT + 2.0),
                color,
                width,
            );
        }
    }

    pub(super) fn draw_ruler_marks(&self, surface: &mut dyn Surface, theme: &Theme, marks: &Marks) {
        for marker in marks.markers {
            let (color, flag) = (theme.series(marker.color), self.flag(marker));
            let (left, right) = self.scale.extent(marker.time);
            surface.fill_rect(Rect { x: left, width: right - left, ..flag }, color.with_alpha(0.25));
            self.draw_edges(surface, marker.time, flag.y, RULER_HEIGHT - flag.y, color);
            if flag.right() > 0.0 && flag.x < self.scale.width {
                surface.fill_rect(flag, color);
                let style = TextStyle { size: 10.5, align: Align::Center, color: color.ink() };
                surface.label(&marker.caption(), Rect { x: flag.x + 2.0, width: flag.width - 4.0, ..flag }, style);
            }
        }
        if let Some(range) = marks.selection.and_then(|selection| selection.range) {
            self.draw_tag(surface, theme, range, &format::duration(range.duration()));
        }
        if let Some(ts) = marks.moment {
            self.draw_tag(surface, theme, SessionRange::new(ts, ts), &ts.to_string());
        }
    }

    /// A bar over the ruler's labels with `text` in its middle.
    fn draw_tag(&self, surface: &mut dyn Surface, theme: &Theme, range: SessionRange, text: &str) {
        let (left, right) = self.scale.extent(range);
        if right < 0.0 || left > self.scale.width {
            return;
        }
        let width = surface.text_width(text, 11.0) + 12.0;
        let middle = (left.max(0.0) + right.min(self.scale.width)) / 2.0;
        let tag =
            Rect::new((middle - width / 2.0).min(self.scale.width - width).max(0.0), 1.0, width, LABEL_HEIGHT - 2.0);
        surface.fill_rect(Rect { x: left, width: right - left, ..tag }, theme.accent.mix(theme.background, 0.82));
        self.draw_edges(surface, range, tag.y, RULER_HEIGHT - tag.y, theme.accent);
        surface.fill_rect(tag, theme.accent);
        surface.text(text, tag.center(), TextStyle::label(theme.accent.ink()).aligned(Align::Center));
    }
}
