//! Pure functions of the model and a selection.

pub mod findings;
pub mod matcher;
