//! The one flame graph, of any source of a call tree.

mod advice;
mod functions;
mod legend;
mod memory;
mod picture;
mod saved;
mod toolbar;
pub mod transforms;

use std::rc::Rc;

use tracedrop_protocol::call_tree::{FindInTimeline, Flame, Frame, GetFlame, Room, Step, Tree, TreeShape, TreeSource};
use tracedrop_protocol::transform::Transform;

pub use self::saved::{remember_shape, remember_transforms};
pub use self::toolbar::roots_toggle;
use super::canvas::Canvas;
use super::controls::empty_state;
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::pages::use_shown;
use crate::state::{kept_in_parts, on_change};

const NARROWEST_BOX: f64 = 1.5;
/// Widths are rounded up to this, so that resizing a window asks again only now and then.
const WIDTH_STEP: f64 = 192.0;

#[derive(Clone, Copy)]
pub struct FlameGraph {
    pub shape: Signal<TreeShape>,
    /// What `shape` is where the user has not chosen.
    pub usual_shape: Signal<TreeShape>,
    app: App,
    canvas: Canvas,
    zoom: Signal<Vec<Step>>,
    /// By its path, which outlasts a change of the boxes.
    selected: Signal<Option<Vec<Step>>>,
    /// A function that was picked in the table, all of whose boxes stand out.
    marked: Signal<Option<Frame>>,
    transforms: Signal<Vec<Transform>>,
    /// With the transforms.
    source: ReadSignal<TreeSource>,
    query: Query<GetFlame>,
}

impl FlameGraph {
    /// `source` may read signals. A saved view has the graph's state under keys that start with `key`.
    pub fn new(key: &str, source: impl Fn() -> TreeSource + 'static) -> Self {
        let transforms = kept_in_parts(Vec::new());
        remember_transforms(key, transforms);
        Self::sharing(key, transforms, source)
    }

    /// As [`Self::new`], with transforms that other views share and that their owner saves.
    pub fn sharing(key: &str, transforms: Signal<Vec<Transform>>, source: impl Fn() -> TreeSource + 'static) -> Self {
        let (app, canvas) = (use_app(), Canvas::default());
        let (shape, zoom) = (kept_in_parts(TreeShape::default()), kept_in_parts(Vec::new()));
        let source = create_selector(move || {
            let (steps, is_inverted) = (transforms.get_clone().into_iter(), shape.with(|shape| shape.inverted));
            source().transformed(steps.map(|step| if is_inverted { step.inverted() } else { step }).collect())
        });
        let query = create_query(move || {
            let width = (canvas.size().width / WIDTH_STEP).ceil() * WIDTH_STEP;
            (width > 0.0).then(|| GetFlame {
                tree: Tree { source: source.get_clone(), shape: shape.get_clone() },
                zoom: zoom.get_clone(),
                room: Room::across((width / NARROWEST_BOX) as u32),
                search: Some(app.search.get_clone()).filter(|search| !search.text.is_empty()),
            })
        });
        let (selected, marked) = (kept_in_parts(None), kept_in_parts(None));
        let usual_shape = transient(TreeShape::default());
        let this = Self { shape, usual_shape, app, canvas, zoom, selected, marked, transforms, source, query };
        this.remember(key);
        // Full screen is for the graph, so it ends when a key or a button leads to another page.
        let shown = use_shown();
        on_change(shown, move || {
            if !shown.get() && gloo::utils::document().fullscreen_element().is_some() {
                gloo::utils::document().exit_fullscreen();
            }
        });
        this
    }

    /// For a flex column. `advice` says how to fill a graph that has no weight.
    pub fn view(self, advice: &'static str) -> View {
        self.view_with(View::new(), || false, advice)
    }

    /// As [`Self::view`], with the controls of its source at the start of the toolbar.
    pub fn view_with(self, controls: View, has_labels: impl Fn() -> bool + 'static, advice: &'static str) -> View {
        let is_empty = create_selector(move || self.flame().is_some_and(|flame| flame.boxes[0].weights.total <= 0.0));
        let nothing = move || is_empty.get().then(|| empty_state("Nothing to show here", advice).into());
        let body = div().class("fill flame").children((picture::view(self), nothing, self.query.status()));
        let chain = transforms::view(self.transforms);
        (
            toolbar::view(self, controls, has_labels),
            chain,
            advice::view(self),
            memory::view(self),
            body,
            toolbar::breadcrumb(self),
        )
            .into()
    }

    /// The table of the graph's functions.
    pub fn functions(self) -> View {
        functions::view(self)
    }

    /// The function of the selected box, or else the one that was picked in the table.
    fn chosen_function(self) -> Option<Frame> {
        match self.selected.get_clone().and_then(|mut path| path.pop()) {
            Some(Step::Frame(function)) => Some(function),
            _ => self.marked.get_clone(),
        }
    }

    fn select(self, path: Option<Vec<Step>>) {
        batch(|| {
            self.marked.set(None);
            self.selected.set(path);
        });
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

    /// Clears the transforms and the zoom, so that the graph adds up to its source.
    pub fn show_all(self) {
        batch(|| {
            self.transforms.set(Vec::new());
            self.zoom_to(Vec::new());
        });
    }

    /// In place of any other focus.
    pub fn focus_on(self, function: Frame) {
        self.transforms.update(|steps| steps.retain(|step| !matches!(step, Transform::Focus(_))));
        self.transform(Transform::Focus(function));
    }

    /// The zoom stays, as far as the step leaves its path.
    fn transform(self, step: Transform) {
        batch(|| {
            let zoom = self.zoom.get_clone().into_iter().filter(|on_path| match (&step, on_path) {
                (Transform::Focus(_), _) => false,
                (Transform::Merge(merged), Step::Frame(function)) => merged != function,
                _ => true,
            });
            self.zoom.set(zoom.collect());
            self.select(None);
            transforms::add(self.transforms, step);
        });
    }

    /// The Hotspots page shows the code of the samples and slices that it shares with the Flame graph page.
    fn has_code(self) -> bool {
        self.app.tab.get() == crate::flame_page::PAGE.name
    }

    fn show_code(self, function: Frame) {
        if self.has_code() {
            self.app.opening_code.set(Some(function));
            self.app.tab.set(tracedrop_protocol::hotspots::PAGE);
        }
    }

    fn find_in_timeline(self, path: Vec<Step>) {
        let Some(tree) = self.tree() else { return };
        // The timeline greys what the search does not match, and only these sources draw their frames there.
        let is_drawn = matches!(tree.source.base(), TreeSource::Slices(_) | TreeSource::Samples(_));
        let is_match = self.flame().is_some_and(|flame| flame.find(&path).is_some_and(|at| flame.boxes[at].is_match));
        self.app.ask(&FindInTimeline { tree, path }, move |place| match place {
            Some(place) => {
                if !(is_drawn && is_match) {
                    self.app.search.update(|search| search.text.clear());
                }
                self.app.reveal(place.into());
            }
            None => self.app.notices.note("Nothing on the timeline belongs to this box."),
        });
    }
}
