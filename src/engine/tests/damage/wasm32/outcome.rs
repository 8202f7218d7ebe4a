//! What must be the same of an import whatever the width of `usize`.

use tracedrop_protocol::session::Opened;

/// On one line: each run's totals and range, and whether each file was refused or else which problems it has.
pub fn describe(opened: &Opened) -> String {
    let runs: Vec<_> = opened.summary.runs.iter().map(|run| (run.totals, run.range)).collect();
    let sources = opened.summary.sources.iter().map(|source| {
        let mut problems: Vec<_> = source.problems.iter().map(|problem| (&problem.kind, problem.count)).collect();
        problems.sort();
        (source.role.refusal().is_some(), problems)
    });
    format!("{runs:?} {:?}", sources.collect::<Vec<_>>())
}
