//! What the parts of the Mesh page share.

use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::RunId;
use tracedrop_base::mesh::{Facet, Filter, Link, Part};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::mesh::PAGE as MESH;
use tracedrop_protocol::mesh::{
    Basis, Counting, DescribeMesh, FindMeshTask, GetLinkLoads, LinkLoads, MeshInfo, Period, Traffic,
};
use tracedrop_protocol::session::Summary;
use tracedrop_render::mesh::{Camera, Level, MeshLayout};

use super::saved;
use super::tables::TABS;
use crate::app::{App, Reveal, use_app};
use crate::dom::prelude::*;
use crate::dom::{sleep, spawn};
use crate::engine::{Query, create_query};
use crate::parts::busy::Busy;
use crate::parts::canvas::Canvas;
use crate::state::{kept_choice, kept_tab, on_change};

pub const LINKS: &str = "Links";
pub const PINNED: &str = "Pinned";
/// How often tables follow a selection that keeps moving.
const TABLE_INTERVAL_MS: u32 = 250;

#[derive(Clone, Copy)]
pub struct Mesh {
    pub app: App,
    pub chosen_run: Signal<Option<RunId>>,
    pub run: ReadSignal<Option<RunId>>,
    pub counting: Signal<Counting>,
    pub filter: Signal<Filter>,
    pub stacked_by: Signal<Facet>,
    pub description: Query<DescribeMesh>,
    pub info: ReadSignal<Option<Rc<MeshInfo>>>,
    pub traffic: ReadSignal<Option<Traffic>>,
    /// The selected frames, or else all.
    pub frames: ReadSignal<Range<u32>>,
    /// Follows `traffic` and `frames` at a pace at which tables can be read.
    pub calm_period: ReadSignal<Option<Period>>,
    pub loads: Query<GetLinkLoads>,
    pub canvas: Canvas,
    /// `None` shows the whole mesh.
    pub camera: Signal<Option<Camera>>,
    pub hidden_levels: Signal<Vec<Level>>,
    pub pins: Signal<Vec<Part>>,
    /// What a table's selected row stands for.
    pub marked: Signal<Vec<Part>>,
    pub tab: Signal<&'static str>,
}

pub fn runs_with_mesh(summary: &Summary) -> Vec<(Option<RunId>, String)> {
    summary.runs.iter().filter(|run| run.has(MESH)).map(|run| (Some(run.id), run.name.clone())).collect()
}

impl Mesh {
    pub fn new() -> Self {
        let app = use_app();
        let (chosen_run, filter) = (kept("mesh.run", None), saved::filter());
        let counting = kept_choice("mesh.counting", Counting::Physical, &[(Counting::Recorded, "recorded")]);
        let run = create_selector(move || {
            let runs = runs_with_mesh(&app.summary.get_clone());
            runs.iter().find(|(run, _)| *run == chosen_run.get()).or(runs.first())?.0
        });
        let description = create_query(move || Some(DescribeMesh { run: run.get()?, counting: counting.get() }));
        let info = create_selector(move || description.reply());
        let traffic = create_selector(move || {
            let DescribeMesh { run, counting } = *description.answer()?.0;
            Some(Traffic { run, counting, filter: filter.get_clone() })
        });
        let frames = create_selector(move || {
            info.get_clone().map_or(0..0, |info| info.frames_in(app.selection.with(|selection| selection.range)))
        });
        let period =
            create_selector(move || Some(Period { frames: frames.get_clone(), traffic: traffic.get_clone()? }));
        let mesh = Self {
            app,
            chosen_run,
            run,
            counting,
            filter,
            stacked_by: kept_choice("mesh.stack_by", Facet::Group, &Facet::ALL.map(|facet| (facet, facet.name()))),
            description,
            info,
            traffic,
            frames,
            calm_period: calmed(period),
            loads: create_query(move || period.get_clone().map(GetLinkLoads)),
            canvas: Canvas::default(),
            camera: saved::camera(),
            hidden_levels: saved::hidden_levels(),
            pins: saved::parts("mesh.pins"),
            marked: saved::parts("mesh.marked"),
            tab: kept_tab("mesh.tab", &TABS),
        };
        on_change(run, move || {
            mesh.camera.set(None);
            mesh.pins.set(Vec::new());
            mesh.marked.set(Vec::new());
        });
        create_effect(move || {
            if let Some(finding) = app.finding.get_clone().filter(|finding| finding.page == super::PAGE.name) {
                spawn(async move { mesh.explain(&finding) });
            }
        });
        mesh
    }

