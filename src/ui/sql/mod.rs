//! The SQL page: an editor above its result, beside the schema, examples and history.

mod editor;
mod library;
mod result;
mod schema;
mod tracks;

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::grid::{Release, Slot};
use tracedrop_protocol::sql::{RunSql, SqlError, SqlResult};

use self::editor::Editor;
use self::library::History;
pub use self::tracks::TrackRecipe;
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::dom::spawn;
use crate::pages::{Fit, Page};
use crate::parts::busy::Busy;
use crate::parts::controls::{picker, text_button};
use crate::parts::grid::use_slot;
use crate::parts::icons::Icon;
use crate::parts::keys::{Keys, key_cap};
use crate::parts::pane::{Side, pane};
use crate::parts::tabs::{tab_list, tab_panel};
use crate::shell::{Closer, Recovery};
use crate::state::{kept_as, kept_tab, value_in, words_of};

pub const PAGE: Page = Page { name: "SQL", fit: |_| Fit::Available, follows_selection: false, view };

/// In seconds. A statement cannot be interrupted, and nothing else is answered while it runs.
const TIME_LIMITS: [u32; 4] = [1, 10, 60, 600];
const USUAL_TIME_LIMIT: u32 = 10;
const HELP_TABS: [&str; 3] = ["Tables", "Examples", "History"];

type Outcome = Result<SqlResult, SqlError>;

#[derive(Clone, PartialEq)]
struct Attempt {
    sql: String,
    time_limit_s: u32,
}

#[derive(Clone, Copy)]
struct SqlPage {
    app: App,
    closer: Closer,
    recovery: Recovery,
    slot: Slot,
    editor: Editor,
    history: History,
    time_limit_s: Signal<u32>,
    running: Signal<Option<Attempt>>,
    /// The time limit of a query that the user has stopped, until the engine answers again.
    stopping: Signal<Option<u32>>,
    outcome: Signal<Option<Rc<(Attempt, Outcome)>>>,
}

impl SqlPage {
    fn new() -> Self {
        let app = use_app();
        if app.query.with(String::is_empty) {
            app.query.set(library::first_query(&app.summary.get_clone()));
        }
        let this = Self {
            app,
            closer: use_context(),
            recovery: use_context(),
            slot: use_slot(),
            editor: Editor::new(app.query),
            history: History::restore(),
            time_limit_s: kept_as("sql.time_limit", USUAL_TIME_LIMIT, words_of, |names, words| {
                value_in(names, words).filter(|limit| TIME_LIMITS.contains(limit))
            }),
            running: transient(None),
            stopping: transient(None),
            outcome: transient(None),
        };
        create_effect(move || this.running.get_clone().into_iter().for_each(|attempt| spawn(this.ask(attempt))));
        create_effect(move || this.stopping.get().into_iter().for_each(|_| spawn(this.wait_for_engine())));
        this
    }

    async fn ask(self, attempt: Attempt) {
        let _busy = Busy::begin();
        self.app.notices.forget_failure();
        let request = RunSql { slot: self.slot, sql: attempt.sql.clone(), time_limit_s: attempt.time_limit_s };
        let outcome = self.app.call(&request).await.unwrap_or_else(|failure| Err(SqlError::new(failure.message)));
        batch(|| {
            let place = outcome.as_ref().err().and_then(|error| error.place.clone());
            self.editor.mark(&attempt.sql, place);
            if !outcome.as_ref().is_err_and(|error| !error.timed_out) {
                self.history.add(&attempt.sql);
            }
            self.outcome.set(Some(Rc::new((attempt, outcome))));
            self.running.set(None);
        });
    }

    fn run(self) {
        self.running.set(Some(Attempt { sql: self.editor.text.get_clone(), time_limit_s: self.time_limit_s.get() }));
    }

    fn run_text(self, sql: &str) {
        self.editor.replace(sql);
        self.run();
    }

    fn stop(self) {
        // The engine may have finished meanwhile, and put its result in place of the one on show.
        batch(|| {
            self.stopping.set(self.running.take().map(|attempt| attempt.time_limit_s));
            self.outcome.set(None);
        });
    }

    /// The engine takes requests in order, so it answers this one when the stopped query has let go.
    async fn wait_for_engine(self) {
        self.app.call(&Release(self.slot)).await.unwrap_or_default();
        self.stopping.set(None);
    }

    fn toolbar(self) -> View {
        let limits = TIME_LIMITS.map(|seconds| (seconds, describe_limit(seconds))).to_vec();
        let limit = picker("Time limit", limits, move || self.time_limit_s.get(), move |to| self.time_limit_s.set(to));
        div()
            .class("toolbar")
            .children((
                text_button((Icon::PLAY, "Run"), move || self.run()).class("button primary"),
                span().class("sql-run-key").children(key_cap("Ctrl+Enter")),
                tracks::list(self),
                label().class("row muted").children(("Time limit", limit)),
            ))
            .into()
    }
}

fn describe_limit(seconds: u32) -> String {
    if seconds < 60 { format!("{seconds} s") } else { format!("{} min", format::count(seconds / 60)) }
}

fn view() -> View {
    let page = SqlPage::new();
    Keys("SQL").bind(&["Ctrl+Enter"], "Run the query", move || page.run());
    let tab = kept_tab("sql.help", &HELP_TABS);
    let side = (
        div().class("toolbar").children(tab_list("Help with queries", || HELP_TABS.into(), tab)),
        tab_panel("Tables", tab, move || schema::view(page)),
        tab_panel("Examples", tab, move || library::examples(page)),
        tab_panel("History", tab, move || library::history(page)),
    );
    let editor = pane(Side::Top, "the editor", kept("sql.editor_height", 150.0), page.editor.view(move || page.run()));
    let main = div().class("fill sql-main").children((page.toolbar(), editor, result::view(page)));
    // The pane is drawn on the left but comes last, so that Tab reaches the editor before the long list of tables.
    div()
        .class("fill sql-page")
        .children((main, pane(Side::Left, "the tables", kept("sql.help_width", 290.0), side)))
        .into()
}
