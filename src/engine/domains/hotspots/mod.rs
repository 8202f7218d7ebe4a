//! The views of the Hotspots page.

mod code;
mod reference;

use std::rc::Rc;

use tracedrop_analysis::call_tree::{CallTable, Calls, RankedStacks, SampleFrames};
use tracedrop_analysis::profile::{
    calls_of_samples, is_part_of_usage, summary_of_samples, summary_of_slices, unnamed_modules,
};
use tracedrop_base::Failure;
use tracedrop_base::table::Rows;
use tracedrop_protocol::call_tree::{Tree, TreeShape, TreeSource};
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::hotspots::{
    BottomUp, Functions, GetCode, GetHotspots, GetStack, Hotspots, RankedStack, TreeRows, UnnamedModule,
};
use tracedrop_symbols::missing_file;

use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context, call_tree, profile};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetHotspots>();
    router.add::<Fill<BottomUp>>();
    router.add::<Fill<Functions>>();
    router.add::<Fill<TreeRows>>();
    router.add::<GetStack>();
    router.add::<GetCode>();
}

async fn calls(source: &TreeSource, context: &Context) -> Result<Rc<Calls>, Failure> {
    call_tree::calls(&Tree { source: source.clone(), shape: TreeShape::default() }, context).await
}

impl Answer for GetHotspots {
    async fn answer(mut self, context: &Context) -> Result<Hotspots, Failure> {
        if let TreeSource::Samples(samples) = &mut self.0 {
            samples.options.splits_bands |= is_part_of_usage(samples);
        }
        let (trace, calls) = (&context.trace, calls(&self.0, context).await?);
        let samples = match &self.0 {
            TreeSource::Samples(samples) => samples,
            TreeSource::Waits(_) => return Err(Failure::new("Waits have no summary of hotspots.")),
            TreeSource::Slices(selection) => return Ok(summary_of_slices(trace, selection, &calls)),
            _ => return Err(Failure::new("Hotspots are those of one profile or trace.")),
        };
        let tally = profile::tally(samples, context).await?;
        let (stacks, frames) = (&tally.run.stacks, profile::frames(&tally.run, context).await?);
        let unnamed = unnamed_modules(&tally, &frames, &calls).into_iter().map(|(index, heat)| {
            let (module, binding) = (&stacks.modules[index.index()], stacks.frames().binding(index));
            UnnamedModule {
                name: module.name().into(),
                heat,
                advice: missing_file(module, binding, &trace.sources),
                is_refused: binding.is_some_and(|binding| binding.refusal.is_some()),
            }
        });
        Ok(Hotspots { unnamed: unnamed.collect(), ..summary_of_samples(trace, &tally, &calls, &context.pace).await })
    }
}

impl MakeTable for BottomUp {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::bottom_up(calls(&self.0, context).await?, self.1))
    }
}

impl MakeTable for Functions {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::functions(calls(&self.0, context).await?))
    }
}

impl MakeTable for TreeRows {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::tree(call_tree::calls(&self.0, context).await?, self.0.shape))
    }
}

impl Answer for GetStack {
    async fn answer(self, context: &Context) -> Result<Option<RankedStack>, Failure> {
        let calls = match &self.source {
            TreeSource::Samples(samples) => {
                let by_line = async {
                    let tally = profile::tally(samples, context).await?;
                    calls_of_samples(&tally, Rc::new(SampleFrames::new(&tally.run.run).by_line()), &context.pace).await
                };
                context.recent(samples.clone(), |_| 1.0, by_line).await?
            }
            source => calls(source, context).await?,
        };
        let rank = async { Ok(RankedStacks::new(&calls, &self.subject, &context.pace).await) };
        Ok(context.recent((self.source.clone(), self.subject.clone()), |_| 1.0, rank).await?.get(&calls, self.rank))
    }
}
