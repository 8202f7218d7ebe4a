//! The keys beside `traceEvents`.

use tracedrop_json::Value;
use tracedrop_json::scan::{Scan, Stop};
use tracedrop_model::build::RunBuilder;

/// After a damaged last event, `]` and one of these show where the list ended.
pub const KEYS_AFTER_EVENTS: [&str; 14] = [
    "baseTimeNanoseconds",
    "beginningOfTime",
    "deviceProperties",
    "displayTimeUnit",
    "distributedInfo",
    "file_info",
    "metadata",
    "otherData",
    "samples",
    "schemaVersion",
    "stackFrames",
    "systemTraceEvents",
    "traceName",
    "viztracer_metadata",
];

const OVERFLOWED: tracedrop_model::ProblemKind = tracedrop_model::ProblemKind {
    name: "buffer_overflow",
    message: "The tracer's buffer overflowed, so the oldest events are missing. Record with more --tracer_entries.",
};

/// The position of the next key that changes how the events are read, after the first byte. `None` if an event comes first.
pub fn next_needed_key(bytes: &[u8]) -> Scan<Option<usize>> {
    const NEEDED: [&str; 4] =
        [r#""baseTimeNanoseconds":"#, r#""distributedInfo":"#, r#""host_name":"#, r#""traceEvents":"#];
    let outcome_at = |quote: usize| match &bytes[quote..] {
        rest if rest.starts_with(br#""ph""#) => Some(None),
        rest => NEEDED.iter().any(|key| rest.starts_with(key.as_bytes())).then_some(Some(quote)),
    };
    memchr::memchr_iter(b'"', bytes).filter(|&quote| quote > 0).find_map(outcome_at).ok_or(Stop::Incomplete)
}

/// Returns whether the key is one that only traces have.
pub fn read(builder: &mut RunBuilder, key: String, value: Value, offset: u64) -> bool {
    let run = &mut builder.run;
    match &*key {
        "baseTimeNanoseconds" => builder.clock_offset = value.scaled(0).unwrap_or(0),
        "beginningOfTime" => builder.clock_offset = value.scaled(3).unwrap_or(0),
        "host_name" => run.host = Some(value.text().into_owned()),
        "distributedInfo" => {
            if let Some(rank) = value.get("rank") {
                run.name = format!("Rank {} · {}", rank.text(), run.name);
                run.rank = rank.integer().and_then(|rank| rank.try_into().ok());
            }
        }
        "viztracer_metadata" if value.get("overflow").is_some_and(|flag| flag.raw() == b"true") => {
            builder.problems.add(OVERFLOWED, offset);
        }
        "stackFrames" => {
            super::stack_frames::read(builder, value);
            return true;
        }
        _ => {}
    }
    run.metadata.push((key, run.args.add(value.raw())));
    false
}
