//! The widths of the columns: fitted to their contents, until the user drags one.

use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_protocol::grid::RowsPage;

const LETTER: f64 = 7.0;
const PADDING: f64 = 20.0;
/// For the arrow that shows the order, or the one that opens a row.
const ARROW: f64 = 14.0;
const BAR: f64 = 36.0;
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
    dragged: Option<f64>,
    /// `None` until a value has been seen.
    holds_numbers: Option<bool>,
}

fn text_width(text: &str) -> f64 {
    let letters = text.chars().take(200).map(|letter| if letter >= '\u{2e80}' { 1.8 } else { 1.0 });
    letters.sum::<f64>() * LETTER + PADDING
}

impl Widths {
    pub fn new(columns: &[ColumnInfo]) -> Self {
        let widths = columns.iter().map(|column| Width {
            hidden: column.hidden,
            fitted: (text_width(&column.name) + ARROW).clamp(NARROWEST + PADDING, WIDEST),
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
            let indent =
                |row: &tracedrop_protocol::grid::Row| f64::from(row.depth + u32::from(row.branch.is_some())) * ARROW;
            let cells = page.rows.iter().map(|row| (&row.cells[column], if is_first { indent(row) } else { 0.0 }));
            for (cell, indent) in cells.chain([(&page.sums[column], 0.0)]).filter(|(cell, _)| **cell != Cell::Null) {
                let is_number = matches!(cell, Cell::Integer(_) | Cell::Real(_));
                width.holds_numbers.get_or_insert(is_number);
                if is_number || is_top || indent > 0.0 {
                    let needed = text_width(&cell.shown(info.unit)) + indent + if info.bar { BAR } else { 0.0 };
                    width.fitted = width.fitted.max(needed.min(WIDEST));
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
                None if place == 0 => (width.fitted.min(SQUEEZED_NAME), width.fitted),
                None => (width.fitted.min(SQUEEZED_TEXT), width.fitted),
            });
        let tracks: String = ranges.clone().map(|(least, most)| format!(" minmax({least}px,{most}px)")).collect();
        format!("--columns:{tracks};--least-width:{}px", ranges.map(|(least, _)| least).sum::<f64>())
    }
}
