//! What makes a flame graph of native code useless: functions with no names, and stacks with no callers.

use tracedrop_model::{Location, LocationIx, ModuleIx, Pace, Run, SampledEvent, is_unnamed};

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
    let is_user = |at: &Location| at.address.is_some() && stacks.module(at.module).is_some_and(|it| !it.is_kernel());
    let is_user: Vec<_> = stacks.locations.iter().map(is_user).collect();
    let unnamed_module = |location| {
        let function = frames.physical(location);
        frames.function(function).module.filter(|_| is_unnamed(frames.name(function)))
    };
    let unnamed_modules: Vec<_> = (0..is_user.len() as u32).map(LocationIx).map(unnamed_module).collect();
    if !is_user.contains(&true) && unnamed_modules.iter().all(Option::is_none) {
        return StackFaults::default();
    }
    let mut user_frames = Vec::<u8>::with_capacity(stacks.count());
    for (_, stack) in stacks.iter() {
        let callers = stack.parent.map_or(0, |parent| user_frames[parent.index()]);
        user_frames.push(callers.saturating_add(is_user[stack.location.index()].into()));
    }
    let (mut by_location, mut broken) = (vec![0.0; stacks.locations.len()], 0.0);
    for piece in event.samples.pieces(0..usize::MAX) {
        for stack in piece.iter().filter_map(|sample| sample.stack) {
            by_location[stacks.get(stack).location.index()] += 1.0;
            broken += f64::from(user_frames[stack.index()] == 1);
        }
        pace.spend(piece.len()).await;
    }
    let mut unnamed = vec![0.0; stacks.modules.len()];
    for (module, count) in unnamed_modules.into_iter().zip(by_location) {
        module.into_iter().for_each(|module| unnamed[module.index()] += count);
    }
    let count = event.samples.len().max(1) as f64;
    let most = (0..).map(ModuleIx).zip(&unnamed).max_by(|one, other| f64::total_cmp(one.1, other.1));
    StackFaults {
        unnamed_share: unnamed.iter().sum::<f64>() / count,
        most_unnamed: most.map(|(module, _)| module),
        broken_share: broken / count,
    }
}
