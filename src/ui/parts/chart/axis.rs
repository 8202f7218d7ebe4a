//! The state of an x axis. Charts that are given the same one zoom together and share a crosshair.

use tracedrop_protocol::curve::Span;

use crate::app::App;
use crate::dom::prelude::*;
use crate::state::{kept_in_parts, on_change};

#[derive(Clone, Copy)]
pub struct ChartAxis {
    /// What shows when nothing is zoomed. Set it for charts that share the axis; otherwise each shows its own extent.
    pub whole: Signal<Option<Span>>,
    /// Each zoom that has not been undone; the last is in view.
    zooms: Signal<Vec<Span>>,
    pub(super) cursor: Signal<Option<f64>>,
    /// Its zoom is the time selection, and is saved as that.
    pub is_selection: bool,
}

impl Default for ChartAxis {
    fn default() -> Self {
        Self { whole: transient(None), zooms: kept_in_parts(Vec::new()), cursor: transient(None), is_selection: false }
    }
}

impl ChartAxis {
    /// An axis of time whose zoom is the time selection.
    pub fn of_selection(app: App) -> Self {
        let axis = Self { is_selection: true, ..Self::default() };
        let selected = create_selector(move || app.selection.with(|selection| selection.range));
        let zoomed = create_selector(move || axis.zoom().map(Span::time));
        create_effect(on(selected, move || {
            if zoomed.get() != selected.get() {
                axis.reset(selected.get().map(Span::from));
            }
        }));
        on_change(zoomed, move || {
            if zoomed.get() != selected.get() {
                app.select_range(zoomed.get());
            }
        });
        axis
    }

    pub fn zoom(self) -> Option<Span> {
        self.zooms.with(|zooms| zooms.last().copied())
    }

    /// The stretch to ask for and to draw.
    pub fn span(self) -> Option<Span> {
        self.zoom().or(self.whole.get())
    }

    pub fn zoom_to(self, span: Span) {
        // Any closer, and neighbouring pixels would be the same number.
        if span.length() > span.low.abs().max(span.high.abs()) * 1e-13 {
            self.zooms.update(|zooms| zooms.push(span));
        }
    }

    pub fn zoom_out(self) {
        self.zooms.update(Vec::pop);
    }

    /// Forgets every zoom, and shows `span` or else everything.
    pub fn reset(self, span: Option<Span>) {
        self.zooms.set(span.into_iter().filter(|span| span.length() > 0.0).collect());
    }
}
