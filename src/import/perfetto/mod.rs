//! Perfetto's protobuf traces: a list of packets, from writers that each keep their own sequence of state.
//!
//! The file is read twice. The first pass, in `survey`, gathers what may be described after it is used. Each machine in the trace
//! becomes a run. Field numbers are those of protos/perfetto/trace/trace_packet.proto and the files that it imports.

mod annotations;
mod births;
mod callstacks;
mod clocks;
mod ftrace;
mod generic;
mod gpu;
mod legacy;
mod names;
mod packets;
mod samples;
mod sequence;
mod survey;
mod system;
mod tasks;
mod tracepoints;
mod track_events;
mod tracks;
mod unread;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_base::Role;
use tracedrop_model::build::{RunBuilder, is_in_range};
use tracedrop_model::{ProblemKind, Problems, StrId};

use self::clocks::{BOOT_TIME, Clocks};
use self::packets::{Packet, field};
use self::sequence::Sequence;
use self::survey::Survey;
use self::unread::{Part, Unread};
use crate::chrome;
use crate::decoder::Decoder;
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::protobuf::{Fields, Wire, or_default};

pub const FORMAT: Format = Format {
    name: "perfetto",
    may_hide_commands: true,
    recognises,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder))),
};

const MOST_MACHINES: usize = 1024;

const LOST_STATE: ProblemKind = ProblemKind {
    name: "lost_packets",
    message: "Earlier packets of a writer were lost, and with them the names or times that an event refers to. It was skipped. Record with a larger buffer.",
};
const BAD_TIMESTAMP: ProblemKind =
    ProblemKind { name: "bad_timestamp", message: "A packet has no usable time. It was skipped." };
const UNTIED_CLOCK: ProblemKind = ProblemKind {
    name: "untied_clock",
    message: "No snapshot ties a packet's clock to the trace's. Its time is taken as it is, and may not line up with the others.",
};
const BUFFER_FULL: ProblemKind = ProblemKind {
    name: "buffer_overflow",
    message: "The tracer's buffer was full, so the oldest or the newest events are missing. Record with a larger size_kb.",
};
const TOO_MANY_MACHINES: ProblemKind = ProblemKind {
    name: "too_many_machines",
    message: "The trace has over 1,024 machines. The packets of the others were skipped.",
};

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

fn intern(text: Option<Wire>, builder: &mut RunBuilder) -> Option<StrId> {
    text.map(Wire::bytes).filter(|text| !text.is_empty()).map(|text| builder.run.strings.intern_bytes(text))
}

async fn read(input: Input, decoder: &mut Decoder<'_>) {
    let mut builders = read_machines(&input, decoder.job).await;
    for (&id, builder) in &mut builders {
        builder.run.name = match &builder.run.host {
            _ if id == 0 => input.file_name().to_owned(),
            Some(host) => format!("{host} · {}", input.file_name()),
            None => format!("Machine {id} · {}", input.file_name()),
        };
    }
    decoder.finish(input.source(Role::Events), builders.into_values()).await;
}

/// A builder for each machine, by its id. That of the machine that wrote the trace, 0, is always there.
async fn read_machines(input: &Input, job: &Job<'_>) -> BTreeMap<u64, RunBuilder> {
    let mut machines = BTreeMap::<u64, (RunBuilder, Survey)>::from([(0, Default::default())]);
    let mut buffers = Buffers::default();
    packets::for_each(input.unmetered_stream(), job, &mut Problems::default(), |packet, _| {
        if let Some((field::TRACE_STATS, statistics)) = packet.data {
            buffers.add(statistics);
        }
        if machines.len() < MOST_MACHINES || machines.contains_key(&packet.machine) {
            let (builder, survey) = machines.entry(packet.machine).or_default();
            survey.add(packet, builder);
        }
    })
    .await;

    let primary = machines.values().find_map(|(_, survey)| survey.snapshots.primary()).unwrap_or(BOOT_TIME);
    let importers = machines.iter_mut().map(|(&id, (builder, survey))| {
        (id, (Importer::new(builder, std::mem::take(survey), primary), FxHashMap::<u64, Sequence>::default()))
    });
    let mut importers: BTreeMap<_, _> = importers.collect();
    let (mut problems, mut skipped) = (Problems::default(), 0);
    packets::for_each(input.stream(job), job, &mut problems, |packet, offset| {
        let Some((importer, sequences)) = importers.get_mut(&packet.machine) else { return skipped += 1 };
        importer.offset = offset;
        importer.read_packet(packet, sequences.entry(packet.sequence).or_default());
    })
    .await;
    importers.into_values().for_each(|(importer, _)| importer.finish(buffers));

    if skipped > 0 {
        problems.add_many(TOO_MANY_MACHINES, skipped, None, String::new);
    }
    if buffers.lack_beginnings || buffers.lack_ends {
        problems.add(BUFFER_FULL, None);
    }
    machines.entry(0).or_default().0.problems.append(problems);
    machines.into_iter().map(|(id, (builder, _))| (id, builder)).collect()
}

/// What the tracer's buffers did when they were full: a ring buffer overwrites its oldest packets, and any other takes no more.
#[derive(Clone, Copy, Default)]
struct Buffers {
    lack_beginnings: bool,
    lack_ends: bool,
}

impl Buffers {
    /// A `TraceStats`.
    fn add(&mut self, statistics: Wire) {
        for buffer in statistics.repeated(1) {
            let [_, _, _, overwritten, .., discarded] =
                buffer.by_number::<19>().map(|count| or_default(count).unsigned());
            self.lack_beginnings |= overwritten > 0;
            self.lack_ends |= discarded > 0;
        }
    }
}

