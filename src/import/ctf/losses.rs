//! Finds where events are missing, from the counters in the packets' contexts.
//!
//! This waits until every file is read, because one stream may be spread over many files (`--tracefile-size`) whose
//! names are reused in a circle (`--tracefile-count`), and over the folders of a rotated session.

use tracedrop_base::TimeRange;
use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;

const DROPPED: ProblemKind = ProblemKind {
    name: "lost_events",
    message: "The tracer dropped or overwrote events, which are missing from the timeline. Record with a larger buffer.",
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId {
    pub class: Option<u64>,
    /// Where packets do not tell their stream, each file is one.
    pub instance: Result<u64, usize>,
    pub cpu: Option<u16>,
}

pub struct Packet {
    pub stream: StreamId,
    pub has_switches: bool,
    /// The time that the packet covers, which reaches from the packet before to the one after.
    pub begin: Option<i64>,
    pub end: Option<i64>,
    /// Counts the stream's packets from 0, with those that were overwritten.
    pub number: Option<u64>,
    /// Counts the events that the stream has dropped since the session began.
    pub discarded: u64,
    pub first_event: Option<i64>,
    /// Not all of it, or of what follows it in its file, could be read.
    pub is_damaged: bool,
}

/// `is_lttng` says that a stream's first packet begins before any event of the trace unless earlier ones are missing.
/// That is the only sign of it before LTTng 2.8, whose packets have no numbers.
pub fn report(mut packets: Vec<Packet>, is_lttng: bool, builder: &mut RunBuilder) {
    packets.sort_by_key(|packet| (packet.stream, packet.begin, packet.number));
    let streams = || packets.chunk_by(|a, b| a.stream == b.stream);
    let window = builder.kernel.window().or(builder.run.range).unwrap_or_default();
    let starts_late = |first: &Packet| first.begin.is_none_or(|begin| begin > window.start);
    // A snapshot, or one chunk of a rotated session, is cut out of each CPU's stream at a slightly different time.
    let is_excerpt = streams().any(|stream| stream[0].number > Some(0));
    for stream in streams() {
        let mut losses = Losses { stream: &stream[0], pending: None, builder };
        let mut previous: Option<&Packet> = None;
        for packet in stream {
            let follows_gap = match previous {
                Some(previous) => {
                    packet.number.zip(previous.number).is_some_and(|(now, then)| now.wrapping_sub(then) > 1)
                }
                None => packet.number.map_or(is_lttng, |number| number > 0) && starts_late(packet),
            };
            if follows_gap {
                losses.add(0);
            }
            packet.first_event.into_iter().for_each(|ts| losses.mark(Some(ts)));
            // A tracer drops events while its buffer is full, and so after those of the packet that counts them. What
            // the first packet of an excerpt counts may lie anywhere before it.
            let before = previous.map_or(if packet.number > Some(0) { packet.discarded } else { 0 }, |p| p.discarded);
            if packet.discarded != before {
                losses.add(packet.discarded.saturating_sub(before));
            }
            if packet.is_damaged && packet.has_switches {
                losses.add(0);
            }
            previous = Some(packet);
        }
        if is_excerpt && previous.is_some_and(|last| ends_early(last, window)) {
            losses.add(0);
        }
        losses.mark(None);
    }
}

/// A packet that `lttng-crash` recovered has an end of 0, which is no sign of anything.
fn ends_early(last: &Packet, window: TimeRange) -> bool {
    last.has_switches && last.end >= last.begin && last.end.is_some_and(|end| end < window.end)
}

struct Losses<'a> {
    /// Any packet of it.
    stream: &'a Packet,
    /// Events are missing before the stream's next; 0 if it is not known how many.
    pending: Option<u64>,
    builder: &'a mut RunBuilder,
}

impl Losses<'_> {
    fn add(&mut self, count: u64) {
        self.pending = Some(self.pending.unwrap_or(0).saturating_add(count));
    }

    /// `next_event` is `None` at the stream's end. Only a stream with context switches makes a CPU's time unknown.
    fn mark(&mut self, next_event: Option<i64>) {
        let Some(count) = self.pending.take() else { return };
        let cpu = self.stream.stream.cpu;
        match next_event {
            _ if !self.stream.has_switches => self.builder.problems.add_many(DROPPED, count.max(1), None, String::new),
            Some(ts) => self.builder.kernel.lose(cpu, ts, count),
            None => self.builder.kernel.lose_end(cpu, count),
        }
    }
}
