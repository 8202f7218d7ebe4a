//! The one flame graph, of any source of a call tree.

mod advice;
mod picture;
mod saved;
mod toolbar;

use std::rc::Rc;

use tracedrop_protocol::call_tree::{FindInTimeline, Flame, Frame, GetFlame, Step, Tree, TreeShape, TreeSource};

pub use self::saved::remember_shape;
use super::canvas::Canvas;
use super::controls::empty_state;
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::state::kept_in_parts;

const NARROWEST_BOX: f64 = 1.5;
/// Widths are rounded up to this, so that resizing a window asks again only now and then.
const WIDTH_STEP: f64 = 192.0;

#[derive(Clone, Copy)]
pub struct FlameGraph {
    pub shape: Signal<TreeShape>,
    app: App,
    canvas: Canvas,
    zoom: Signal<Vec<Step>>,
    /// By its path, which outlasts a change of the boxes.
    selected: Signal<Option<Vec<Step>>>,
    query: Query<GetFlame>,
}

impl FlameGraph {
    /// `source` may read signals. A saved view has the graph's state under keys that start with `key`.
    pub fn new(key: &str, source: impl Fn() -> TreeSource + 'static) -> Self {
        let (app, canvas) = (use_app(), Canvas::default());
        let (shape, zoom) = (kept_in_parts(TreeShape::default()), kept_in_parts(Vec::new()));
        let query = create_query(move || {
            let width = (canvas.size().width / WIDTH_STEP).ceil() * WIDTH_STEP;
            (width > 0.0).then(|| GetFlame {
                tree: Tree { source: source(), shape: shape.get_clone() },
                zoom: zoom.get_clone(),
                columns: (width / NARROWEST_BOX) as u32,
                search: Some(app.search.get_clone()).filter(|search| !search.text.is_empty()),
            })
        });
        let this = Self { shape, app, canvas, zoom, selected: kept_in_parts(None), query };
        this.remember(key);
        this
    }

    /// For a flex column. `advice` says how to fill a graph that has no weight.
    pub fn view(self, advice: &'static str) -> View {
        self.view_with(View::new(), advice)
    }

    /// As [`Self::view`], with the controls of its source at the start of the toolbar.
    pub fn view_with(self, controls: View, advice: &'static str) -> View {
        let is_empty = create_selector(move || self.flame().is_some_and(|flame| flame.boxes[0].weights.total <= 0.0));
        let nothing = move || is_empty.get().then(|| empty_state("Nothing to show here", advice).into());
        let body = div().class("fill flame").children((picture::view(self), nothing, self.query.status()));
        (toolbar::view(self, controls), advice::view(self), body, toolbar::breadcrumb(self)).into()
    }

    fn flame(self) -> Option<Rc<Flame>> {
        self.query.reply()
    }

    fn is_difference(self) -> bool {
        self.flame().is_some_and(|flame| flame.boxes[0].change.is_some())
    }

    /// The tree on screen, which may be behind the one asked for.
    fn tree(self) -> Option<Tree> {
        self.query.answer().map(|(request, _)| request.tree.clone())
    }

    fn zoom_to(self, path: Vec<Step>) {
        batch(|| {
            self.selected.set(Some(path.clone()).filter(|path| !path.is_empty()));
            self.zoom.set(path);
        });
    }

    fn zoom_out(self) {
        if let Some((_, outer)) = self.flame().as_ref().and_then(|flame| flame.zoom.split_last()) {
            self.zoom.set(outer.to_vec());
        }
    }

    /// Paths mean nothing in another shape, so the zoom goes.
    fn reshape(self, change: impl FnOnce(&mut TreeShape)) {
        batch(|| {
            self.shape.update(change);
            self.zoom_to(Vec::new());
        });
    }

    /// Clears the focus and the zoom, so that the graph adds up to its source.
    pub fn show_all(self) {
        self.reshape(|shape| shape.focus = None);
    }

    pub fn focus_on(self, frame: Frame) {
        self.reshape(|shape| shape.focus = Some(frame));
    }

    /// The Hotspots page shows the code of the samples and slices that it shares with the Flame graph page.
    fn has_code(self) -> bool {
        self.app.tab.get() == crate::flame_page::PAGE.name
    }

    fn show_code(self, mut path: Vec<Step>) {
        if let (true, Some(Step::Frame(frame))) = (self.has_code(), path.pop()) {
            self.app.opening_code.set(Some(frame));
            self.app.tab.set(tracedrop_protocol::hotspots::PAGE);
        }
    }

    fn find_in_timeline(self, path: Vec<Step>) {
        let Some(tree) = self.tree() else { return };
        self.app.ask(&FindInTimeline { tree, path }, move |place| match place {
            Some(place) => self.app.reveal(place.into()),
            None => self.app.notices.note("Nothing on the timeline belongs to this box."),
        });
    }
}
