//! A view that waits for its files, after a reload or from a link. They may come one at a time, and in any order.

use std::collections::{BTreeMap, BTreeSet};

use tracedrop_protocol::session::{SourceInfo, Summary};

use super::annotations::all_runs;
use super::saved_view::{File, Run, SavedView, from_value, parse_versioned};
use super::{Address, Investigation};
use crate::dom::listen;
use crate::dom::prelude::*;
use crate::parts::controls::text_button;
use crate::shell::PickedFile;
use crate::state::run_word;

const MOST_LISTED: usize = 6;

#[derive(Clone, Copy)]
pub struct Awaited {
    pub(super) view: Signal<Option<SavedView>>,
    /// A binary or a baseline cannot be opened before a recording, so it waits here for one.
    held: Signal<Vec<PickedFile>>,
}

/// The files to open now.
pub struct Routed {
    /// One batch after the other.
    pub open: Vec<Vec<PickedFile>>,
    pub baseline: Vec<PickedFile>,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn side(summary: &Summary, is_baseline: bool) -> Option<&Summary> {
    if is_baseline { summary.baseline.as_deref() } else { Some(summary) }
}

impl File {
    /// Its folder may be another by now.
    fn is(&self, path: &str, bytes: u64) -> bool {
        (file_name(&self.name), self.bytes) == (file_name(path), bytes)
    }

    pub(super) fn is_in(&self, summary: &Summary) -> bool {
        side(summary, self.baseline).is_some_and(|side| side.sources.iter().any(|it| self.is(&it.name, it.bytes)))
    }

    fn is_picked(&self, picked: &PickedFile) -> bool {
        self.is(&picked.path, picked.file.size() as u64)
    }
}

/// The paths of the files that `view` is of and that are not open, each with whether it is the baseline's.
pub(super) fn missing(view: &SavedView, summary: &Summary, is_open: impl Fn(&str) -> bool) -> Vec<(String, bool)> {
    let (extras, absent): (Vec<_>, Vec<_>) = view.files.iter().filter(|it| !it.is_in(summary)).partition(|it| it.extra);
    // A run of several files has its own key only once it has them all, so after its first file the others are awaited.
    let keys = BTreeSet::from_iter(all_runs(summary).map(run_word));
    let is_partly_open = |run: &&Run| {
        let has_first_file = || view.files.iter().any(|file| file.name == run.file && file.is_in(summary));
        !absent.is_empty() && !keys.contains(&run.key) && has_first_file()
    };
    let (partly_open, runs): (Vec<_>, Vec<_>) = view.runs.iter().partition(is_partly_open);
    let runs = runs.into_iter().filter(|run| !is_open(&run.key) || side(summary, run.baseline).is_none());
    let files = absent.iter().copied().filter(|_| !partly_open.is_empty()).chain(extras);
    let paths = runs.map(|run| (&run.file, run.baseline)).chain(files.map(|file| (&file.name, file.baseline)));
    let pages: BTreeMap<_, _> = view.files.iter().filter_map(|file| Some((&file.name, file.page.as_ref()?))).collect();
    let mut seen = BTreeSet::new();
    let paths = paths.map(|(path, is_baseline)| pages.get(path).map_or((path, is_baseline), |&page| (page, false)));
    paths.filter(|&entry| seen.insert(entry)).map(|(path, is_baseline)| (path.clone(), is_baseline)).collect()
}

/// Recordings that came apart the first time do so again, since together some would be one run. Other files go with the last.
fn batches(picked: Vec<PickedFile>, awaited: &[File]) -> Vec<Vec<PickedFile>> {
    let recordings = awaited.iter().filter(|file| !file.baseline && !file.extra);
    let numbers: BTreeMap<_, _> = recordings.map(|file| ((file_name(&file.name), file.bytes), file.batch)).collect();
    let number = |picked: &PickedFile| numbers.get(&(file_name(&picked.path), picked.file.size() as u64)).copied();
    if BTreeSet::from_iter(numbers.values()).len() < 2 {
        return vec![picked];
    }
    let (last, mut batches) = (picked.iter().filter_map(number).max(), BTreeMap::<_, Vec<_>>::new());
    picked.into_iter().for_each(|it| batches.entry(number(&it).or(last)).or_default().push(it));
    batches.into_values().collect()
}

impl Awaited {
    pub fn provide(investigation: ReadSignal<Option<Investigation>>) -> Self {
        let this = Self { view: transient(None), held: transient(Vec::new()) };
        this.read_address();
        listen(&window(), "popstate", move |_: web_sys::Event| {
            if investigation.get().is_none() {
                this.read_address();
            }
        });
        provide_context(this);
        this
    }

