//! The columns that only a statement which [`crate::pushdown`] has rewritten knows of.

use tracedrop_analysis::tables::Kind;

use crate::formula::Formula;
use crate::groups::Measure;
use crate::window::{Window, WindowFunction};

#[derive(Clone, Debug, PartialEq)]
pub enum Hidden {
    /// The table's first argument, which is always 1 and marks a `SELECT` as rewritten.
    Mark,
    /// Its second argument, if it has window functions: the list of the rows that they are about.
    Rows,
    Formula(Formula),
    Figure(Measure),
    Window(Window, WindowFunction),
}

impl Hidden {
    /// These come first.
    pub const ARGUMENTS: [Self; 2] = [Self::Mark, Self::Rows];

    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Mark | Self::Rows | Self::Window(_, WindowFunction::RowNumber) => None,
            Self::Formula(formula) | Self::Window(_, WindowFunction::Lag(formula) | WindowFunction::Lead(formula)) => {
                Some(formula)
            }
            Self::Figure(measure) => measure.formula(),
        }
    }

    /// A column that is looked up keeps its affinity.
    pub fn kind(&self) -> Kind {
        if let Self::Formula(Formula::Lookup(lookup)) = self { lookup.column().kind } else { Kind::Any }
    }
}
