//! The first pass over the file. It gathers what may be described after it is used: clocks, tracks, processes and symbols.

use tracedrop_model::build::RunBuilder;

use super::births::Births;
use super::callstacks::Callstacks;
use super::clocks::Snapshots;
use super::ftrace::clock_of;
use super::gpu::Gpu;
use super::names::Names;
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
    pub births: Births,
    pub system_calls: Option<Names>,
}

impl Survey {
    #[inline]
    pub fn add(&mut self, packet: &Packet, builder: &mut RunBuilder) {
        let Some((kind, data)) = packet.data else { return };
        match kind {
            field::CLOCK_SNAPSHOT => self.snapshots.add(data),
            field::REMOTE_CLOCK_SYNC => self.snapshots.add_exchanges(data),
            field::TRACK_DESCRIPTOR => self.tracks.describe(data, packet.writer, &mut self.tasks, builder),
            field::THREAD_DESCRIPTOR => _ = self.tasks.describe_thread(data, 0, Origin::default(), builder),
            field::PROCESS_DESCRIPTOR => _ = self.tasks.describe_process(data, 0, Origin::default(), builder),
            field::PROCESS_TREE => {
                self.tasks.add_tree(data, packet.timestamp.unwrap_or(0) as i64, &mut self.births, builder)
            }
            field::MODULE_SYMBOLS => self.callstacks.add_symbols(data),
            field::GPU_COUNTERS => self.gpu.describe_counters(data, builder),
            field::GPU_RENDER_STAGE => self.gpu.describe_stages(data, builder),
            field::FTRACE_EVENTS => {
                let [.., clock, ts, boot_time] = data.by_number::<8>();
                let clock = clock_of(or_default(clock));
                if let Some((ts, boot_time)) = ts.zip(boot_time) {
                    self.snapshots.add_ftrace_pair(clock, ts.signed(), boot_time.signed());
                }
                data.repeated(2).for_each(|event| self.births.add_tracepoint(event, clock));
            }
            field::SYSTEM_INFO => {
                let machine = or_default(data.by_number::<2>()[1]).by_number::<5>()[4];
                self.system_calls =
                    machine.map(|machine| Names::of_system_calls(machine.bytes())).or(self.system_calls);
            }
            _ => {}
        }
    }
}
