//! From a slice to the device's work: an op's launch and operator, and the ops that a host slice launched.

use tracedrop_base::{SliceKind, SliceRef};
use tracedrop_model::SliceIx;
use tracedrop_protocol::gpu::DeviceLinks;
use tracedrop_trace::Trace;

use super::OpenDevice;
use super::device::{Launch, name_at, slice_at};

pub fn device_links(trace: &Trace, devices: &[OpenDevice], wanted: SliceRef) -> DeviceLinks {
    let mut links = DeviceLinks::default();
    let Some((track, slice)) = trace.slice(wanted).filter(|(_, slice)| slice.kind() == SliceKind::Span) else {
        return links;
    };
    let (run, place) = (track.run, SliceIx { track: track.ix(), index: wanted.index });
    if devices.iter().all(|open| open.run.id != run.id) {
        let time = run.shift().to_session(slice.time());
        let is_recorded = |open: &OpenDevice| open.run.clock == run.clock && open.session_extent().overlap(time) > 0;
        links.meanwhile = devices.iter().any(is_recorded).then_some(time);
    }
    let named = |place| (run.slice_ref(place), name_at(run, place).to_owned());
    let is_within = |launch: &Launch| {
        let inside = |inner: SliceIx| {
            inner.track == place.track && inner.index >= place.index && slice_at(run, inner).end() <= slice.end()
        };
        inside(launch.slice) || launch.operator().is_some_and(inside)
    };
    for open in devices.iter().filter(|open| open.run.id == run.id) {
        if open.streams.contains_key(&place.track) {
            let op = open.near(slice.time().shifted(1).union(slice.time())).iter().find(|op| op.slice == place);
            if let Some(launch) = op.and_then(|op| open.launch_of(op)) {
                (links.launch, links.operator) = (Some(named(launch.slice)), launch.operator().map(named));
            }
            continue;
        }
        for op in open.ops.iter().filter(|op| open.launch_of(op).is_some_and(is_within)) {
            let (_, count, time) = links.launched.get_or_insert((run.slice_ref(op.slice), 0, 0));
            *count += 1;
            *time = time.saturating_add(op.time.duration());
        }
    }
    links
}
