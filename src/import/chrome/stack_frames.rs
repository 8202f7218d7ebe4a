//! The `stackFrames` key: frames by id, each with the id of its caller.

use rustc_hash::FxHashMap;
use tracedrop_json::Value;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{FrameText, Location};

use crate::linked_frames;

pub fn read(builder: &mut RunBuilder, frames: Value) {
    let RunBuilder { run, stacks, .. } = builder;
    let mut linked = Vec::new();
    let mut locations = FxHashMap::default();
    for (id, frame) in frames.members() {
        let text = |key| frame.get(key).map(Value::text);
        let location = *locations
            .entry((frame.get("name").map(Value::raw), frame.get("category").map(Value::raw)))
            .or_insert_with(|| {
                // Chrome's converter from perf puts the module there.
                let module = text("category").filter(|name| !name.is_empty()).map(|name| stacks.module(&name, &[]));
                let name = text("name").unwrap_or_default();
                stacks.location(Location { module, ..Location::default() }, &[FrameText::named(&name)])
            });
        linked.push((run.strings.intern(&id), text("parent").map(|parent| run.strings.intern(&parent)), location));
    }
    let places: FxHashMap<_, u32> = linked.iter().map(|&(id, ..)| id).zip(0..).collect();
    let links = linked.iter().map(|&(_, parent, at)| (parent.and_then(|id| places.get(&id).copied()), Some(at)));
    let named = linked_frames::stacks_of(&Vec::from_iter(links), stacks);
    stacks.built.named.extend(linked.iter().zip(named).filter_map(|(&(id, ..), stack)| Some((id, stack?))));
}
