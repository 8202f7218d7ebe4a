//! The memory snapshots of PyTorch's caching allocator, which `torch.cuda.memory._dump_snapshot` writes.
//!
//! `_snapshot` in torch/cuda/memory.py describes the format. Blocks are counted as PyTorch's own viewer counts them, in
//! `process_alloc_data` under torch/utils/viz.

mod arena;
mod device;
mod pickle;
mod stacks;

use std::collections::BTreeMap;

use memchr::memmem;
use tracedrop_base::TrackKind;
use tracedrop_base::table::Unit;
use tracedrop_model::build::{EventKey, RunBuilder, TrackKey, is_in_range};
use tracedrop_model::{OUT_OF_MEMORY, OsId, Pace, ProblemKind, Sample, SampledEvent};

use self::device::{Block, Change, Device, Reader};
use self::pickle::Pickle;
use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::input::Input;
use crate::job::Job;
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "pytorch-memory",
    may_hide_commands: false,
    recognises,
    reader: format::Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const MALFORMED_ENTRY: ProblemKind = ProblemKind {
    name: "malformed_entry",
    message: "A block or an entry of the history lacks its size, address or kind. It was skipped.",
};
const NO_TIMES: ProblemKind = ProblemKind {
    name: "no_times",
    message: "The history has no times, so its entries are drawn in order, 1 µs apart. Sizes and stacks are exact.",
};

fn recognises(head: &[u8]) -> bool {
    let has = |key: &str| memmem::find(head, key.as_bytes()).is_some();
    matches!(head, [0x80, 2..=5, ..]) && (has("device_traces") || has("total_size") && has("segment_type"))
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let (mut window, pace) = (Window::new(input.stream(job), job), job.pace);
    let (pickle, root) = Pickle::read(&mut window).await?;
    // A compressed file is checked at its end.
    while window.fill().await {
        window.consume(window.bytes().len());
    }
    window.report_damage(&mut builder.problems);
    let mut reader = Reader { pickle, stacks: Default::default(), builder: &mut builder.stacks, malformed: 0 };
    let [segments, histories] = reader.pickle.fields(root, ["segments", "device_traces"]);
    let mut devices = BTreeMap::new();
    for (number, entries) in (0..).zip(reader.pickle.take_items(histories)) {
        let device = reader.history(entries, pace).await;
        devices.extend((!device.history.is_empty()).then_some((number, device)));
    }
    // `torch.cuda.memory_snapshot()` gives only the list of segments.
    for segment in reader.pickle.take_items(segments.or(Some(root))) {
        let number = reader.pickle.integer(reader.pickle.fields(segment, ["device"])[0]).unwrap_or(0);
        pace.spend(16 * (1 + reader.segment(segment, devices.entry(number).or_default()))).await;
    }
    let (has_native_frames, malformed) = (reader.stacks.has_native_frames, reader.malformed);
    drop(reader);
    if devices.is_empty() {
        return Err(Error::Unreadable("it is a memory snapshot that was taken before anything was allocated".into()));
    } else if malformed > 0 {
        builder.problems.add_many(MALFORMED_ENTRY, malformed, None, String::new);
    }

    let times = || devices.values().flat_map(|device| &device.history).map(|&(time, _)| nanoseconds(time));
    let (has_history, first_time) = (times().next().is_some(), times().flatten().min());
    if has_history && first_time.is_none() {
        builder.problems.add(NO_TIMES, None);
    }
    let mut event = |name: &str, is_balance| {
        let event =
            SampledEvent { name: name.into(), unit: Unit::Bytes, has_times: has_history, ..SampledEvent::default() };
        builder.add_event(SampledEvent { is_balance: is_balance && has_history, ..event })
    };
    let events = Events {
        live: event("live bytes", true),
        live_with_native: has_native_frames.then(|| event("live bytes, with C++", true)),
        allocated: event("allocated bytes", false),
        out_of_memory: event(OUT_OF_MEMORY, false),
    };
    for (number, device) in devices {
        replay(number, &device, first_time, &events, builder, pace).await;
    }
    Ok(())
}

fn nanoseconds(microseconds: Option<i64>) -> Option<i64> {
    microseconds?.checked_mul(1000).filter(|&ts| ts > 0 && is_in_range(ts))
}

struct Events {
    live: EventKey,
    live_with_native: Option<EventKey>,
    allocated: EventKey,
    out_of_memory: EventKey,
}

/// A device is a thread, so that the controls which choose a thread choose it.
async fn replay(
    number: i64,
    device: &Device,
    first_time: Option<i64>,
    events: &Events,
    builder: &mut RunBuilder,
    pace: &Pace,
) {
    let name = builder.run.strings.intern(&format!("Device {number}"));
    let thread = builder.add_thread(None, OsId::Text(name));
    let sample = |ts, weight, stack| Sample { ts, weight, stack, thread, cpu: None, is_idle: false };
    let change_live = |builder: &mut RunBuilder, ts, Block { size, stacks }, sign: f64| {
        builder.sample(events.live, sample(ts, sign * size, stacks.brief));
        events.live_with_native.inspect(|&event| builder.sample(event, sample(ts, sign * size, stacks.whole)));
        sign * size
    };
    // The older blocks get a moment of their own, just before the history.
    let mut ts = first_time.map_or(0, |first| first - 1000);
    let mut allocated = device.initial.iter().map(|&block| change_live(builder, ts, block, 1.0)).sum::<f64>() + 0.0;
    if device.history.is_empty() && builder.run.range.is_none() {
        return;
    }
    let growth =
        device.history.iter().map(|(_, change)| if let Change::Reserve(bytes) = change { *bytes } else { 0.0 });
    let mut reserved = device.reserved_at_end - growth.sum::<f64>();
    let [allocated_track, reserved_track] = [("allocated", allocated), ("reserved", reserved)].map(|(what, bytes)| {
        let name = builder.run.strings.intern(&format!("Memory {what} on device {number}"));
        let track = builder.track(TrackKey::new(TrackKind::Counter, name, None));
        builder.counter(track, ts, bytes);
        track
    });
    for &(time, change) in &device.history {
        // The list has the true order, and the threads that allocate may read the clock in another.
        ts = if first_time.is_some() { nanoseconds(time).map_or(ts, |time| time.max(ts)) } else { ts + 1000 };
        match change {
            Change::Allocate(block) => {
                allocated += change_live(builder, ts, block, 1.0);
                builder.sample(events.allocated, sample(ts, block.size, block.stacks.brief));
                builder.counter(allocated_track, ts, allocated);
            }
            Change::Free(block) => {
                allocated += change_live(builder, ts, block, -1.0);
                builder.counter(allocated_track, ts, allocated);
            }
            Change::Reserve(bytes) => {
                reserved += bytes;
                builder.counter(reserved_track, ts, reserved);
            }
            Change::OutOfMemory(block) => {
                builder.sample(events.out_of_memory, sample(ts, block.size, block.stacks.brief))
            }
        }
        pace.spend(4).await;
    }
}
