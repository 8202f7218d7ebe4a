//! The steps that a user takes to simplify a call tree.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::call_tree::Frame;

/// One step. It is applied to the stacks that the steps before it have left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transform {
    /// Takes the function out of every stack, so that its self weight and its callees become its caller's.
    Merge(Frame),
    /// Leaves out the stacks that hold the function.
    Drop(Frame),
    /// Counts everything that the function calls as its self weight.
    Collapse(Frame),
    /// Replaces each unbroken series of calls within this library by one frame.
    CollapseLibrary(String),
    /// Keeps the stacks that hold the function, without its callers.
    Focus(Frame),
    /// Keeps the stacks that hold the function, without its callees.
    FocusOnCallers(Frame),
}

impl Transform {
    /// What the step means in an inverted tree, where a function's callers are below it.
    pub fn inverted(self) -> Self {
        match self {
            Self::Focus(function) => Self::FocusOnCallers(function),
            other => other,
        }
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Merge(function) => write!(formatter, "Merge: {function}"),
            Self::Drop(function) => write!(formatter, "Drop: {function}"),
            Self::Collapse(function) => write!(formatter, "Collapse: {function}"),
            Self::CollapseLibrary(library) => write!(formatter, "Collapse library: {library}"),
            Self::Focus(function) | Self::FocusOnCallers(function) => write!(formatter, "Focus: {function}"),
        }
    }
}
