//! The files in a saved page: for each a line with its name, and one with the base64 of its compressed content.

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_lite::AsyncReadExt;
use tracedrop_base::{RunKey, format};
use tracedrop_json::quote_into;
use tracedrop_model::{Attachment, Content, Pace, Source};
use tracedrop_protocol::share::{FileKind, MOST_SAVED_BYTES, SavableFile, cropped_name};
use tracedrop_symbols::{saved_frames, write_unwind_tables};
use tracedrop_trace::Trace;

use super::chrome_json::{self, Crop};

const STEP_BYTES: usize = 256 << 10;
/// Several times quicker than the usual level, for files a little larger.
const GZIP_LEVEL: u32 = 2;

/// What is open, and then its baseline.
fn sides(trace: &Trace) -> impl Iterator<Item = (&Trace, bool)> {
    [(trace, false)].into_iter().chain(trace.baseline.as_deref().map(|baseline| (baseline, true)))
}

fn savable(trace: &Trace) -> impl Iterator<Item = (&Source, &Content, FileKind)> {
    trace.sources.iter().filter(|source| source.role.refusal().is_none()).filter_map(|source| {
        let kind = match source.attachment {
            Some(Attachment::Binary { .. } | Attachment::KernelSymbols(_) | Attachment::JitSymbols(_)) => {
                FileKind::Binary
            }
            Some(Attachment::Text(_)) => FileKind::SourceCode,
            // These are written afresh, with what has been resolved since.
            Some(Attachment::SavedFrames(_)) => return None,
            Some(
                Attachment::StackCopies(_)
                | Attachment::Names(_)
                | Attachment::UnwindTables { .. }
                | Attachment::Setting { .. },
            )
            | None => FileKind::Recording,
        };
        Some((source, source.content.as_ref()?, kind))
    })
}

/// The files that a saved page can hold.
pub fn savable_files(trace: &Trace) -> Vec<SavableFile> {
    let files = sides(trace).flat_map(|(trace, is_baseline)| {
        savable(trace).map(move |(Source { name, bytes, .. }, _, kind)| SavableFile {
            name: name.clone(),
            bytes: *bytes,
            kind,
            is_baseline,
        })
    });
    files.collect()
}

struct Lines<'a> {
    output: &'a mut dyn Write,
    room: u64,
    is_baseline: bool,
    /// The runs that are to stay closed in the next file, which is saved for its other runs.
    closed_runs: Vec<RunKey>,
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let too_large = || {
            let most = format::bytes(MOST_SAVED_BYTES);
            io::Error::other(format!(
                "compressed, the data is over {most}. Select a part on the timeline, and crop to it"
            ))
        };
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        self.output.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl<'a> Lines<'a> {
    fn new(output: &'a mut dyn Write) -> Self {
        Self { output, room: MOST_SAVED_BYTES / 3 * 4, is_baseline: false, closed_runs: Vec::new() }
    }

    async fn add(
        &mut self,
        name: &str,
        compresses: bool,
        write: impl AsyncFnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut quoted = String::new();
        quote_into(&mut quoted, name);
        let side = if self.is_baseline { r#","baseline":true"# } else { "" };
        let closed: Vec<_> = self.closed_runs.drain(..).map(|key| format!(r#""{key}""#)).collect();
        let closed =
            if closed.is_empty() { String::new() } else { format!(r#","closed_runs":[{}]"#, closed.join(",")) };
        writeln!(self, r#"{{"name":{}{side}{closed}}}"#, quoted.replace('<', "\\u003c"))?;
        let mut base64 = EncoderWriter::new(self, &BASE64_STANDARD);
        if compresses {
            let mut gzip = GzEncoder::new(&mut base64, Compression::new(GZIP_LEVEL));
            write(&mut gzip).await?;
            gzip.finish()?;
        } else {
            write(&mut base64).await?;
        }
        writeln!(base64.finish()?)
    }
}

async fn copy(content: &Content, output: &mut dyn Write, report: impl Fn(u64), pace: &Pace) -> io::Result<()> {
    let mut stream = if content.is_compressed() { content.stored.stream() } else { content.stream() };
    let (mut piece, mut done) = (vec![0; STEP_BYTES], 0);
    while let length @ 1.. = stream.read(&mut piece).await? {
        output.write_all(&piece[..length])?;
        done += length as u64;
        report(done.min(content.stored.size()));
        pace.breathe().await;
    }
    Ok(())
}

pub async fn write_whole(trace: &Trace, kinds: &[FileKind], output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let mut lines = Lines::new(output);
    for (trace, is_baseline) in sides(trace) {
        lines.is_baseline = is_baseline;
        write_side(trace, kinds, &mut lines, pace).await?;
    }
    Ok(())
}

async fn write_side(trace: &Trace, kinds: &[FileKind], lines: &mut Lines<'_>, pace: &Pace) -> io::Result<()> {
    let unwinds = trace.sources.iter().any(|source| matches!(source.attachment, Some(Attachment::StackCopies(_))));
    let (total, mut before) = (savable(trace).map(|(source, ..)| source.bytes).sum(), 0);
    for (source, content, kind) in savable(trace) {
        let name = &source.name;
        pace.set_activity(format!("Packing {}", source.file_name()));
        let outcome = if kinds.contains(&kind) {
            let is_closed = |key: &RunKey| trace.runs().iter().all(|run| run.key.known() != Some(*key));
            lines.closed_runs = source.closed_runs.iter().copied().filter(is_closed).collect();
            let report = |done| pace.set_done(before + done, total);
            lines.add(name, !content.is_compressed(), async |output| copy(content, output, report, pace).await).await
        } else if let Some(Attachment::Binary { content, .. }) = source.attachment.as_ref().filter(|_| unwinds) {
            lines.add(name, true, async |output| write_unwind_tables(content, output)).await
        } else {
            Ok(())
        };
        outcome.map_err(|error| io::Error::other(format!("at {name}, {error}")))?;
        before += source.bytes;
    }
    for run in trace.runs() {
        if let Some(json) = saved_frames(run, &trace.sources) {
            let name = format!("{}.frames.json", run.name);
            lines.add(&name, true, async |output| output.write_all(json.as_bytes())).await?;
        }
    }
    Ok(())
}

pub async fn write_crops(crops: &[Crop<'_>], output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    let mut lines = Lines::new(output);
    for crop in crops.chunks(1) {
        let name = cropped_name(&crop[0].run.name);
        lines.add(&name, true, async |output| chrome_json::write(crop, output, pace).await).await?;
    }
    Ok(())
}
