//! Which rows are in view. Browsers limit an element's height, so in a very long table a pixel of the scroll bar
//! stands for several of the table.

use std::ops::Range;

pub const ROW_HEIGHT: f64 = 22.0;
const TALLEST_BODY: f64 = 4_000_000.0;
/// Rows are fetched in such blocks, with one to spare at either end.
const BLOCK_ROWS: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    /// How far the table is scrolled, were all of its rows laid out.
    pub offset: f64,
    pub scroll_top: f64,
}

pub fn body_height(count: u32) -> f64 {
    (f64::from(count) * ROW_HEIGHT).min(TALLEST_BODY)
}

pub fn is_scaled(count: u32) -> bool {
    body_height(count) == TALLEST_BODY
}

/// The furthest offset, and the furthest that the scroll bar goes.
fn limits(count: u32, room: f64) -> (f64, f64) {
    ((f64::from(count) * ROW_HEIGHT - room).max(0.0), (body_height(count) - room).max(0.0))
}

impl Viewport {
    pub fn at_offset(offset: f64, count: u32, room: f64) -> Self {
        let (furthest, bar) = limits(count, room);
        let offset = offset.clamp(0.0, furthest).round();
        Self { offset, scroll_top: (offset * bar / furthest.max(1.0)).round() }
    }

    pub fn at_scroll_top(scroll_top: f64, count: u32, room: f64) -> Self {
        let (furthest, bar) = limits(count, room);
        Self { offset: (scroll_top * furthest / bar.max(1.0)).round().clamp(0.0, furthest), scroll_top }
    }

    /// The rows to have at hand for a view of up to this height.
    pub fn places(self, height: f64) -> Range<u32> {
        let block = |offset: f64| (offset / ROW_HEIGHT) as u32 / BLOCK_ROWS;
        // At the top, the view starts where a block does, and so reaches into one fewer. Most tables stay there.
        let (first, in_view) = (block(self.offset), block(height) + 1 + u32::from(self.offset > 0.0));
        first.saturating_sub(1) * BLOCK_ROWS..(first + in_view + 1).saturating_mul(BLOCK_ROWS)
    }

    /// Where in the body the row at `place` goes.
    pub fn top_of(self, place: u32) -> f64 {
        f64::from(place) * ROW_HEIGHT - self.offset + self.scroll_top
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_at_hand_on_either_side_of_the_rows_in_view() {
        for (offset, height) in [0, 1, 351, 352, 5000].into_iter().flat_map(|at| [0, 220, 352, 900].map(|it| (at, it)))
        {
            let places = Viewport { offset: offset.into(), scroll_top: 0.0 }.places(height.into());
            let [first, last] = [offset, offset + height].map(|pixels| pixels / ROW_HEIGHT as u32);
            assert!(places.start <= first.saturating_sub(BLOCK_ROWS) && places.contains(&(last + BLOCK_ROWS)));
        }
        assert_eq!(Viewport::default().places(220.0), 0..2 * BLOCK_ROWS);
    }

    #[test]
    fn the_end_of_the_scroll_bar_shows_the_last_row_of_any_table() {
        for count in [40, 181_818, 76_000_000] {
            let viewport = Viewport::at_scroll_top(body_height(count) - 500.0, count, 500.0);
            assert_eq!(viewport.top_of(count), body_height(count));
            assert!(viewport.places(500.0).contains(&(count - 1)));
            assert_eq!(Viewport::at_offset(f64::INFINITY, count, 500.0), viewport);
        }
    }
}
