//! The loads of a mesh's links.

use tracedrop_base::Failure;
use tracedrop_base::mesh::Filter;
use tracedrop_base::table::Unit;
use tracedrop_protocol::mesh::Counting;

use super::sheet::{Measure, Sheet};
use super::{Part, named};
use crate::mesh::{counted, link_loads};

pub(super) fn sheet(parts: &[Part; 2]) -> Result<Sheet, Failure> {
    let mut sheet = Sheet::new(vec![
        Measure::amount("Flits", Unit::Count, "The flits that crossed a link", 0).headline("Flit hops"),
        Measure::level("Load", Unit::Share, "Flits over what the link can carry in that time"),
    ]);
    let (mut sizes, mut used) = (Vec::new(), Vec::new());
    for (side, part) in parts.iter().enumerate() {
        for run in part.runs().filter(|run| part.trace.meshes.get(&run.id).is_some_and(|mesh| mesh.has_network())) {
            let counted = counted(&part.trace, run.id, Counting::Physical)?;
            let loads = link_loads(&counted, &Filter::default(), &counted.info.frames_in(part.side.range));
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
