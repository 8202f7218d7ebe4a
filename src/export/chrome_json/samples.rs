//! The `samples` of a crop, and the `stackFrames` that they use.

use std::io;

use rustc_hash::FxHashSet;
use tracedrop_model::{Sample, SampledEvent};

use super::Crop;
use super::writer::Writer;

impl Crop<'_> {
    /// The format cannot say that a sample is idle, and would count it as work, or that it takes back another.
    pub(super) fn samples(&self) -> impl Iterator<Item = (&SampledEvent, &Sample)> {
        let events = self.run.sampled.iter().filter(|event| event.has_times && !event.is_balance);
        let samples = events.flat_map(|event| event.samples_in(self.range).map(move |sample| (event, sample)));
        samples.filter(|(_, sample)| {
            !sample.is_idle && self.threads.as_ref().is_none_or(|threads| threads.binary_search(&sample.thread).is_ok())
        })
    }
}

/// Names are events, so they are written before the list of those ends.
pub fn name_threads(writer: &mut Writer, crop: &Crop) -> io::Result<()> {
    crop.samples().try_for_each(|(_, sample)| writer.thread(crop.run, sample.thread).map(drop))
}

pub async fn write(writer: &mut Writer<'_>, crops: &[Crop<'_>]) -> io::Result<()> {
    if crops.iter().all(|crop| crop.samples().next().is_none()) {
        return writer.begin_list("\n]");
    }
    writer.begin_list("\n],\"stackFrames\":{")?;
    for crop @ Crop { run, .. } in crops {
        let (stacks, frames, mut written) = (&run.stacks, run.stacks.frames(), FxHashSet::default());
        for (_, sample) in crop.samples() {
            let path = std::iter::successors(sample.stack, |&stack| stacks.get(stack).parent);
            for id in path.take_while(|&id| written.insert(id)) {
                let (stack, function) = (stacks.get(id), frames.physical(stacks.get(id).location));
                writer.text("name", frames.name(function));
                if let Some(module) = stacks.module(frames.function(function).module) {
                    writer.text("category", module.name());
                }
                if let Some(parent) = stack.parent {
                    writer.formatted(format_args!(r#""parent":"{}.{}""#, run.id.0, parent.index()));
                }
                writer.end_as(&format!(r#""{}.{}":"#, run.id.0, id.index()))?;
            }
        }
    }
    writer.begin_list("\n},\"samples\":[")?;
    for crop @ Crop { run, .. } in crops {
        for (event, sample) in crop.samples() {
            let ids = writer.thread(run, sample.thread)?;
            writer
                .at(run, sample.ts, &ids)
                .text("name", &event.name)
                .formatted(format_args!(r#""weight":{}"#, sample.weight));
            if let Some(cpu) = sample.cpu {
                writer.formatted(format_args!(r#""cpu":{cpu}"#));
            }
            match sample.stack {
                Some(stack) => writer.formatted(format_args!(r#""sf":"{}.{}""#, run.id.0, stack.index())),
                None => writer.raw(r#""stack":[]"#),
            };
            writer.end().await?;
        }
    }
    writer.begin_list("\n]")
}
