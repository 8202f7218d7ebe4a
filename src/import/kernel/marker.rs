//! What programs write to `trace_marker`: Android's slices and counters, clock syncs, and plain text.

use tracedrop_base::TrackKind;
use tracedrop_model::build::kernel::{Level, UNKNOWN_ID, What, Wide};
use tracedrop_model::build::{RunBuilder, TrackKey};
use tracedrop_model::{ArgsId, Label, OsId};

use super::{Header, integer, label};

/// The markers that tie the kernel's clock to that of an application's trace.
#[derive(Default)]
pub struct ClockSyncs {
    /// The application's time minus the kernel's, where a marker gives it outright.
    pub offset: Option<i64>,
    /// The kernel's times of markers that the application has recorded under the same id.
    pub by_id: Vec<(String, i64)>,
}

impl ClockSyncs {
    pub(super) fn add_marker(&mut self, mut header: Header, text: &[u8], builder: &mut RunBuilder) -> Option<()> {
        let text = text.trim_ascii_end();
        if let Some(sync) = text.strip_prefix(b"trace_event_clock_sync: ") {
            if let Some(seconds) = sync.strip_prefix(b"parent_ts=") {
                // 0 says that the clocks are the same.
                let parent = tracedrop_json::scaled(seconds, 9)?;
                self.offset.get_or_insert(if parent == 0 { 0 } else { parent.checked_sub(header.ts)? });
            } else if let Some(id) = sync.strip_prefix(b"name=") {
                self.by_id.push((String::from_utf8_lossy(id).into_owned(), header.ts));
            }
            return Some(());
        }
        let what = atrace(&mut header, text, builder).unwrap_or_else(|| What::Marker(label(text, "", builder)));
        header.push(what, builder);
        Some(())
    }
}

fn split_first(text: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'|', text).map_or((text, &[]), |bar| (&text[..bar], &text[bar + 1..]))
}

fn split_last(text: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memrchr(b'|', text).map(|bar| (&text[..bar], &text[bar + 1..]))
}

/// `PHASE|PID|…`
fn atrace(header: &mut Header, text: &[u8], builder: &mut RunBuilder) -> Option<What> {
    let (phase, rest) = split_first(text);
    let (pid, rest) = split_first(rest);
    let offset = Wide(header.offset);
    let edge = |begins, label| What::Edge { level: Level::Marker, begins, label, args: ArgsId::NONE, offset };
    if phase == b"E" {
        return Some(edge(false, label(b"", "", builder)));
    }
    let pid = i32::try_from(integer(pid)?).ok()?;
    let ts = header.ts;
    let process = |builder: &mut RunBuilder| builder.process_at(OsId::Number(pid.into()), ts);
    Some(match phase {
        b"B" => {
            // Only a slice is sure to be of the writer's own process.
            header.pid = if header.pid == UNKNOWN_ID { pid } else { header.pid };
            edge(true, label(rest, "", builder))
        }
        b"I" => What::Marker(label(rest, "", builder)),
        b"N" => What::Marker(label(split_first(rest).1, "", builder)),
        b"C" => {
            let number = |text| {
                let (name, value) = split_last(text)?;
                Some((name, str::from_utf8(value).ok()?.trim().parse().ok()?))
            };
            // Chrome appends a category.
            let (name, value) = number(rest).or_else(|| number(split_last(rest)?.0))?;
            let key = TrackKey::new(TrackKind::Counter, builder.run.strings.intern_bytes(name), Some(process(builder)));
            What::Counter { track: builder.track(key), value: Wide(value) }
        }
        b"S" | b"F" | b"G" | b"H" => {
            let (name, cookie) = split_last(rest)?;
            // `G` names a track and then its slice, and its end `H` only the track.
            let (name, detail) = if matches!(phase, b"G" | b"H") { split_first(name) } else { (name, &[][..]) };
            let strings = &mut builder.run.strings;
            let id = strings.intern(&format!("{pid}|{}", String::from_utf8_lossy(cookie)));
            let detail = (!detail.is_empty()).then(|| strings.intern_bytes(detail));
            let label = builder.run.labels.intern(Label { detail, ..Label::named(strings.intern_bytes(name)) });
            What::AsyncEdge { begins: matches!(phase, b"S" | b"G"), label, id, process: process(builder), offset }
        }
        _ => return None,
    })
}
