//! The `systemTraceEvents` of a Chrome trace: ftrace text as one JSON string, which may be most of the file.

use tracedrop_json::{Value, unescape};
use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;

use super::reader::TextReader;
use crate::window::Window;

const LONGEST_LINE: usize = 1 << 20;

const NOT_FTRACE: ProblemKind = ProblemKind {
    name: "system_trace_not_ftrace",
    message: "The embedded system trace is not ftrace text, and is not shown.",
};

#[derive(Default)]
pub struct SystemTrace {
    pub(super) reader: TextReader,
    /// Where it starts, unless it is missing or empty.
    offset: Option<u64>,
    /// The application's side of each clock sync.
    syncs: Vec<(String, i64)>,
}

impl SystemTrace {
    /// Reads the string that the window starts in, just after its opening quote. Returns whether it has an end.
    pub async fn read(&mut self, window: &mut Window<'_>, builder: &mut RunBuilder) -> bool {
        loop {
            let (used, has_ended) = self.read_lines(window.bytes(), window.offset(), builder);
            window.consume(used);
            if has_ended || !window.fill().await {
                return has_ended;
            }
        }
    }

    /// Returns how many bytes it used, and whether they end with the string's quote.
    fn read_lines(&mut self, bytes: &[u8], offset: u64, builder: &mut RunBuilder) -> (usize, bool) {
        let (mut start, mut at, mut has_escapes) = (0, 0, false);
        while let Some(found) = memchr::memchr3(b'\\', b'"', b'\n', &bytes[at..]) {
            let end = at + found;
            at = end + if bytes[end] == b'\\' { 2 } else { 1 };
            match bytes.get(end..at) {
                None => break,
                Some([b'\\', letter]) if *letter != b'n' && at - start < LONGEST_LINE => has_escapes = true,
                Some(mark) => {
                    let (raw, offset) = (&bytes[start..end], offset + start as u64);
                    let unescaped = has_escapes.then(|| unescape(raw));
                    self.offset = self.offset.or((!raw.is_empty()).then_some(offset));
                    self.reader.add_line(unescaped.as_ref().map_or(raw, |text| text.as_bytes()), offset, builder);
                    if mark == b"\"" {
                        return (at, true);
                    }
                    (start, has_escapes) = (at, false);
                }
            }
        }
        // No line is this long. Its last byte may be half an escape.
        (if bytes.len() - start > 2 * LONGEST_LINE { bytes.len() - 1 } else { start }, false)
    }

    /// A system trace that is not a string, as Windows' is not.
    pub fn skip(&mut self, offset: u64) {
        self.offset.get_or_insert(offset);
    }

    /// An event with the phase `c`. The kernel's marker was written between its `issue_ts` and `ts`.
    pub fn add_sync(&mut self, ts: i64, args: Value) {
        let issued = args.get("issue_ts").and_then(|issued| issued.scaled(3)).unwrap_or(ts);
        self.syncs.extend(args.get("sync_id").map(|id| (id.text().into_owned(), issued.midpoint(ts))));
    }

    pub fn finish(self, builder: &mut RunBuilder) {
        if self.reader.event_count == 0 {
            return self
                .offset
                .filter(|_| self.reader.tracer.is_none())
                .into_iter()
                .for_each(|at| builder.problems.add(NOT_FTRACE, at));
        }
        let markers = self.reader.finish(builder);
        let ours: rustc_hash::FxHashMap<_, _> = self.syncs.into_iter().collect();
        let by_id = markers.by_id.iter().find_map(|(id, kernel_ts)| ours.get(id)?.checked_sub(*kernel_ts));
        builder.kernel.clock_offset = by_id.or(markers.offset).unwrap_or(0);
        builder.kernel.keeps_names = true;
    }
}
