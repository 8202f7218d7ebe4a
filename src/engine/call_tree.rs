//! Flame graphs.

use std::rc::Rc;

use tracedrop_analysis::call_tree::{Calls, Node, View, calls_of_slices, flame, longest_slice};
use tracedrop_analysis::compare::{calls_of_comparison, place_behind};
use tracedrop_analysis::matcher::Matcher;
use tracedrop_analysis::profile::{FramesBy, inputs_of, sample_place, tree_of};
use tracedrop_base::Failure;
use tracedrop_model::{Pace, Task};
use tracedrop_protocol::call_tree::{FindInTimeline, Flame, GetFlame, Tree, TreeRequest, TreeShape, TreeSource};
use tracedrop_protocol::decode;
use tracedrop_protocol::sql::Place;
use tracedrop_protocol::transform::Transform;
use tracedrop_trace::Inputs;

use crate::router::Router;
use crate::{Answer, Context, compare};

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetFlame>();
    router.add::<FindInTimeline>();
}

/// All that a domain supplies for a flame graph of its own. Its route is `router.add_tree::<Request>()`.
pub(crate) trait MakeTree: TreeRequest {
    async fn calls(self, context: &Context) -> Result<Calls, Failure>;

    /// Where `node`, of the tree that this request gave, is on the timeline.
    async fn place(self, calls: &Calls, node: &Node, context: &Context) -> Result<Option<Place>, Failure>;
}

type Answered<'a, T> = Task<'a, Result<T, Failure>>;
type FindPlace = for<'a> fn(&'a [u8], &'a Calls, &'a Node, &'a Context) -> Answered<'a, Option<Place>>;

/// A [`MakeTree`] for its encoded request.
pub(crate) struct TreeRoute {
    calls: for<'a> fn(&'a [u8], &'a Context) -> Answered<'a, Calls>,
    place: FindPlace,
}

impl TreeRoute {
    pub fn of<Request: MakeTree>() -> Self {
        Self {
            calls: |request, context| Box::pin(async { decode::<Request>(request)?.calls(context).await }),
            place: |request, calls, node, context| {
                Box::pin(async { decode::<Request>(request)?.place(calls, node, context).await })
            },
        }
    }
}

/// What the tree of `source` is made from.
pub(crate) fn inputs(source: &TreeSource) -> Inputs {
    match source {
        TreeSource::Slices(_) => Inputs::DRAWN.and(Inputs::SHIFTS),
        TreeSource::Samples(samples) => inputs_of(samples),
        TreeSource::Domain { .. } => Inputs::SYMBOLS.and(Inputs::SHIFTS).and(Inputs::SETTINGS),
        TreeSource::Difference(_) => Inputs::ALL,
        TreeSource::Transformed(source, _) => inputs(source),
    }
}

pub(crate) async fn calls(tree: &Tree, context: &Context) -> Result<Rc<Calls>, Failure> {
    let Context { trace, pace, .. } = context;
    pace.set_activity("Merging stacks");
    let make = async {
        let calls = match &tree.source {
            TreeSource::Slices(selection) => calls_of_slices(trace, selection, pace).await?,
            TreeSource::Difference(comparison) => {
                calls_of_comparison(&compare::pair(comparison, context)?, pace).await?
            }
            TreeSource::Domain { name, request } => (context.engine.router.tree(name)?.calls)(request, context).await?,
            TreeSource::Transformed(source, steps) => {
                let base = Tree { source: (**source).clone(), shape: TreeShape::default() };
                transformed(&*Box::pin(calls(&base, context)).await?, steps, pace).await?
            }
            // The plain tree of samples is cached by `tree_of`, so only the folded one is made here.
            TreeSource::Samples(samples) => {
                return tree_of(trace, samples, FramesBy::Function, pace).await?.without_recursion(pace).await;
            }
        };
        if tree.shape.fold_recursion { calls.without_recursion(pace).await } else { Ok(calls) }
    };
    let calls = match (&tree.source, tree.shape.fold_recursion) {
        (TreeSource::Samples(samples), false) => tree_of(trace, samples, FramesBy::Function, pace).await?,
        (source, folds) => trace.cache.try_get((source.clone(), folds), inputs(source), make).await?,
    };
    // Every call is among the roots of an inverted tree.
    if tree.shape.inverted && tree.shape.focus.is_none() {
        calls.check_size()?;
    }
    Ok(calls)
}

pub(crate) async fn transformed(base: &Calls, steps: &[Transform], pace: &Pace) -> Result<Calls, Failure> {
    let mut latest: Option<Calls> = None;
    for step in steps {
        latest = Some(latest.as_ref().unwrap_or(base).transformed(step, pace).await?);
    }
    latest.ok_or_else(|| Failure::new("A transformed tree needs a transform."))
}

impl Answer for GetFlame {
    async fn answer(self, context: &Context) -> Result<Flame, Failure> {
        let calls = calls(&self.tree, context).await?;
        let matcher = self.search.as_ref().map(Matcher::new).transpose();
        let is_match = matcher.iter().flatten().next().map(|matcher| move |text: &str| matcher.is_match(text));
        let search = is_match.as_ref().map(|is_match| is_match as &dyn Fn(&str) -> bool);
        let mut view = View::new(&calls, &self.tree.shape);
        let flame = flame(&mut view, &self.zoom, self.room, search, &context.pace).await;
        Ok(Flame { search_failure: matcher.err(), ..flame })
    }
}

impl Answer for FindInTimeline {
    async fn answer(self, context: &Context) -> Result<Option<Place>, Failure> {
        let calls = calls(&self.tree, context).await?;
        let Some(node) = View::new(&calls, &self.tree.shape).find(&self.path) else { return Ok(None) };
        Ok(match self.tree.source.base() {
            TreeSource::Transformed(..) => unreachable!("a base has no transforms"),
            TreeSource::Difference(comparison) => {
                place_behind(&compare::pair(comparison, context)?, &calls, &node, &context.pace).await?
            }
            TreeSource::Slices(_) => longest_slice(&context.trace, &calls, &node).map(Place::Slice),
            TreeSource::Domain { name, request } => {
                (context.engine.router.tree(name)?.place)(request, &calls, &node, context).await?
            }
            TreeSource::Samples(samples) => sample_place(&context.trace, samples.profile, &calls, &node),
        })
    }
}
