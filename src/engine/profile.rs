//! The samples that a request names, and what the page needs to choose them.

use std::rc::Rc;

use tracedrop_analysis::profile::{Tally, choices, live_memory, stack_faults};
use tracedrop_base::Failure;
use tracedrop_base::format::share;
use tracedrop_model::{Attachment, LocationIx};
use tracedrop_protocol::profile::{
    DrawSamples, GetLiveMemory, GetProfileChoices, GetStackAdvice, LiveMemory, ProfileChoices, Samples,
};
use tracedrop_protocol::session::Summary;
use tracedrop_symbols::{Cut, missing_file};
use tracedrop_trace::{OpenRun, Trace};

use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetProfileChoices>();
    router.add::<GetStackAdvice>();
    router.add::<GetLiveMemory>();
    router.add::<DrawSamples>();
}

pub(crate) async fn tally(samples: &Samples, context: &Context) -> Result<Rc<Tally>, Failure> {
    Tally::of(&context.trace, samples, &context.pace).await
}

impl Answer for GetStackAdvice {
    async fn answer(self, Context { trace, pace, .. }: &Context) -> Result<Vec<(String, String)>, Failure> {
        let Some(run) = trace.run(self.0.run) else { return Ok(Vec::new()) };
        let Some(event) = run.sampled.get(self.0.event as usize) else { return Ok(Vec::new()) };
        let (faults, mut advice) = (stack_faults(run, event, pace).await, Vec::new());
        if let Some(module) = faults.most_unnamed.filter(|_| faults.unnamed_share > 0.5) {
            let binding = run.stacks.frames().binding(module);
            let mut remedy = missing_file(&run.stacks, module, &trace.sources);
            if run.stacks.has_addresses_in(module) && binding.is_none_or(|binding| binding.code.is_none()) {
                remedy += " On the recorded machine, tracedrop open finds such files by itself.";
            }
            advice.push((format!("{} of the samples are in code with no name.", share(faults.unnamed_share)), remedy));
        }
        if faults.broken_share > 0.5 {
            let remedy = how_to_get_callers(run, trace).into();
            advice.push((format!("{} of the samples have no callers.", share(faults.broken_share)), remedy));
        }
        Ok(advice)
    }
}

fn how_to_get_callers(run: &OpenRun, trace: &Trace) -> &'static str {
    let (mut sources, frames) = (trace.sources.iter().filter(|source| source.run == Some(run.id)), run.stacks.frames());
    let mut locations = (0..run.stacks.locations.len() as u32).map(LocationIx);
    if sources.any(|source| matches!(source.attachment, Some(Attachment::StackCopies(_)))) {
        "Drop the program and its libraries, whose unwinding tables lead to the callers."
    } else if locations.any(|at| frames.name(frames.physical(at)) == Cut::NoTables.frame_name()) {
        "A snapshot has no copies of the stacks. Open the recording itself, with the program and its libraries."
    } else {
        "Record with perf record --call-graph dwarf, which needs no frame pointers."
    }
}

impl Answer for GetProfileChoices {
    async fn answer(self, context: &Context) -> Result<ProfileChoices, Failure> {
        let all = match self.0 {
            Some(profile) => Some(tally(&Samples { profile, ..Samples::of_run(profile.run) }, context).await?),
            None => None,
        };
        Ok(choices(&context.trace, all.as_deref()))
    }
}

impl Answer for GetLiveMemory {
    async fn answer(self, context: &Context) -> Result<Option<LiveMemory>, Failure> {
        live_memory(&context.trace, &self.0, self.1, &context.pace).await
    }
}

impl Answer for DrawSamples {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        context.pace.set_activity("Drawing the sampled stacks");
        let draw = async |trace: &mut Trace| {
            for open in trace.runs().to_vec().into_iter().filter(|run| run.has_stacks_to_draw()) {
                let mut drawn = Rc::unwrap_or_clone(open.run);
                drawn.draw_stacks(&context.pace).await;
                trace.replace_run(open.id, drawn);
            }
        };
        Ok(context.engine.change(draw).await)
    }
}
