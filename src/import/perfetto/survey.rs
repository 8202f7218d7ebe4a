//! The first pass over the file. It gathers what may be described after it is used: clocks, tracks, processes and symbols.

use tracedrop_model::build::RunBuilder;

use super::callstacks::Callstacks;
use super::clocks::Snapshots;
use super::ftrace::clock_of;
use super::gpu::Gpu;
use super::packets::{Packet, field};
use super::tasks::{Origin, Tasks};
use super::tracks::Tracks;
use crate::protobuf::or_default;

/// What is known of one machine.
#[derive(Default)]
pub struct Survey {
    pub snapshots: Snapshots,
    pub tracks: Tracks,
    pub tasks: Tasks,
    pub callstacks: Callstacks,
    pub gpu: Gpu,
}

impl Survey {
    #[inline]
    pub fn add(&mut self, packet: &Packet, builder: &mut RunBuilder) {
        let Some((kind, data)) = packet.data else { return };
        match kind {
            field::CLOCK_SNAPSHOT => self.snapshots.add(data),
            field::REMOTE_CLOCK_SYNC => self.snapshots.add_exchanges(data),
            field::TRACK_DESCRIPTOR => self.tracks.describe(data, packet.writer, &mut self.tasks, builder),
            field::THREAD_DESCRIPTOR => _ = self.tasks.describe_thread(data, Origin::default(), builder),
            field::PROCESS_DESCRIPTOR => _ = self.tasks.describe_process(data, Origin::default(), builder),
            field::PROCESS_TREE => self.tasks.add_tree(data, packet.timestamp.unwrap_or(0) as i64, builder),
            field::MODULE_SYMBOLS => self.callstacks.add_symbols(data),
            field::GPU_COUNTERS => self.gpu.describe_counters(data, builder),
            field::GPU_RENDER_STAGE => self.gpu.describe_stages(data, builder),
            field::FTRACE_EVENTS => {
                if let [.., clock, Some(ts), Some(boot_time)] = data.by_number::<8>() {
                    self.snapshots.add_ftrace_pair(clock_of(or_default(clock)), ts.signed(), boot_time.signed());
                }
            }
            _ => {}
        }
    }
}
