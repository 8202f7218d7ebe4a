//! Splits the stream of records, unpacks those that are compressed, and deals with the ones that are perf's own.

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
    pub records: &'a mut Records<'b>,
    /// Of the stream's start in the file.
    base: u64,
    order: Order,
    /// All compressed records form one zstd stream, and a record may start in one and end in the next.
    zstd: Option<Decoder<'static>>,
    unpacked: Vec<u8>,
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
    pub fn new(records: &'a mut Records<'b>, base: u64) -> Self {
        Self { records, base, order: Order::default(), zstd: None, unpacked: Vec::new() }
    }

    pub async fn read(mut self, mut window: Window<'_>, job: &Job<'_>) {
        let problem = loop {
            let (used, stop) = self.plain(window.bytes(), self.base + window.offset());
            window.consume(used);
            match stop {
                Stop::Framing(Framing::Incomplete) if window.fill().await => {}
                Stop::Framing(Framing::Incomplete) => break (!window.bytes().is_empty()).then_some(CUT_OFF),
                Stop::Framing(Framing::Damaged) => break Some(DAMAGED),
                Stop::Compressed => match self.compressed(window.bytes(), self.base + window.offset(), job).await {
                    Some(used) => window.consume(used),
                    None => break Some(DAMAGED),
                },
                Stop::TracingData(length) => {
                    let length = (length as usize).min(super::LARGEST_SECTION as usize);
                    while window.bytes().len() < length && window.fill().await {}
                    let section = window.bytes().get(..length);
                    if section
                        .and_then(|section| features::read(features::TRACING_DATA, section, self.records))
                        .is_none()
                    {
                        break Some(DAMAGED);
                    }
                    window.consume(length);
                }
                Stop::Appendix(mut left) => {
                    while left > 0 && (!window.bytes().is_empty() || window.fill().await) {
                        let part = left.min(window.bytes().len() as u64);
                        window.consume(part as usize);
                        left -= part;
                    }
                }
            }
        };
        self.end_round();
        job.breathe().await;
        self.end_round();
        let problems = &mut self.records.recording.builder.problems;
        // A file's header may have shown already that it is cut short.
        if let Some(problem) = problem.filter(|problem| problems.list().iter().all(|known| known.kind != problem.name))
        {
            problems.add(problem, self.base + window.offset());
        }
        window.report_damage(problems);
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
                    Some(ts @ 1..) => self.order.push(ts, offset, whole),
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

    /// Unpacks the record that leads `bytes`, and returns its size.
    async fn compressed(&mut self, bytes: &[u8], offset: u64, job: &Job<'_>) -> Option<usize> {
        let record = Record::starting(bytes).ok()?;
        let mut fields = Fields(record.body);
        let length = if record.kind == kind::COMPRESSED2 { fields.u64()? } else { record.body.len() as u64 };
        let mut packed = fields.bytes(length)?;
        let (mut zstd, mut unpacked) =
            (self.zstd.take().or_else(|| Decoder::new().ok())?, std::mem::take(&mut self.unpacked));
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
        (self.zstd, self.unpacked) = (Some(zstd), unpacked);
        Some(record.size())
    }
}
