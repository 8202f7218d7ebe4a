//! The Compare page: what changed from a baseline, another open run or another range of time.

mod detail;
mod sides;
mod totals;

use tracedrop_protocol::call_tree::{Frame, TreeSource};
use tracedrop_protocol::compare::{self, Changes, Compare, Compared, ComparedStacks, Comparison};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::search::TextSearch;

use self::sides::Sides;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::engine::{Query, create_query};
use crate::pages::{self, Fit, Page};
use crate::parts::controls::{empty_state, picker, text_toggle};
use crate::parts::flame::FlameGraph;
use crate::parts::grid::Grid;
use crate::parts::menu::MenuItem;
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_setting, kept_tab};

pub const PAGE: Page = Page {
    name: compare::PAGE,
    fit: |summary| Fit::Available.when(summary.recordings().next().is_some()),
    follows_selection: true,
    view,
};

const TABLE: &str = "Table";
const FLAME: &str = "Flame graph";

/// What the page's parts share.
#[derive(Clone, Copy)]
struct Comparing {
    /// The name of the topic that the user chose.
    tab: Signal<String>,
    event: Signal<u32>,
    /// By name, which outlasts a change of topic.
    measure: Signal<String>,
    is_normalised: Signal<bool>,
    form: Signal<&'static str>,
    /// The row whose durations are shown.
    chosen: Signal<Option<Frame>>,
    comparison: ReadSignal<Comparison>,
    query: Query<Compare>,
}

impl Comparing {
    /// A part of the last answer, which notifies only when that part changes.
    fn part<T: PartialEq + Default>(self, pick: impl Fn(&Compared) -> T + 'static) -> ReadSignal<T> {
        create_selector(move || self.query.reply().map(|compared| pick(&compared)).unwrap_or_default())
    }

    fn changes(self) -> Changes {
        Changes { comparison: self.comparison.get_clone(), measure: self.measure_place() }
    }

    fn measure_place(self) -> u32 {
        let name = self.measure.get_clone();
        self.query.reply().and_then(|it| it.measures.iter().position(|measure| measure.name == name)).unwrap_or(0)
            as u32
    }
}

fn view() -> View {
    let sides = Sides::new();
    let differ = create_selector(move || sides.differ());
    let content = move || if differ.get() { untrack(|| comparison(sides)) } else { untrack(|| sides.invitation()) };
    (sides.bar(), content).into()
}

fn comparison(sides: Sides) -> View {
    let tab = kept_setting("compare.topic");
    let (event, is_normalised) = (kept("compare.event", 0), kept("compare.normalise", false));
    let comparison = create_selector(move || Comparison {
        sides: sides.get(),
        topic: Some(tab.get_clone()).filter(|name| !name.is_empty()),
        event: event.get(),
        is_normalised: is_normalised.get(),
    });
    let query = create_query(move || Some(Compare(comparison.get_clone())));
    let (measure, form) = (kept_setting("compare.measure"), kept_tab("compare.form", &[TABLE, FLAME]));
    let chosen = kept("compare.row", None);
    let page = Comparing { tab, event, measure, is_normalised, form, chosen, comparison, query };

    let topic = page.part(|compared| Some(compared.topic.clone()));
    create_effect(on(topic, move || {
        let Some(Ok(topic)) = topic.get_clone() else { return };
        batch(|| {
            tab.set(topic.name);
            form.set(if topic.stacks.is_some() { form.get() } else { TABLE });
        });
    }));
    let has_rows = page.part(|compared| compared.topic.is_ok());
    let rows = move || has_rows.get().then(|| untrack(|| rows(page)));
    let obstacle = move || Some(View::from(empty_state("These two differ in kind", topic.get_clone()?.err()?.message)));
    div().class("fill compare").children((totals::view(page), rows, obstacle, query.status())).into()
}

fn rows(page: Comparing) -> View {
    let stacks = page.part(|compared| compared.topic.as_ref().ok()?.stacks);
    let graph = transient(None::<FlameGraph>);
    let flame = move || {
        let flame = FlameGraph::new("compare.flame", move || TreeSource::Difference(page.comparison.get_clone()));
        graph.set(Some(flame));
        flame.view("Neither side has a sample, or a slice with a duration, in its range.")
    };
    let show_callees = move |name: Frame| {
        page.form.set(FLAME);
        graph.get().inspect(|graph| graph.focus_on(name));
    };
    let table = move || table(page, stacks, show_callees);
    (toolbar(page, stacks), tab_panel(TABLE, page.form, table), tab_panel(FLAME, page.form, flame)).into()
}

