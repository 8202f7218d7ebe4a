//! trace-cmd's `trace.dat`: a description of the events, and then each CPU's ring-buffer pages.

mod guest_clock;
mod header;
mod page;

use std::cell::LazyCell;
use std::io::Read;

use tracedrop_model::build::kernel::UNKNOWN_ID;
use tracedrop_model::build::{RunBuilder, is_in_range};
use tracedrop_model::{Bytes, ProblemKind};
use tracedrop_symbols::Kallsyms;

use self::header::{CpuData, FileHeader};
use self::page::Page;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::Input;
use crate::job::Job;
use crate::kernel::{Header, Symbols, TRACING_MAGIC, Tracepoints};

pub const FORMAT: Format = Format {
    name: "trace-dat",
    may_hide_commands: false,
    recognises: |head| head.starts_with(TRACING_MAGIC),
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const CUT_OFF: ProblemKind = ProblemKind {
    name: "cut_off",
    message: "A CPU's events are cut off or damaged. What came before is loaded, and the rest of its time is unknown.",
};
const DAMAGED_EVENT: ProblemKind = ProblemKind {
    name: "malformed_event",
    message: "An event is damaged, or of a kind that the file does not describe. It was skipped.",
};

/// Above any text's.
const RICHNESS: u32 = 100;
/// Pages are read so many bytes at a time, since each read is costly in a browser.
const BATCH_BYTES: u64 = 4 << 20;

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let content = input.seekable(job, &mut builder.problems).await?;
    let header = FileHeader::read(&content, builder).await?;
    if header.cpus.iter().all(|cpu| cpu.size == 0) {
        return Err(Error::Unreadable("it holds no events; record some, as with `trace-cmd record -e sched`".into()));
    }
    // Few recordings need the symbols, of which there are 100,000.
    let kallsyms = LazyCell::new(|| Kallsyms::parse(&header.tracing.kallsyms));
    let symbols = |address| kallsyms.function_at(address).map(|(name, _)| name.to_owned());
    let mut file = File { header: &header, symbols: &symbols, tracepoints: Tracepoints::default(), builder };
    let mut lost_at_ends = header.dropped.clone();
    for cpu in &header.cpus {
        if let Err(offset) = file.read_cpu(cpu, &content, job).await {
            file.builder.problems.add(CUT_OFF, offset);
            file.tracepoints.lose(cpu.number, 0);
        }
        // It must not be taken for a loss before the events of the same CPU in the next instance.
        lost_at_ends.extend(file.tracepoints.take_loss(cpu.number).map(|count| (cpu.number, count)));
    }
    lost_at_ends.into_iter().for_each(|(cpu, count)| file.tracepoints.lose(cpu, count));
    file.builder.run.encoding = file.tracepoints.encoding(RICHNESS);
    file.tracepoints.finish(file.builder);
    Ok(())
}

struct File<'a> {
    header: &'a FileHeader,
    symbols: Symbols<'a>,
    tracepoints: Tracepoints,
    builder: &'a mut RunBuilder,
}

impl File<'_> {
    /// The error is the offset from which nothing could be read.
    async fn read_cpu(&mut self, cpu: &CpuData, content: &Bytes, job: &Job<'_>) -> std::result::Result<(), u64> {
        let mut cursor = self.header.cursor_at(content, cpu.offset);
        let mut offset = cpu.offset;
        if cpu.size > 0 && cpu.is_compressed {
            for _ in 0..cursor.number(4).map_err(|_| offset)? {
                let (pages, stored) = self.header.decompress(&mut cursor).await.map_err(|_| offset)?;
                self.read_pages(&pages, cpu, |_| offset);
                offset += stored;
                job.advance(stored).await;
            }
            return Ok(());
        }
        let batch = (BATCH_BYTES / cpu.page_size).max(1) * cpu.page_size;
        let mut pages = Vec::new();
        while offset - cpu.offset < cpu.size {
            pages.clear();
            let wanted = batch.min(cpu.size - (offset - cpu.offset));
            let length = cursor.reader.by_ref().take(wanted).read_to_end(&mut pages).map_err(|_| offset)? as u64;
            self.read_pages(&pages, cpu, |within| offset + within);
            offset += length;
            if length < wanted {
                return Err(offset);
            }
            job.advance(length).await;
        }
        Ok(())
    }

    fn read_pages(&mut self, pages: &[u8], cpu: &CpuData, offset_of: impl Fn(u64) -> u64) {
        let (file, symbols, Self { tracepoints, builder, .. }) = (self.header, self.symbols, self);
        for (number, bytes) in (0..).zip(pages.chunks(cpu.page_size as usize)) {
            let offset = offset_of(number * cpu.page_size);
            let Some(mut page) = Page::new(bytes, &file.tracing) else {
                builder.problems.add(DAMAGED_EVENT, offset);
                tracepoints.lose(cpu.number, 0);
                continue;
            };
            page.lost.into_iter().for_each(|count| tracepoints.lose(cpu.number, count));
            for (clock, bytes) in page.by_ref() {
                let ts = file.nanoseconds(cpu.number, clock).filter(|&ts| is_in_range(ts));
                let Some((ts, record)) = ts.zip(file.tracing.record(bytes, symbols)) else {
                    builder.problems.add(DAMAGED_EVENT, offset);
                    continue;
                };
                let tid = record.tid().unwrap_or(UNKNOWN_ID);
                let header = Header { ts, cpu: Some(cpu.number), tid, pid: UNKNOWN_ID, in_interrupt: false, offset };
                record.add_to(tracepoints, header, None, builder);
            }
            if !page.is_used_up() {
                builder.problems.add(DAMAGED_EVENT, offset);
                tracepoints.lose(cpu.number, 0);
            }
        }
    }
}