    fn explain(self, finding: &Finding) {
        self.chosen_run.set(Some(finding.run));
        self.counting.set(Counting::Physical);
        self.filter.set(Filter::default());
        if let Some(link) = Link::named_in(&finding.title) {
            self.pin(Part::Link(link));
        }
    }

    pub fn layout(self) -> Option<MeshLayout> {
        Some(MeshLayout::new(self.info.get_clone()?.size, self.canvas.size(), self.camera.get()))
    }

    pub fn link_loads(self) -> Rc<LinkLoads> {
        self.loads.reply().unwrap_or_default()
    }

    pub fn select_frames(self, frames: Range<u32>) {
        let range = self.info.get_clone_untracked().map(|info| info.time_of(&frames));
        if range != self.app.selection.with_untracked(|selection| selection.range) {
            self.app.select_range(range);
        }
    }

    /// Pins stay with their wires, which the tracer names the other way around.
    pub fn show_as_recorded(self, as_recorded: bool) {
        self.counting.set(if as_recorded { Counting::Recorded } else { Counting::Physical });
        if self.info.get_clone().is_some_and(|info| info.basis != Basis::Folder) {
            for parts in [self.pins, self.marked] {
                parts.update(|parts| parts.iter_mut().for_each(|part| *part = part.reversed()));
            }
        }
    }

    pub fn zoom(self, factor: f64) {
        self.camera.set(self.layout().and_then(|layout| layout.zoomed(factor, None)));
    }

    /// Brings `part` into view, unmerged.
    pub fn show(self, part: Part) {
        if let Some(camera) = self.layout().and_then(|layout| layout.showing(part.tile())) {
            self.camera.set(Some(camera));
        }
    }

    pub fn is_pinned(self, part: Part) -> bool {
        self.pins.with(|pins| pins.contains(&part))
    }

    pub fn pin(self, part: Part) {
        if !self.is_pinned(part) {
            self.pins.update(|pins| pins.push(part));
        }
        self.tab.set(PINNED);
    }

    pub fn unpin(self, part: Part) {
        self.pins.update(|pins| pins.retain(|&pin| pin != part));
    }

    pub fn has_tasks(self) -> bool {
        self.info.get_clone().is_some_and(|info| info.has_tasks)
    }

    /// Goes to the part's first task in the selected frames.
    pub fn show_tasks(self, part: Part) {
        let Some((info, traffic)) = self.info.get_clone().zip(self.traffic.get_clone()) else { return };
        let part = if traffic.counting == Counting::Recorded { part.reversed() } else { part };
        let request = FindMeshTask { run: traffic.run, part, from: info.time_of(&self.frames.get_clone()).start };
        self.app.ask(&request, move |task| match task {
            Some(task) => self.app.reveal(Reveal::Slice(task)),
            None => self.app.notices.note(format!("{} has no tasks.", name(part))),
        });
    }
}

fn calmed(period: ReadSignal<Option<Period>>) -> ReadSignal<Option<Period>> {
    let (calm, is_resting) = (transient(None), transient(false));
    let is_behind = create_selector(move || period.get_clone() != calm.get_clone());
    create_effect(move || match (is_behind.get(), is_resting.get()) {
        (true, false) => batch(|| {
            calm.set(period.get_clone_untracked());
            is_resting.set(true);
        }),
        (true, true) => crate::dom::keep(Busy::begin()),
        _ => {}
    });
    create_effect(move || {
        if is_resting.get() {
            spawn(async move {
                sleep(TABLE_INTERVAL_MS).await;
                is_resting.set(false);
            });
        }
    });
    *calm
}

pub fn name(part: Part) -> String {
    match part {
        Part::Link(link) => format!("Link {link}"),
        Part::Switch(tile) => format!("Switch {tile}"),
    }
}
