//! Call trees and flame graphs.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, Selection};

use crate::call;
use crate::compare::{Change, Comparison};
use crate::ownership::Ownership;
use crate::profile::Samples;
use crate::search::TextSearch;
use crate::sql::Place;
use crate::transform::Transform;

/// What a tree is made from. Everything else here is the same for every source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeSource {
    /// Weighted by their time within the selection.
    Slices(Selection),
    Samples(Samples),
    /// The stacks that a domain works out. Make one from a [`TreeRequest`], with `into`.
    Domain {
        name: String,
        request: Vec<u8>,
    },
    /// Both sides in one tree.
    Difference(Comparison),
    /// Another source, after these steps. Make one with [`TreeSource::transformed`].
    Transformed(Box<TreeSource>, Vec<Transform>),
}

impl TreeSource {
    pub fn transformed(self, steps: Vec<Transform>) -> Self {
        if steps.is_empty() { self } else { Self::Transformed(self.into(), steps) }
    }

    /// The source before any transform.
    pub fn base(&self) -> &Self {
        if let Self::Transformed(source, _) = self { source.base() } else { self }
    }

    pub fn transforms(&self) -> &[Transform] {
        if let Self::Transformed(_, steps) = self { steps } else { &[] }
    }

    /// The samples that it is made of, if it is made of any.
    pub fn samples(&self) -> Option<&Samples> {
        if let Self::Samples(samples) = self.base() { Some(samples) } else { None }
    }

    pub fn samples_mut(&mut self) -> Option<&mut Samples> {
        match self {
            Self::Samples(samples) => Some(samples),
            Self::Transformed(source, _) => source.samples_mut(),
            _ => None,
        }
    }
}

/// A request whose answer is a call tree. Declare one with [`tree_request!`](crate::tree_request).
pub trait TreeRequest: Serialize + DeserializeOwned + 'static {
    const NAME: &'static str;
}

#[macro_export]
macro_rules! tree_request {
    ($request:ident) => {
        impl $crate::call_tree::TreeRequest for $request {
            const NAME: &'static str = stringify!($request);
        }
    };
}

impl<Request: TreeRequest> From<Request> for TreeSource {
    fn from(request: Request) -> Self {
        Self::Domain { name: Request::NAME.into(), request: crate::encode(&request) }
    }
}

/// A function, or the name of slices. Equal frames merge, whichever run they come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub name: String,
    /// What tells frames of one name apart: a slice's detail, a function's module, a thread's ids.
    pub detail: Option<String>,
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.detail.iter().try_for_each(|detail| write!(formatter, " {detail}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeShape {
    /// The roots are where the weight was spent, and their children are their callers.
    pub inverted: bool,
    /// Each thread is a root.
    pub by_thread: bool,
    /// A call to a frame that is on the stack already goes back to that frame.
    pub fold_recursion: bool,
    /// Makes this frame the root: of its callees, or when inverted of its callers.
    pub focus: Option<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub source: TreeSource,
    pub shape: TreeShape,
}

/// The way from a node to one of its children.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Frame(Frame),
    Thread(Frame),
    /// All the children that weigh less than `below`, taken together.
    Others {
        below: f64,
    },
}

/// What a tree's numbers mean.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub unit: Unit,
    /// What is counted, such as "Calls".
    pub counted: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub total: f64,
    /// The part of `total` that no child has.
    pub own: f64,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GetFlame {
    pub tree: Tree,
    /// The path to the node that fills the width. Steps that lead nowhere are dropped.
    pub zoom: Vec<Step>,
    pub room: Room,
    pub search: Option<TextSearch>,
}
call!(GetFlame => Flame);

/// How much of a tree a picture can show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Room {
    /// How many of the narrowest boxes fit across.
    pub columns: u32,
    /// Deeper boxes are left out. The whole tree's box has a depth of 0.
    pub depth: u32,
}

impl Room {
    /// For a picture that is as tall as its tree.
    pub fn across(columns: u32) -> Self {
        Self { columns, depth: u32::MAX }
    }
}

/// The boxes that are wide enough to see.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flame {
    pub measure: Measure,
    /// The first is the whole tree. Parents precede children, and each row runs from left to right.
    pub boxes: Vec<FlameBox>,
    pub steps: Vec<Step>,
    /// For each of `steps`, where that is known.
    pub ownerships: Vec<Option<Ownership>>,
    /// The profile tells the user's code from the rest, so the kind of code can give boxes their colours.
    pub knows_user_code: bool,
    /// The part of the requested zoom that exists.
    pub zoom: Vec<Step>,
    /// The weight of the stacks that hold a match, in the whole tree.
    pub matched: Option<f64>,
    /// Why the search was left out: a pattern is often wrong while it is being typed.
    pub search_failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlameBox {
    /// Indexes into [`Flame::boxes`] and [`Flame::steps`]; the first box has neither.
    pub parent: Option<u32>,
    pub step: Option<u32>,
    pub depth: u32,
    /// Shares of the view's width.
    pub left: f32,
    pub width: f32,
    pub weights: Weights,
    /// How its weight divides, in a [`TreeSource::Difference`].
    pub change: Option<Change>,
    /// How many frames it stands for: one, unless it is [`Step::Others`].
    pub frames: u32,
    pub is_match: bool,
}

impl Flame {
    pub fn step(&self, index: usize) -> Option<&Step> {
        Some(&self.steps[self.boxes.get(index)?.step? as usize])
    }

    pub fn function(&self, index: usize) -> Option<&Frame> {
        if let Step::Frame(frame) = self.step(index)? { Some(frame) } else { None }
    }

    pub fn ownership(&self, index: usize) -> Option<&Ownership> {
        self.ownerships.get(self.boxes.get(index)?.step? as usize)?.as_ref()
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        Some(self.boxes.get(index)?.parent? as usize)
    }

    /// The steps from the whole tree to box `index`.
    pub fn path(&self, index: usize) -> Vec<Step> {
        let boxes = std::iter::successors(Some(index), |&index| self.parent(index));
        let mut path: Vec<_> = boxes.filter_map(|index| self.step(index).cloned()).collect();
        path.reverse();
        path
    }

    /// The box whose [`Self::path`] this is.
    pub fn find(&self, path: &[Step]) -> Option<usize> {
        path.iter().try_fold(0, |parent, step| {
            (parent + 1..self.boxes.len())
                .find(|&index| self.parent(index) == Some(parent) && self.step(index) == Some(step))
        })
    }
}

/// The longest slice behind a node, or the time of one of its samples.
#[derive(Serialize, Deserialize)]
pub struct FindInTimeline {
    pub tree: Tree,
    pub path: Vec<Step>,
}
call!(FindInTimeline => Option<Place>);
