//! The timeline tracks that are made of queries' results.

use std::collections::BTreeMap;
use std::rc::Rc;

use tracedrop_base::{Failure, RunId, SliceRef};
use tracedrop_protocol::grid::{Arrangement, Release, TableId};
use tracedrop_protocol::session::Close;
use tracedrop_protocol::sql::{AddTrack, RunSql};

use super::{Attempt, SqlPage};
use crate::app::{App, Reveal};
use crate::dom::prelude::*;
use crate::parts::busy::Busy;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::grid::new_slot;
use crate::parts::icons::Icon;

/// What it takes to make a track again in another worker, since no file holds it.
#[derive(Clone)]
pub struct TrackRecipe {
    pub name: String,
    attempt: Attempt,
    arrangement: Arrangement,
}

impl TrackRecipe {
    pub async fn add_again(self, app: App) -> Result<(), Failure> {
        let Self { name, attempt: Attempt { sql, time_limit_s }, arrangement } = self;
        let slot = new_slot();
        let result = app.call(&RunSql { slot, sql, time_limit_s }).await?;
        let table = result.map_err(|error| Failure::new(error.message))?.table.id;
        let added = app.call(&AddTrack { table, arrangement, name }).await;
        app.call(&Release(slot)).await?;
        app.summary.set(Rc::new(added?.0));
        Ok(())
    }
}

/// The queries that have tracks, made here or in a saved page: by name, with the run of the first track.
fn with_tracks(app: App) -> BTreeMap<String, RunId> {
    let summary = app.summary.get_clone();
    summary.runs.iter().rev().filter_map(|run| Some((run.query_name()?.to_owned(), run.id))).collect()
}

/// `table` holds the result of `attempt`.
pub(super) async fn add(page: SqlPage, attempt: Attempt, table: TableId, arrangement: Arrangement) {
    let (_busy, app) = (Busy::begin(), page.app);
    let taken = with_tracks(app);
    let mut names = (1..).map(|number| format!("Query {number}"));
    let name = names.find(|name| !taken.contains_key(name)).unwrap_or_default();
    match app.call(&AddTrack { table, arrangement: arrangement.clone(), name: name.clone() }).await {
        Ok((summary, run)) => {
            page.recovery.remember_track(TrackRecipe { name, attempt, arrangement });
            app.summary.set(Rc::new(summary));
            show(app, run);
        }
        Err(failure) => app.notices.failure(failure),
    }
}

fn show(app: App, run: RunId) {
    if let Some(track) = app.summary.with(|summary| Some(summary.run(run)?.tracks().next()?.id)) {
        app.reveal(Reveal::Slice(SliceRef { track, index: 0 }));
    }
}

/// Each query that has tracks, with the button that removes them.
pub(super) fn list(SqlPage { app, closer, .. }: SqlPage) -> View {
    let chip = move |(name, run): (String, RunId)| {
        let show = text_button((Icon::TIMELINE, name.clone()), move || show(app, run)).class("button quiet");
        let remove =
            icon_button(Icon::CLOSE, format!("Remove the track {name}"), move || closer.close(Close::Run(run)));
        span().class("sql-track").children((show, remove)).into()
    };
    let chips = move || {
        let mut queries = Vec::from_iter(with_tracks(app));
        queries.sort_by_key(|&(_, run)| run);
        queries.into_iter().map(chip).collect::<Vec<View>>()
    };
    div().class("spacer sql-tracks").children(chips).into()
}
