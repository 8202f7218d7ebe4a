//! The widths of the columns: fitted to their contents, until the user drags one.

use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_protocol::grid::{Row, RowsPage};

use super::letters::{Weight, text_width};

/// A cell's own, and a little for kerning and rounding.
const PADDING: f64 = 21.0;
/// For the arrow that shows the order, or the one that opens a row.
const ARROW: f64 = 14.0;
const NARROWEST: f64 = 44.0;
const WIDEST: f64 = 720.0;
/// Text gives way down to this before the grid scrolls sideways.
const SQUEEZED_TEXT: f64 = 170.0;
/// The same for the first column, which names the row.
const SQUEEZED_NAME: f64 = 300.0;

#[derive(Clone, Default, PartialEq)]
pub struct Widths(Vec<Width>);

#[derive(Clone, PartialEq)]
struct Width {
    hidden: bool,
    fitted: f64,
    /// That of the widest figure, which is never squeezed.
    of_figures: f64,
    dragged: Option<f64>,
    /// `None` until a value has been seen.
    holds_numbers: Option<bool>,
}

fn cell_width(text: &str, weight: Weight) -> f64 {
    (text_width(text, weight) + PADDING).ceil()
}

/// Whether text is a date, a time or a number, which says nothing once its end is cut off.
fn is_figure(text: &str) -> bool {
    const LONGEST: usize = 40;
    text.len() <= LONGEST && 2 * text.bytes().filter(u8::is_ascii_digit).count() >= text.len()
}

impl Widths {
    pub fn new(columns: &[ColumnInfo]) -> Self {
        let widths = columns.iter().map(|column| Width {
            hidden: column.hidden,
            fitted: (cell_width(&column.name, Weight::Heading) + ARROW).clamp(NARROWEST + PADDING, WIDEST),
            of_figures: 0.0,
            dragged: None,
            holds_numbers: (column.unit != Unit::Plain).then_some(true),
        });
        Self(widths.collect())
    }

    /// Columns only grow, and text only with the top of a table, so that they hold still while the user scrolls.
    pub fn fit(&mut self, columns: &[ColumnInfo], page: &RowsPage, is_top: bool) {
        let mut is_first = true;
        for (column, (width, info)) in self.0.iter_mut().zip(columns).enumerate().filter(|(_, (_, info))| !info.hidden)
        {
            let indent = |row: &Row| {
                let is_in_tree = is_first && (row.depth > 0 || row.branch.is_some());
                if is_in_tree { f64::from(row.depth + 1) * ARROW } else { 0.0 }
            };
            let cells = page.rows.iter().map(|row| (&row.cells[column], Weight::Cell, indent(row)));
            let cells = cells.chain([(&page.sums[column], Weight::Total, 0.0)]);
            for (cell, weight, indent) in cells.filter(|(cell, ..)| **cell != Cell::Null) {
                let (text, is_number) = (info.shown(cell), matches!(cell, Cell::Integer(_) | Cell::Real(_)));
                let is_figure = is_number || is_figure(&text);
                width.holds_numbers.get_or_insert(is_number);
                if is_figure || is_top || indent > 0.0 {
                    let needed = (cell_width(&text, weight) + indent).min(WIDEST);
                    width.fitted = width.fitted.max(needed);
                    width.of_figures = width.of_figures.max(if is_figure { needed } else { 0.0 });
                }
            }
            is_first = false;
        }
    }

    pub fn holds_numbers(&self, column: usize) -> bool {
        self.0.get(column).is_some_and(|width| width.holds_numbers == Some(true))
    }

    /// `None` fits it to its contents again.
    pub fn drag(&mut self, column: usize, to: Option<f64>) {
        self.0[column].dragged = to.map(|width| width.max(NARROWEST));
    }

    pub fn style(&self) -> String {
        let ranges =
            self.0.iter().filter(|width| !width.hidden).enumerate().map(|(place, width)| match width.dragged {
                Some(dragged) => (dragged, dragged),
                None if width.holds_numbers == Some(true) => (width.fitted, width.fitted),
                None if place == 0 => (width.fitted.min(SQUEEZED_NAME).max(width.of_figures), width.fitted),
                None => (width.fitted.min(SQUEEZED_TEXT).max(width.of_figures), width.fitted),
            });
        let tracks: String = ranges.clone().map(|(least, most)| format!(" minmax({least}px,{most}px)")).collect();
        format!("--columns:{tracks};--least-width:{}px", ranges.map(|(least, _)| least).sum::<f64>())
    }
}
