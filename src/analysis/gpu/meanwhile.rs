//! The engine steps that ran during something else, such as a request.

use tracedrop_base::SessionRange;
use tracedrop_protocol::serving::EngineSteps;

use super::OpenDevice;
use super::steps::Phase;

/// Of the devices that were recorded on `clock` during `time`, for the one with the most steps then.
pub fn steps_during(devices: &[OpenDevice], clock: u32, time: SessionRange) -> Option<EngineSteps> {
    let recorded = devices.iter().filter(|open| open.run.clock == clock && open.session_extent().overlap(time) > 0);
    let of_device = |open: &OpenDevice| {
        let own = open.run.own_time(Some(time));
        let steps = || open.steps.iter().filter(|step| step.time().overlap(own) > 0);
        let phases = steps().filter_map(|step| step.batch?.phase);
        let longest = steps().max_by_key(|step| step.time().duration());
        EngineSteps {
            time: time.clipped(open.session_extent()),
            count: steps().count() as u32,
            with_prefill: phases.filter(|&phase| phase != Phase::Decode).count() as u32,
            first: steps().next().map(|step| open.run.slice_ref(step.annotation)),
            longest: longest.map(|step| (open.run.slice_ref(step.annotation), step.time().duration())),
        }
    };
    recorded.map(of_device).rev().max_by_key(|steps| steps.count)
}
