//! A layout on screen: under the ruler come the pinned tracks and then the rest, each section with its own scroll.

use std::ops::Range;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tracedrop_base::TrackId;
use tracedrop_protocol::timeline::Lane;

use super::layout::{ROW_HEIGHT, TRACK_PADDING};
use super::{Content, CounterMode, Item, Layout, RULER_HEIGHT};

/// The most of the height that pinned tracks take while there are others.
const PINNED_SHARE: f64 = 0.6;
/// What is fetched is aligned to this, so that a short scroll asks for the same again.
const FETCH_STEP: f64 = 5.0 * ROW_HEIGHT;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scroll {
    pub pinned: f64,
    pub rest: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub is_pinned: bool,
    pub top: f64,
    pub height: f64,
    pub scroll: f64,
    pub content_height: f64,
    places: Range<usize>,
}

impl Section {
    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn furthest_scroll(&self) -> f64 {
        (self.content_height - self.height).max(0.0)
    }
}

#[derive(Clone)]
pub struct Stage {
    pub layout: Rc<Layout>,
    pub sections: [Section; 2],
}

impl Stage {
    pub fn new(layout: Rc<Layout>, height: f64, scroll: Scroll) -> Self {
        let section = |is_pinned, places: Range<usize>, top, room: f64, scroll: f64| {
            let content_height = layout.items[places.clone()].last().map_or(0.0, |item| item.bottom());
            let height = if is_pinned { room.min(content_height) } else { room }.max(0.0);
            Section {
                is_pinned,
                top,
                height,
                scroll: scroll.min(content_height - height).max(0.0).round(),
                content_height,
                places,
            }
        };
        let share = if layout.pinned < layout.items.len() { PINNED_SHARE } else { 1.0 };
        let pinned =
            section(true, 0..layout.pinned, RULER_HEIGHT, ((height - RULER_HEIGHT) * share).floor(), scroll.pinned);
        let rest =
            section(false, layout.pinned..layout.items.len(), pinned.bottom(), height - pinned.bottom(), scroll.rest);
        Self { layout, sections: [pinned, rest] }
    }

    pub fn section_at(&self, y: f64) -> &Section {
        &self.sections[usize::from(y >= self.sections[1].top)]
    }

    pub fn section_of(&self, item: &Item) -> &Section {
        &self.sections[usize::from(!item.is_pinned)]
    }

    /// The scroll with `section` at `offset`.
    pub fn scrolled(&self, section: &Section, offset: f64) -> Scroll {
        let [pinned, rest] = self
            .sections
            .each_ref()
            .map(|each| if each == section { offset.clamp(0.0, each.furthest_scroll()) } else { each.scroll });
        Scroll { pinned, rest }
    }

    /// The nearest scroll at which a row of `item` is on screen.
    pub fn scrolled_to(&self, item: &Item, row: u32) -> Scroll {
        let section = self.section_of(item);
        let top = item.top + (ROW_HEIGHT * f64::from(row)).min(item.height - ROW_HEIGHT - 2.0 * TRACK_PADDING);
        let bottom = top + ROW_HEIGHT + 2.0 * TRACK_PADDING;
        // A row that has to be brought in comes with some of its surroundings.
        let margin = (3.0 * ROW_HEIGHT).min(section.height / 4.0);
        let offset = match (section.scroll - top, bottom - section.scroll - section.height) {
            (above, below) if above.max(below) > margin => top - section.height / 2.0,
            (above, _) if above > 0.0 => top - margin,
            (_, below) if below > 0.0 => section.scroll + below + margin,
            _ => section.scroll,
        };
        self.scrolled(section, offset)
    }

    /// The scroll that leaves the item that was at `y` in `before`, or else the topmost, where it was.
    pub fn scrolled_like(&self, before: &Self, y: Option<f64>) -> Scroll {
        let (was, section) = (&before.sections[1], &self.sections[1]);
        let anchor = before.place_near(y.unwrap_or_default().max(was.top)).map(|place| &before.layout.items[place]);
        let moved = anchor.and_then(|old| {
            let new = &self.layout.items[self.layout.place_of(old.node)?];
            // If the rows that were at the top of the screen are gone, those that are left come into view.
            Some((new.top - old.top).min(new.bottom() - ROW_HEIGHT - was.scroll))
        });
        self.scrolled(section, was.scroll + moved.unwrap_or_default())
    }

