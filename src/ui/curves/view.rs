//! One curve: its title and controls, its chart, and its table.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::curve::{
    Axis, Curve, CurveInfo, CurveRows, CurveSource, DescribeCurve, GetPlot, LocateOnCurve, Mark, OnCurve, Plot,
    PreviewPlot, Span, XColumn,
};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::sql::DatabaseTable;

use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::dom::{sleep, spawn};
use crate::engine::{Query, create_query};
use crate::parts::chart::{Chart, ChartAxis, FindPoint};
use crate::parts::controls::{checkbox, empty_state, icon_button, picker, text_button, toggle_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::menu::MenuItem;
use crate::parts::popover::Popover;
use crate::state::{kept_choice, kept_in_parts, key_in_panel, remember, value_in, words_of};

/// A curve that is not whole by then shows its first rows meanwhile.
const PREVIEW_AFTER_MS: u32 = 600;
/// Beyond its first rows, a table of a larger database is read only when the user asks.
const MOST_BYTES_UNASKED: u64 = 500_000_000;

const MARKS: [(Mark, &str); 6] = [
    (Mark::Line, "Line"),
    (Mark::Step, "Steps"),
    (Mark::Area, "Area"),
    (Mark::Stacked, "Stacked"),
    (Mark::Scatter, "Points"),
    (Mark::Bars, "Bars"),
];

/// A zoom that can outlast the curve it was made on.
#[derive(Clone, Copy)]
pub struct CurveZoom {
    axis: ChartAxis,
    is_locked: Signal<bool>,
    made_on: Signal<Option<Axis>>,
}

impl Default for CurveZoom {
    fn default() -> Self {
        Self {
            axis: ChartAxis::default(),
            is_locked: kept(&key_in_panel("curve.zoom_lock"), false),
            made_on: transient(None),
        }
    }
}

#[derive(Clone, Copy)]
pub struct CurveView {
    app: App,
    curve: Signal<Curve>,
    mark: Signal<Option<Mark>>,
    zoom: CurveZoom,
    chart: Chart,
    info: Query<DescribeCurve>,
    plot: Query<GetPlot>,
    preview: Query<PreviewPlot>,
    reads_all: Signal<bool>,
}

impl CurveView {
    pub fn new(source: CurveSource, zoom: CurveZoom) -> Self {
        let app = use_app();
        let is_large = |table: &DatabaseTable| {
            let bytes = |summary: &Summary| summary.source(table.source).map(|source| source.bytes);
            app.summary.with_untracked(|summary| bytes(summary)) > Some(MOST_BYTES_UNASKED)
        };
        let reads_all =
            kept(&key_in_panel("curve.reads_all"), !matches!(&source, CurveSource::Database(table) if is_large(table)));
        let (chart, curve) = (Chart::new(zoom.axis), kept_in_parts(Curve::from(source)));
        remember_columns(curve);
        let mark = kept_choice(&key_in_panel("curve.mark"), None, &MARKS.map(|(mark, name)| (Some(mark), name)));
        let info = create_query(move || Some(DescribeCurve(curve.get_clone())));
        let described = move || Some(info.answer().filter(|(_, info)| !info.series.is_empty())?.0.0.clone());
        let request = move || Some(GetPlot { curve: described()?, span: zoom.axis.span(), buckets: chart.buckets()? });
        let (drawn, has_size) = (transient(None), create_selector(move || chart.buckets().is_some()));
        // A new request would start a database's reading again, so the first does not follow the zoom.
        let plot = create_query(move || {
            let curve = described().filter(|_| reads_all.get() && has_size.get())?;
            let is_being_read = matches!(curve.source, CurveSource::Database(_)) && drawn.get_clone() != Some(curve);
            if is_being_read { untrack(request) } else { request() }
        });
        let answered = create_selector(move || plot.answer().map(|(request, _)| request.curve.clone()));
        create_effect(move || drawn.set(answered.get_clone()));
        let is_late = transient(!reads_all.get_untracked());
        spawn(async move {
            sleep(PREVIEW_AFTER_MS).await;
            is_late.set(true);
        });
        let preview =
            create_query(move || request().filter(|_| is_late.get() && plot.reply().is_none()).map(PreviewPlot));
        let this = Self { app, curve, mark, zoom, chart, info, plot, preview, reads_all };
        this.follow_axis();
        this
    }

    /// For a source with the same columns, so that the user's choice among them stays.
    pub fn set_source(self, source: CurveSource) {
        self.curve.update(|curve| curve.source = source);
    }

    pub fn info(self) -> Option<Rc<CurveInfo>> {
        self.info.reply()
    }

    /// A curve over time opens at the selected range, follows it, and leads to the timeline.
    fn follow_axis(self) {
        let axis = create_selector(move || self.info().map(|info| (info.axis, info.x)));
        // Finding a point in the timeline selects its nanosecond, which is no range to look at.
        let selected = create_selector(move || {
            self.app.selection.with(|selection| selection.range.filter(|range| range.duration() > 1))
        });
        let scope = use_current_scope();
        create_effect(on((axis, selected), move || {
            let Some((axis, _)) = axis.get() else { return };
            let is_same_kind = self.zoom.made_on.replace(Some(axis)) == Some(axis);
            if !(is_same_kind && self.zoom.is_locked.get()) {
                let range = selected.get().filter(|_| axis == Axis::TIME);
                self.zoom.axis.reset(range.map(Span::from));
            }
            let find: FindPoint = Rc::new(move |x| scope.run_in(|| self.find_in_timeline(OnCurve::X(x))));
            self.chart.find.set((axis == Axis::TIME).then_some(find));
        }));
    }

    fn find_in_timeline(self, at: OnCurve) {
        let request = LocateOnCurve { curve: self.curve.get_clone(), at };
        self.app.ask(&request, move |place| self.app.reveal(place.into()));
    }

    /// The toolbar and the chart, for a flex column.
    pub fn chart(self) -> View {
        let shown = move || self.shown().zip(self.mark());
        let obstacle = create_selector(move || self.obstacle());
        let obstacle = move || obstacle.get_clone().map(|(title, advice)| empty_state(title, advice).into());
        let status = div().hidden(move || self.reads_all.get()).children(self.preview.status());
        let body = (self.chart.view("Curve", shown), obstacle, self.plot.status(), status);
        (self.toolbar(), div().class("fill curve-body").children(body)).into()
    }

    fn shown(self) -> Option<Rc<Plot>> {
        self.plot.reply().or_else(|| Some(self.preview.reply()?.plot.clone()))
    }

    fn is_partial(self) -> bool {
        self.preview.reply().is_some_and(|preview| !preview.is_whole) && self.plot.reply().is_none()
    }

    fn mark(self) -> Option<Mark> {
        self.mark.get().or(self.info().map(|info| info.mark))
    }

    /// Why there is no chart.
    fn obstacle(self) -> Option<(&'static str, String)> {
        if let Some(failure) = self.info.failure() {
            Some(("This cannot be read", failure.message))
        } else if self.info()?.series.is_empty() {
            Some(("Nothing to draw", "A curve needs a column of numbers. Choose one under Columns.".into()))
        } else {
            self.shown()
                .filter(|_| !self.is_partial())?
                .xs
                .is_empty()
                .then(|| ("No points", "No row has a value for the x axis.".into()))
        }
    }

    fn count_text(self) -> String {
        let first = if self.is_partial() { "First " } else { "" };
        self.shown().map(|plot| format!("{first}{}", count_text(&plot))).unwrap_or_default()
    }

    fn toolbar(self) -> View {
        let CurveZoom { axis, is_locked, .. } = self.zoom;
        let text = move |field: fn(&CurveInfo) -> &String| {
            move || self.info().map(|info| field(&info).clone()).unwrap_or_default()
        };
        let marks = MARKS.into_iter().map(|(mark, name)| (Some(mark), name.into())).collect();
        let columns = text_button(("Columns", Icon::DOWN), || {}).class("button quiet");
        let count = span().class("muted curve-count").role("status").children(move || self.count_text());
        let read_all = text_button("Read all rows", move || self.reads_all.set(true))
            .hidden(move || self.reads_all.get() || !self.is_partial());
        let is_whole = move || axis.zoom().is_none();
        div()
            .class("toolbar curve-toolbar")
            .children((
                h2().class("ellipsis").children(text(|info| &info.title)),
                span()
                    .class("muted ellipsis curve-description")
                    .title(text(|info| &info.description))
                    .children(text(|info| &info.description)),
                (count, read_all),
                div().class("divider"),
                Popover::default().view(columns, "Columns", move || self.column_choices()),
                picker("Kind of chart", marks, move || self.mark(), move |mark| self.mark.set(mark)),
                div().class("divider"),
                toggle_button(
                    Icon::LOCK,
                    "Keep the zoom for the next curve",
                    move || is_locked.get(),
                    move || is_locked.set(!is_locked.get()),
                ),
                icon_button(Icon::MINUS, "Undo the last zoom", move || axis.zoom_out()).disabled(is_whole),
                icon_button(Icon::RESET, "Show the whole curve", move || axis.reset(None)).disabled(is_whole),
            ))
            .into()
    }

    fn column_choices(self) -> View {
        let Some(info) = self.info() else { return span().class("muted").children("No columns").into() };
        let columns = || info.columns.iter().enumerate();
        let xs = columns().map(|(at, column)| (Some(XColumn::Column(at)), column.name.clone()));
        let xs = xs.chain([(Some(XColumn::RowNumber), "Row number".into())]).collect();
        let x = picker(
            "X axis",
            xs,
            move || self.info().map(|info| info.x),
            move |x| self.curve.update(|curve| curve.x = x),
        );
        let chosen =
            move || self.curve.get_clone().series.or(self.info().map(|info| info.series.clone())).unwrap_or_default();
        let series = columns().filter(|(_, column)| column.is_numeric).map(|(at, column)| {
            let set = move |is_on: bool| {
                let series = chosen().into_iter().filter(|&other| other != at).chain(is_on.then_some(at)).collect();
                self.curve.update(|curve| curve.series = Some(series));
            };
            checkbox(column.name.clone(), move || chosen().contains(&at), set).into()
        });
        div()
            .class("curve-columns")
            .children((h3().children("X axis"), x, h3().children("Series"), series.collect::<Vec<View>>()))
            .into()
    }

    /// The source's rows within the zoom.
    pub fn table(self) -> View {
        let scope = use_current_scope();
        let has_time = move || self.chart.find.with(Option::is_some);
        let find = move |cells| scope.run_in(|| self.find_in_timeline(OnCurve::Row(cells)));
        Grid::new("Curve data")
            .on_activate(move |row: &Row| {
                if has_time() {
                    find(row.cells.clone());
                }
            })
            .menu(move |row: &Row| {
                let cells = row.cells.clone();
                vec![MenuItem::new("Find in Timeline", move || find(cells.clone())).enabled(has_time())]
            })
            .view(move || {
                // Only the x column decides which rows show, and only during a zoom.
                let ((request, info), span) = (self.info.answer()?, self.zoom.axis.zoom());
                Some(CurveRows { curve: Curve { x: span.map(|_| info.x), ..request.0.source.clone().into() }, span })
            })
    }
}

/// The chosen columns, by their places from 0. The series start with their number, since the user may choose none.
fn remember_columns(curve: Signal<Curve>) {
    const ROW_NUMBER: &str = "row";
    remember(
        &key_in_panel("curve.x"),
        move |_| match curve.get_clone().x {
            Some(XColumn::RowNumber) => vec![ROW_NUMBER.to_owned()],
            Some(XColumn::Column(column)) => vec![column.to_string()],
            None => Vec::new(),
        },
        move |names, words| {
            let x =
                value_in(names, words).map(XColumn::Column).or((words == [ROW_NUMBER]).then_some(XColumn::RowNumber));
            curve.update(|curve| curve.x = x);
        },
    );
    remember(
        &key_in_panel("curve.series"),
        move |names| words_of(names, &curve.get_clone().series.map(|series| (series.len(), series))),
        move |names, words| {
            let series = value_in(names, words).map(|(_, series): (usize, _)| series);
            curve.update(|curve| curve.series = series);
        },
    );
}

fn count_text(plot: &Plot) -> String {
    let notes = [
        Some(format::counted(plot.count, "point")),
        plot.is_reduced.then(|| "extremes shown".into()),
        (plot.unplaced > 0).then(|| format!("{} without x", format::counted(plot.unplaced, "row"))),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
