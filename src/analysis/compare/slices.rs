//! Slices by name.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use tracedrop_base::Selection;
use tracedrop_base::table::Unit;
use tracedrop_model::{Pace, Provenance};
use tracedrop_protocol::area::Area;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_trace::OpenRun;

use super::Part;
use super::sheet::{Measure, Sheet};
use crate::area::{AreaStatistics, NameStatistics};

pub(super) fn has_recorded(run: &OpenRun) -> bool {
    run.tracks.iter().any(|track| track.provenance == Provenance::Recorded && track.slice_rows() > 0)
}

pub(super) fn selection(part: &Part) -> Selection {
    let tracks = part.runs().flat_map(|run| run.open_tracks());
    let recorded = tracks.filter(|open| open.track.provenance == Provenance::Recorded);
    Selection { range: part.side.range, tracks: Some(recorded.map(|open| open.id).collect()) }
}

/// Python's tracers name a method after its object, as in `<built-in method get of dict object at 0x7f3a10>`.
pub(super) fn without_addresses(mut frame: Frame) -> Frame {
    const MARK: &str = " at 0x";
    while let Some((start, rest)) = frame.name.split_once(MARK) {
        frame.name = [start, rest.trim_start_matches(|letter: char| letter.is_ascii_hexdigit())].concat();
    }
    frame
}

fn matched_name(group: &NameStatistics) -> Frame {
    without_addresses(Frame { name: group.name.0.into(), detail: group.name.1.map(Into::into) })
}

pub(super) async fn sheet(parts: &[Part; 2], pace: &Pace) -> Sheet {
    let mut sheet = Sheet::new(vec![
        Measure::amount("Self", Unit::Duration, "Time that no child covers", 0).headline("Time in slices"),
        Measure::amount("Total", Unit::Duration, "The sum of the durations", 0),
        Measure::amount("Count", Unit::Count, "Slices, with instants and unfinished ones", 2).headline("Slices"),
        Measure::level("Mean", Unit::Duration, "Total time over the number of slices that have a duration"),
    ]);
    for (side, part) in parts.iter().enumerate() {
        let area = AreaStatistics::of(&part.trace, &Area { selection: selection(part), argument: None }, pace).await;
        let mut sums = IndexMap::<_, [f64; 4], FxBuildHasher>::default();
        for group in area.by_name() {
            let more = [group.own as f64, group.wall as f64, group.count.into(), group.durations.len() as f64];
            let sums = sums.entry(matched_name(&group)).or_default();
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            if pace.is_due(16) {
                pace.pause().await;
            }
        }
        for (name, [own, wall, count, spans]) in sums {
            sheet.add(side, name, &[own, wall, count, wall / spans]);
        }
        sheet.areas.push(area);
    }
    sheet
}

pub(super) fn durations(area: &AreaStatistics, name: &Frame) -> Vec<i64> {
    area.by_name().filter(|group| matched_name(group) == *name).flat_map(|group| group.durations).copied().collect()
}
