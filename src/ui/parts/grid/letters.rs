//! Measures text in the grid's font. A canvas measures each letter once, which unlike an element needs no layout.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use crate::dom::prelude::*;

/// More would not fit in the widest column.
const MOST_LETTERS: usize = 200;

/// As in grid.css.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Weight {
    Cell = 400,
    Heading = 500,
    Total = 600,
}

struct Letters {
    context: CanvasRenderingContext2d,
    /// The size and the family.
    font: String,
    widths: FxHashMap<(Weight, char), f64>,
}

impl Letters {
    fn new() -> Option<Self> {
        let canvas: HtmlCanvasElement = document().create_element("canvas").ok()?.unchecked_into();
        let style = window().get_computed_style(&gloo::utils::body()).ok()??;
        let [size, family] =
            ["font-size", "font-family"].map(|name| style.get_property_value(name).unwrap_or_default());
        let context = canvas.get_context("2d").ok()??.unchecked_into();
        Some(Self { context, font: format!("{size} {family}"), widths: FxHashMap::default() })
    }

    fn width(&mut self, letter: char, weight: Weight) -> f64 {
        *self.widths.entry((weight, letter)).or_insert_with(|| {
            self.context.set_font(&format!("{} {}", weight as u32, self.font));
            let measure = |letter: char| self.context.measure_text(&letter.to_string()).map_or(0.0, |it| it.width());
            // The page draws all digits equally wide, which a canvas cannot.
            if letter.is_ascii_digit() { ('0'..='9').map(measure).fold(0.0, f64::max) } else { measure(letter) }
        })
    }
}

pub fn text_width(text: &str, weight: Weight) -> f64 {
    thread_local!(static LETTERS: RefCell<Letters> = RefCell::new(Letters::new().expect("a new canvas has a 2D context")));
    LETTERS.with_borrow_mut(|letters| text.chars().take(MOST_LETTERS).map(|letter| letters.width(letter, weight)).sum())
}
