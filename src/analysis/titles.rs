//! The titles of processes and tracks, as the page and exported traces show them.

use tracedrop_model::{Process, Track};
use tracedrop_trace::OpenRun;

/// A name with its id, unless the name holds it already.
fn with_id(name: &str, id: &str) -> String {
    let has_id = name == id
        || name.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == id.trim_start_matches('-'));
    if has_id { name.to_owned() } else { format!("{} {id}", name.trim_end()) }
}

pub fn process_title(run: &OpenRun, process: &Process) -> String {
    let title = with_id(run.text(process.name).unwrap_or("Process"), &run.os_id_text(process.pid));
    run.text(process.labels).map_or(title.clone(), |labels| format!("{title} · {labels}"))
}

pub fn track_title(run: &OpenRun, track: &Track) -> String {
    let name = run.track_name(track);
    match track.thread {
        Some(thread) => with_id(&name, &run.os_id_text(run.threads[thread.index()].tid)),
        None => name.into_owned(),
    }
}
