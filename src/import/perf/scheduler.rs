//! The tracepoints of a perf recording that tell about scheduling. They are samples as well.

use tracedrop_base::TimeRange;
use tracedrop_model::StackId;
use tracedrop_model::build::RunBuilder;

use super::recording::Context;
use crate::kernel::{EventIx, Header, Kind, Tracepoints, TracingData};

const SYSTEMS: [&[u8]; 3] = [b"sched:", b"irq:", b"power:"];
/// perf's text leaves out the flag that says so, but the stack of a wake inside an interrupt has one of these.
const INTERRUPT_ENTRIES: [&str; 7] = [
    "asm_sysvec_",
    "asm_common_interrupt",
    "__do_softirq",
    "handle_softirqs",
    "gic_handle_irq",
    "do_IRQ",
    "apic_timer_interrupt",
];

#[derive(Default)]
pub struct SchedulerEvents {
    pub has_switches: bool,
    /// What a `perf.data` says of its tracepoints' fields.
    pub tracing: Option<TracingData>,
    tracepoints: Tracepoints,
    /// Of all samples.
    window: Option<TimeRange>,
}

fn own_name(event: &[u8]) -> Option<&[u8]> {
    SYSTEMS.iter().find_map(|system| event.strip_prefix(*system))?.split(|&byte| byte == b':').next()
}

fn header(at: Context, offset: u64) -> Option<Header> {
    Some(Header { ts: at.ts?, cpu: at.cpu, tid: at.tid, pid: at.pid, in_interrupt: false, offset })
}

impl SchedulerEvents {
    #[inline]
    pub fn notice(&mut self, ts: i64) {
        let moment = TimeRange::new(ts, ts);
        self.window = Some(self.window.map_or(moment, |window| window.union(moment)));
    }

    /// `name` is with its system, as in `sched:sched_switch`. `None` for an event of another kind.
    pub fn event(&mut self, name: &[u8], builder: &mut RunBuilder) -> Option<EventIx> {
        let event = self.tracepoints.event(own_name(name)?, builder);
        self.has_switches |= self.tracepoints.kind(event) == Kind::Switch;
        Some(event)
    }

    pub fn add_text(
        &mut self,
        event: EventIx,
        at: Context,
        text: &[u8],
        stack: Option<StackId>,
        offset: u64,
        builder: &mut RunBuilder,
    ) {
        let Some(mut header) = header(at, offset).filter(|_| !text.is_empty()) else { return };
        let enters = |function: &str| INTERRUPT_ENTRIES.iter().any(|entry| function.starts_with(entry));
        header.in_interrupt =
            matches!(self.tracepoints.kind(event), Kind::Wake(_)) && builder.stacks.built.names_of(stack).any(enters);
        self.tracepoints.add_text(header, event, text, stack, builder);
    }

    /// `None` if the file does not describe the event.
    pub fn add_raw(
        &mut self,
        name: &[u8],
        at: Context,
        raw: &[u8],
        stack: Option<StackId>,
        builder: &mut RunBuilder,
    ) -> Option<()> {
        if !raw.is_empty() && self.event(name, builder).is_some() {
            self.tracing.as_ref()?.record(raw, &|_| None)?.add_to(
                &mut self.tracepoints,
                header(at, 0)?,
                stack,
                builder,
            );
        }
        Some(())
    }

    pub fn finish(self, builder: &mut RunBuilder) {
        for ts in self.window.filter(|_| self.has_switches).into_iter().flat_map(|window| [window.start, window.end]) {
            builder.kernel.cover(ts);
        }
        self.tracepoints.finish(builder);
    }
}
