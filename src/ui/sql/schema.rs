//! The schema browser: our tables, and those of each of the user's databases.

use tracedrop_base::SourceId;
use tracedrop_protocol::sql::{ColumnSchema, GetSchema, TableSchema};

use super::SqlPage;
use crate::dom::prelude::*;
use crate::dom::{aria, input_value};
use crate::engine::create_query;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;

/// With more databases than this, each is read only when the user opens it.
const MOST_OPEN_AT_FIRST: usize = 3;

pub fn view(page: SqlPage) -> View {
    let wanted = kept("sql.table_search", String::new());
    let search = input()
        .r#type("search")
        .attr("aria-label", "Find a table or column")
        .placeholder("Find a table or column")
        .prop("value", wanted.get_clone())
        .on(events::input, move |event: web_sys::Event| wanted.set(input_value(&event).trim().to_lowercase()));
    let databases = create_selector(move || {
        let summary = page.app.summary.get_clone();
        let named =
            summary.sources.iter().filter_map(|file| Some((file.id, file.sql_schema.clone()?, file.name.clone())));
        named.collect::<Vec<_>>()
    });
    let theirs = move || {
        let all = databases.get_clone();
        let is_open = all.len() <= MOST_OPEN_AT_FIRST;
        let groups =
            all.into_iter().map(|(id, schema, file)| untrack(|| group(page, Some(id), schema, file, is_open, *wanted)));
        groups.collect::<Vec<_>>()
    };
    let ours = group(page, None, "Trace".to_owned(), String::new(), true, *wanted);
    (div().class("sql-find").children(search), ul().class("sql-list sql-schema").children((ours, theirs))).into()
}

/// A button that opens and closes what follows it.
fn disclosure(content: impl Into<View>, is_open: Signal<bool>) -> tags::HtmlButton {
    let arrow = move || View::from(if is_open.get() { Icon::DOWN } else { Icon::RIGHT });
    text_button((arrow, content.into()), move || is_open.set(!is_open.get()))
        .class("sql-disclosure")
        .attr("aria-expanded", move || aria(is_open.get()))
}

fn group(
    page: SqlPage,
    source: Option<SourceId>,
    name: String,
    file: String,
    is_open: bool,
    wanted: ReadSignal<String>,
) -> View {
    let is_open = transient(is_open);
    let schema = create_query(move || is_open.get().then_some(GetSchema(source)));
    let known = create_selector(move || schema.reply());
    let tables = move || {
        let (tables, wanted) = (known.get_clone().unwrap_or_default(), wanted.get_clone());
        tables.iter().filter_map(|schema| table(page, schema, &wanted)).collect::<Vec<_>>()
    };
    let failure = move || schema.failure().map(|failure| p().class("muted").children(failure.message).into());
    let heading = (strong().children(name), span().class("muted ellipsis").children(file.clone()));
    li().children((disclosure(heading, is_open).title(file), ul().children(tables), failure)).into()
}

/// `None` if neither it nor a column has `wanted` in its name.
fn table(page: SqlPage, table: &TableSchema, wanted: &str) -> Option<View> {
    let is_named = table.name.to_lowercase().contains(wanted);
    let columns = table.columns.iter().filter(|column| is_named || column.name.to_lowercase().contains(wanted));
    let columns: Vec<_> = columns.cloned().collect();
    if !is_named && columns.is_empty() {
        return None;
    }
    let (is_open, description) = (transient(!is_named), table.description.clone());
    let heading = (code().children(table.name.clone()), span().class("muted ellipsis").children(description.clone()));
    let reference = table.reference.clone();
    // A function needs its arguments first.
    let action = match reference.ends_with(')') {
        true => icon_button(Icon::PLUS, format!("Insert {reference}"), move || page.editor.insert(&reference)),
        false => icon_button(Icon::PLAY, format!("Show {reference}"), move || {
            page.run_text(&format!("SELECT * FROM {reference}"))
        }),
    };
    let head = div().class("sql-table").children((disclosure(heading, is_open).title(description), action));
    let columns = move || {
        is_open.get().then(|| ul().children(columns.iter().map(|each| column(page, each)).collect::<Vec<_>>()).into())
    };
    Some(li().children((head, columns)).into())
}

fn column(page: SqlPage, column: &ColumnSchema) -> View {
    let ColumnSchema { name, reference, kind, description } = column.clone();
    let content = (
        code().class("ellipsis").children(name),
        span().class("muted").children(kind),
        p().class("muted").children(description),
    );
    li().children(
        text_button(content, move || page.editor.insert(&reference)).class("sql-column").title("Insert its name"),
    )
    .into()
}