/// The second pass over one machine's packets.
struct Importer<'a> {
    /// Holds the builder, and reads the events that still have a phase of the JSON format.
    events: chrome::Importer<'a>,
    clocks: Clocks,
    tracks: tracks::Tracks,
    tasks: tasks::Tasks,
    callstacks: callstacks::Callstacks,
    gpu: gpu::Gpu,
    ftrace: ftrace::Ftrace,
    sampled: samples::Events,
    states: track_events::States,
    /// For a list of categories and one more, the longer list.
    joined_categories: FxHashMap<(StrId, StrId), StrId>,
    unread: Unread,
    scratch: track_events::Scratch,
    /// Of the current packet, or of the compressed one around it.
    offset: u64,
}

impl<'a> Importer<'a> {
    fn new(builder: &'a mut RunBuilder, survey: Survey, primary_clock: u64) -> Self {
        let Survey { snapshots, tracks, tasks, callstacks, gpu, births, system_calls } = survey;
        builder.clock_offset = snapshots.offset_to_host(primary_clock);
        let clocks = snapshots.into_clocks(primary_clock);
        births.apply(&clocks, builder);
        Self {
            events: chrome::Importer::new(builder),
            clocks,
            tracks,
            tasks,
            callstacks,
            gpu,
            ftrace: ftrace::Ftrace::new(system_calls),
            sampled: Default::default(),
            states: Default::default(),
            joined_categories: Default::default(),
            unread: Default::default(),
            scratch: Default::default(),
            offset: 0,
        }
    }

    fn finish(self, buffers: Buffers) {
        let builder = &mut *self.events.builder;
        builder.kernel.lacks_beginnings = buffers.lack_beginnings;
        self.ftrace.finish(buffers.lack_ends, builder);
        self.gpu.finish(builder);
        self.unread.report(&mut builder.problems);
        self.tasks.finish(|task| self.tracks.time_of(task), builder);
        self.tracks.name_tasks(&self.tasks, &mut builder.run);
        self.events.finish();
    }

    fn problem(&mut self, kind: ProblemKind) {
        self.events.builder.problems.add(kind, self.offset);
    }

    fn unread(&mut self, part: Part, number: u32) {
        self.unread.add(part, number, self.offset);
    }

    fn usable(&mut self, ts: Option<i64>) -> Option<i64> {
        let ts = ts.filter(|&ts| is_in_range(ts));
        if ts.is_none() {
            self.problem(BAD_TIMESTAMP);
        }
        ts
    }

    fn read_packet(&mut self, packet: &Packet, sequence: &mut Sequence) {
        sequence.update(packet, &self.clocks, &mut self.events.builder.run.strings);
        // An incremental clock moves with every packet that has a time.
        let ts = packet.timestamp.and_then(|ts| sequence.trace_time(ts, packet.clock, &self.clocks));
        let Some((kind, data)) = packet.data else { return };
        match kind {
            field::FTRACE_EVENTS => self.read_ftrace(packet, data, sequence),
            field::SYSTEM_INFO => self.read_system_info(data),
            field::CHROME_EVENTS => self.read_chrome_metadata(data),
            field::STREAMING_PROFILE => self.read_streaming_profile(data, sequence),
            field::TRACK_EVENT
            | field::GPU_RENDER_STAGE
            | field::GPU_COUNTERS
            | field::GPU_MEMORY
            | field::PERF_SAMPLE
            | field::STACK_SAMPLE
            | field::SYS_STATS
            | field::PROCESS_STATS => {
                if packet.needs_state() && sequence.is_lost {
                    return self.problem(LOST_STATE);
                }
                if ts.is_some() && sequence.is_adrift(packet, &self.clocks) {
                    self.problem(UNTIED_CLOCK);
                }
                self.read_timed(kind, data, ts, sequence);
            }
            field::TRACK_DESCRIPTOR => {
                ts.into_iter().for_each(|ts| self.tracks.date(data, ts, &self.tasks, self.events.builder))
            }
            // The first pass has read these.
            field::CLOCK_SNAPSHOT
            | field::REMOTE_CLOCK_SYNC
            | field::THREAD_DESCRIPTOR
            | field::PROCESS_DESCRIPTOR
            | field::PROCESS_TREE
            | field::MODULE_SYMBOLS
            | field::TRACE_STATS => {}
            kind if field::HOUSEKEEPING.contains(&kind) => {}
            _ => self.unread(Part::Packet, kind),
        }
    }

    /// The data of a packet that takes its time from the packet. Some kinds may lack one, or have one of their own.
    #[inline]
    fn read_timed(&mut self, kind: u32, data: Wire, ts: Option<i64>, sequence: &mut Sequence) {
        match kind {
            field::TRACK_EVENT => return self.read_track_event(data, ts, sequence),
            field::GPU_RENDER_STAGE => return self.read_render_stage(data, ts, sequence),
            field::GPU_COUNTERS if data.repeated(2).next().is_none() => return,
            _ => {}
        }
        let Some(ts) = self.usable(ts) else { return };
        match kind {
            field::GPU_COUNTERS => self.gpu.read_counters(data, ts, sequence, self.events.builder),
            // It gives the totals at the start, and has the fields of the tracepoint that gives the later ones.
            field::GPU_MEMORY => self.read_gpu_tracepoint(tracepoints::number::GPU_MEMORY, data, ts),
            field::PERF_SAMPLE => self.read_perf_sample(data, ts, sequence),
            field::STACK_SAMPLE => self.read_stack_sample(data, ts, sequence),
            _ => self.read_statistics(kind, data, ts),
        }
    }
}
