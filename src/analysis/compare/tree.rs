//! The call tree of a comparison, for its flame graph.

use std::rc::Rc;

use tracedrop_base::Failure;
use tracedrop_base::table::Unit;
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::{Frame, Measure};
use tracedrop_protocol::profile::ProfileId;
use tracedrop_protocol::sql::Place;

use super::{Pair, functions, namesakes, slices};
use crate::call_tree::{Calls, Node, Share, calls_of_slices, longest_slice};
use crate::profile::sample_place;

/// The calls of a side's slices, or of the samples of one of its runs.
pub(super) struct Piece {
    pub calls: Rc<Calls>,
    pub side: usize,
    pub profile: Option<ProfileId>,
}

pub(super) async fn join(
    pieces: &[Piece],
    rename: impl Fn(usize, u32, Frame) -> Frame,
    grains: Option<[f64; 2]>,
    is_normalised: bool,
    pace: &Pace,
) -> Result<Calls, Failure> {
    let scales = [0, 1].map(|side| {
        let whole: f64 = pieces.iter().filter(|piece| piece.side == side).map(|piece| piece.calls.total()).sum();
        if is_normalised && whole > 0.0 { 1.0 / whole } else { 1.0 }
    });
    let shares =
        pieces.iter().map(|Piece { calls, side, .. }| Share { calls, is_after: *side == 1, scale: scales[*side] });
    let measure = pieces.first().map(|piece| piece.calls.measure.clone()).unwrap_or_default();
    let measure = if is_normalised { Measure { unit: Unit::Share, ..measure } } else { measure };
    let grains = grains.map(|grains| [0, 1].map(|side| grains[side] * scales[side]));
    Calls::joined(&Vec::from_iter(shares), rename, measure, grains, pace).await
}

async fn pieces(pair: &Pair, pace: &Pace) -> Result<Vec<Piece>, Failure> {
    if pair.topic()?.is_of_samples() {
        return Ok(pair.events[pair.event].pieces(&pair.parts, pace).await?.0);
    }
    let mut pieces = Vec::new();
    for (side, part) in pair.parts.iter().enumerate() {
        let calls = calls_of_slices(&part.trace, &slices::selection(part), pace).await?;
        pieces.push(Piece { calls: calls.into(), side, profile: None });
    }
    Ok(pieces)
}

pub async fn calls_of_comparison(pair: &Pair, pace: &Pace) -> Result<Calls, Failure> {
    let pieces = pieces(pair, pace).await?;
    if pair.topic()?.is_of_samples() {
        let events = &pair.events[pair.event];
        let grains = functions::grains(events.weights(&pair.parts, events.weighting));
        join(&pieces, namesakes::matching(&pieces), grains, pair.is_normalised, pace).await
    } else {
        join(&pieces, |_, _, frame| slices::without_addresses(frame), None, pair.is_normalised, pace).await
    }
}

/// Where `node` is on the timeline, on the side after if that has it. `calls` come from [`calls_of_comparison`].
pub async fn place_behind(pair: &Pair, calls: &Calls, node: &Node, pace: &Pace) -> Result<Option<Place>, Failure> {
    let (mut place, mut first) = (None, 0);
    for piece in pieces(pair, pace).await? {
        let (part, threads) = (&pair.parts[piece.side], first..first + piece.calls.thread_count());
        first = threads.end;
        let node = calls.part_of(node, threads);
        place = match piece.profile {
            _ if part.side.is_baseline => None,
            Some(profile) => sample_place(&part.trace, profile, calls, &node),
            None => longest_slice(&part.trace, calls, &node).map(Place::Slice),
        }
        .or(place);
    }
    Ok(place)
}
