//! The small picture: the domain's chart, or else a flame graph or the first counter.

use std::rc::Rc;

use tracedrop_protocol::call_tree::{GetFlame, Room, Tree, TreeShape, TreeSource};
use tracedrop_protocol::curve::{CurveSource, GetPlot, Mark, Plot};
use tracedrop_protocol::domain::GetGlance;
use tracedrop_protocol::session::TrackShape;
use tracedrop_render::flame::FlameLayout;

use super::table::share_with_other_pages;
use super::{Subject, heading};
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::parts::canvas::Canvas;
use crate::parts::chart::{Chart, ChartAxis};
use crate::parts::controls::text_button;

/// How many of the narrowest boxes, or points, fit across.
const COLUMNS: u32 = 400;
/// More rows of a flame graph would each be thinner than a pixel.
const DEPTH: u32 = 256;

pub(super) fn view(subject: ReadSignal<Option<Subject>>, glance: Query<GetGlance>) -> View {
    View::from_dynamic(move || {
        let subject = subject.get_clone()?;
        let own_chart = if subject.domain.is_some() { glance.reply()?.chart.clone() } else { None };
        untrack(|| match (own_chart, subject.stacks.clone()) {
            (Some((title, plot, mark)), _) => {
                let plot = Rc::new(plot);
                Some(chart(title, move || Some((plot.clone(), mark))))
            }
            (None, Some(stacks)) => Some(flame_graph(stacks)),
            (None, None) => first_counter(&subject),
        })
    })
}

fn frame(heading: View, content: impl Into<View>) -> View {
    section().children((heading, div().class("overview-picture").children(content))).into()
}

fn chart(title: String, shown: impl Fn() -> Option<(Rc<Plot>, Mark)> + 'static) -> View {
    frame(heading(title, View::new()), Chart::new(ChartAxis::default()).view("Overview chart", shown))
}

fn first_counter(subject: &Subject) -> Option<View> {
    let summary = use_app().summary.get_clone();
    let track = summary.run(subject.run)?.tracks().find(|track| matches!(track.shape, TrackShape::Counter { .. }))?;
    let id = track.id;
    let plot =
        create_query(move || Some(GetPlot { curve: CurveSource::Counter(id).into(), span: None, buckets: COLUMNS }));
    Some(chart(track.title.clone(), move || Some((plot.reply()?, Mark::Step))))
}

fn flame_graph(source: TreeSource) -> View {
    let (app, tree) = (use_app(), Tree { source: source.clone(), shape: TreeShape::default() });
    let flame = create_query(move || {
        Some(GetFlame {
            tree: tree.clone(),
            zoom: Vec::new(),
            room: Room { columns: COLUMNS, depth: DEPTH },
            search: None,
        })
    });
    let open = move || {
        share_with_other_pages(&source);
        app.tab.set(crate::flame_page::PAGE.name);
    };
    let link = text_button("Open the flame graph", open.clone()).class("link");
    let picture = Canvas::default().view("Small flame graph", move |surface| {
        if let Some(flame) = flame.reply().filter(|flame| flame.boxes[0].weights.total > 0.0) {
            FlameLayout { flame: &flame, width: surface.size().width }.draw_miniature(surface, &app.theme.get());
        }
    });
    frame(
        heading("Call stacks", (div().class("spacer"), link)),
        (picture.on(events::click, move |_| open()), flame.status()),
    )
}
