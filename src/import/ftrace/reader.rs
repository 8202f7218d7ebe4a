//! The lines of an ftrace text: events, stacks, marks of loss, and the header.

use tracedrop_model::ProblemKind;
use tracedrop_model::build::RunBuilder;

use super::line::{self, EventLine};
use crate::kernel::{ClockSyncs, Kind, Tracepoints, cpu_number, integer, note, warn_of_counter_clock};

const MALFORMED_LINE: ProblemKind =
    ProblemKind { name: "malformed_line", message: "A line is no ftrace event. It was skipped." };

#[derive(Default)]
pub struct TextReader {
    pub event_count: u64,
    /// The `# tracer:` line's.
    pub tracer: Option<String>,
    tracepoints: Tracepoints,
    /// Of the latest event, which stack frames belong to.
    latest_cpu: Option<u16>,
    latest_named_tid: i32,
    has_counter_clock: bool,
    has_nanoseconds: bool,
    has_pids: bool,
}

impl TextReader {
    #[inline]
    pub fn add_line(&mut self, text: &[u8], offset: u64, builder: &mut RunBuilder) {
        match line::parse(text, offset) {
            Some(line) => self.add_event(line, builder),
            None => self.add_other_line(text.trim_ascii(), offset, builder),
        }
    }

    #[inline]
    fn add_event(&mut self, line: EventLine, builder: &mut RunBuilder) {
        let EventLine { header, name, has_counter_clock, body } = line;
        self.event_count += 1;
        self.latest_cpu = header.cpu;
        self.has_nanoseconds |= header.ts % 1000 != 0;
        self.has_pids |= header.pid > 0;
        if has_counter_clock && !std::mem::replace(&mut self.has_counter_clock, true) {
            warn_of_counter_clock(Some(header.offset), builder);
        }
        let (event, payload) = line::split_body(body);
        let event = self.tracepoints.event(event, builder);
        // A switch names its threads itself.
        if self.tracepoints.kind(event) != Kind::Switch && header.tid != self.latest_named_tid {
            self.latest_named_tid = header.tid;
            let (names, strings) = (&mut builder.kernel.fallback_names, &mut builder.run.strings);
            if !names.contains_key(&header.tid) && !name.ends_with(b">") {
                names.insert(header.tid, strings.intern_bytes(without_instance(name).trim_ascii_start()));
            }
        }
        self.tracepoints.add_text(header, event, payload, None, builder);
    }

    #[inline(never)]
    fn add_other_line(&mut self, text: &[u8], offset: u64, builder: &mut RunBuilder) {
        let text = String::from_utf8_lossy(text);
        // `trace-cmd report` may put the name of an instance first.
        let loss = text.rfind("CPU:").map(|start| &text[start..]).filter(|rest| rest.contains("EVENTS"));
        let text = loss.unwrap_or(&text);
        let mut numbers =
            text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|word| integer(word.as_bytes()));
        if let Some(frame) = text.strip_prefix("=>") {
            let function = frame.trim_start().split([' ', '+']).next().unwrap_or_default();
            self.tracepoints.add_frame(self.latest_cpu, function.trim_matches(['<', '>']), builder);
        } else if loss.is_some() || text.ends_with("buffer started ####") {
            if let Some(cpu) = numbers.next().and_then(cpu_number) {
                self.tracepoints.lose(cpu, numbers.next().unwrap_or(0) as u64);
            }
        } else if let Some(tracer) = text.strip_prefix("# tracer:") {
            self.tracer = Some(tracer.trim().to_owned());
        } else if text.starts_with("# entries-in-buffer/entries-written:") {
            if let (Some(kept), Some(written)) = (numbers.next(), numbers.next()) {
                builder.kernel.overwritten = builder.kernel.overwritten.saturating_add((written - kept).max(0) as u64);
                // The kernel marks where each CPU's buffer starts only while its `annotate` option is on.
                builder.kernel.lacks_beginnings |= written > kept;
            }
            numbers.next().into_iter().for_each(|cpus| note("CPUs online", &cpus.to_string(), builder));
        } else if self.event_count > 0 && !text.is_empty() && !text.starts_with('#') {
            // Tools put all sorts above the events.
            builder.problems.add(MALFORMED_LINE, offset);
        }
    }

    /// A line of the output of `ps` that systrace adds to its page, after a header `USER PID TID CMD`.
    pub fn add_listed_thread(text: &[u8], builder: &mut RunBuilder) -> Option<()> {
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).skip(1);
        let mut id = || i32::try_from(integer(words.next()?)?).ok();
        let (pid, tid) = (id()?, id()?);
        builder.kernel.fallback_pids.insert(tid, pid);
        let name = builder.run.strings.intern_bytes(&words.collect::<Vec<_>>().join(&b' '));
        builder.kernel.fallback_names.insert(tid, name);
        Some(())
    }

    /// Of a run that has nothing but this text.
    pub fn finish_run(self, builder: &mut RunBuilder) {
        builder.run.encoding =
            self.tracepoints.encoding(2 * u32::from(self.has_nanoseconds) + u32::from(self.has_pids));
        self.finish(builder);
    }

    pub fn finish(self, builder: &mut RunBuilder) -> ClockSyncs {
        self.tracepoints.finish(builder)
    }
}

/// A thread's name is padded to 16 columns. When a recording has instances, `trace-cmd report` puts `INSTANCE: ` before it.
fn without_instance(name: &[u8]) -> &[u8] {
    let (before, padded) = name.split_at(name.len().saturating_sub(16));
    if before.ends_with(b": ") { padded } else { name }
}
