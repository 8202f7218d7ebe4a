//! Flame graphs.

use std::rc::Rc;

use tracedrop_analysis::call_tree::{Calls, View, calls_of_slices, flame, longest_slice};
use tracedrop_analysis::compare::{Pair, calls_of_comparison, place_behind};
use tracedrop_analysis::matcher::Matcher;
use tracedrop_analysis::profile::{calls_of_samples, sample_time};
use tracedrop_analysis::sched::{Subject, calls_of_waits, longest_wait_behind};
use tracedrop_base::{Failure, SessionRange};
use tracedrop_protocol::call_tree::{FindInTimeline, Flame, GetFlame, Tree, TreeSource};
use tracedrop_protocol::sql::Place;

use crate::router::Router;
use crate::{Answer, Context, profile};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetFlame>();
    router.add::<FindInTimeline>();
}

pub(crate) async fn calls(tree: &Tree, context: &Context) -> Result<Rc<Calls>, Failure> {
    let Context { trace, pace, .. } = context;
    pace.set_activity("Merging stacks");
    let make = async {
        let calls = match &tree.source {
            TreeSource::Slices(selection) => calls_of_slices(trace, selection, pace).await?,
            TreeSource::Difference(comparison) => calls_of_comparison(&Pair::new(trace, comparison)?, pace).await?,
            TreeSource::Waits(waits) => calls_of_waits(&Subject::of(trace, waits.scope)?, *waits, pace).await?,
            TreeSource::Samples(samples) => {
                let tally = profile::tally(samples, context).await?;
                calls_of_samples(&tally, profile::frames(&tally.run, context).await?, pace).await?
            }
        };
        if tree.shape.fold_recursion { calls.without_recursion(pace).await } else { Ok(calls) }
    };
    context.recent((tree.source.clone(), tree.shape.fold_recursion), |_| 1.0, make).await
}

impl Answer for GetFlame {
    async fn answer(self, context: &Context) -> Result<Flame, Failure> {
        let calls = calls(&self.tree, context).await?;
        let matcher = self.search.as_ref().map(Matcher::new).transpose();
        let is_match = matcher.iter().flatten().next().map(|matcher| move |text: &str| matcher.is_match(text));
        let search = is_match.as_ref().map(|is_match| is_match as &dyn Fn(&str) -> bool);
        let flame =
            flame(&mut View::new(&calls, &self.tree.shape), &self.zoom, self.columns, search, &context.pace).await;
        Ok(Flame { search_failure: matcher.err(), ..flame })
    }
}

impl Answer for FindInTimeline {
    async fn answer(self, context: &Context) -> Result<Option<Place>, Failure> {
        let calls = calls(&self.tree, context).await?;
        let Some(node) = View::new(&calls, &self.tree.shape).find(&self.path) else { return Ok(None) };
        Ok(match &self.tree.source {
            TreeSource::Difference(comparison) => {
                place_behind(&Pair::new(&context.trace, comparison)?, &calls, &node, &context.pace).await?
            }
            TreeSource::Slices(_) => longest_slice(&context.trace, &calls, &node).map(Place::Slice),
            TreeSource::Waits(waits) => {
                longest_wait_behind(&Subject::of(&context.trace, waits.scope)?, &calls, &node).map(Place::Time)
            }
            TreeSource::Samples(samples) => sample_time(&context.trace, samples.profile, &calls, &node)
                .map(|ts| Place::Time(SessionRange::new(ts, ts))),
        })
    }
}
