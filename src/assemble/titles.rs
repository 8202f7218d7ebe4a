//! Gives runs of one name titles that tell them apart. A title depends on what is open, and not on the order of opening.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::{Role, RunId};
use tracedrop_model::Source;
use tracedrop_trace::{OpenRun, Trace};

/// Enough to tell hundreds of namesakes apart.
const KEY_DIGITS: usize = 6;

pub fn tell_apart(trace: &mut Trace) {
    let mut main_files = FxHashMap::<RunId, &Source>::default();
    for source in trace.sources.iter().filter(|source| source.is_recording()) {
        for run in source.runs() {
            let main = main_files.entry(run).or_insert(source);
            if main.role != Role::Events && source.role == Role::Events {
                *main = source;
            }
        }
    }
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for run in trace.runs() {
        by_name.entry(&run.run.name).or_default().extend(main_files.get(&run.id).map(|main| (run, &*main.name)));
    }
    let titles: Vec<_> = by_name.values().flat_map(|namesakes| titles(namesakes)).collect();
    titles.into_iter().for_each(|(run, title)| trace.set_title(run, title));
}

/// `namesakes` has each run with the path of its main file. They get as few of their folders as tell them apart.
fn titles(namesakes: &[(&OpenRun, &str)]) -> Vec<(RunId, String)> {
    let with = |folders| namesakes.iter().map(move |(run, path)| with_folders(&run.run.name, path, folders));
    let distinct = |folders| with(folders).collect::<FxHashSet<_>>().len();
    let deepest = namesakes.iter().map(|(_, path)| path.matches('/').count()).max().unwrap_or(0);
    let most = distinct(deepest);
    let titles: Vec<_> = with((0..deepest).find(|&folders| distinct(folders) == most).unwrap_or(deepest)).collect();
    let mut counts = FxHashMap::<_, usize>::default();
    titles.iter().for_each(|title| *counts.entry(title).or_default() += 1);
    let told_apart = namesakes.iter().zip(&titles).map(|((run, _), title)| match run.key.known() {
        _ if counts[title] == 1 => (run.id, title.clone()),
        Some(key) => (run.id, format!("{title} ({})", &key.to_string()[..KEY_DIGITS])),
        None => (run.id, format!("{title} (run {})", run.id.0)),
    });
    told_apart.collect()
}

/// A run is named after its file, as in `Rank 0 · trace.json`, or after one of the folders in `path`.
fn with_folders(name: &str, path: &str, count: usize) -> String {
    let parts: Vec<_> = path.split('/').collect();
    let last = parts.len() - 1;
    let own = if name.ends_with(parts[last]) { None } else { parts.iter().rposition(|part| *part == name) };
    let own = own.unwrap_or(last);
    let folders: String = parts[own.saturating_sub(count)..own].iter().flat_map(|folder| [folder, "/"]).collect();
    match name.strip_suffix(parts[own]) {
        Some(start) => format!("{start}{folders}{}", parts[own]),
        // The name of a `meshmetrics` run is its whole folder.
        None if name.contains('/') => name.to_owned(),
        None => folders + name,
    }
}
