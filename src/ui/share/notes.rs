//! The user's notes: one on all that is open, and those that were written on a part of it.

use super::Investigation;
use super::annotations::{Annotations, sorted, subjects};
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;
use crate::state::run_word;

pub fn notes_button(investigation: ReadSignal<Option<Investigation>>) -> View {
    let has_notes = move || investigation.get().is_some_and(|open| !open.annotations.notes.with(Vec::is_empty));
    let trigger = icon_button(Icon::NOTE, "Notes", || ()).bool_attr("data-dot", has_notes);
    Popover::default().view(trigger, "Notes", move || {
        View::from_dynamic(move || investigation.get().map(|open| untrack(|| panel(open))))
    })
}

fn panel(investigation: Investigation) -> View {
    let Investigation { app, annotations, .. } = investigation;
    investigation.read_keys_for_notes();
    let all = create_selector(move || {
        let summary = app.summary.get_clone();
        subjects(&summary).into_iter().map(|run| run.key.map(|_| run_word(run))).collect::<Option<Vec<_>>>().map(sorted)
    });
    // A note stays on screen when the user empties it, since they may be about to type another.
    let mut listed = Vec::new();
    let parts = create_selector(move || {
        for shown in annotations.notes.get_clone() {
            listed.extend(Some(shown.note.runs).filter(|runs| !listed.contains(runs)));
        }
        let is_open = |runs: &Vec<String>| runs.iter().all(|run| annotations.current_key(run).is_some());
        listed
            .iter()
            .filter(|&runs| is_open(runs) && Some(runs) != all.get_clone().as_ref())
            .cloned()
            .collect::<Vec<_>>()
    });
    let whole = move || -> View {
        let Some(runs) = all.get_clone() else { return p().class("muted").children("Reading the database…").into() };
        let heading = (runs.len() > 1).then(|| h3().children(format!("On all {} together", runs.len())).into());
        let area = untrack(|| area(annotations, runs, "Notes".to_owned()));
        (heading, area.attr("placeholder", "What you found, and what is left to check").bool_attr("autofocus", true))
            .into()
    };
    let part = move |runs: Vec<String>| -> View {
        let title = format!("On {}", annotations.titles(&runs));
        (h3().class("ellipsis").title(title.clone()).children(title.clone()), area(annotations, runs, title)).into()
    };
    let parts = move || parts.get_clone().into_iter().map(|runs| untrack(|| part(runs))).collect::<Vec<View>>();
    let advice = "Kept in this browser, and shown whenever all that a note is on is open.";
    div().class("panel notes").children((whole, parts, p().class("muted").children(advice))).into()
}

fn area(annotations: Annotations, runs: Vec<String>, name: String) -> tags::HtmlTextarea {
    let wanted = runs.clone();
    let text = create_selector(move || {
        let shown = annotations.notes.get_clone().into_iter().find(|shown| shown.note.runs == wanted);
        shown.map(|shown| shown.note.text).unwrap_or_default()
    });
    tags::textarea()
        .attr("aria-label", name)
        .prop("value", move || text.get_clone())
        .on(events::input, move |event: web_sys::Event| annotations.write_note(&runs, input_value(&event)))
}
