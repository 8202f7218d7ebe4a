//! The canvas of the tracks: what it fetches and what it draws.

use std::rc::Rc;

use tracedrop_base::{Selection, SessionRange, SliceRef};
use tracedrop_protocol::search::{CountHits, SliceSearch};
use tracedrop_protocol::timeline::{FlowChoice, GetArrows, GetLanes, LocateSlice, LocatedSlice, Misses};
use tracedrop_render::timeline::{Hit, Marks, Scale, Scene, Stage};
use tracedrop_render::{Point, Surface, Theme};

use super::{Timeline, pointer, scrollbar};
use crate::app::App;
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::parts::canvas::Canvas;
use crate::parts::controls::{empty_state, text_button};
use crate::parts::exports::offer_svg;

#[derive(Clone, Copy)]
pub struct Board {
    pub app: App,
    pub timeline: Timeline,
    pub canvas: Canvas,
    pub stage: ReadSignal<Stage>,
    /// On the canvas, while it is over it and not dragging.
    pub pointer: Signal<Option<Point>>,
    /// What is being dragged out. Other views follow only when it is let go.
    pub draft: Signal<Option<Selection>>,
    /// What the search box asks for.
    pub search: ReadSignal<Option<SliceSearch>>,
    pub hits: Query<CountHits>,
    pub arrows: Query<GetArrows>,
    pub hovered_slice: Signal<Option<SliceRef>>,
    /// False until the tracks have their first heights, which decide the rows that are fetched.
    pub has_heights: Signal<bool>,
    hovered: Query<LocateSlice>,
    selected: Query<LocateSlice>,
    lanes: Query<GetLanes>,
    slice_is_latest: Signal<bool>,
}

impl Board {
    pub fn new(timeline: Timeline) -> Self {
        let (app, canvas, options) = (timeline.app, Canvas::default(), timeline.options);
        let stage =
            create_memo(move || Stage::new(timeline.layout.get_clone(), canvas.size().height, timeline.scroll.get()));
        let buckets = create_selector(move || {
            let size = canvas.size();
            (!size.is_empty()).then(|| Scale { viewport: timeline.viewport.get(), width: size.width }.buckets())
        });
        let search = create_selector(move || {
            let text = Some(app.search.get_clone()).filter(|search| !search.text.is_empty())?;
            Some(SliceSearch { text, in_arguments: options.with(|options| options.searches_arguments) })
        });
        let hits =
            create_query(move || Some(CountHits { search: search.get_clone()?, selected: app.selected_slice.get() }));
        let stacks = create_selector(move || timeline.layout.get_clone().stacks());
        let has_heights = transient(false);
        let lanes = create_query(move || {
            let options = options.get_clone();
            // Only a search that has been made is drawn, so panning never waits for one.
            let search = hits.answer().map(|(counted, _)| (counted.search.clone(), options.misses));
            let search = search.filter(|(_, misses)| *misses != Misses::Keep);
            Some(GetLanes {
                buckets: buckets.get().filter(|_| has_heights.get())?,
                lanes: stage.get_clone().lanes(),
                stacks: stacks.get_clone(),
                coloring: options.coloring,
                search,
            })
        });
        let arrows = create_query(move || {
            let (through, choice) = (app.selected_slice.get(), options.with(|options| options.flows.clone()));
            let has_flows = app.summary.with(|summary| summary.runs.iter().any(|run| run.totals.flows > 0));
            let has_choice = choice != FlowChoice::default();
            if !has_flows || (through.is_none() && !has_choice) {
                return None;
            }
            let tracks = if has_choice { stage.get_clone().visible_tracks() } else { Vec::new() };
            Some(GetArrows { range: buckets.get()?.range(), tracks, through, choice })
        });
        let hovered_slice = transient(None);
        let slice_is_latest = transient(false);
        create_effect(move || slice_is_latest.set(app.selection.with(|selection| selection.range.is_none())));
        create_effect(move || slice_is_latest.set(app.selected_slice.get().is_some()));
        let height = create_selector(move || canvas.size().height);
        create_effect(on((timeline.kept_in_view, height, timeline.layout), move || {
            let stage = Stage::new(timeline.layout.get_clone(), height.get(), timeline.scroll.get());
            if let Some((track, row)) = timeline.kept_in_view.get().filter(|_| height.get() > 0.0)
                && let Some(item) = stage.layout.item_of(track)
            {
                timeline.scroll.set(stage.scrolled_to(item, row));
            }
        }));
        Self {
            app,
            timeline,
            canvas,
            stage,
            pointer: transient(None),
            draft: transient(None),
            search,
            hits,
            arrows,
            hovered_slice,
            has_heights,
            hovered: create_query(move || hovered_slice.get().map(LocateSlice)),
            selected: create_query(move || app.selected_slice.get().map(LocateSlice)),
            lanes,
            slice_is_latest,
        }
    }

