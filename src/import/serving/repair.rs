//! What a capture's run needs beyond its file: flows that raw files lack, and a KV counter that can be believed.

use tracedrop_model::serving::{Event, KV_BLOCKS, RecentLists, RequestIds, slices_by_time};
use tracedrop_model::{Column, Flow, Label, Pace, Point, Provenance, Run, SliceIx, Track, TrackData};

const FLOW_PREFIX: &str = "flow_";
/// The event at which a request gives its KV-cache blocks back.
pub const FREE: &str = "Free";
/// The key in [`Run::metadata`] of the share in use after each of those, until the counter has been given them.
pub const USE_AFTER_FREES: &str = "KV-cache use after each Free";

/// Gives each request one chain of flows through the slices that name it, in place of any that it has.
pub async fn link_requests(run: &mut Run, pace: &Pace) {
    let (mut ids, mut recent) = (RequestIds::of(run), RecentLists::default());
    let mut paths: Vec<Vec<SliceIx>> = Vec::new();
    for (place, slice) in slices_by_time(run, |_| true) {
        let requests = recent.requests(run.args.read(slice.args).value(), &mut ids);
        paths.resize_with(ids.names.count(), Vec::new);
        requests.iter().for_each(|request| paths[request.index()].push(place));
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
///
/// The zeros between passes are `Free` events. They get their counts back if the database's table has one for each.
pub fn remove_false_zeros(run: &mut Run) {
    let passes = slices_by_time(run, |slice| Event::named(run.name_of(slice.label)) == Some(Event::Schedule));
    let (mut corrected, mut frees) = (Vec::new(), Vec::new());
    for (index, track) in run.tracks.iter().enumerate() {
        let is_of_vllm = run.text(track.name).is_some_and(|name| name.starts_with("Schedule.KVCache"));
        let Some(points) = track.points().filter(|_| is_of_vllm) else { continue };
        let own_passes = passes.iter().filter(|(place, _)| run.tracks[place.track.index()].process == track.process);
        let (mut is_in_pass, mut ends_pass) = (vec![false; points.len()], vec![false; points.len()]);
        for (_, pass) in own_passes {
            let within = points.partition_point(|point| point.ts < pass.start)
                ..points.partition_point(|point| point.ts <= pass.end());
            within.clone().next_back().inspect(|&last| ends_pass[last] = true);
            is_in_pass[within].fill(true);
        }
        let is_real = |(point, ends_pass): (&Point, bool)| (point.value != 0.0 || ends_pass).then_some(*point);
        let real: Vec<_> = points.iter().zip(ends_pass).filter_map(is_real).collect();
        if real.len() < points.len() {
            let between =
                points.iter().zip(is_in_pass).filter(|&(point, is_in_pass)| point.value == 0.0 && !is_in_pass);
            frees.extend(between.map(|(point, _)| (point.ts, corrected.len())));
            corrected.push((index, real));
        }
    }
    frees.sort_unstable();
    let counts = take_counts_after_frees(run).filter(|counts| counts.len() == frees.len());
    for ((ts, counter), value) in frees.into_iter().zip(counts.unwrap_or_default()) {
        corrected[counter].1.push(Point { ts, value });
    }
    for (index, mut real) in corrected {
        real.sort_by_key(|point| point.ts);
        let name = format!("{} (corrected)", run.track_name(&run.tracks[index]));
        let (name, data) = (Some(run.strings.intern(&name)), TrackData::Counter(Column::from_iter(real).into()));
        let corrected = Track { name, data, provenance: Provenance::Derived, ..run.tracks[index].clone() };
        run.tracks[index].provenance = Provenance::Superseded;
        run.tracks.push(corrected);
    }
}

/// The free blocks after each `Free` event.
fn take_counts_after_frees(run: &mut Run) -> Option<Vec<f64>> {
    let (_, shares) = run.metadata.remove(run.metadata.iter().position(|(key, _)| key == USE_AFTER_FREES)?);
    let size = run.args.read(run.metadata.iter().find(|(key, _)| key == KV_BLOCKS)?.1).value().real()?;
    run.args.read(shares).value().items().map(|used| Some((size * (1.0 - used.real()?)).round())).collect()
}
