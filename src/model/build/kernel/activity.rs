//! What the kernel's events show beside the schedule: markers, calls, interrupts and counters.

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;

use super::tasks::Tasks;
use super::{KernelEvent, Level, What};
use crate::build::{AsyncKey, AsyncPhase, Edge, FlowId, RunBuilder, TrackKey};
use crate::{ArgsId, LabelId, Provenance, ThreadIx, TrackIx};

/// A soft interrupt, a hard one inside it, and some room. More means that exits are not recorded.
const DEEPEST_INTERRUPT: usize = 4;

#[derive(Default)]
pub struct Activity {
    /// For each CPU, the interrupts that it is handling, with their starts.
    interrupts: Vec<Vec<(i64, LabelId)>>,
    thread_tracks: FxHashMap<(ThreadIx, Level), TrackIx>,
    cpu_tracks: FxHashMap<(Option<u16>, &'static str), TrackIx>,
}

impl Activity {
    /// Also marks a wake that happens inside an interrupt.
    #[inline]
    pub fn add(&mut self, event: &mut KernelEvent, tasks: &mut Tasks, builder: &mut RunBuilder) {
        let open = event.cpu.and_then(|cpu| self.interrupts.get_mut(usize::from(cpu)));
        match &mut event.what {
            What::Wake { in_interrupt, .. } => *in_interrupt |= open.is_some_and(|open| !open.is_empty()),
            What::Switch { .. } | What::Lost(_) => open.into_iter().for_each(Vec::clear),
            _ => self.add_other(event, tasks, builder),
        }
    }

    fn add_other(&mut self, event: &KernelEvent, tasks: &mut Tasks, builder: &mut RunBuilder) {
        let ts = event.ts;
        let edge = |begins, label, args, offset| if begins { Edge::begin } else { Edge::end }(ts, label, args, offset);
        match (event.what, event.cpu.map(usize::from)) {
            (What::InterruptEntry(label), Some(cpu)) => {
                self.interrupts.resize_with(self.interrupts.len().max(cpu + 1), Vec::new);
                let open = &mut self.interrupts[cpu];
                if open.len() == DEEPEST_INTERRUPT {
                    open.clear();
                }
                open.push((ts, label));
            }
            (What::InterruptExit, Some(cpu)) => {
                if let Some((start, label)) = self.interrupts.get_mut(cpu).and_then(Vec::pop) {
                    let track = self.cpu_track(event.cpu, "interrupts", Provenance::Derived, builder);
                    builder.span(track, start, Some(ts - start), label, ArgsId::NONE);
                }
            }
            (What::Edge { level, begins, label, args, offset }, _) => {
                let track = self.own_track(event, level, tasks, builder);
                builder.edge(track, edge(begins, label, args, offset.0));
            }
            (What::AsyncEdge { begins, label, id, process, offset }, _) => {
                let key = AsyncKey { namespace: builder.run.labels[label].name, id: FlowId::text(id) };
                builder.async_event(key, AsyncPhase::Edge, process, edge(begins, label, ArgsId::NONE, offset.0));
            }
            (What::Marker(label), _) => {
                let track = self.own_track(event, Level::Marker, tasks, builder);
                builder.instant(track, ts, label, ArgsId::NONE);
            }
            (What::Other { label, args }, _) => {
                let track = self.cpu_track(event.cpu, "events", Provenance::Derived, builder);
                builder.instant(track, ts, label, args);
            }
            (What::Counter { track, value }, _) => builder.counter(track, ts, value.0),
            _ => {}
        }
    }

    /// A track of the thread that was running.
    fn own_track(&mut self, event: &KernelEvent, level: Level, tasks: &mut Tasks, builder: &mut RunBuilder) -> TrackIx {
        let Some(life) = tasks.life(event.tid) else {
            return self.cpu_track(event.cpu, "idle task", Provenance::Recorded, builder);
        };
        let thread = tasks.thread(life, builder);
        let name = match level {
            Level::Marker => return builder.thread_track(thread),
            Level::SystemCall => "System calls",
            Level::KernelFunction => "Kernel functions",
        };
        *self.thread_tracks.entry((thread, level)).or_insert_with(|| {
            let name = Some(builder.run.strings.intern(name));
            builder.add_track(TrackKey { name, ..builder.thread_key(thread) })
        })
    }

    fn cpu_track(
        &mut self,
        cpu: Option<u16>,
        content: &'static str,
        provenance: Provenance,
        builder: &mut RunBuilder,
    ) -> TrackIx {
        *self.cpu_tracks.entry((cpu, content)).or_insert_with(|| {
            let name = cpu.map_or(format!("Kernel {content}"), |cpu| format!("CPU {cpu} {content}"));
            let name = builder.run.strings.intern(&name);
            builder.add_track(TrackKey { provenance, ..TrackKey::new(TrackKind::Events, name, None) })
        })
    }
}
