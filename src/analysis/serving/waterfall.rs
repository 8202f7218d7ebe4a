//! The requests that the user asks for, as bars.

use tracedrop_base::{Failure, TimeRange};
use tracedrop_protocol::serving::{Bar, Phase, RequestFilter, Waterfall};
use tracedrop_trace::OpenRun;

use super::Serving;
use crate::matcher::Matcher;

impl Serving {
    /// The numbers of the requests that pass `filter`, by arrival.
    pub fn matching(&self, run: &OpenRun, filter: &RequestFilter) -> Result<Vec<u32>, Failure> {
        let matcher = Matcher::trimmed(&filter.search)?;
        let requests = self.requests_in(run.own_time(filter.range));
        let matching = requests
            .filter(|(_, request)| !filter.only_failed || request.error.is_some())
            .filter(|(_, request)| matcher.as_ref().is_none_or(|matcher| matcher.is_match(self.id_of(request))));
        Ok(matching.map(|(number, _)| number).collect())
    }

    pub(super) fn bar(&self, run: &OpenRun, number: u32) -> Bar {
        let request = &self.requests[number as usize];
        let ([start, .., end], stalls) = (request.edges(), request.stalls.iter().map(|&stall| (Phase::Stalled, stall)));
        let parts = request.parts().into_iter().chain(stalls).filter(|(_, time)| time.duration() > 0);
        Bar {
            number,
            id: self.id_of(request).to_owned(),
            time: run.shift().to_session(TimeRange::new(start, end)),
            parts: parts.map(|(phase, time)| (phase, run.shift().to_session(time))).collect(),
            phases: request.phases(),
        }
    }

    pub fn waterfall(&self, run: &OpenRun, numbers: &[u32], rows: u32, selected: Option<u32>) -> Waterfall {
        let (count, rows) = (numbers.len() as u64, u64::from(rows).min(numbers.len() as u64));
        let neighbours =
            (0..rows).map(|row| &numbers[(row * count / rows) as usize..((row + 1) * count / rows) as usize]);
        let rank = |&&number: &&u32| (Some(number) == selected, self.requests[number as usize].time().duration());
        let bars =
            neighbours.filter_map(|neighbours| neighbours.iter().max_by_key(rank)).map(|&number| self.bar(run, number));
        Waterfall { requests: count as u32, bars: bars.collect() }
    }
}
