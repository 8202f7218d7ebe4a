//! What the analyses found.

use futures_lite::future::block_on;
use tracedrop_analysis::findings::findings;
use tracedrop_model::Pace;

use crate::definition::Kind::{Duration, Integer, Text};
use crate::definition::{Definition, Part, define};

pub fn table() -> Definition {
    // A part for each finding keeps them ranked across runs.
    define("finding", "What cost time, the costliest first", |trace, _| {
        let found = block_on(findings(trace, &Pace::uninterrupted()));
        let parts = found.0.iter().cloned().map(|finding| {
            let time = finding.time.zip(trace.run(finding.run)).map(|(time, run)| run.shift().to_own(time));
            Part { run: Some(finding.run), rows: 1, data: (finding, time) }
        });
        Ok(parts.collect())
    })
    .column("kind", Text, "The kind of finding, such as stall", |(found, _), _| found.kind.as_str().into())
    .column("impact_ns", Duration, "The time that it cost", |(found, _), _| found.impact_ns.into())
    .column("title", Text, "What happened", |(found, _), _| found.title.as_str().into())
    .column("detail", Text, "The evidence, and what to try", |(found, _), _| found.detail.as_str().into())
    .column("ts", Integer, "When it began, unless it is about the whole run", |(_, time), _| {
        time.map(|time| time.start).into()
    })
    .column("dur", Duration, "How long it lasted", |(_, time), _| time.map(|time| time.duration()).into())
    .column("upid", Integer, "The process at fault: process.upid", |(found, _), _| found.process.map(|id| id.0).into())
    .column("utid", Integer, "The thread at fault: thread.utid", |(found, _), _| found.thread.map(|id| id.0).into())
    .finish()
}
