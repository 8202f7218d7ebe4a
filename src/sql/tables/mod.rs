//! Our tables. An analysis declares its own in a file here, adds them to the list, and describes them in docs/sql.md.

mod events;
mod findings;
mod mesh;
mod profile;
mod sched;
mod serving;
mod sources;
mod stacks;
mod tracks;

use std::sync::LazyLock;

use crate::definition::Definition;

/// In the order of the schema browser.
pub static TABLES: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let tables = [
        events::tables(),
        tracks::tables(),
        stacks::tables(),
        // The analyses.
        profile::tables(),
        vec![findings::table()],
        sched::tables(),
        serving::tables(),
        mesh::tables(),
        sources::tables(),
    ];
    tables.into_iter().flatten().collect()
});
