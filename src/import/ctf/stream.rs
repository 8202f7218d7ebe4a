//! One stream file: packets, each with a header and then events.

use tracedrop_model::ProblemKind;
use tracedrop_model::build::kernel::UNKNOWN_ID;
use tracedrop_model::build::{RunBuilder, is_in_range};

use super::decoder::{Decoder, Value};
use super::schema::{Schema, StreamClass};
use crate::kernel::{Field, Header, Payload, Tracepoints, add_member, cpu_number};
use crate::window::Window;

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "A stream is cut off or damaged. What came before is loaded, and the rest of its CPU's time is unknown.",
};
const DAMAGED_PACKET: ProblemKind = ProblemKind {
    name: "malformed_event",
    message: "An event does not fit the trace's metadata. The rest of its packet was skipped.",
};

const LARGEST_PACKET: usize = 256 << 20;
/// Enough for a packet's header and context.
const PACKET_HEAD: usize = 4096;

pub struct StreamReader<'a> {
    schema: &'a Schema,
    tracepoints: &'a mut Tracepoints,
    builder: &'a mut RunBuilder,
    cpu: Option<u16>,
    clock: u64,
    /// Both count on from packet to packet.
    discarded: u64,
    sequence_number: Option<u64>,
}

impl<'a> StreamReader<'a> {
    pub fn new(schema: &'a Schema, tracepoints: &'a mut Tracepoints, builder: &'a mut RunBuilder) -> Self {
        Self { schema, tracepoints, builder, cpu: None, clock: 0, discarded: 0, sequence_number: None }
    }

    pub async fn read(mut self, mut window: Window<'_>) {
        loop {
            while window.bytes().len() < PACKET_HEAD && window.fill().await {}
            if window.bytes().is_empty() {
                break;
            }
            let size = self.start_packet(window.bytes()).and_then(|(decoder, _)| {
                // With no size, the file is one packet.
                let size = decoder.number("packet_size").map_or(LARGEST_PACKET as u64, |bits| bits / 8);
                (1..=LARGEST_PACKET as u64)
                    .contains(&size)
                    .then_some((size as usize, decoder.find("packet_size").is_some()))
            });
            let Some((size, is_stated)) = size else {
                self.damage(CUT_OFF, window.offset());
                break;
            };
            while window.bytes().len() < size && window.fill().await {}
            let packet = &window.bytes()[..size.min(window.bytes().len())];
            if self.read_packet(packet, window.offset()).is_none() {
                self.damage(if is_stated && packet.len() < size { CUT_OFF } else { DAMAGED_PACKET }, window.offset());
            }
            window.consume(size);
        }
        window.report_damage(&mut self.builder.problems);
    }

    fn damage(&mut self, kind: ProblemKind, offset: u64) {
        self.builder.problems.add(kind, offset);
        self.lose(0);
    }

    fn lose(&mut self, count: u64) {
        self.cpu.into_iter().for_each(|cpu| self.tracepoints.lose(cpu, count));
    }

    fn start_packet<'p>(&self, bytes: &'p [u8]) -> Option<(Decoder<'p>, &'p StreamClass)>
    where
        'a: 'p,
    {
        let mut decoder = Decoder::new(bytes, self.schema.is_big_endian, self.clock);
        decoder.read(self.schema.packet_header.as_deref())?;
        let class = self.schema.streams.get(&(decoder.number("stream_id").unwrap_or(0) as i64))?;
        decoder.read(class.packet_context.as_deref())?;
        decoder.number("magic").is_none_or(|magic| magic == super::STREAM_MAGIC.into()).then_some((decoder, class))
    }

    fn read_packet(&mut self, bytes: &[u8], offset: u64) -> Option<()> {
        let (mut decoder, class) = self.start_packet(bytes)?;
        self.cpu = decoder.number("cpu_id").and_then(|cpu| cpu_number(cpu as i64));
        let number = decoder.number("packet_seq_num");
        if let (Some(previous), Some(number)) = (std::mem::replace(&mut self.sequence_number, number), number)
            && number != previous.wrapping_add(1)
        {
            self.lose(0);
        }
        let discarded = decoder.number("events_discarded").unwrap_or(0);
        let end = decoder.number("content_size").unwrap_or(8 * bytes.len() as u64);
        let of_packet = decoder.fields.len();
        while decoder.position < end {
            let start = decoder.position;
            decoder.fields.truncate(of_packet);
            self.read_event(&mut decoder, class, offset + start / 8).filter(|()| decoder.position > start)?;
        }
        self.clock = decoder.clock;
        // The buffer was full, so they were dropped after this packet's events.
        if discarded > self.discarded {
            self.lose(discarded - self.discarded);
        }
        self.discarded = discarded;
        Some(())
    }

    fn read_event<'p>(&mut self, decoder: &mut Decoder<'p>, class: &'p StreamClass, offset: u64) -> Option<()> {
        decoder.read(class.event_header.as_deref())?;
        let event = class.events.get(&(decoder.number("id").unwrap_or(0) as i64))?;
        let ts = self.schema.nanoseconds(decoder.clock).filter(|&ts| is_in_range(ts))?;
        decoder.read(class.event_context.as_deref())?;
        decoder.read(event.context.as_deref())?;
        // `lttng add-context` adds these.
        let id = |name| decoder.number(name).map_or(UNKNOWN_ID, |id| id as i32);
        let header = Header { ts, cpu: self.cpu, tid: id("tid"), pid: id("pid"), in_interrupt: false, offset };
        let first = decoder.fields.len();
        decoder.read(event.fields.as_deref())?;
        let event = self.tracepoints.event(event.name.as_bytes(), self.builder);
        self.tracepoints.add(header, event, &Fields(&decoder.fields[first..]), None, self.builder);
        Some(())
    }
}

struct Fields<'a>(&'a [(&'a str, Value<'a>)]);

impl Fields<'_> {
    fn get(&self, field: Field) -> Option<Value<'_>> {
        let meaning = |name: &str| match name {
            "tid" => Some(Field::Tid),
            "prev_tid" => Some(Field::PrevTid),
            "next_tid" => Some(Field::NextTid),
            "child_tid" => Some(Field::ChildTid),
            "pid" => Some(Field::Pid),
            "child_pid" => Some(Field::ChildPid),
            _ => Field::of(name.as_bytes()),
        };
        self.0.iter().find(|(name, _)| meaning(name) == Some(field)).map(|&(_, value)| value)
    }
}

impl Payload for Fields<'_> {
    fn integer(&self, field: Field) -> Option<i64> {
        /// LTTng writes the kernel's priority less this.
        const REAL_TIME_LEVELS: i128 = 100;
        let offset = if matches!(field, Field::PrevPriority | Field::NextPriority) { REAL_TIME_LEVELS } else { 0 };
        Some((self.get(field)?.integer()? + offset) as i64)
    }

    fn text(&self, field: Field) -> Option<&[u8]> {
        if let Value::Text(text) = self.get(field)? { Some(text) } else { None }
    }

    fn describe(&self, json: &mut String) {
        for &(name, value) in self.0 {
            let value = match value {
                Value::Integer(number) | Value::Enum(number, None) => Ok(number),
                Value::Enum(_, Some(label)) => Err(label.as_bytes()),
                Value::Text(text) => Err(text),
            };
            add_member(json, name, value);
        }
    }
}
