//! A slice's arguments as a tree. A level is fetched when it is opened, a page at a time, so no value is too large.

use tracedrop_base::{SliceRef, format};
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::slice::{Argument, ArgumentKind, ArgumentPlace, ArgumentTable, GetArgumentText, GetArguments};

use crate::app::use_app;
use crate::dom::aria;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::download::copy_text;
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;

/// An object at the top with no more members than this starts open.
const OPEN_UP_TO: u32 = 24;

/// Given the slice and the place of the picked object among its arguments, it may return a view about that object.
pub type RowFollower = fn(ArgumentPlace) -> Option<View>;

#[derive(Clone, Copy)]
pub(super) struct Arguments {
    slice: SliceRef,
    /// The array of objects that shows as a table: its key and its path.
    table: Signal<Option<(String, Vec<u32>)>>,
    follow: Option<RowFollower>,
}

impl Arguments {
    pub fn new(slice: SliceRef, follow: Option<RowFollower>) -> Self {
        Self { slice, table: transient(None), follow }
    }

    /// `top` is the first page of the top level. Its first array of objects opens as a table.
    pub fn tree(self, top: &[Argument]) -> View {
        let table = (0..).zip(top).find(|(_, argument)| matches!(argument.kind, ArgumentKind::Table(_)));
        self.table.set(table.map(|(place, argument)| (argument.key.clone(), vec![place])));
        ul().class("arguments").children(self.page(&[], 0, top, None)).into()
    }

    fn place(self, path: Vec<u32>) -> ArgumentPlace {
        ArgumentPlace { slice: self.slice, path }
    }

    fn page(self, path: &[u32], first: u32, arguments: &[Argument], count: Option<u32>) -> Vec<View> {
        let mut rows: Vec<_> =
            (first..).zip(arguments).map(|(place, argument)| self.row([path, &[place]].concat(), argument)).collect();
        let next = first + arguments.len() as u32;
        if count.map_or(arguments.len() == GetArguments::PAGE, |count| next < count) {
            let (path, is_wanted) = (path.to_vec(), transient(false));
            let left = count.map(|count| format!(" ({} left)", format::count(count - next))).unwrap_or_default();
            rows.push(View::from_dynamic(move || match is_wanted.get() {
                true => untrack(|| self.fetched_page(path.clone(), next, count)),
                false => li()
                    .children(text_button(format!("Show more{left}"), move || is_wanted.set(true)).class("link"))
                    .into(),
            }));
        }
        rows
    }

    fn fetched_page(self, path: Vec<u32>, first: u32, count: Option<u32>) -> View {
        let place = self.place(path.clone());
        let query = create_query(move || Some(GetArguments { place: place.clone(), first }));
        let arguments = create_selector(move || query.reply());
        View::from_dynamic(move || {
            arguments
                .get_clone()
                .map(|arguments| untrack(|| self.page(&path, first, &arguments, count)))
                .unwrap_or_default()
        })
    }

    fn row(self, path: Vec<u32>, Argument { key, text, kind }: &Argument) -> View {
        let (place, name) = (self.place(path.clone()), span().class("argument-key").children(key.clone()));
        let copy = icon_button(Icon::COPY, format!("Copy {key}"), move || copy_value(place.clone()));
        let value = |class| code().class(class).children(text.clone());
        let (name, value, children): (View, View, View) = match *kind {
            ArgumentKind::Text => (name.into(), value("argument-text").into(), View::new()),
            ArgumentKind::Word => (name.into(), value("argument-word").into(), View::new()),
            ArgumentKind::Tree(count) | ArgumentKind::Table(count) => {
                let is_open = transient(path.len() == 1 && text.starts_with('{') && count <= OPEN_UP_TO);
                let toggle = text_button((Icon::RIGHT, name), move || is_open.set(!is_open.get()));
                let value = match kind {
                    ArgumentKind::Table(_) => self.table_button(key.clone(), path.clone(), count),
                    _ => value("muted ellipsis").hidden(move || is_open.get()).into(),
                };
                let level = move || ul().children(untrack(|| self.fetched_page(path.clone(), 0, Some(count)))).into();
                let children = View::from_dynamic(move || is_open.get().then(&level));
                (
                    toggle.class("argument-toggle").attr("aria-expanded", move || aria(is_open.get())).into(),
                    value,
                    children,
                )
            }
        };
        li().children((div().class("argument").children((name, value, copy)), children)).into()
    }

    fn table_button(self, key: String, path: Vec<u32>, count: u32) -> View {
        let table = Some((key, path));
        let is_shown = {
            let table = table.clone();
            create_selector(move || self.table.with(|shown| *shown == table))
        };
        text_button(format!("Table of {}", format::counted(count, "row")), move || {
            self.table.set(table.clone().filter(|_| !is_shown.get()))
        })
        .class("link")
        .attr("aria-pressed", move || aria(is_shown.get()))
        .into()
    }

    /// The open table, and what its picked row leads to.
    pub fn table(self) -> View {
        View::from_dynamic(move || self.table.get_clone().map(|(key, path)| untrack(|| self.open_table(key, path))))
    }

    fn open_table(self, key: String, path: Vec<u32>) -> View {
        let (picked, table) = (transient(None), ArgumentTable(self.place(path.clone())));
        let grid = Grid::new("Argument table")
            .on_select(move |row: &Row| picked.set(Some(row.number)))
            .view(move || Some(table.clone()));
        let heading = div().class("row").children((
            h3().class("ellipsis spacer").children(key),
            icon_button(Icon::CLOSE, "Close the table", move || self.table.set(None)),
        ));
        let followed = move || {
            let (follow, row) = self.follow.zip(picked.get())?;
            Some(section().children(untrack(|| follow(self.place([&path[..], &[row]].concat())))?).into())
        };
        (section().class("argument-table").children((heading, div().class("fill").children(grid))), followed).into()
    }
}

fn copy_value(place: ArgumentPlace) {
    use_app().ask(&GetArgumentText(place), |text| copy_text(&text));
}
