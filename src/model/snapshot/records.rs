//! The records of a snapshot. Users keep these files, and postcard knows fields and variants only by their order: add a
//! variant at the end, and never reorder, remove or change what a release has written.
//!
//! Texts, labels, processes, threads, modules, locations, stacks and tracks are each numbered from 0 in the order of their
//! records, and come before any record that refers to them. Times are nanoseconds on the run's own clock.

use serde::{Deserialize, Serialize};
use tracedrop_base::sched::State;
use tracedrop_base::table::Unit;
use tracedrop_base::{SliceKind, TrackKind};

use crate::{ModuleKind, Provenance};

/// From and to.
pub type Times = (i64, i64);
/// Row and column.
pub type Place = (u16, u16);

#[derive(Serialize, Deserialize)]
pub enum Record<'a> {
    /// The first record.
    Run {
        name: &'a str,
        host: Option<&'a str>,
        rank: Option<u32>,
        range: Option<Times>,
        recording_start: Option<i64>,
        is_from_query: bool,
        splits_inlined: bool,
    },
    /// The last record, without which the file was cut off.
    End,
    Text(&'a str),
    Metadata {
        key: &'a str,
        json: &'a [u8],
    },
    Label {
        name: u32,
        category: Option<u32>,
        color: Option<u32>,
        detail: Option<u32>,
    },
    Process {
        pid: Id,
        name: Option<u32>,
        labels: Option<u32>,
        sort_index: Option<i64>,
    },
    Thread {
        tid: Id,
        process: Option<u32>,
        name: Option<u32>,
        sort_index: Option<i64>,
    },
    /// `inode` is its number and its generation.
    Module {
        path: &'a str,
        kind: u8,
        build_id: &'a [u8],
        loaded_at: Option<(u64, u64)>,
        code_offset: Option<u64>,
        has_relative_addresses: bool,
        inode: Option<(u64, u64)>,
    },
    Location {
        module: Option<u32>,
        recorded_address: Option<u64>,
        address: Option<u64>,
        symbol_offset: Option<u32>,
        is_return: bool,
        is_inlined: bool,
        frames: Vec<Frame>,
    },
    Stack {
        parent: Option<u32>,
        location: u32,
    },
    /// A stack that slices name by `id` in their arguments.
    NamedStack {
        id: u32,
        stack: u32,
    },
    /// The slices or points that follow are this track's.
    Track {
        kind: u8,
        provenance: u8,
        is_counter: bool,
        name: Option<u32>,
        process: Option<u32>,
        thread: Option<u32>,
    },
    /// `after` is the time since the start of the track's previous slice, or since zero. Empty `arguments` are none,
    /// unless [`Record::Arguments`] came first.
    Slice {
        after: i64,
        dur: i64,
        kind: u8,
        label: u32,
        parent: Option<u32>,
        row: u32,
        arguments: &'a [u8],
    },
    Point {
        ts: i64,
        value: f64,
    },
    /// Each end is a track and the number of a slice on it.
    Flow {
        from: (u32, u32),
        to: (u32, u32),
        label: u32,
        chain: u32,
    },
    /// An empty track on which a thread's samples are drawn.
    StacksTrack(u32),
    /// The counter of the CPU use of all sampled threads.
    CpuUseTrack(u32),
    /// The samples that follow are this event's.
    Event {
        name: &'a str,
        unit: u8,
        counts: Counts,
        cpu_time: CpuTime,
        wall_interval: Option<f64>,
        has_times: bool,
    },
    /// `count` is for an event whose counts are listed, and `cpu_time` for one whose CPU time is measured.
    Sample {
        ts: i64,
        weight: f64,
        stack: Option<u32>,
        thread: u32,
        cpu: Option<u16>,
        is_idle: bool,
        count: Option<u32>,
        cpu_time: Option<f64>,
    },
    /// A sample from before the crop says that this thread was on a CPU from the start `until` then.
    LeadIn {
        thread: u32,
        until: i64,
        reach: i64,
    },
    Schedule {
        window: Times,
        is_partial: bool,
        numa: Option<String>,
        event_counts: Vec<(String, u64)>,
        /// Gaps, events and broken chains.
        losses: (u64, u64, u64),
        gaps: Vec<Times>,
    },
    /// The switches that follow are this CPU's.
    Cpu {
        number: u16,
        head: Option<(Times, Occupant)>,
        track: Option<u32>,
        run_queue: Option<u32>,
    },
    Switch {
        ts: i64,
        next: Occupant,
        priority: Option<i16>,
        end_state: Option<u8>,
        is_known: bool,
    },
    /// The stints and waits that follow are this thread's.
    ThreadSchedule {
        thread: u32,
        priority: Option<i16>,
        has_exited: bool,
        track: Option<u32>,
        moves: Vec<(i64, u16)>,
    },
    Stint {
        time: Times,
        cpu: Option<u16>,
    },
    Wait {
        start: Option<i64>,
        /// When the wake-up was sent, and from when the thread was runnable.
        wake: Option<Times>,
        end: i64,
        waker: Waker,
        stack: Option<u32>,
        cpu: Option<u16>,
        state: u8,
        is_unfinished: bool,
    },
    /// The hops and flits that follow are its tasks or, if it has `frames` (their length and number), the counts are.
    Mesh {
        size: Place,
        classes: Classes,
        hops_are_rebuilt: bool,
        frames: Option<(i64, u32)>,
    },
    /// The track of a switch, or of the link from it `to` another.
    MeshTrack {
        switch: Place,
        to: Option<Place>,
        track: u32,
    },
    /// The times of hops and flits are seconds.
    Hop {
        link: (Place, Place),
        start: f64,
        end: f64,
        class: u32,
        route: Option<(Place, Place)>,
    },
    /// `latency` is the total, injection, switches, links and ejection.
    Flit {
        route: (Place, Place),
        start: f64,
        end: f64,
        class: u32,
        hops: u32,
        latency: [f64; 5],
    },
    FlitCount {
        link: (Place, Place),
        frame: u32,
        class: u32,
        flits: f64,
    },
    /// A function in the call graph of the latest event. They are numbered from 0 in each event.
    Function {
        location: u32,
        figures: Figures,
    },
    CallEdge {
        caller: u32,
        callee: u32,
        figures: Figures,
    },
    /// The samples of the latest event are changes to a balance.
    Balance,
    /// It lacks some of the recording's time. `single_threaded` lists the processes in which one thread did the work of the
    /// whole recording, with `None` for all of them together.
    Crop {
        cut_slices: u64,
        single_threaded: Vec<Option<u32>>,
    },
    /// It has all the events of the recording with this key.
    Original(&'a str),
    /// A label of the latest thread's samples.
    ThreadLabel {
        key: u32,
        value: u32,
    },
    /// The latest event measures the same samples as the others that have this record.
    SharesSamples,
    /// Points whose values are whole, as is that of the track's previous point. Each is how far its time and its value are
    /// from those of the point before it.
    Steps(Vec<(i64, i64)>),
    /// The arguments of the next slice, which are also kept in `slot` for later ones. Empty `json` is what the slot holds.
    Arguments {
        slot: u16,
        json: &'a [u8],
    },
}

/// Calls, primitive calls, own nanoseconds and total nanoseconds.
pub type Figures = (u64, u64, f64, f64);

#[derive(Serialize, Deserialize)]
pub enum Id {
    Number(i64),
    Text(u32),
}

/// Lines that are not known are 0.
#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub name: u32,
    pub file: u32,
    pub line: u32,
    pub function_file: u32,
    pub first_line: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Counts {
    One,
    Weights,
    Listed,
}

#[derive(Serialize, Deserialize)]
pub enum CpuTime {
    Unknown,
    Weight,
    PerSample(f64),
    Measured,
}

#[derive(Serialize, Deserialize)]
pub enum Occupant {
    Idle,
    Thread(u32),
    Unrecorded,
}

#[derive(Serialize, Deserialize)]
pub enum Waker {
    None,
    Thread(u32),
    Interrupt,
}

#[derive(Serialize, Deserialize)]
pub struct Classes {
    pub types: Vec<Option<String>>,
    pub transfers: Vec<String>,
    pub hop_buckets: Vec<String>,
    pub channels: Vec<String>,
}

/// An enum of the model that is saved as its place in a list, so that the enum itself is free to change.
pub trait Numbered: Copy + PartialEq + 'static {
    const LIST: &[Self];

    fn number(self) -> u8 {
        Self::LIST.iter().position(|&value| value == self).expect("every value is listed") as u8
    }

    fn numbered(number: u8) -> Option<Self> {
        Self::LIST.get(usize::from(number)).copied()
    }
}

macro_rules! numbered {
    ($($name:ident: $($value:ident),*;)*) => {$(
        impl Numbered for $name {
            const LIST: &[Self] = &[$(Self::$value),*];
        }

        // This fails to compile when the enum gains a value that the list lacks.
        const _: fn($name) = |value| match value {
            $($name::$value)|* => {}
        };
    )*};
}

numbered! {
    TrackKind: Events, Counter, ThreadState, Thread, Async;
    Provenance: Recorded, Sums, Derived, Superseded;
    SliceKind: Span, Instant, Unfinished;
    ModuleKind: User, Kernel, KernelModule, Jit;
    Unit: Plain, Count, Duration, Time, Bytes, Share;
    State: Runnable, Preempted, New, Sleeping, Uninterruptible, Idle, Stopped, Traced, Parked, Dead, Zombie, Unknown;
}
