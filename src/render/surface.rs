//! What a drawing needs from a canvas or an SVG file.

use std::borrow::Cow;

use crate::{Color, Point, Rect, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Center,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextStyle {
    pub color: Color,
    pub size: f64,
    pub align: Align,
}

impl TextStyle {
    /// Small and left-aligned, as on slices and axes.
    pub const fn label(color: Color) -> Self {
        Self { color, size: 11.0, align: Align::Left }
    }

    pub const fn aligned(self, align: Align) -> Self {
        Self { align, ..self }
    }
}

/// Calls in a row that share a colour are the cheapest.
pub trait Surface {
    fn size(&self) -> Size;

    /// Device pixels to one unit.
    fn pixel_ratio(&self) -> f64;

    /// With sharp edges, and at least one device pixel each way.
    fn fill_rect(&mut self, rect: Rect, color: Color);

    fn fill_polygon(&mut self, points: &[Point], color: Color);

    fn stroke_line(&mut self, points: &[Point], color: Color, width: f64);

    /// One line, whose middle is at `at.y`.
    fn text(&mut self, text: &str, at: Point, style: TextStyle);

    /// The advance of a character, in font sizes.
    fn char_width(&mut self, character: char) -> f64;

    /// Confines drawing to `rect` until the matching [`Self::pop_clip`].
    fn push_clip(&mut self, rect: Rect);

    fn pop_clip(&mut self);

    /// Divides each of `strips` into `columns` equal cells, and fills them with the next `columns` of `cells`.
    /// On a canvas the cost does not depend on how often the colour changes.
    fn fill_strips(&mut self, strips: &[Rect], columns: usize, cells: &[Color]) {
        for (strip, cells) in strips.iter().zip(cells.chunks(columns)) {
            let mut x = strip.x;
            for run in cells.chunk_by(|left, right| left == right) {
                let width = strip.width * run.len() as f64 / columns as f64;
                if run[0] != Color::CLEAR {
                    self.fill_rect(Rect { x, width, ..*strip }, run[0]);
                }
                x += width;
            }
        }
    }

    /// Fills each column, one unit wide and counted from the left edge, from its top to its bottom.
    fn fill_columns(&mut self, columns: &[Option<(f64, f64)>], color: Color) {
        column_rects(columns).for_each(|rect| self.fill_rect(rect, color));
    }

    /// Just inside the edges of `rect`.
    fn outline(&mut self, rect: Rect, color: Color, width: f64) {
        self.fill_rect(Rect { height: width, ..rect }, color);
        self.fill_rect(Rect { y: rect.bottom() - width, height: width, ..rect }, color);
        self.fill_rect(Rect { width, ..rect }, color);
        self.fill_rect(Rect { x: rect.right() - width, width, ..rect }, color);
    }

    fn text_width(&mut self, text: &str, size: f64) -> f64 {
        text.chars().map(|character| self.char_width(character)).sum::<f64>() * size
    }

    /// As much of `text` as fits in `within`, with an ellipsis; nothing if that is under two characters.
    fn label(&mut self, text: &str, within: Rect, style: TextStyle) {
        let room = within.width / style.size;
        let ellipsis = self.char_width('…');
        let (mut used, mut cut) = (0.0, 0);
        let mut shown = Cow::Borrowed(text);
        for (index, (offset, character)) in text.char_indices().enumerate() {
            if used + ellipsis <= room && index >= 2 {
                cut = offset;
            }
            used += self.char_width(character);
            if used > room {
                if cut == 0 {
                    return;
                }
                shown = Cow::Owned([&text[..cut], "…"].concat());
                break;
            }
        }
        let x = match style.align {
            Align::Left => within.x,
            Align::Center => within.center().x,
            Align::Right => within.right(),
        };
        self.text(&shown, Point::new(x, within.center().y), style);
    }
}

/// The columns of [`Surface::fill_columns`], with equal neighbours merged.
pub fn column_rects(columns: &[Option<(f64, f64)>]) -> impl Iterator<Item = Rect> {
    let mut right = 0.0;
    columns.chunk_by(|one, next| one == next).filter_map(move |run| {
        let width = run.len() as f64;
        right += width;
        run[0]
            .filter(|(top, bottom)| top < bottom)
            .map(|(top, bottom)| Rect::new(right - width, top, width, bottom - top))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Recording;

    #[test]
    fn labels_shorten_to_fit() {
        let mut surface = Recording::default();
        let style = TextStyle { size: 2.0, ..TextStyle::label(Color::CLEAR) };
        for width in [7.0, 6.0, 3.0, 2.0] {
            surface.label("größter", Rect::new(0.0, 0.0, width, 10.0), style);
        }
        assert_eq!(surface.texts.iter().map(|(text, _)| text).collect::<Vec<_>>(), ["größter", "größt…", "gr…"]);
    }

    #[test]
    fn equal_cells_of_a_strip_merge() {
        let mut surface = Recording::default();
        let red = Color::hex(0xff0000);
        surface.fill_strips(&[Rect::new(10.0, 5.0, 8.0, 3.0)], 4, &[red, red, Color::CLEAR, red]);
        assert_eq!(surface.rects, [(Rect::new(10.0, 5.0, 4.0, 3.0), red), (Rect::new(16.0, 5.0, 2.0, 3.0), red)]);
    }
}
