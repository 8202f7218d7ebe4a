//! Splits the stream of records, unpacks those that are compressed, and deals with the ones that are perf's own.

use std::ops::ControlFlow::{self, Break};

use tracedrop_model::ProblemKind;
use zstd::stream::raw::{Decoder, Operation};

use super::attribute::Attribute;
use super::features;
use super::fields::{Fields, Framing, Record, Words, kind};
use super::order::Order;
use super::records::{MALFORMED_RECORD, Records};
use crate::job::Job;
use crate::window::Window;

pub const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "The recording was cut short, perhaps because perf was killed. What came before is loaded, without build ids.",
};
const DAMAGED: ProblemKind = ProblemKind {
    name: "damaged_record",
    message: "A record is damaged, so those after it cannot be found. What came before is loaded.",
};

const UNPACKED_AT_ONCE: usize = 256 << 10;

pub struct Stream<'a, 'b> {
    records: &'a mut Records<'b>,
    order: Order,
    /// The time of the last record that had one.
    latest: i64,
}

/// One file's records. `perf record --threads` writes a file for each of its own threads.
pub struct Part<'a> {
    window: Window<'a>,
    /// Of the window's start in the file.
    base: u64,
    /// All compressed records form one zstd stream, and a record may start in one and end in the next.
    zstd: Option<Decoder<'static>>,
    unpacked: Vec<u8>,
    /// The time that it has been read up to.
    reached: i64,
}

impl<'a> Part<'a> {
    pub fn new(window: Window<'a>, base: u64) -> Self {
        Self { window, base, zstd: None, unpacked: Vec::new(), reached: 0 }
    }

    fn offset(&self) -> u64 {
        self.base + self.window.offset()
    }
}

/// Why a run of plain records ended.
enum Stop {
    Framing(Framing),
    Compressed,
    /// The last record is followed by so many bytes that are not part of it.
    Appendix(u64),
    /// As an appendix, with the description of a pipe's tracepoints.
    TracingData(u32),
}

impl<'a, 'b> Stream<'a, 'b> {
    pub fn new(records: &'a mut Records<'b>) -> Self {
        Self { records, order: Order::default(), latest: 0 }
    }

    pub async fn read(mut self, mut parts: Vec<Part<'_>>, job: &Job<'_>) {
        // Reading on in the part that is furthest behind keeps the records nearly in order.
        while let Some((index, part)) = parts.iter_mut().enumerate().min_by_key(|(_, part)| part.reached) {
            self.latest = part.reached;
            let ControlFlow::Break(problem) = self.read_some(part, job).await else {
                part.reached = self.latest;
                continue;
            };
            let problems = &mut self.records.recording.builder.problems;
            // A file's header may have shown already that it is cut short.
            if let Some(problem) =
                problem.filter(|problem| problems.list().iter().all(|known| known.kind != problem.name))
            {
                problems.add(problem, part.offset());
            }
            parts.remove(index).window.report_damage(problems);
        }
        self.end_round();
        job.breathe().await;
        self.end_round();
        self.records.release_all();
    }

