//! Sampled call stacks and context switches, for the Hotspots and Scheduling pages.

use rustc_hash::FxHashMap;
use tracedrop_base::sched::State;
use tracedrop_base::table::{Cell, Unit};
use tracedrop_model::build::kernel::{KernelEvent, What};
use tracedrop_model::{FrameText, Location, Sample, SampledEvent, StackId};

use super::{GlobalId, Reader, moment};
use crate::sqlite::tables::BAD_ROW;

fn cpu_number(cell: &Cell) -> Option<u16> {
    cell.integer()?.try_into().ok()
}

/// By `ENUM_SAMPLING_THREAD_STATE`. Without privileges nearly every state is 0, unknown.
fn state_after_switch(state: &Cell) -> State {
    match state.integer() {
        Some(1 | 6) => State::Runnable,
        Some(2 | 7 | 8) => State::Sleeping,
        Some(3) => State::Uninterruptible,
        Some(4) => State::Stopped,
        Some(5) => State::Dead,
        _ => State::Unknown,
    }
}

impl Reader<'_> {
    /// The stacks of a table with a row for each frame, by their ids.
    pub(super) async fn read_stacks(&mut self, table: &str) -> FxHashMap<i64, StackId> {
        let (strings, stacks) = (self.strings, &mut self.builder.stacks);
        let (mut locations, mut frames) = (FxHashMap::default(), Vec::new());
        let add = |[id, depth, symbol, module, unresolved]: [Cell; 5]| {
            // The "name" of an unresolved frame is its address in memory, which would make a function of each.
            let symbol = if unresolved.integer() == Some(1) { Cell::Null } else { symbol };
            let location = *locations.entry((symbol.integer(), module.integer())).or_insert_with(|| {
                let module =
                    Some(strings.text(&module)).filter(|path| !path.is_empty()).map(|path| stacks.module(path, &[]));
                stacks.location(Location { module, ..Location::default() }, &[FrameText::named(strings.text(&symbol))])
            });
            frames.extend(id.integer().map(|id| (id, depth.integer().unwrap_or(0) as u32, location)));
        };
        self.tables.scan(table, ["id", "stackDepth", "symbol", "module", "unresolved"], self.pace, add).await;
        frames.sort_unstable();
        let mut found = FxHashMap::default();
        for chain in frames.chunk_by(|a, b| a.0 == b.0) {
            // Depth 0 is the leaf.
            found.extend(
                stacks.stack(chain.iter().rev().map(|&(.., location)| location)).map(|stack| (chain[0].0, stack)),
            );
            self.pace.advance(chain.len(), found.len(), frames.len()).await;
        }
        found
    }

    pub(super) async fn read_samples(&mut self) {
        let (tables, pace, stacks) = (self.tables, self.pace, self.read_stacks("SAMPLING_CALLCHAINS").await);
        let event =
            SampledEvent { name: "cpu-samples".into(), unit: Unit::Count, has_times: true, ..SampledEvent::default() };
        let event = self.builder.add_periodic_event(event);
        let add = |[id, start, owner, cpu, cycles]: [Cell; 5]| {
            let (Some(ts), Some(owner)) = (moment(&start), GlobalId::of(&owner)) else {
                return self.builder.problems.add(BAD_ROW, None);
            };
            // A row with no cycles is the stack at a context switch, and stands for no CPU time.
            if cycles.integer() != Some(0) {
                let (stack, thread) = (id.integer().and_then(|id| stacks.get(&id).copied()), self.thread(owner));
                let sample = Sample { ts, weight: 1.0, stack, thread, cpu: cpu_number(&cpu), is_idle: owner.tid == 0 };
                self.builder.sample(event, sample);
            }
        };
        tables.scan("COMPOSITE_EVENTS", ["id", "start", "globalTid", "cpu", "cpuCycles"], pace, add).await;
    }

    /// Each row is half a switch, of a thread that was being followed. Nothing says who woke it.
    pub(super) async fn read_switches(&mut self) {
        let (tables, pace) = (self.tables, self.pace);
        let add = |[start, owner, cpu, is_in, state]: [Cell; 5]| {
            let (Some(ts), Some(owner @ GlobalId { pid, tid })) = (moment(&start), GlobalId::of(&owner)) else {
                return self.builder.problems.add(BAD_ROW, None);
            };
            if tid > 0 {
                self.thread(owner);
                let what = if is_in.integer() == Some(1) {
                    What::SwitchIn
                } else {
                    What::SwitchOut(state_after_switch(&state))
                };
                self.builder.kernel.push(KernelEvent { ts, cpu: cpu_number(&cpu), tid, pid, what });
            }
        };
        tables.scan("SCHED_EVENTS", ["start", "globalTid", "cpu", "isSchedIn", "threadState"], pace, add).await;
    }
}
