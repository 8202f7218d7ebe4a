//! Counters: each key of an event's arguments is a series of its process.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_json::{Value, unescape};
use tracedrop_model::build::{FlowId, TrackKey};
use tracedrop_model::{ProcessIx, Provenance, StrId, TrackIx};

use super::event::{Event, Text};
use super::phases::Importer;
use super::problems::BAD_COUNTER_VALUE;

/// By process, name, id and key.
pub type Series = FxHashMap<(ProcessIx, StrId, Option<FlowId>, StrId), TrackIx>;

impl Importer<'_> {
    pub(super) fn counter(&mut self, event: &Event, ts: i64) {
        let (process, name, id) = (self.process(event), self.text(event.name), self.scoped_id(event));
        let mut members = event.args.into_iter().flat_map(Value::raw_members).peekable();
        if members.peek().is_none() {
            self.problem(BAD_COUNTER_VALUE);
        }
        for (raw, value) in members {
            let Some(value) = value.real() else {
                self.problem(BAD_COUNTER_VALUE);
                continue;
            };
            let key = self.text(Text { raw, escaped: raw.contains(&b'\\') });
            let track = *self.series.entry((process, name, id, key)).or_insert_with(|| {
                let id = event.id.or_else(|| Some(event.id2?.raw_members().next()?.1));
                let id = id.map_or(String::new(), |id| format!("[{}]", id.text()));
                let title = format!("{}{id} {}", unescape(event.name.raw), unescape(raw));
                let title = self.builder.run.strings.intern(title.trim());
                self.builder.add_track(TrackKey::new(TrackKind::Counter, title, Some(process)))
            });
            self.builder.counter(track, ts, value);
        }
    }

    /// PyTorch's `[memory]` instants carry the allocator's totals, which read best as curves.
    pub(super) fn allocator_totals(&mut self, event: &Event, ts: i64) {
        let number = |key| event.args?.get(key)?.real();
        let device = match number("Device Id") {
            Some(device @ 0.0..) if number("Device Type") != Some(0.0) => format!("device {device}"),
            _ => "CPU".to_owned(),
        };
        let process = Some(self.process(event));
        for (key, title) in [("Total Allocated", "allocated"), ("Total Reserved", "reserved")] {
            let Some(bytes) = number(key) else { continue };
            let name = self.builder.run.strings.intern(&format!("Memory {title} on {device}"));
            let key = TrackKey { provenance: Provenance::Derived, ..TrackKey::new(TrackKind::Counter, name, process) };
            let track = self.builder.track(key);
            self.builder.counter(track, ts, bytes);
        }
    }
}
