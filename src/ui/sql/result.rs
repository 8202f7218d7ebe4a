//! What a query gave: its rows or its error, and the ways from there to a chart and the timeline.

use tracedrop_base::format;
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::grid::{Arrangement, Row};
use tracedrop_protocol::sql::{LocateRow, SqlError, SqlResult};

use super::{Attempt, SqlPage, TIME_LIMITS, describe_limit, tracks};
use crate::curves::{CurveView, CurveZoom};
use crate::dom::prelude::*;
use crate::dom::spawn;
use crate::parts::controls::{empty_state, progress_bar, text_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::menu::MenuItem;
use crate::parts::tabs::{tab_list, tab_panel};
use crate::state::{kept_tab, on_change};

const TABLE: &str = "Table";
const CHART: &str = "Chart";

pub fn view(page: SqlPage) -> View {
    let tab = kept_tab("sql.result", &[TABLE, CHART]);
    let outcome = move || {
        let outcome = page.outcome.get_clone();
        untrack(|| match outcome.as_deref() {
            None => empty_state("Run a query to see its rows", "Start from a table or an example on the left.").into(),
            Some((attempt, Ok(result))) => rows(page, attempt.clone(), result.clone(), tab),
            Some((attempt, Err(error))) => failure(page, attempt.clone(), error),
        })
    };
    let running = move || {
        (page.running.with(Option::is_some) && page.stopping.get().is_none()).then(|| {
            let content =
                (span().children("Running…"), progress_bar(|| None), text_button("Stop", move || page.stop()));
            div().class("query-status sql-running").role("status").children(content).into()
        })
    };
    let stopping = move || {
        page.stopping.get().map(|time_limit_s| {
            let text = format!("Stopping. It may go on until its time limit of {}.", describe_limit(time_limit_s));
            let restart = text_button("Stop at once", move || page.closer.close_and_reopen_all())
                .title("Starts the engine anew, and reads the files again. The view stays.");
            let content = (span().children(text), restart);
            div().class("query-status sql-running").role("status").children(content).into()
        })
    };
    section().class("fill sql-result").attr("aria-label", "Result").children((outcome, running, stopping)).into()
}

fn failure(page: SqlPage, attempt: Attempt, error: &SqlError) -> View {
    let place = error.line_and_column(&attempt.sql).map(|(line, column)| {
        text_button(format!("Line {line}, column {column}"), move || page.editor.select_marked()).into()
    });
    let longer = error.timed_out.then(|| {
        let next = TIME_LIMITS.into_iter().find(|&limit| limit > attempt.time_limit_s);
        let time_limit_s = next.unwrap_or(attempt.time_limit_s.saturating_mul(6));
        let again = move || page.running.set(Some(Attempt { time_limit_s, ..attempt.clone() }));
        text_button(format!("Run for up to {}", describe_limit(time_limit_s)), again).into()
    });
    div()
        .class("sql-error")
        .role("alert")
        .children((Icon::WARNING, p().children(error.message.clone()), place, longer))
        .into()
}

fn rows(page: SqlPage, attempt: Attempt, result: SqlResult, tab: Signal<&'static str>) -> View {
    let (scope, id, locatable) = (use_current_scope(), result.table.id, result.locatable);
    let locate =
        move |row| scope.run_in(|| page.app.ask(&LocateRow { table: id, row }, move |at| page.app.reveal(at.into())));
    let arrangement = transient(Arrangement::default());
    let table = move || {
        let grid = Grid::new("Query result").with_filters().telling(arrangement).when_empty("The query gave no rows");
        let find = move |&Row { number, .. }: &Row| {
            vec![MenuItem::new("Find in Timeline", move || locate(number)).key("Enter")]
        };
        let grid = if locatable { grid.on_activate(move |row| locate(row.number)).menu(find) } else { grid };
        grid.view_held(result.table.clone())
    };
    let chart = move || {
        let source = move || CurveSource::Query(id, arrangement.get_clone());
        let curve = CurveView::new(source(), CurveZoom::default());
        on_change(arrangement, move || curve.set_source(source()));
        curve.chart()
    };
    let is_adding = transient(false);
    let add = move || {
        is_adding.set(true);
        let adding = tracks::add(page, attempt.clone(), id, arrangement.get_clone());
        spawn(async move {
            adding.await;
            is_adding.set(false);
        });
    };
    let add = text_button((Icon::TIMELINE, "Add as a track"), add)
        .class("button quiet")
        .disabled(move || !result.has_spans || is_adding.get())
        .title("Draws the rows that pass the filters on the timeline. The result needs ts and dur, and may have name.");
    let hint = if locatable { " · Double-click a row to find it in the timeline" } else { "" };
    let note = format!("Ran in {}{hint}", format::duration((result.elapsed_ms.max(1.0).round() * 1e6) as i64));
    let is_filtered = create_selector(move || arrangement.with(|arrangement| !arrangement.filters.is_empty()));
    let filtered = span().class("badge").hidden(move || !is_filtered.get() || tab.get() != CHART);
    let tabs = tab_list("Result", || vec![TABLE, CHART], tab);
    let toolbar = div().class("toolbar").children((
        tabs,
        span().class("muted ellipsis spacer sql-note").children(note),
        filtered.children("Filtered as in Table"),
        add,
    ));
    (toolbar, tab_panel(TABLE, tab, table), tab_panel(CHART, tab, chart)).into()
}