    pub fn top_of(&self, item: &Item) -> f64 {
        let section = self.section_of(item);
        section.top + item.top - section.scroll
    }

    /// The top of a track's row, or of the collapsed item that stands for it.
    pub fn row_top(&self, track: TrackId, row: u32) -> Option<(&Item, f64)> {
        let item = self.layout.item_of(track)?;
        let row = if let Content::Rows(_, rows) = item.content { row.min(rows.saturating_sub(1)) } else { 0 };
        Some((item, self.top_of(item) + TRACK_PADDING + ROW_HEIGHT * f64::from(row)))
    }

    /// The place of the item at `y`, or of the nearest in that section.
    pub fn place_near(&self, y: f64) -> Option<usize> {
        let section = self.section_at(y);
        let items = &self.layout.items[section.places.clone()];
        let before = items.partition_point(|item| self.top_of(item) + item.height <= y);
        Some(section.places.start + before.min(items.len().checked_sub(1)?))
    }

    pub fn item_at(&self, y: f64) -> Option<&Rc<Item>> {
        let item = &self.layout.items[self.place_near(y).filter(|_| y >= RULER_HEIGHT)?];
        (y < self.top_of(item) + item.height).then_some(item)
    }

    fn items_in(&self, section: &Section, window: &Range<f64>) -> &[Rc<Item>] {
        let items = &self.layout.items[section.places.clone()];
        let items = &items[items.partition_point(|item| item.bottom() <= window.start)..];
        &items[..items.partition_point(|item| item.top < window.end)]
    }

    pub fn visible(&self, section: &Section) -> &[Rc<Item>] {
        self.items_in(section, &(section.scroll..section.scroll + section.height))
    }

    /// Those of the `rows` of a visible item that are on screen.
    pub(super) fn visible_rows(&self, item: &Item, rows: u32) -> Range<u32> {
        let section = self.section_of(item);
        rows_in(item, rows, &(section.scroll..section.scroll + section.height))
    }

    /// The lanes on screen and a little beyond, ascending.
    pub fn lanes(&self) -> Vec<Lane> {
        let mut lanes = Vec::new();
        for section in &self.sections {
            let step = |y: f64, steps: f64| ((y / FETCH_STEP).floor() + steps) * FETCH_STEP;
            let window = step(section.scroll, -1.0)..step(section.scroll + section.height, 2.0);
            for item in self.items_in(section, &window) {
                match &item.content {
                    Content::Heading => {}
                    Content::Activity => lanes.push(Lane::Activity(Some(item.node))),
                    &Content::Rows(track, rows) => {
                        lanes.extend(rows_in(item, rows, &window).map(|row| Lane::Row(track, row)))
                    }
                    Content::Counters(series, mode) => {
                        lanes.extend(series.iter().map(|series| Lane::Counter(series.track)));
                        let bottom = series.first().filter(|_| *mode == CounterMode::Stacked);
                        lanes.extend(bottom.map(|series| Lane::Stack(series.track)));
                    }
                }
            }
        }
        lanes.sort_unstable();
        lanes
    }

    /// Ascending.
    pub fn visible_tracks(&self) -> Vec<TrackId> {
        let items = self.sections.iter().flat_map(|section| self.visible(section));
        let mut tracks: Vec<_> = items.flat_map(|item| item.tracks.iter().copied()).collect();
        tracks.sort_unstable();
        tracks
    }
}

fn rows_in(item: &Item, rows: u32, window: &Range<f64>) -> Range<u32> {
    let row_at = |y: f64| (y - item.top - TRACK_PADDING) / ROW_HEIGHT;
    row_at(window.start) as u32..(row_at(window.end).ceil() as u32).min(rows)
}
