//! Flame graphs.

use std::rc::Rc;

use tracedrop_analysis::call_tree::{Calls, Node, View, calls_of_slices, flame, longest_slice};
use tracedrop_analysis::compare::{calls_of_comparison, place_behind};
use tracedrop_analysis::matcher::Matcher;
use tracedrop_analysis::profile::{FramesBy, inputs_of, sample_place, tree_of};
use tracedrop_base::Failure;
use tracedrop_model::{Pace, Task};
use tracedrop_protocol::call_tree::{FindInTimeline, Flame, GetFlame, Tree, TreeRequest, TreeSource};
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

/// In a cache key, it sets a tree without recursion apart from the plain one.
#[derive(PartialEq)]
struct Folded;

pub(crate) async fn calls(tree: &Tree, context: &Context) -> Result<Rc<Calls>, Failure> {
    let Context { trace, pace, .. } = context;
    let calls = if tree.shape.fold_recursion {
        let fold = async { plain_calls(&tree.source, context).await?.without_recursion(pace).await };
        trace.cache.try_get((tree.source.clone(), Folded), inputs(&tree.source), fold).await?
    } else {
        plain_calls(&tree.source, context).await?
    };
    // Every call is among the roots of an inverted tree.
    if tree.shape.inverted && tree.shape.focus.is_none() {
        calls.check_size()?;
    }
    Ok(calls)
}

/// The calls of `source` as they were made, recursion included.
pub(crate) fn plain_calls<'a>(source: &'a TreeSource, context: &'a Context) -> Answered<'a, Rc<Calls>> {
    let Context { trace, pace, engine } = context;
    let cached = move |make: Answered<'a, Calls>| -> Answered<'a, Rc<Calls>> {
        Box::pin(trace.cache.try_get(source.clone(), inputs(source), make))
    };
    pace.set_activity("Merging stacks");
    match source {
        TreeSource::Samples(samples) => Box::pin(tree_of(trace, samples, FramesBy::Function, pace)),
        TreeSource::Slices(selection) => cached(Box::pin(calls_of_slices(trace, selection, pace))),
        TreeSource::Difference(comparison) => {
            cached(Box::pin(async { calls_of_comparison(&compare::pair(comparison, context)?, pace).await }))
        }
        TreeSource::Domain { name, request } => {
            cached(Box::pin(async { (engine.router.tree(name)?.calls)(request, context).await }))
        }
        TreeSource::Transformed(base, steps) => {
            cached(Box::pin(async { transformed(&*plain_calls(base, context).await?, steps, pace).await }))
        }
    }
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
