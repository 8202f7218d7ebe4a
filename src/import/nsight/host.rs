//! What the host's threads called. A thread's NVTX ranges, CUDA calls and system calls share its track, so that a launch
//! lies within the ranges that asked for it.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::TrackKind;
use tracedrop_base::table::Cell;
use tracedrop_model::build::{FlowId, FlowLink, TrackKey};

use super::device::flow_id;
use super::{GlobalId, Reader, moment};
use crate::sqlite::tables::BAD_ROW;

/// Values of `OSRT_API.eventClass` for the profiler's own notes, which are no calls and belong to no thread.
const PROFILING_STARTED_OR_ENDED: [i64; 2] = [31, 32];

// Values of `NVTX_EVENTS.eventType`. Those of ranges and marks are each followed by that for an imported NVTXT file.
const MARKS: [i64; 2] = [34, 69];
const NESTED_RANGES: [i64; 2] = [59, 70];
const FREE_RANGES: [i64; 2] = [60, 71];
const THREAD_NAME: i64 = 39;
const DOMAIN_NAME: i64 = 75;

/// `cudaLaunchKernel_v7000` is `cudaLaunchKernel`.
fn without_version(call: &str) -> &str {
    let is_version = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
    call.rsplit_once("_v").filter(|(_, version)| is_version(version)).map_or(call, |(name, _)| name)
}

impl Reader<'_> {
    /// Calls to the runtime and the driver. `launched` has the flows that end at an op.
    pub(super) async fn read_calls(&mut self, mut launched: FxHashSet<FlowId>) {
        let (tables, pace) = (self.tables, self.pace);
        let add = |[start, end, owner, name, correlation]: [Cell; 5]| {
            let Some((start, dur, owner)) = self.placed(&start, &end, &owner) else { return };
            self.number("correlation", &correlation);
            let (args, thread) = (self.args(), self.thread(owner));
            let (label, track) =
                (self.label_by_id(&name, "cuda_runtime", without_version), self.builder.thread_track(thread));
            self.builder.span(track, start, Some(dur), label, args);
            if let Some(id) = flow_id(owner, &correlation).filter(|id| launched.remove(id)) {
                self.builder.flow_anchor(args, start, id, FlowLink::Leaves, 0);
            }
        };
        let columns = ["start", "end", "globalTid", "nameId", "correlationId"];
        tables.scan("CUPTI_ACTIVITY_KIND_RUNTIME", columns, pace, add).await;
    }

    /// PyTorch ends each name with what differs from call to call, as in `aten::mm, seq = 5, sizes = [[2, 3]]`. That
    /// becomes arguments, and the name is returned.
    fn take_pytorch_fields<'a>(&mut self, mut name: &'a str) -> &'a str {
        // From the last, in the order of `getNvtxStr` in `torch/csrc/profiler/util.cpp`.
        let fields = [
            (", input_op_ids = ", "input_op_ids"),
            (", sizes = ", "Input Dims"),
            (", op_id = ", "op_id"),
            (", seq = ", "seq"),
        ];
        for (marker, key) in fields {
            let Some((rest, value)) = name.rsplit_once(marker) else { continue };
            let is_list = value.starts_with('[') && value.bytes().all(|byte| b"[], 0123456789".contains(&byte));
            let is_json = is_list && tracedrop_json::scan::value(value.as_bytes(), 0) == Ok(value.len());
            if is_json || value.parse::<u64>().is_ok() {
                self.member(key, value);
            } else {
                self.text_member(key, value);
            }
            name = rest;
        }
        name
    }

    pub(super) async fn read_ranges(&mut self) {
        let (tables, pace, strings, mut domains) = (self.tables, self.pace, self.strings, FxHashMap::default());
        let add = |[start, end, owner, kind, text, text_id, domain]: [Cell; 7]| {
            let text = if text == Cell::Null { strings.text(&text_id).into() } else { text.text() };
            let (Some(start), Some(owner)) = (moment(&start), GlobalId::of(&owner)) else {
                return self.builder.problems.add(BAD_ROW, None);
            };
            let (kind, domain) = (kind.integer().unwrap_or(NESTED_RANGES[0]), (owner.pid, domain.integer()));
            if kind == DOMAIN_NAME {
                domains.insert(domain, text.into_owned());
                return;
            } else if kind == THREAD_NAME {
                let (thread, run) = (self.thread(owner), &mut self.builder.run);
                run.threads[thread.index()].name = Some(run.strings.intern(&text));
                return;
            } else if ![MARKS, NESTED_RANGES, FREE_RANGES].as_flattened().contains(&kind) {
                return;
            }
            let name = self.take_pytorch_fields(&text);
            domains.get(&domain).inspect(|domain| self.text_member("domain", domain));
            let (label, args, thread) = (self.label(name, "nvtx", None), self.args(), self.thread(owner));
            let track = if FREE_RANGES.contains(&kind) {
                let name = Some(self.builder.run.strings.intern("NVTX ranges"));
                let track =
                    self.builder.track(TrackKey { kind: TrackKind::Async, name, ..self.builder.thread_key(thread) });
                self.builder.keep_unnested(track);
                track
            } else {
                self.builder.thread_track(thread)
            };
            match MARKS.contains(&kind) {
                true => self.builder.instant(track, start, label, args),
                false => self.builder.span(track, start, moment(&end).map(|end| (end - start).max(0)), label, args),
            }
        };
        tables
            .scan("NVTX_EVENTS", ["start", "end", "globalTid", "eventType", "text", "textId", "domainId"], pace, add)
            .await;
    }

    pub(super) async fn read_system_calls(&mut self) {
        let (tables, pace, stacks) = (self.tables, self.pace, self.read_stacks("OSRT_CALLCHAINS").await);
        let add = |[start, end, owner, name, stack, class]: [Cell; 6]| {
            if class.integer().is_some_and(|class| PROFILING_STARTED_OR_ENDED.contains(&class)) {
                return;
            }
            let Some((start, dur, owner)) = self.placed(&start, &end, &owner) else { return };
            if let Some((id, &stack)) = stack.integer().and_then(|id| stacks.get_key_value(&id)) {
                // A slice names its stack as a Chrome trace's does.
                self.member("sf", id);
                let id = self.builder.run.strings.intern(&id.to_string());
                self.builder.stacks.built.named.insert(id, stack);
            }
            let (args, thread) = (self.args(), self.thread(owner));
            let (label, track) =
                (self.label_by_id(&name, "os_runtime", |name| name), self.builder.thread_track(thread));
            self.builder.span(track, start, Some(dur), label, args);
        };
        tables.scan("OSRT_API", ["start", "end", "globalTid", "nameId", "callchainId", "eventClass"], pace, add).await;
    }
}
