//! What makes a flame graph of native code useless: functions with no names, and stacks with no callers.

use tracedrop_model::{ModuleIx, Pace, Run, SampledEvent, is_unnamed};

/// Each share is of the event's samples.
#[derive(Default)]
pub struct StackFaults {
    pub unnamed_share: f64,
    /// The module with the most samples in code that has no name.
    pub most_unnamed: Option<ModuleIx>,
    /// Samples in a program or library that have no caller in any. Without frame pointers, the kernel finds either no
    /// return address or one that leads nowhere.
    pub broken_share: f64,
}

pub async fn stack_faults(run: &Run, event: &SampledEvent, pace: &Pace) -> StackFaults {
    let (stacks, frames) = (&run.stacks, run.stacks.frames());
    let mut user_frames = Vec::<u8>::with_capacity(stacks.count());
    for (_, stack) in stacks.iter() {
        let location = stacks.locations[stack.location.index()];
        let is_user = location.address.is_some() && stacks.module(location.module).is_some_and(|it| !it.is_kernel());
        user_frames.push(stack.parent.map_or(0, |parent| user_frames[parent.index()]).saturating_add(is_user.into()));
    }
    let (mut unnamed, mut broken) = (vec![0.0; stacks.modules.len()], 0.0);
    for (done, sample) in event.samples.iter().enumerate() {
        let Some(stack) = sample.stack else { continue };
        let function = frames.physical(stacks.get(stack).location);
        if let Some(module) = frames.function(function).module.filter(|_| is_unnamed(frames.name(function))) {
            unnamed[module.index()] += 1.0;
        }
        broken += f64::from(user_frames[stack.index()] == 1);
        pace.advance(1, done, event.samples.len()).await;
    }
    let count = event.samples.len().max(1) as f64;
    let most = (0..).map(ModuleIx).zip(&unnamed).max_by(|one, other| f64::total_cmp(one.1, other.1));
    StackFaults {
        unnamed_share: unnamed.iter().sum::<f64>() / count,
        most_unnamed: most.map(|(module, _)| module),
        broken_share: broken / count,
    }
}
