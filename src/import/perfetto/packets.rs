//! Splits the stream into packets, those inside compressed packets too.

use async_compression::futures::bufread::{ZlibDecoder, ZstdDecoder};
use futures_lite::AsyncReadExt;
use tracedrop_model::{ProblemKind, Problems, Stream};

use crate::job::Job;
use crate::protobuf::{Fields, Wire};
use crate::window::Window;

/// The fields of `TracePacket` that hold its data.
pub mod field {
    pub const FTRACE_EVENTS: u32 = 1;
    pub const PROCESS_TREE: u32 = 2;
    pub const CHROME_EVENTS: u32 = 5;
    pub const CLOCK_SNAPSHOT: u32 = 6;
    pub const SYS_STATS: u32 = 7;
    pub const PROCESS_STATS: u32 = 9;
    pub const TRACK_EVENT: u32 = 11;
    pub const TRACE_STATS: u32 = 35;
    pub const PROCESS_DESCRIPTOR: u32 = 43;
    pub const THREAD_DESCRIPTOR: u32 = 44;
    pub const SYSTEM_INFO: u32 = 45;
    pub const DEFLATED_PACKETS: u32 = 50;
    pub const GPU_COUNTERS: u32 = 52;
    pub const GPU_RENDER_STAGE: u32 = 53;
    pub const STREAMING_PROFILE: u32 = 54;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const MODULE_SYMBOLS: u32 = 61;
    pub const PERF_SAMPLE: u32 = 66;
    pub const GPU_MEMORY: u32 = 71;
    pub const REMOTE_CLOCK_SYNC: u32 = 107;
    pub const ZSTD_PACKETS: u32 = 133;
    pub const STACK_SAMPLE: u32 = 135;
    /// The tracer's configuration and markers, and inventories of the system. None of them is an event.
    pub const HOUSEKEEPING: [u32; 18] = [33, 34, 36, 47, 48, 51, 67, 69, 72, 89, 90, 123, 124, 126, 127, 128, 130, 134];
}

const LONGEST_PACKET: usize = 256 << 20;

const DAMAGED: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The list of packets is damaged or cut off. The packets before that are loaded.",
};

#[derive(Default)]
pub struct Packet<'a> {
    pub timestamp: Option<u64>,
    pub clock: Option<u64>,
    pub sequence: u64,
    /// 0 is the machine that wrote the trace.
    pub machine: u64,
    /// The kernel's id of the process that wrote the packet.
    pub writer: Option<i64>,
    pub interned: Option<Wire<'a>>,
    pub defaults: Option<Wire<'a>>,
    pub follows_loss: bool,
    flags: u64,
    /// With its field number.
    pub data: Option<(u32, Wire<'a>)>,
}

impl<'a> Packet<'a> {
    #[inline]
    fn new(packet: Wire<'a>) -> Self {
        let mut read = Self::default();
        for (number, value) in packet.fields() {
            match (number, value) {
                (8, _) => read.timestamp = Some(value.unsigned()),
                (58, _) => read.clock = Some(value.unsigned()).filter(|&clock| clock != 0),
                (10, _) => read.sequence = value.unsigned(),
                (98, _) => read.machine = value.unsigned(),
                (79, _) => read.writer = Some(value.signed()),
                (12, _) => read.interned = Some(value),
                (59, _) => read.defaults = Some(value),
                (42, _) => read.follows_loss = value.unsigned() != 0,
                (13, _) => read.flags |= value.unsigned(),
                (41, _) => read.flags |= u64::from(value.unsigned() != 0),
                (_, Wire::Bytes(_)) => read.data = Some((number, value)),
                _ => {}
            }
        }
        read
    }

    pub fn clears_state(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn needs_state(&self) -> bool {
        self.flags & 2 != 0
    }
}

/// Calls `visit` with each packet and its offset.
pub async fn for_each(stream: Stream, job: &Job<'_>, problems: &mut Problems, mut visit: impl FnMut(&Packet, u64)) {
    let mut window = Window::new(stream, job);
    let mut unpacked = Vec::new();
    while window.bytes().len() < LONGEST_PACKET && matches!(window.bytes(), [] | [b'\n', ..]) && window.fill().await {
        let mut packets = Fields::new(window.bytes());
        let mut used = 0;
        while let Some((1, packet)) = packets.next() {
            let offset = window.offset() + used as u64;
            let packet = Packet::new(packet);
            used = window.bytes().len() - packets.rest().len();
            let Some((kind @ (field::DEFLATED_PACKETS | field::ZSTD_PACKETS), Wire::Bytes(packed))) = packet.data
            else {
                visit(&packet, offset);
                continue;
            };
            unpacked.clear();
            let limit = LONGEST_PACKET as u64;
            let outcome = match kind {
                field::DEFLATED_PACKETS => ZlibDecoder::new(packed).take(limit).read_to_end(&mut unpacked).await,
                _ => ZstdDecoder::new(packed).take(limit).read_to_end(&mut unpacked).await,
            };
            let mut inner = Fields::new(&unpacked);
            inner.by_ref().for_each(|(_, packet)| visit(&Packet::new(packet), offset));
            if outcome.is_err() || !inner.rest().is_empty() {
                problems.add(DAMAGED, offset);
            }
            job.breathe().await;
        }
        window.consume(used);
    }
    if !window.bytes().is_empty() {
        problems.add(DAMAGED, window.offset());
    }
    window.report_damage(problems);
}
