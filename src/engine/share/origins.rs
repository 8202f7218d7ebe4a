//! Tells a recording from another of the same name, so that markers and notes come back to the right one.

use std::io;

use flate2::Crc;
use tracedrop_base::{Failure, Role};
use tracedrop_model::Source;
use tracedrop_protocol::share::{GetOrigins, Origins};

use crate::{Answer, Context};

/// A file that is longer than all the windows together is read only in them, evenly spread from start to end.
const WINDOWS: u64 = 8;
const WINDOW_BYTES: u64 = 256 << 10;
const MOST_FILES_OF_RUN: usize = 4;

/// Stored markers are found by this, so it must give the same number in every release.
fn fingerprint<'a>(files: impl Iterator<Item = &'a Source>, saved_view: &str) -> io::Result<u64> {
    let (mut crc, mut size, mut window) = (Crc::new(), 0, vec![0; WINDOW_BYTES as usize]);
    crc.update(saved_view.as_bytes());
    for content in files.filter_map(|source| source.content.as_ref()).take(MOST_FILES_OF_RUN) {
        let last = content.stored.size().saturating_sub(WINDOW_BYTES).max((WINDOWS - 1) * WINDOW_BYTES);
        for number in 0..WINDOWS {
            let length = content.stored.read_at(last * number / (WINDOWS - 1), &mut window)?;
            crc.update(&window[..length]);
        }
        size += content.stored.size();
    }
    Ok(size << 32 | u64::from(crc.sum()))
}

impl Answer for GetOrigins {
    async fn answer(self, Context { trace, pace, .. }: &Context) -> Result<Origins, Failure> {
        let saved_view = trace.saved_view.as_deref();
        let mut fingerprints = Vec::new();
        for run in trace.runs().iter().filter(|run| !run.is_from_query) {
            let files = trace.sources.iter().filter(|source| source.is_of(run.id));
            let mut files = files.filter(|source| matches!(source.role, Role::Events | Role::Tables)).peekable();
            // Two saved pages of one recording each have their own markers.
            if files.peek().is_some()
                && let Ok(fingerprint) = fingerprint(files, saved_view.unwrap_or_default().trim())
            {
                fingerprints.push((run.id, fingerprint));
            }
            pace.breathe().await;
        }
        Ok(Origins { fingerprints, saved_view: saved_view.map(str::to_owned) })
    }
}
