//! The tallies and trees of samples, which views and findings share through the trace's cache.

use std::rc::Rc;

use tracedrop_base::Failure;
use tracedrop_model::Pace;
use tracedrop_protocol::profile::Samples;
use tracedrop_trace::{Inputs, Trace};

use super::tally::{find, weightings};
use super::{Tally, calls_of_samples};
use crate::call_tree::{Calls, SampleFrames};

/// What a frame of a tree stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum FramesBy {
    Function,
    /// See [`SampleFrames::by_line`].
    Line,
}

/// What any analysis of these samples is made from.
pub fn inputs_of(samples: &Samples) -> Inputs {
    Inputs::SYMBOLS.and(Inputs::SHIFTS).of_run(samples.profile.run)
}

/// The same request with the usual weighting left unnamed, so that both ways of asking for it share one entry.
fn as_key(trace: &Trace, samples: &Samples) -> Result<Samples, Failure> {
    let ((_, event), mut key) = (find(trace, samples.profile)?, samples.clone());
    key.options.weighting.take_if(|asked| *asked == weightings(event)[0].0);
    Ok(key)
}

impl Tally {
    /// As [`Self::new`], from the cache.
    pub async fn of(trace: &Trace, samples: &Samples, pace: &Pace) -> Result<Rc<Self>, Failure> {
        trace.cache.try_get(as_key(trace, samples)?, inputs_of(samples), Self::new(trace, samples, pace)).await
    }
}

pub async fn tree_of(trace: &Trace, samples: &Samples, by: FramesBy, pace: &Pace) -> Result<Rc<Calls>, Failure> {
    let by = if by == FramesBy::Line && SampleFrames::has_lines(find(trace, samples.profile)?.0) {
        by
    } else {
        FramesBy::Function
    };
    let make = async {
        let tally = Tally::of(trace, samples, pace).await?;
        let frames = match by {
            FramesBy::Function => SampleFrames::of(trace, &tally.run),
            FramesBy::Line => Rc::new(SampleFrames::new(&tally.run.run).by_line()),
        };
        calls_of_samples(&tally, frames, pace).await
    };
    trace.cache.try_get((as_key(trace, samples)?, by), inputs_of(samples), make).await
}
