//! Track events that still have a phase of the JSON format. They are handed to that format's importer.

use tracedrop_json::Value;
use tracedrop_model::Label;
use tracedrop_model::build::FlowLink;

use crate::chrome::{self, Event, Id, Text, Time};
use crate::protobuf::{Wire, or_default};

/// A `TrackEvent.LegacyEvent`.
#[derive(Clone, Copy)]
pub struct Legacy<'a> {
    pub phase: u8,
    pub name: Option<Wire<'a>>,
    message: Wire<'a>,
}

impl<'a> Legacy<'a> {
    pub fn new(message: Wire<'a>) -> Self {
        let [_, name, phase] = message.by_number();
        Self { phase: or_default(phase).unsigned() as u8, name, message }
    }

    pub fn flow(&self) -> Option<(u64, FlowLink)> {
        let fields = self.message.by_number::<14>();
        let link = match fields[13]?.unsigned() {
            1 => FlowLink::Enters,
            2 => FlowLink::Leaves,
            _ => FlowLink::Passes,
        };
        Some((fields[8]?.unsigned(), link))
    }

    /// The (pid, tid) that the event is about, if those are not its writer's, which are given.
    pub fn overridden(&self, (pid, tid): (i64, i64)) -> Option<(i64, i64)> {
        let [.., own_pid, own_tid] = self.message.by_number::<20>().map(|id| id.map(Wire::signed));
        let tid = if own_pid.is_none_or(|own| own == pid) { tid } else { 0 };
        own_pid.or(own_tid).map(|_| (own_pid.unwrap_or(pid), own_tid.unwrap_or(tid)))
    }

    pub fn dur(&self) -> Option<i64> {
        self.message.repeated(3).last().map(|microseconds| microseconds.signed().saturating_mul(1000))
    }

    /// Whether this is an instant of a process or of the whole trace.
    pub fn has_wide_scope(&self) -> bool {
        self.message.repeated(14).any(|scope| matches!(scope.unsigned(), 1 | 2))
    }

    pub fn import(
        &self,
        ts: i64,
        (pid, tid): (i64, i64),
        label: Label,
        args: &str,
        offset: u64,
        importer: &mut chrome::Importer,
    ) {
        let fields = self.message.by_number::<15>();
        let [.., id, scope, _, _, local_id, global_id, binds_within, _, instant_scope] = fields;
        let hex = |id: Wire| format!("\"{:#x}\"", id.unsigned());
        let (id, id2) = (id.or(global_id).map(hex), local_id.map(|id| format!("{{\"local\":{}}}", hex(id))));
        let flow = self.flow().map(|(id, link)| (hex(Wire::Varint(id)), link));
        let run = &importer.builder.run;
        let (name, category) =
            (run.strings[label.name].to_owned(), run.text(label.category).unwrap_or_default().to_owned());
        let plain = |raw| Text { raw, escaped: false };
        let phase = [self.phase];
        let event = Event {
            has_keys: true,
            phase: plain(&phase),
            name: plain(name.as_bytes()),
            category: plain(category.as_bytes()),
            color: Text::default(),
            instant_scope: plain(
                [&b"t"[..], b"g", b"p"].get(or_default(instant_scope).unsigned() as usize).copied().unwrap_or_default(),
            ),
            binding_point: plain(if or_default(binds_within).unsigned() != 0 { b"e" } else { b"" }),
            id_scope: plain(or_default(scope).bytes()),
            ts: Time::Nanoseconds(ts),
            dur: self.dur().map_or(Time::Missing, Time::Nanoseconds),
            pid: Id::Number(pid),
            tid: Id::Number(tid),
            args: Some(Value::new(args.as_bytes())),
            id: id.as_ref().map(|id| Value::new(id.as_bytes())),
            id2: id2.as_ref().map(|id| Value::new(id.as_bytes())),
            bind_id: flow.as_ref().map(|(id, _)| Value::new(id.as_bytes())),
            flow_in: flow.as_ref().is_some_and(|&(_, link)| link != FlowLink::Leaves),
            flow_out: flow.as_ref().is_some_and(|&(_, link)| link != FlowLink::Enters),
        };
        importer.import_at(&event, offset);
    }
}
