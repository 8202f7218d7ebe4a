//! The hotspots domain, and the views of its page.

mod code;
mod reference;

use std::rc::Rc;

use tracedrop_analysis::call_tree::{CallTable, RankedStacks, SampleFrames};
use tracedrop_analysis::compare::FUNCTIONS;
use tracedrop_analysis::profile::{
    FramesBy, Tally, findings, is_part_of_usage, summary_of_samples, summary_of_slices, tables, tree_of,
    unnamed_modules,
};
use tracedrop_base::Failure;
use tracedrop_base::table::{Rows, Unit};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::hotspots::{
    BottomUp, Functions, GetCode, GetHotspots, GetStack, GetStanding, Hotspots, PAGE, RankedStack, Standing,
    TopFunctions, TreeRows, UnnamedModule,
};
use tracedrop_protocol::profile::Samples;
use tracedrop_symbols::missing_file;

use super::{Domain, MainTable, in_each_run};
use crate::call_tree::plain_calls;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context, call_tree, profile};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |_, run| Relevance::when(!run.sampled.is_empty()),
    tables,
    main_table: MainTable {
        title: "Top functions",
        table: "function_stats",
        ranked_by: Some("self_weight"),
        columns: &[
            ("name", "Function", Unit::Plain),
            ("module", "Module", Unit::Plain),
            ("self_share", "Self", Unit::Share),
            ("total_share", "Total", Unit::Share),
            ("self_samples", "Self samples", Unit::Count),
            ("self_weight", "Self weight", Unit::Count),
        ],
    },
    report_tables: &[],
    glance: |run, context| Box::pin(super::glance::profile(run, context)),
    findings: |trace, pace| Box::pin(in_each_run(trace, pace, findings)),
    topics: &[&FUNCTIONS],
    curves: None,
    settings: None,
    explain_table: None,
    routes,
};

fn routes(router: &mut Router) {
    router.add::<GetHotspots>();
    router.add::<Fill<BottomUp>>();
    router.add::<Fill<Functions>>();
    router.add::<Fill<TopFunctions>>();
    router.add::<Fill<TreeRows>>();
    router.add::<GetStack>();
    router.add::<GetStanding>();
    router.add::<GetCode>();
}

/// The `samples` of `source` that its transforms have left.
async fn tally_behind(source: &TreeSource, samples: &Samples, context: &Context) -> Result<Rc<Tally>, Failure> {
    let all = profile::tally(samples, context).await?;
    Ok(if source.transforms().is_empty() { all } else { Rc::new(all.kept_in(&*plain_calls(source, context).await?)) })
}

impl Answer for GetHotspots {
    async fn answer(mut self, context: &Context) -> Result<Hotspots, Failure> {
        if let Some(samples) = self.0.samples_mut() {
            samples.options.splits_bands |= is_part_of_usage(samples);
        }
        let (trace, calls) = (&context.trace, plain_calls(&self.0, context).await?);
        let samples = match self.0.base() {
            TreeSource::Samples(samples) => samples,
            TreeSource::Slices(selection) => return Ok(summary_of_slices(trace, selection, &calls)),
            _ => return Err(Failure::new("Hotspots are those of one profile or trace.")),
        };
        let tally = tally_behind(&self.0, samples, context).await?;
        let (stacks, frames) = (&tally.run.stacks, SampleFrames::of(trace, &tally.run));
        let unnamed = unnamed_modules(&tally, &frames, &calls).into_iter().map(|(index, heat)| {
            let (module, binding) = (&stacks.modules[index.index()], stacks.frames().binding(index));
            UnnamedModule {
                name: module.name().into(),
                heat,
                advice: missing_file(stacks, index, &trace.sources),
                is_refused: binding.is_some_and(|binding| binding.refusal.is_some()),
            }
        });
        let summary = summary_of_samples(trace, &tally, &frames, &calls, &context.pace).await;
        // How many CPUs were busy is not known for single stacks.
        let has_all_stacks = tally.costs == profile::tally(samples, context).await?.costs;
        let usage = summary.usage.clone().filter(|_| has_all_stacks);
        Ok(Hotspots { unnamed: unnamed.collect(), usage, ..summary })
    }
}

impl MakeTable for BottomUp {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::bottom_up(plain_calls(&self.0, context).await?, self.1))
    }
}

impl MakeTable for Functions {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::functions(plain_calls(&self.0, context).await?))
    }
}

impl MakeTable for TopFunctions {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::top_functions(plain_calls(&self.0, context).await?))
    }
}

impl MakeTable for TreeRows {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(CallTable::tree(call_tree::calls(&self.0, context).await?, self.0.shape))
    }
}

impl Answer for GetStanding {
    async fn answer(self, context: &Context) -> Result<Standing, Failure> {
        let calls = plain_calls(&self.0, context).await?;
        Ok(match calls.find(&self.1) {
            Some(frame) if calls.has_weight_in(frame) => Standing::Present,
            None if self.0.samples().is_some() => Standing::Gone,
            _ => Standing::FilteredOut,
        })
    }
}

impl Answer for GetStack {
    async fn answer(self, context: &Context) -> Result<Option<RankedStack>, Failure> {
        // This is asked first, since the tree by lines is at least as large and has yet to be made.
        if RankedStacks::wait_for_a_row(&*plain_calls(&self.source, context).await?, &self.subject) {
            return Ok(None);
        }
        let calls = match &self.source {
            TreeSource::Samples(samples) => tree_of(&context.trace, samples, FramesBy::Line, &context.pace).await?,
            // Transforms work on whole functions, so transformed stacks do not have the line of each call.
            source => plain_calls(source, context).await?,
        };
        let (key, inputs) = ((self.source.clone(), self.subject.clone()), call_tree::inputs(&self.source));
        let rank = RankedStacks::new(&calls, &self.subject, &context.pace);
        Ok(context.trace.cache.try_get(key, inputs, rank).await?.get(&calls, self.rank))
    }
}
