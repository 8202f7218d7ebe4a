//! One stream file: packets, each with a header, a context and then events.

use tracedrop_model::ProblemKind;
use tracedrop_model::build::is_in_range;

use super::decoder::Decoder;
use super::events::Events;
use super::layout::{StreamLayout, TraceLayout, class_of};
use super::losses::{Packet, StreamId};
use super::schema::Role;
use crate::kernel::cpu_number;
use crate::window::Window;

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "A stream is cut off or damaged. What came before is loaded, and the rest of its CPU's time is unknown.",
};
const DAMAGED_PACKET: ProblemKind = ProblemKind {
    name: "malformed_event",
    message: "An event does not fit the trace's metadata. The rest of its packet was skipped.",
};

const LARGEST_PACKET: u64 = 256 << 20;
/// Enough for a packet's header and context.
const PACKET_HEAD: usize = 4096;

/// Reads the stream files that one metadata file describes, in any order.
pub struct StreamReader<'a> {
    layout: &'a TraceLayout,
    events: Events<'a>,
    packets: &'a mut Vec<Packet>,
    slots: Vec<i128>,
    /// It goes on from packet to packet, unless they state it.
    clock: u64,
}

impl<'a> StreamReader<'a> {
    pub fn new(layout: &'a TraceLayout, events: Events<'a>, packets: &'a mut Vec<Packet>) -> Self {
        Self { layout, events, packets, slots: vec![0; layout.slot_count], clock: 0 }
    }

    pub async fn read(&mut self, mut window: Window<'_>) {
        self.clock = 0;
        let first_packet = self.packets.len();
        loop {
            while window.bytes().len() < PACKET_HEAD && window.fill().await {}
            if window.bytes().is_empty() {
                break;
            }
            let start = start_packet(self.layout, window.bytes(), &mut self.slots, self.clock);
            let stated = start.map(|(decoder, _)| decoder.role(Role::PacketBits).or(decoder.role(Role::ContentBits)));
            // With no size, the file is one packet.
            let size = stated.map(|bits| bits.map_or(LARGEST_PACKET, |bits| bits.div_ceil(8)));
            let Some(size) = size.filter(|size| (1..=LARGEST_PACKET).contains(size)).map(|size| size as usize) else {
                self.damage(CUT_OFF, window.offset(), first_packet);
                break;
            };
            while window.bytes().len() < size && window.fill().await {}
            let bytes = &window.bytes()[..size.min(window.bytes().len())];
            let is_sound = self.read_packet(bytes, window.offset(), first_packet).is_some();
            if stated.flatten().is_some() && bytes.len() < size {
                self.damage(CUT_OFF, window.offset(), first_packet);
            } else if !is_sound {
                self.damage(DAMAGED_PACKET, window.offset(), first_packet);
            }
            window.consume(size);
        }
        window.report_damage(&mut self.events.builder.problems);
    }

    /// The damage is in or after the latest packet, if this file has had one.
    fn damage(&mut self, kind: ProblemKind, offset: u64, first_packet: usize) {
        self.events.builder.problems.add(kind, offset);
        self.packets[first_packet..].last_mut().into_iter().for_each(|packet| packet.is_damaged = true);
    }

    /// `file` is a number that no other file has.
    fn read_packet(&mut self, bytes: &[u8], offset: u64, file: usize) -> Option<()> {
        let (mut decoder, class) = start_packet(self.layout, bytes, &mut self.slots, self.clock)?;
        let (cpu, instance) = (decoder.role(Role::Cpu), decoder.role(Role::StreamInstance));
        let time = |cycles| class.clock.nanoseconds(cycles);
        self.packets.push(Packet {
            stream: StreamId {
                class: decoder.role(Role::StreamClass),
                instance: instance.or(cpu).ok_or(file),
                cpu: cpu.and_then(|cpu| cpu_number(cpu.cast_signed())),
            },
            has_switches: class.has_switches,
            begin: decoder.role(Role::Clock).and_then(|_| time(decoder.clock)),
            end: decoder.role(Role::ClockAtEnd).and_then(time),
            number: decoder.role(Role::SequenceNumber),
            discarded: decoder.role(Role::DiscardedEvents).unwrap_or(0),
            first_event: None,
            is_damaged: false,
        });
        let first_event = &mut self.packets.last_mut()?.first_event;
        let stated_end = decoder.role(Role::ContentBits);
        // Without a stated end, the last byte may have bits to spare.
        let (end, spare) = stated_end.map_or((8 * bytes.len() as u64, 7), |end| (end, 0));
        while decoder.position + spare < end {
            let start = decoder.position;
            decoder.read(&class.event_header)?;
            let event = class_of(&class.events, decoder.role(Role::EventClass))?;
            let ts = time(decoder.clock).filter(|&ts| is_in_range(ts))?;
            decoder.read(&class.event_context)?;
            let thread_name = self.events.thread_name(&decoder);
            decoder.read(&event.context)?;
            decoder.read(&event.payload)?;
            if decoder.position == start || decoder.position > end {
                return None;
            }
            first_event.get_or_insert(ts);
            self.events.add(event, ts, &decoder, thread_name, offset + start / 8);
        }
        self.clock = decoder.clock;
        Some(())
    }
}

/// Reads a packet's header and context.
fn start_packet<'p>(
    layout: &'p TraceLayout,
    bytes: &'p [u8],
    slots: &'p mut [i128],
    clock: u64,
) -> Option<(Decoder<'p>, &'p StreamLayout)> {
    let mut decoder = Decoder::new(bytes, slots, clock);
    decoder.read(&layout.packet_header)?;
    let class = class_of(&layout.streams, decoder.role(Role::StreamClass))?;
    decoder.read(&class.packet_context)?;
    decoder.role(Role::Magic).is_none_or(|magic| magic == super::STREAM_MAGIC.into()).then_some((decoder, class))
}
