//! Queries to start from: examples, and the user's own earlier ones.

use tracedrop_base::Totals;
use tracedrop_protocol::session::Summary;

use super::SqlPage;
use super::editor::coloured;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::parts::controls::{empty_state, text_button};
use crate::storage;

struct Example {
    title: &'static str,
    /// Whether a run has what it asks for.
    suits: fn(&Totals) -> bool,
    sql: &'static str,
}

const EXAMPLES: &[Example] = &[
    Example {
        title: "Where the time goes, by name",
        suits: |totals| totals.slices > 0,
        sql: "SELECT name, count(*) AS calls, sum(self_dur) AS self_ns, sum(dur) AS total_ns, max(dur) AS longest_ns\n\
              FROM slice\nGROUP BY name\nORDER BY self_ns DESC",
    },
    Example {
        title: "The longest slices, with their threads",
        suits: |totals| totals.slices > 0,
        sql: "SELECT slice.id, ts, dur, slice.name, thread.name AS thread, tid\nFROM slice\n\
              JOIN track ON track.id = slice.track_id\nLEFT JOIN thread USING (utid)\nORDER BY dur DESC\nLIMIT 100",
    },
    Example {
        title: "Slices ten times slower than their name's mean",
        suits: |totals| totals.slices > 0,
        sql: "WITH usual AS (SELECT name, avg(dur) AS mean_ns FROM slice GROUP BY name)\n\
              SELECT id, ts, dur, name, mean_ns\nFROM usual JOIN slice USING (name)\nWHERE dur > 10 * mean_ns\nORDER BY dur DESC",
    },
    Example {
        title: "Who calls whom",
        suits: |totals| totals.slices > 0,
        sql: "SELECT parent.name AS caller, child.name AS callee, count(*) AS calls, sum(child.dur) AS total_ns\n\
              FROM slice child JOIN slice parent ON parent.id = child.parent_id\nGROUP BY caller, callee\nORDER BY total_ns DESC",
    },
    Example {
        title: "The longest idle gaps on any track",
        suits: |totals| totals.slices > 0,
        sql: "SELECT ts + dur AS ts, lead(ts) OVER later - (ts + dur) AS gap_ns, name AS after, track_id\nFROM slice\n\
              WHERE depth = 0 AND kind = 'span'\nWINDOW later AS (PARTITION BY track_id ORDER BY ts)\nORDER BY gap_ns DESC\nLIMIT 100",
    },
    Example {
        title: "Slices started over time, to chart",
        suits: |totals| totals.slices > 0,
        sql: "WITH busy AS (SELECT max(ts) - min(ts) AS length FROM slice GROUP BY track_id),\n\
              whole AS (SELECT max(length) / 200 + 1 AS step FROM busy)\n\
              SELECT ts - ts % step AS ts, count(*) AS slices\nFROM whole, slice\nGROUP BY 1",
    },
    Example {
        title: "The arguments that each name has",
        suits: |totals| totals.slices > 0,
        sql: "-- Read one with arg(id, 'key').\nSELECT name, key, value AS example\n\
              FROM (SELECT min(id) AS id, name FROM slice GROUP BY name), slice_args(id)",
    },
    Example {
        title: "The range of each counter",
        suits: |totals| totals.counter_points > 0,
        sql: "SELECT name, count(*) AS points, min(value), avg(value), max(value)\n\
              FROM counter JOIN track ON track.id = counter.track_id\nGROUP BY track_id",
    },
    Example {
        title: "The flows that waited longest",
        suits: |totals| totals.flows > 0,
        sql: "SELECT target.id, origin.name AS origin, target.name AS target, target.ts - origin.ts AS delay_ns\nFROM flow\n\
              JOIN slice origin ON origin.id = slice_out\nJOIN slice target ON target.id = slice_in\nORDER BY delay_ns DESC\nLIMIT 100",
    },
    Example {
        title: "The files that are open",
        suits: |_| true,
        sql: "SELECT name, format, bytes, role, sql_schema\nFROM source",
    },
];

fn suited(summary: &Summary) -> impl Iterator<Item = &'static Example> {
    EXAMPLES.iter().filter(|example| summary.runs.iter().any(|run| (example.suits)(&run.totals)))
}

pub fn first_query(summary: &Summary) -> String {
    suited(summary).next().map(|example| example.sql.to_owned()).unwrap_or_default()
}

fn entry(page: SqlPage, title: Option<&'static str>, sql: String) -> View {
    let preview = sql.split_whitespace().collect::<Vec<_>>().join(" ");
    let content = match title {
        Some(title) => View::from((strong().children(title), code().class("muted ellipsis").children(preview))),
        None => code().children(coloured(&sql[..sql.floor_char_boundary(400)], None)).into(),
    };
    li().children(text_button(content, move || page.run_text(&sql)).class("sql-entry")).into()
}

pub fn examples(page: SqlPage) -> View {
    let entries = move || {
        let summary = page.app.summary.get_clone();
        suited(&summary).map(|example| entry(page, Some(example.title), example.sql.to_owned())).collect::<Vec<_>>()
    };
    ul().class("sql-list").children(entries).into()
}

/// The latest first. It stays in this browser, where that is allowed.
#[derive(Clone, Copy)]
pub struct History(Signal<Vec<String>>);

impl History {
    const KEY: &str = "tracedrop.sql-history.1";
    const LONGEST: usize = 100;
    /// A text area cannot hold it.
    const SEPARATOR: &str = "\r";

    fn parse(stored: &str) -> Vec<String> {
        stored.split_terminator(Self::SEPARATOR).map(str::to_owned).collect()
    }

    pub fn restore() -> Self {
        let queries = transient(Self::parse(&storage::get(Self::KEY).unwrap_or_default()));
        storage::watch(Self::KEY, move |_, stored| queries.set(Self::parse(&stored.unwrap_or_default())));
        Self(queries)
    }

    pub fn add(self, sql: &str) {
        // Another tab may have added to it, and its event may still be on the way.
        storage::get(Self::KEY).inspect(|stored| self.0.set(Self::parse(stored)));
        for list in [self.0, use_app().queries] {
            list.update(|queries| {
                queries.retain(|earlier| earlier != sql.trim());
                queries.insert(0, sql.trim().to_owned());
                queries.truncate(Self::LONGEST);
            });
        }
        storage::set(Self::KEY, &self.0.with(|queries| queries.join(Self::SEPARATOR)));
    }
}

pub fn history(page: SqlPage) -> View {
    let History(queries) = page.history;
    View::from_dynamic(move || -> View {
        // Those of a saved page are among the files' own, and not in this browser's history.
        let own = page.app.queries.get_clone();
        let others = queries.get_clone().into_iter().filter(|sql| !own.contains(sql));
        let entries: Vec<_> = own.iter().cloned().chain(others).map(|sql| entry(page, None, sql)).collect();
        if entries.is_empty() {
            return empty_state("No queries yet", "Those that you run are kept here, in this browser.").into();
        }
        let clear = text_button("Clear the history", move || {
            storage::remove(History::KEY);
            [queries, page.app.queries].into_iter().for_each(|list| list.set(Vec::new()));
        })
        .class("button quiet muted");
        ul().class("sql-list").children((entries, li().children(clear))).into()
    })
}
