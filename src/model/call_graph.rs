//! What a profiler that counts every call knows: figures for each function and each pair of caller and callee.

use std::ops::AddAssign;

use crate::{Column, LocationIx};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallFigures {
    pub calls: u64,
    /// The calls that were not recursive.
    pub primitive_calls: u64,
    /// The nanoseconds in the function itself.
    pub own: f64,
    /// The nanoseconds in the function and all that it calls. Recursion counts once.
    pub total: f64,
}

impl AddAssign for CallFigures {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.primitive_calls = self.primitive_calls.saturating_add(other.primitive_calls);
        (self.own, self.total) = (self.own + other.own, self.total + other.total);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallGraph {
    pub functions: Vec<(LocationIx, CallFigures)>,
    pub edges: Column<CallEdge>,
}

/// The part of a function's figures that one caller accounts for. Both are indexes into [`CallGraph::functions`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallEdge {
    pub caller: u32,
    pub callee: u32,
    pub figures: CallFigures,
}
