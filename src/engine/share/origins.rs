//! What the page needs to know of the open runs to find their markers and notes.

use std::io;

use flate2::Crc;
use tracedrop_base::{Failure, Role, RunId};
use tracedrop_model::Source;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::share::{GetFormat1Fingerprints, GetSavedViews, ReadKeys};

use crate::{Answer, Context};

/// A file that is longer than all the windows together is read only in them, evenly spread from start to end.
const WINDOWS: u64 = 8;
const WINDOW_BYTES: u64 = 256 << 10;
const MOST_FILES_OF_RUN: usize = 4;

/// Version 0.1.0 stored markers and notes under this, so it must go on giving the numbers that it gave there.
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

impl Answer for GetSavedViews {
    async fn answer(self, context: &Context) -> Result<Vec<String>, Failure> {
        Ok(context.trace.saved_views.to_vec())
    }
}

impl Answer for GetFormat1Fingerprints {
    async fn answer(self, Context { trace, pace, .. }: &Context) -> Result<Vec<(RunId, u64)>, Failure> {
        let saved_view = trace.saved_views.last().map_or("", |view| view.trim());
        let mut fingerprints = Vec::new();
        for run in trace.runs().iter().filter(|run| !run.is_from_query) {
            let files = trace.sources.iter().filter(|source| source.is_of(run.id));
            let mut files = files.filter(|source| matches!(source.role, Role::Events | Role::Tables)).peekable();
            // Two saved pages of one recording each have their own markers.
            if files.peek().is_some()
                && let Ok(fingerprint) = fingerprint(files, saved_view)
            {
                fingerprints.push((run.id, fingerprint));
            }
            pace.breathe().await;
        }
        Ok(fingerprints)
    }
}

impl Answer for ReadKeys {
    async fn answer(self, Context { engine, trace, pace }: &Context) -> Result<Summary, Failure> {
        pace.set_activity("Reading the database, to tell it from others");
        for run in trace.runs().iter().chain(trace.baseline.iter().flat_map(|baseline| baseline.runs())) {
            run.key.read(pace).await;
        }
        Ok(crate::summary::summarize(&engine.trace()))
    }
}
