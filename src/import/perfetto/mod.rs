//! Perfetto's protobuf traces: a list of packets, from writers that each keep their own sequence of state.
//!
//! The file is read twice. The first pass gathers the clocks and the tracks, which may be described after they are used.

mod annotations;
mod clocks;
mod ftrace;
mod legacy;
mod packets;
mod sequence;
mod system;
mod track_events;
mod tracks;

use rustc_hash::FxHashMap;
use tracedrop_model::build::{RunBuilder, is_in_range};
use tracedrop_model::{ProblemKind, Problems};

use self::clocks::Clocks;
use self::packets::{Packet, field};
use self::sequence::Sequence;
use self::tracks::Tracks;
use crate::chrome;
use crate::error::Result;
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::protobuf::{Fields, Wire};

pub const FORMAT: Format = Format {
    name: "perfetto",
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const UNREAD_PACKET: ProblemKind = ProblemKind {
    name: "unsupported_packet",
    message: "Packets such as logs, heap profiles and GPU stages are not shown.",
};
const LOST_STATE: ProblemKind = ProblemKind {
    name: "lost_packets",
    message: "Earlier packets of a writer were lost, and with them the names or times that an event refers to. It was skipped. Record with a larger buffer.",
};
const BAD_TIMESTAMP: ProblemKind =
    ProblemKind { name: "bad_timestamp", message: "A packet has no usable time. It was skipped." };

/// Text that starts with a newline starts like a packet too, so the packets' insides are checked.
fn recognises(head: &[u8]) -> bool {
    let mut packets = Fields::new(head);
    let mut has_data = false;
    let is_sound = packets.all(|(number, packet)| {
        let mut fields = packet.fields();
        has_data |= fields.by_ref().any(|(number, value)| number > 2 || matches!(value, Wire::Bytes(_)));
        fields.by_ref().count();
        matches!((number, packet), (1, Wire::Bytes(_))) && fields.rest().is_empty()
    });
    let is_text = head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    let is_one_long_packet =
        packets.rest().len() == HEAD_BYTES && matches!(head, [b'\n', 0x80..=0xff, 0x80..=0xff, ..]);
    is_sound && matches!(packets.rest(), [] | [b'\n', ..]) && (has_data || is_one_long_packet) && !is_text
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let (mut clocks, mut tracks) = (Clocks::default(), Tracks::default());
    packets::for_each(input.unmetered_stream(), job, &mut Problems::default(), |packet, _| match packet.data {
        Some((field::CLOCK_SNAPSHOT, snapshot)) => clocks.add(snapshot),
        Some((field::TRACK_DESCRIPTOR, descriptor)) => tracks.describe(descriptor, builder),
        Some((field::PROCESS_TREE, tree)) => tracks.describe_processes(tree, builder),
        _ => {}
    })
    .await;

    let mut importer = Importer {
        events: chrome::Importer::new(builder),
        clocks,
        tracks,
        ftrace: Default::default(),
        scratch: Default::default(),
        offset: 0,
    };
    let mut sequences = FxHashMap::<u64, Sequence>::default();
    let mut problems = Problems::default();
    packets::for_each(input.stream(job), job, &mut problems, |packet, offset| {
        importer.offset = offset;
        importer.read_packet(&packet, sequences.entry(packet.sequence).or_default());
    })
    .await;
    let Importer { events, tracks, ftrace, .. } = importer;
    events.finish();
    ftrace.finish(builder);
    tracks.finish(builder);
    builder.problems.append(problems);
    Ok(())
}

struct Importer<'a> {
    /// Holds the builder, and reads the events that still have a phase of the JSON format.
    events: chrome::Importer<'a>,
    clocks: Clocks,
    tracks: Tracks,
    ftrace: ftrace::Ftrace,
    scratch: track_events::Scratch,
    /// Of the current packet, or of the compressed one around it.
    offset: u64,
}

impl Importer<'_> {
    fn problem(&mut self, kind: ProblemKind) {
        self.events.builder.problems.add(kind, self.offset);
    }

    fn usable(&mut self, ts: Option<i64>) -> Option<i64> {
        let ts = ts.filter(|&ts| is_in_range(ts));
        if ts.is_none() {
            self.problem(BAD_TIMESTAMP);
        }
        ts
    }

    fn read_packet(&mut self, packet: &Packet, sequence: &mut Sequence) {
        sequence.update(packet, &mut self.events.builder.run.strings);
        // An incremental clock moves with every packet that has a time.
        let ts = packet.timestamp.and_then(|ts| sequence.trace_time(ts, packet.clock, &self.clocks));
        let Some((kind, data)) = packet.data else { return };
        match kind {
            field::TRACK_EVENT if packet.needs_state() && sequence.is_lost => self.problem(LOST_STATE),
            field::TRACK_EVENT => self.read_track_event(data, ts, sequence),
            field::FTRACE_EVENTS => self.read_ftrace(data),
            field::SYS_STATS | field::PROCESS_STATS => {
                if let Some(ts) = self.usable(ts) {
                    self.read_statistics(kind, data, ts);
                }
            }
            field::SYSTEM_INFO => self.read_system_info(data),
            field::THREAD_DESCRIPTOR => self.tracks.describe_thread(data, self.events.builder),
            field::PROCESS_DESCRIPTOR => self.tracks.describe_process(data, self.events.builder),
            field::CLOCK_SNAPSHOT | field::TRACK_DESCRIPTOR | field::PROCESS_TREE => {}
            kind if field::HOUSEKEEPING.contains(&kind) => {}
            _ => {
                let example = || format!("The first is field {kind} of TracePacket.");
                self.events.builder.problems.add_many(UNREAD_PACKET, 1, Some(self.offset), example);
            }
        }
    }
}