    fn read_address(self) {
        let Address { links, view } = Address::current();
        let value = view.filter(|_| links.is_empty()).and_then(|json| parse_versioned(&json).ok());
        let view = value.and_then(|(value, _)| from_value::<SavedView>(value).ok());
        self.view.set(view.filter(|view| !view.runs.is_empty() || !view.files.is_empty()));
    }

    pub fn forget(self) {
        self.view.set(None);
        self.held.set(Vec::new());
    }

    /// Keeps those of `picked` that wait for a recording, to go with the next files. `refused` is what came of them.
    pub fn hold_waiting(self, picked: Vec<PickedFile>, refused: &Summary) {
        let waiting = refused.sources.iter().filter(|source| source.is_waiting);
        let paths = BTreeSet::from_iter(waiting.flat_map(SourceInfo::paths));
        self.held.update(|held| held.extend(picked.into_iter().filter(|file| paths.contains(&*file.path))));
    }

    /// Tells the baseline's files from the others, and holds back what cannot be opened yet.
    pub fn route(self, picked: Vec<PickedFile>, is_anything_open: bool) -> Routed {
        let files = self.view.with_untracked(|view| view.as_ref().map(|view| view.files.clone())).unwrap_or_default();
        let is_only = |picked: &PickedFile, is_so: fn(&File) -> bool| {
            let mut matching = files.iter().filter(|file| file.is_picked(picked)).peekable();
            matching.peek().is_some() && matching.all(is_so)
        };
        let has_runs = self.view.with_untracked(|view| view.as_ref().is_some_and(|view| !view.runs.is_empty()));
        if has_runs && !is_anything_open && picked.iter().all(|it| is_only(it, |file| file.baseline || file.extra)) {
            self.held.update(|held| held.extend(picked));
            return Routed { open: Vec::new(), baseline: Vec::new() };
        }
        let all = picked.into_iter().chain(self.held.take());
        let (mut baseline, open): (Vec<_>, Vec<_>) = all.partition(|it| is_only(it, |file| file.baseline));
        if baseline.iter().all(|it| is_only(it, |file| file.extra)) && files.iter().any(|it| it.baseline && !it.extra) {
            // A baseline's binary goes in with its recording or, if that is open already, is lent to it.
            return Routed { open: batches([open, std::mem::take(&mut baseline)].concat(), &files), baseline };
        }
        Routed { open: batches(open, &files), baseline }
    }

    /// Names the files that are still missing, while there are any.
    pub fn notice(self, summary: Signal<std::rc::Rc<Summary>>, class: &'static str) -> View {
        let names = create_selector(move || {
            let (summary, held) = (summary.get_clone(), self.held.get_clone());
            let open: BTreeSet<_> = all_runs(&summary).map(run_word).collect();
            let mut missing =
                self.view.with(|view| view.as_ref().map(|view| missing(view, &summary, |key| open.contains(key))))?;
            missing.retain(|(path, _)| held.iter().all(|picked| file_name(&picked.path) != file_name(path)));
            Some(missing).filter(|missing| !missing.is_empty())
        });
        View::from_dynamic(move || {
            names.get_clone().map(|names| -> View {
                let item = |(path, is_baseline): &(String, bool)| -> View {
                    let aside = is_baseline.then(|| span().class("muted").children(" (baseline)").into());
                    li().class("ellipsis").title(path.clone()).children((path.clone(), aside)).into()
                };
                let more = names.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
                let more = more.map(|more| li().class("muted").children(format!("and {more} more")).into());
                let items: Vec<_> = names.iter().take(MOST_LISTED).map(item).chain(more).collect();
                let text = p().children("To get your view back, open these files, together or one at a time:");
                let give_up = text_button("Go on without them", move || self.forget());
                let content = (div().children((text, ul().children(items))), give_up);
                div().class(class).role("region").attr("aria-label", "Awaited files").children(content).into()
            })
        })
    }
}