fn toolbar(page: Comparing, stacks: ReadSignal<Option<ComparedStacks>>) -> View {
    let topics = page.part(|compared| Vec::from_iter(compared.topics.iter().map(|topic| topic.name.clone())));
    let events = page.part(|compared| compared.events.clone());
    let measures = page.part(|compared| Vec::from_iter(compared.measures.iter().map(|measure| measure.name.clone())));
    let event = move || {
        let count = events.with(Vec::len) as u32;
        let current = move || Some(page.event.get()).filter(|&place| place < count).unwrap_or(0);
        choice("Event", events.get_clone(), current, move |place| page.event.set(place))
            .filter(|_| stacks.get() == Some(ComparedStacks::Samples))
    };
    let measure = move || {
        let choose = move |place| page.measure.set(measures.get_clone().swap_remove(place as usize));
        choice("Measure", measures.get_clone(), move || page.measure_place(), choose)
            .filter(|_| page.form.get() == TABLE)
    };

    let (can, must) = (page.part(|it| it.can_normalise), page.part(|it| it.must_normalise));
    let is_on = move || page.is_normalised.get() || must.get();
    let meaning = "Show each figure as a share of its side's whole, as for runs of different lengths";
    let normalise = text_toggle("Normalise", meaning, is_on, move || page.is_normalised.set(!is_on()))
        .disabled(move || must.get())
        .hidden(move || !can.get());
    let form = |name, meaning| text_toggle(name, meaning, move || page.form.get() == name, move || page.form.set(name));
    let forms = div().class("compare-forms").hidden(move || stacks.get().is_none()).children((
        div().class("divider"),
        form(TABLE, "A row for each name, the largest change first"),
        form(FLAME, "The stacks of both sides, coloured by their change"),
    ));
    let tabs = tab_list("What to compare", move || topics.get_clone(), page.tab);
    div()
        .class("toolbar compare-topics")
        .children((tabs, div().class("spacer"), event, measure, normalise, forms))
        .into()
}

/// Left out where there is nothing to choose.
fn choice(
    name: &'static str,
    choices: Vec<String>,
    current: impl Fn() -> u32 + 'static,
    choose: impl FnMut(u32) + 'static,
) -> Option<View> {
    let list = (choices.len() > 1).then(|| picker(name, (0..).zip(choices).collect(), current, choose))?;
    Some(label().class("row").children((span().class("muted").children(name), list)).into())
}

fn table(
    page: Comparing,
    stacks: ReadSignal<Option<ComparedStacks>>,
    show_callees: impl Fn(Frame) + Copy + 'static,
) -> View {
    let app = use_app();
    let name_of = |row: &Row| Changes::row(&row.cells).map(|(name, _)| name);
    let in_tree = move |row: &Row| name_of(row).filter(|_| stacks.get().is_some());
    let grid = Grid::new("Changes")
        .when_empty("Neither side has any in its range")
        .faded(|row| Changes::row(&row.cells).is_some_and(|(_, is_minor)| is_minor))
        .on_select(move |row| page.chosen.set(name_of(row)))
        .on_activate(move |row| in_tree(row).into_iter().for_each(show_callees))
        .menu(move |row| {
            let Some(name) = in_tree(row) else { return Vec::new() };
            let search = TextSearch { text: name.name.clone(), match_case: true, ..TextSearch::default() };
            let find = move || {
                app.search.set(search.clone());
                app.tab.set(pages::TIMELINE);
            };
            vec![
                MenuItem::new("Show in the flame graph", move || show_callees(name.clone())).key("Enter"),
                MenuItem::new("Find in Timeline", find).enabled(stacks.get() == Some(ComparedStacks::Slices)),
            ]
        })
        .view(move || Some(page.changes()));
    let (timed, width) =
        (page.part(|compared| compared.topic.clone().ok()?.durations), kept("compare.row_width", 400.0));
    let detail = move || {
        let timed = timed.get_clone()?;
        Some(untrack(|| View::from(pane(Side::Right, "the chosen row", width, detail::view(page, timed)))))
    };
    div().class("fill compare-rows").children((div().class("fill").children(grid), detail)).into()
}