    /// Breaks at the part's end, with the problem that caused it if there is one.
    async fn read_some(&mut self, part: &mut Part<'_>, job: &Job<'_>) -> ControlFlow<Option<ProblemKind>> {
        let (used, stop) = self.plain(part.window.bytes(), part.offset());
        let window = &mut part.window;
        window.consume(used);
        match stop {
            Stop::Framing(Framing::Incomplete) if window.fill().await => {}
            Stop::Framing(Framing::Incomplete) => return Break((!window.bytes().is_empty()).then_some(CUT_OFF)),
            Stop::Framing(Framing::Damaged) => return Break(Some(DAMAGED)),
            Stop::Compressed => match self.compressed(part, job).await {
                Some(used) => part.window.consume(used),
                None => return Break(Some(DAMAGED)),
            },
            Stop::TracingData(length) => {
                let length = (length as usize).min(super::LARGEST_SECTION as usize);
                while window.bytes().len() < length && window.fill().await {}
                let section = window.bytes().get(..length);
                if section.and_then(|section| features::read(features::TRACING_DATA, section, self.records)).is_none() {
                    return Break(Some(DAMAGED));
                }
                window.consume(length);
            }
            Stop::Appendix(mut left) => {
                while left > 0 && (!window.bytes().is_empty() || window.fill().await) {
                    let length = left.min(window.bytes().len() as u64);
                    window.consume(length as usize);
                    left -= length;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn end_round(&mut self) {
        self.order.end_round(|record, offset| self.records.add(record, offset));
    }

    /// Takes the whole records that lead `bytes`, and returns how many bytes they had.
    fn plain(&mut self, bytes: &[u8], offset: u64) -> (usize, Stop) {
        let mut used = 0;
        loop {
            let record = match Record::starting(&bytes[used..]) {
                Ok(Record { kind: kind::COMPRESSED | kind::COMPRESSED2, .. }) => return (used, Stop::Compressed),
                Ok(record) => record,
                Err(framing) => return (used, Stop::Framing(framing)),
            };
            let (whole, offset) = (&bytes[used..][..record.size()], offset + used as u64);
            used += whole.len();
            match record.kind {
                ..kind::ATTR => match self.records.time_of(record) {
                    Some(ts @ 1..) => {
                        self.order.push(ts, offset, whole);
                        self.latest = ts;
                    }
                    _ => self.records.add(record, offset),
                },
                kind::FINISHED_ROUND => self.end_round(),
                kind::TRACING_DATA => return (used, Stop::TracingData(Fields(record.body).u32().unwrap_or(0))),
                kind::AUXTRACE => return (used, Stop::Appendix(Fields(record.body).u64().unwrap_or(0))),
                _ if self.description(record).is_none() => {
                    self.records.recording.builder.problems.add(MALFORMED_RECORD, offset)
                }
                _ => {}
            }
            if self.order.is_full() {
                self.end_round();
            }
        }
    }

    /// A pipe has as records what a file has in its header.
    #[cold]
    fn description(&mut self, record: Record) -> Option<()> {
        const UPDATE_NAME: u64 = 2;
        let mut fields = Fields(record.body);
        match record.kind {
            kind::ATTR => {
                let (attribute, ids) = Attribute::parse(record.body)?;
                self.records.add_event(attribute, Words(ids.0.as_chunks().0).iter());
            }
            kind::BUILD_ID => features::build_id(record, self.records)?,
            kind::FEATURE => features::read(fields.u64()?, fields.0, self.records)?,
            kind::EVENT_UPDATE if fields.u64()? == UPDATE_NAME => {
                let event = self.records.event_with_id(fields.u64()?)?;
                event.name = Some(String::from_utf8_lossy(fields.name()).into());
            }
            _ => {}
        }
        Some(())
    }

    /// Unpacks the record that the part is at, and returns its size.
    async fn compressed(&mut self, part: &mut Part<'_>, job: &Job<'_>) -> Option<usize> {
        let (record, offset) = (Record::starting(part.window.bytes()).ok()?, part.offset());
        let mut fields = Fields(record.body);
        let length = if record.kind == kind::COMPRESSED2 { fields.u64()? } else { record.body.len() as u64 };
        let mut packed = fields.bytes(length)?;
        let (mut zstd, mut unpacked) =
            (part.zstd.take().or_else(|| Decoder::new().ok())?, std::mem::take(&mut part.unpacked));
        loop {
            let kept = unpacked.len();
            unpacked.resize(kept + UNPACKED_AT_ONCE, 0);
            let status = zstd.run_on_buffers(packed, &mut unpacked[kept..]).ok()?;
            unpacked.truncate(kept + status.bytes_written);
            packed = &packed[status.bytes_read..];
            let (used, Stop::Framing(Framing::Incomplete)) = self.plain(&unpacked, offset) else { return None };
            unpacked.drain(..used);
            if packed.is_empty() && status.bytes_written < UNPACKED_AT_ONCE {
                break;
            }
            job.breathe().await;
        }
        (part.zstd, part.unpacked) = (Some(zstd), unpacked);
        Some(record.size())
    }
}
