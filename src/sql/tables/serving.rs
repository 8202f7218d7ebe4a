//! The requests and steps of LLM servers.

use futures_lite::future::block_on;
use tracedrop_analysis::serving::{RequestRows, Serving, StepRows};
use tracedrop_model::Pace;

use crate::definition::{Definition, of_each_run};

pub fn tables() -> Vec<Definition> {
    vec![
        of_each_run(
            "request",
            "The requests of an LLM server, worked out from its slices",
            RequestRows::sql_columns(),
            |trace, run, _| Ok(RequestRows::all(block_on(Serving::of(trace, run, &Pace::uninterrupted())), run)),
        ),
        of_each_run("serving_step", "The batches that an LLM server ran", StepRows::sql_columns(), |trace, run, _| {
            Ok(StepRows::all(block_on(Serving::of(trace, run, &Pace::uninterrupted())), run))
        }),
    ]
}
