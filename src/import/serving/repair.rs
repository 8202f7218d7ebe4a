//! What a capture's run needs beyond its file: flows that raw files lack, and a KV counter that can be believed.

use tracedrop_model::serving::{Event, RequestIds, members, slices_by_time};
use tracedrop_model::{Column, Flow, Label, Pace, Point, Provenance, Run, SliceIx, Track, TrackData};

const FLOW_PREFIX: &str = "flow_";

/// Gives each request one chain of flows through the slices that name it, in place of any that it has.
pub async fn link_requests(run: &mut Run, pace: &Pace) {
    let mut ids = RequestIds::of(run);
    let mut paths: Vec<Vec<SliceIx>> = Vec::new();
    for (place, slice) in slices_by_time(run, |_| true) {
        for (id, _) in members(run.args.read(slice.args).value()) {
            let request = ids.intern(&id).index();
            paths.resize_with(paths.len().max(request + 1), Vec::new);
            paths[request].push(place);
        }
        if pace.is_due(64) {
            pace.pause().await;
        }
    }
    let others = run.flows.iter().filter(|flow| !run.name_of(flow.label).starts_with(FLOW_PREFIX));
    run.flows = others.copied().collect::<Column<_>>().into();
    let first_chain = run.flows.last().map_or(0, |flow| flow.chain + 1);
    for (chain, ((_, id), path)) in (first_chain..).zip(ids.names.iter().zip(paths)) {
        let (name, category) = (run.strings.intern(&format!("{FLOW_PREFIX}{id}")), Some(run.strings.intern(id)));
        let label = run.labels.intern(Label { category, ..Label::named(name) });
        run.flows.extend(path.windows(2).map(|pair| Flow { from: pair[0], to: pair[1], label, chain }));
    }
}

/// For vLLM the parser writes a zero for each event that states no count of free blocks. A real count is the last event
/// of a scheduling pass, so any other zero is false. The counter is drawn without them, and stays as it is in SQL.
pub fn remove_false_zeros(run: &mut Run) {
    let passes = slices_by_time(run, |slice| Event::named(run.name_of(slice.label)) == Some(Event::Schedule));
    for index in 0..run.tracks.len() {
        let track = &run.tracks[index];
        let name = run.text(track.name).filter(|name| name.starts_with("Schedule.KVCache"));
        let (Some(name), Some(points)) = (name, track.points()) else { continue };
        let own_passes = passes.iter().filter(|(place, _)| run.tracks[place.track.index()].process == track.process);
        let mut ends_pass = vec![false; points.len()];
        for (_, pass) in own_passes {
            let last = points.partition_point(|point| point.ts <= pass.end()).checked_sub(1);
            last.filter(|&last| points[last].ts >= pass.start).inspect(|&last| ends_pass[last] = true);
        }
        let is_real = |(point, ends_pass): (&Point, bool)| (point.value != 0.0 || ends_pass).then_some(*point);
        let real: Column<_> = points.iter().zip(ends_pass).filter_map(is_real).collect();
        if real.len() < points.len() {
            let name = format!("{name} (corrected)");
            let (name, data) = (Some(run.strings.intern(&name)), TrackData::Counter(real.into()));
            let corrected = Track { name, data, provenance: Provenance::Derived, ..run.tracks[index].clone() };
            run.tracks[index].provenance = Provenance::Superseded;
            run.tracks.push(corrected);
        }
    }
}
