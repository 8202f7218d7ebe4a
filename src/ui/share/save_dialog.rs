//! The dialog of Save as HTML. It lists everything that can go into the file, and only what is ticked does.

use std::collections::BTreeSet;
use std::rc::Rc;

use tracedrop_base::{Selection, TrackId, format};
use tracedrop_protocol::share::{
    Item, Kind, ListSavable, ListSnapshots, MOST_SAVED_BYTES, Savable, SavableList, Saving,
};
use web_sys::HtmlDialogElement;

use super::sending::{Sending, ViewPart, hidden_tracks, statements};
use super::{Investigation, SavedView};
use crate::dom::element;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{checkbox, text_button};

/// Of one group. Its own box ticks those beyond too.
const MOST_LISTED: usize = 200;
const LONGEST_QUOTE: usize = 70;

const GROUPS: [(Kind, &str, &str); 5] = [
    (
        Kind::Recording,
        "Recordings",
        "If something in one stays out, it goes in as a snapshot: what Tracedrop read, without its files, and so without their SQL tables and curves.",
    ),
    (Kind::Contents, "", ""),
    (Kind::OtherFile, "Other files", "No recording came from them. A database goes in without its deleted rows."),
    (Kind::Binary, "Binaries and symbol files", "The function names and lines that came from them go in either way."),
    (Kind::SourceCode, "Source files", ""),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Choice {
    Data(Item),
    HiddenTracks,
    View(ViewPart),
}

/// A row with a box.
#[derive(Clone, PartialEq)]
struct Row {
    choice: Choice,
    is_usual: bool,
    title: String,
    aside: String,
    detail: String,
}

#[derive(Clone, Copy)]
struct Dialog {
    investigation: Investigation,
    crop: ReadSignal<Option<Selection>>,
    list: ReadSignal<Option<Rc<SavableList>>>,
    /// The ticked runs that will go in without their own files.
    snapshots: Signal<Rc<BTreeSet<Item>>>,
    /// The boxes that the user has changed. The others follow their usual state, which differs for a crop.
    changed: Signal<std::collections::BTreeMap<Choice, bool>>,
}

fn data_row(Savable { item, kind, title, parts, bytes, named_host, is_usual }: &Savable, is_outside: bool) -> Row {
    let aside = match parts.len() {
        _ if *bytes == 0 => String::new(),
        ..=1 => format::bytes(*bytes),
        count => format!("{count} files · {}", format::bytes(*bytes)),
    };
    let detail = [
        (*kind == Kind::Contents || parts.len() > 1).then(|| format::shortened(&parts.join(", "), 400)),
        named_host.as_ref().map(|host| format!("Its file and track names show the host, {host}.")),
        is_outside.then(|| "It lies outside the selection, so it goes in whole if you tick it.".to_owned()),
    ];
    let detail = detail.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Row { choice: Choice::Data(*item), is_usual: *is_usual, title: title.clone(), aside, detail }
}

impl Dialog {
    fn is_ticked(self, row: &Row) -> bool {
        self.changed.with(|changed| changed.get(&row.choice).copied()).unwrap_or(row.is_usual)
    }

    fn hidden_tracks(self) -> BTreeSet<TrackId> {
        let Investigation { app, timeline, .. } = self.investigation;
        hidden_tracks(&app.summary.get_clone(), &timeline.arrangement.get_clone())
    }

    fn data_rows(self, kind: Kind) -> Vec<Row> {
        let list = self.list.get_clone().unwrap_or_default();
        let is_outside = |savable: &Savable| matches!(savable.item, Item::Run { id, is_baseline: false } if list.runs_outside.contains(&id));
        let mut rows: Vec<_> =
            list.items.iter().filter(|savable| savable.kind == kind).map(|it| data_row(it, is_outside(it))).collect();
        if let (Kind::Contents, count @ 1..) = (kind, self.hidden_tracks().len()) {
            let (title, aside) = ("Hidden tracks".to_owned(), format::counted(count as u64, "track"));
            let detail =
                "Without them, figures over all tracks are lower for the reader than they are here.".to_owned();
            rows.insert(0, Row { choice: Choice::HiddenTracks, is_usual: false, title, aside, detail });
        }
        rows
    }

    fn items(self) -> BTreeSet<Item> {
        let rows = GROUPS.iter().flat_map(|&(kind, ..)| self.data_rows(kind)).filter(|row| self.is_ticked(row));
        rows.filter_map(|row| if let Choice::Data(item) = row.choice { Some(item) } else { None }).collect()
    }

    fn view_rows(self) -> Vec<Row> {
        let Investigation { app, annotations, .. } = self.investigation;
        let (is_whole, view) = (self.crop.with(Option::is_none), untrack(|| self.investigation.capture()));
        let row = |part, is_usual, title: &str, aside: String, detail: &str| Row {
            choice: Choice::View(part),
            is_usual,
            title: title.to_owned(),
            aside,
            detail: format::shortened(detail.trim(), LONGEST_QUOTE),
        };
        let counted = |count: usize, noun| format::counted(count as u64, noun);
        let search = view.search.as_ref().map_or("", |search| &search.text);
        let mut rows = vec![
            row(ViewPart::Arrangement, true, "Tab, zoom, pins and controls", String::new(), ""),
            row(ViewPart::Text, is_whole, "Searches, filters and picked functions", String::new(), search),
        ];
        let markers = view.markers.len();
        rows.extend((markers > 0).then(|| row(ViewPart::Markers, true, "Markers", counted(markers, "marker"), "")));
        let sent = super::sending::keys_of(&app.summary.get_clone(), &self.items());
        for (number, note) in view.notes.iter().enumerate() {
            let title = format!("Note on {}", annotations.titles(&note.runs));
            let is_usual = note.runs.iter().all(|run| sent.contains(run));
            rows.push(row(ViewPart::Note(number), is_usual, &title, String::new(), &note.text));
        }
        rows
    }

    /// A query may quote any recording, so the queries start ticked only if all of those go in whole.
    fn query_rows(self) -> Vec<Row> {
        let is_usual =
            self.crop.with(Option::is_none) && self.data_rows(Kind::Recording).iter().all(|row| self.is_ticked(row));
        let row = |(number, title)| Row {
            choice: Choice::View(ViewPart::Query(number)),
            is_usual,
            title,
            aside: String::new(),
            detail: String::new(),
        };
        statements(&untrack(|| self.investigation.capture())).into_iter().enumerate().map(row).collect()
    }

    /// `None` until the list has come, and when no data is ticked.
    fn sending(self) -> Option<Sending> {
        let (list, mut without_tracks) = (self.list.get_clone()?, self.hidden_tracks());
        without_tracks.retain(|_| self.changed.with(|changed| changed.get(&Choice::HiddenTracks) != Some(&true)));
        let rows = self.view_rows().into_iter().chain(self.query_rows()).filter(|row| self.is_ticked(row));
        let parts =
            rows.filter_map(|row| if let Choice::View(part) = row.choice { Some(part) } else { None }).collect();
        let saving = Saving { items: self.items(), crop: self.crop.get_clone(), without_tracks };
        Sending::new(&self.investigation.app.summary.get_clone(), saving, &list, parts)
    }

    fn tick(self, title: String, rows: Vec<Row>) -> View {
        let choices: Vec<_> = rows.iter().map(|row| row.choice).collect();
        let set = move |to| self.changed.update(|changed| changed.extend(choices.iter().map(|&choice| (choice, to))));
        let text = span().class("ellipsis").title(title.clone()).children(title);
        checkbox(text, move || rows.iter().any(|row| self.is_ticked(row)), set).into()
    }

    fn row(self, row: &Row) -> View {
        let detail = (!row.detail.is_empty()).then(|| p().class("detail").children(row.detail.clone()).into());
        let (choice, files) = (row.choice, row.aside.clone());
        let is_snapshot =
            move || matches!(choice, Choice::Data(item) if self.snapshots.with(|all| all.contains(&item)));
        let aside = span()
            .class("muted")
            .children(move || if is_snapshot() { "as a snapshot".to_owned() } else { files.clone() });
        li().children((self.tick(row.title.clone(), vec![row.clone()]), aside, detail)).into()
    }

    /// With no title, its rows stand by themselves.
    fn group(self, title: &'static str, remark: &'static str, rows: impl Fn() -> Vec<Row> + 'static) -> View {
        let rows = create_selector(rows);
        View::from_dynamic(move || -> View {
            let rows = rows.get_clone();
            let listed: Vec<_> = rows.iter().take(MOST_LISTED).map(|row| untrack(|| self.row(row))).collect();
            if title.is_empty() || rows.is_empty() {
                return listed.into();
            }
            let more = (rows.len() > MOST_LISTED)
                .then(|| li().children(format!("and {} more", rows.len() - MOST_LISTED)).into());
            let remark = (!remark.is_empty()).then(|| p().children(remark).into());
            let detail = div().class("detail").children((ul().class("saved-files").children((listed, more)), remark));
            li().children((untrack(|| self.tick(title.to_owned(), rows)), span(), detail)).into()
        })
    }
}

fn describe_crop(selection: &Selection) -> String {
    let tracks =
        selection.tracks.as_ref().map_or("all tracks".into(), |tracks| format::counted(tracks.len() as u64, "track"));
    selection.range.map_or(tracks.clone(), |range| format!("{} of {tracks}", format::duration(range.duration())))
}

pub fn view(investigation: Investigation, is_open: Signal<bool>, save: impl Fn(Saving, SavedView) + 'static) -> View {
    let (node, crops, selection) = (create_node_ref(), transient(false), investigation.app.selection.get_clone());
    let crop_box: View = if selection == Selection::default() {
        span().class("muted").children("Select a range first to save only a part.").into()
    } else {
        let text = ("Crop to the selection", span().class("muted").children(describe_crop(&selection)));
        checkbox(text, move || crops.get(), move |to| crops.set(to)).into()
    };
    let crop = create_selector(move || crops.get().then(|| selection.clone()));
    let query = create_query(move || Some(ListSavable(crop.get_clone())));
    let list = create_selector(move || query.reply());
    let dialog = Dialog {
        investigation,
        crop,
        list,
        snapshots: transient(Rc::default()),
        changed: transient(Default::default()),
    };
    let snapshots = create_query(move || Some(ListSnapshots(dialog.sending()?.saving)));
    create_effect(move || dialog.snapshots.set(snapshots.reply().unwrap_or_default()));
    let is_listed = move || query.answer().is_some_and(|(asked, _)| asked.0 == crop.get_clone());

    let close = move || element(node).unchecked_into::<HtmlDialogElement>().close();
    let confirm = move || {
        if let Some(sending) = dialog.sending() {
            save(sending.saving.clone(), investigation.capture_sent(&sending));
            close();
        }
    };
    let mut groups: Vec<_> = GROUPS
        .iter()
        .map(|&(kind, title, remark)| dialog.group(title, remark, move || dialog.data_rows(kind)))
        .collect();
    // What starts ticked comes first, so that it is seen without scrolling.
    groups.insert(2, dialog.group("", "", move || dialog.view_rows()));
    groups.insert(3, dialog.group("SQL", "", move || dialog.query_rows()));
    let about = format!(
        "One file with the viewer and what is ticked here, up to {} compressed. It opens in a browser with no network.",
        format::bytes(MOST_SAVED_BYTES)
    );
    on_mount(move || element(node).unchecked_into::<HtmlDialogElement>().show_modal().unwrap_or_default());
    tags::dialog()
        .class("floating save-dialog")
        .attr("aria-label", "Save as HTML")
        .r#ref(node)
        .on(events::close, move |_| is_open.set(false))
        .on(events::keydown, |event: web_sys::KeyboardEvent| event.stop_propagation())
        .children((
            header().children((h2().children("Save as HTML"), p().class("muted").children(about))),
            ul().class("saved-items").children(groups),
            tags::footer().class("row").children((
                crop_box,
                div().class("spacer"),
                text_button("Cancel", close),
                text_button("Save", confirm)
                    .class("button primary")
                    .disabled(move || !is_listed() || dialog.sending().is_none()),
            )),
        ))
        .into()
}
