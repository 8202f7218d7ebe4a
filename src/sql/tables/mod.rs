//! The tables of the model itself. A domain declares its own, and `docs/sql.md` describes them all.

mod events;
mod sources;
mod stacks;
mod tracks;

use tracedrop_analysis::tables::Definition;

/// The model's tables with those of `analyses` among them, in the order of the schema browser.
pub fn with_model_tables(analyses: Vec<Definition>) -> Vec<Definition> {
    [events::tables(), tracks::tables(), stacks::tables(), analyses, sources::tables()].into_iter().flatten().collect()
}
