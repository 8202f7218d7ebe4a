//! Latencies and throughput, summed up over a range of time.

use tracedrop_base::TimeRange;
use tracedrop_protocol::serving::{Latency, Percentiles, ServingSummary};

use super::Serving;
use super::request::Request;
use crate::distribution::percentile;

impl Serving {
    /// Of the requests in flight during `range`: a value for each, or for each of their tokens.
    pub(super) fn latencies(&self, latency: Latency, range: TimeRange) -> Vec<i64> {
        let requests = self.requests_in(range).map(|(_, request)| request);
        match latency {
            Latency::InterToken => requests.flat_map(Request::token_gaps).collect(),
            _ => requests.filter_map(|request| request.latency(latency)).collect(),
        }
    }

    /// From the first request to the end of the last.
    pub(super) fn busy_time(&self) -> TimeRange {
        self.requests.iter().map(Request::time).reduce(TimeRange::union).unwrap_or_default()
    }

    pub fn summary(&self, range: TimeRange, targets: &[(Latency, i64)]) -> ServingSummary {
        let requests = self.requests_in(range).map(|(_, request)| request);
        let per_second = |count: f64| count * 1e9 / range.overlap(self.busy_time()).max(1) as f64;
        let replies = requests.clone().filter(|request| request.end.is_some_and(|end| range.contains(end))).count();
        let tokens = |request: &Request| {
            request.tokens.iter().filter(|&&ts| range.contains(ts)).count() as f64 * request.tokens_per_step()
        };
        let verdicts = requests.clone().filter_map(|request| meets(request, targets));
        ServingSummary {
            requests: requests.clone().count() as u64,
            latencies: Latency::ALL.map(|latency| percentiles(self.latencies(latency, range))),
            replies_per_second: per_second(replies as f64),
            tokens_per_second: per_second(requests.map(tokens).fold(0.0, |sum, more| sum + more)),
            meeting_targets: verdicts.fold((0, 0), |(met, all), verdict| (met + u64::from(verdict), all + 1)),
        }
    }
}

/// `None` when the capture cut off too much of it to say. A whole reply of one token has no pace to miss.
fn meets(request: &Request, targets: &[(Latency, i64)]) -> Option<bool> {
    let verdicts = || targets.iter().map(|&(latency, target)| Some(request.latency(latency)? <= target));
    if verdicts().any(|verdict| verdict == Some(false)) {
        return Some(false);
    }
    (request.is_whole() && !request.tokens.is_empty() || verdicts().all(|verdict| verdict.is_some())).then_some(true)
}

pub(super) fn percentiles(mut values: Vec<i64>) -> Option<Percentiles> {
    let mean = values.iter().map(|&value| value as f64).sum::<f64>() / values.len() as f64;
    let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|share| percentile(&mut values, share));
    Some(Percentiles { count: values.len() as u64, mean, p50: p50?, p90: p90?, p99: p99?, max: max? })
}
