//! The loads of a mesh's links.

use tracedrop_base::Failure;
use tracedrop_base::mesh::Filter;
use tracedrop_base::table::Unit;
use tracedrop_model::Pace;
use tracedrop_protocol::mesh::Counting;

use super::{counted, has_network, link_loads};
use crate::compare::{Measure, Part, Sheet, Topic, named};

pub const LINKS: Topic = Topic {
    name: "Links",
    row_name: "Link",
    holds: "mesh traffic",
    applies: has_network,
    sheet: |pair, pace| Box::pin(sheet(&pair.parts, pace)),
    durations: None,
    stacks: None,
};

async fn sheet(parts: &[Part; 2], pace: &Pace) -> Result<Sheet, Failure> {
    let mut sheet = Sheet::new(vec![
        Measure::amount("Flits", Unit::Count, "The flits that crossed a link", 0).headline("Flit hops"),
        Measure::level("Load", Unit::Share, "Flits over what the link can carry in that time"),
    ]);
    let (mut sizes, mut used) = (Vec::new(), Vec::new());
    for (side, part) in parts.iter().enumerate() {
        for run in part.runs().filter(|run| has_network(&part.trace, run)) {
            let counted = counted(&part.trace, run.id, Counting::Physical, pace).await?;
            let loads = link_loads(&counted, &Filter::default(), &counted.info.frames_in(part.side.range), pace).await;
            for (link, flits) in loads.links {
                sheet.add(side, named(link.to_string()), &[flits, flits / loads.capacity]);
                used.push(link);
            }
            sizes.push((side, counted.info.size));
        }
    }
    // A link that a mesh has and did not use has no load, which is more than is known of one that it lacks.
    for &(side, size) in &sizes {
        let own = used.iter().filter(|link| size.contains(link.source) && size.contains(link.target));
        own.for_each(|link| sheet.add(side, named(link.to_string()), &[0.0, 0.0]));
    }
    let mut sizes: Vec<_> = sizes.iter().map(|(_, size)| size.to_string()).collect();
    sizes.dedup();
    if sizes.len() > 1 {
        sheet.notes.push(format!("The meshes differ in size ({}); links match by their place.", sizes.join(", ")));
    }
    Ok(sheet)
}