    pub fn scale(self) -> Scale {
        Scale { viewport: self.timeline.viewport.get(), width: self.canvas.size().width }
    }

    pub fn with_scene<T>(self, read: impl FnOnce(&Scene) -> T) -> T {
        read(&Scene { scale: self.scale(), stage: &self.stage.get_clone(), lanes: self.lanes.reply().as_deref() })
    }

    pub fn hit(self, at: Point) -> Option<Hit> {
        self.with_scene(|scene| scene.hit(at, &self.timeline.markers.get_clone()))
    }

    pub fn selected(self) -> Option<Rc<LocatedSlice>> {
        self.selected.reply()
    }

    pub fn hovered(self) -> Option<Rc<LocatedSlice>> {
        self.hovered.reply()
    }

    /// The time of the selected slice or range, whichever was selected last.
    pub fn selected_time(self) -> Option<SessionRange> {
        let (slice, range) =
            (self.selected().map(|slice| slice.time), self.app.selection.with(|selection| selection.range));
        if self.slice_is_latest.get() { slice.or(range) } else { range.or(slice) }
    }

    pub fn zoom_to_selection(self) {
        self.selected_time().inspect(|&time| self.timeline.zoom_to(time));
    }

    pub fn clear_selection(self) {
        self.app.selected_slice.set(None);
        self.app.select_range(None);
    }

    /// The share of the width about which a key or button zooms: the pointer, the selection or the middle.
    pub fn zoom_anchor(self) -> f64 {
        let scale = self.scale();
        let selected = self.selected_time().map(|time| scale.viewport.share(time.start + time.duration() / 2));
        let pointer = self.pointer.get().map(|at| at.x / scale.width);
        pointer.or(selected.filter(|share| (0.0..=1.0).contains(share))).unwrap_or(0.5)
    }

    /// Scrolls the section at `y`.
    pub fn scroll_by(self, y: f64, pixels: f64) {
        let stage = self.stage.get_clone();
        let section = stage.section_at(y);
        self.timeline.scroll_to(stage.scrolled(section, section.scroll + pixels));
    }

    fn draw<T>(self, draw: impl FnOnce(&Scene, &Theme, &Marks) -> T) -> T {
        let selection = self.draft.get_clone().unwrap_or_else(|| self.app.selection.get_clone());
        let (selected, hovered, arrows) = (self.selected(), self.hovered(), self.arrows.reply());
        let marks = Marks {
            selection: Some(&selection),
            selected: selected.as_deref(),
            hovered: hovered.as_deref(),
            moment: self.timeline.moment.get(),
            markers: &self.timeline.markers.get_clone(),
            arrows: arrows.as_deref(),
        };
        self.with_scene(|scene| draw(scene, &self.app.theme.get(), &marks))
    }

    pub fn view(self) -> View {
        let draw = move |surface: &mut dyn Surface| self.draw(|scene, theme, marks| scene.draw(surface, theme, marks));
        let canvas = self.canvas.view("Timeline", draw).id("timeline-canvas");
        offer_svg(
            "Timeline",
            || true,
            move || Some(self.draw(|scene, theme, marks| scene.to_svg(self.timeline.header_width.get(), theme, marks))),
        );
        let is_empty = create_selector(move || self.timeline.layout.with(|layout| layout.items.is_empty()));
        let show_all =
            move || text_button("Show all tracks", move || self.timeline.arrange(|tracks, _| tracks.show_all()));
        let empty = move || {
            is_empty.get().then(|| empty_state("No tracks", "The filter hides them all.").children(show_all()).into())
        };
        let left_out = create_selector(move || self.arrows.reply().map_or(0, |arrows| arrows.left_out));
        let note = move || {
            format!("{} left out; zoom in to see them", tracedrop_base::format::counted(left_out.get(), "arrow"))
        };
        let note = div().class("timeline-note").hidden(move || left_out.get() == 0).children(note);
        let content = (pointer::attach(self, canvas), scrollbar::view(self, 0), scrollbar::view(self, 1), empty, note);
        div()
            .class("fill timeline-board")
            .children(content)
            .children((self.lanes.status(), self.hits.progress()))
            .into()
    }
}
