//! What the analyses found.

use tracedrop_analysis::tables::Kind::{Duration, Integer, Text};
use tracedrop_analysis::tables::{Definition, Part, analysed};

use super::{INPUTS, findings};

pub fn table() -> Definition {
    // A part for each finding keeps them ranked across runs.
    analysed("finding", "What cost time, the costliest first", async |trace, pace| {
        let found = findings(trace, pace).await;
        let parts = found.0.iter().cloned().map(|finding| {
            let time = finding.time.zip(trace.run(finding.run)).map(|(time, run)| run.shift().to_own(time));
            Part { run: Some(finding.run), rows: 1, data: (finding, time) }
        });
        Ok(parts.collect())
    })
    .column("kind", Text, "The kind of finding, such as stall", |(found, _), _| found.kind.as_str().into())
    .column("impact_ns", Duration, "The time that it cost, if its cost is time", |(found, _), _| {
        found.time_cost().into()
    })
    .column("title", Text, "What happened", |(found, _), _| found.title.as_str().into())
    .column("detail", Text, "The evidence, and what to try", |(found, _), _| found.detail.as_str().into())
    .column("ts", Integer, "When it began, unless it is about the whole run", |(_, time), _| {
        time.map(|time| time.start).into()
    })
    .column("dur", Duration, "How long it lasted", |(_, time), _| time.map(|time| time.duration()).into())
    .column("upid", Integer, "The process at fault: process.upid", |(found, _), _| found.process.map(|id| id.0).into())
    .column("utid", Integer, "The thread at fault: thread.utid", |(found, _), _| found.thread.map(|id| id.0).into())
    .column("impact_bytes", Integer, "The memory that it cost, if its cost is memory", |(found, _), _| {
        found.bytes_cost().into()
    })
    .finish()
    .made_from(INPUTS)
}
