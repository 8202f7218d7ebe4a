//! Latencies and throughput, summed up over a range of time.

use tracedrop_base::TimeRange;
use tracedrop_model::serving::benchmark::Benchmark;
use tracedrop_protocol::serving::{Latency, Percentiles, ServingSummary};

use super::Serving;
use super::request::Request;
use crate::distribution::percentile;

impl Serving {
    /// Of the requests in flight during `range`: a value for each, or for each of their tokens.
    pub(super) fn latencies(&self, latency: Latency, range: TimeRange) -> Vec<i64> {
        let requests = self.requests_in(range).map(|(_, request)| request);
        if latency != Latency::InterToken {
            return requests.filter_map(|request| request.latency(latency)).collect();
        }
        let mut gaps = Vec::with_capacity(requests.clone().map(|request| request.tokens.len()).sum());
        requests.for_each(|request| gaps.extend(request.token_gaps()));
        gaps
    }

    fn is_all_in(&self, range: TimeRange) -> bool {
        !self.has_times || range.start <= self.busy_time.start && self.busy_time.end < range.end
    }

    /// What a result says of itself, if it does not list all of its requests and `range` has the whole of it.
    pub(super) fn stated(&self, range: TimeRange) -> Option<&Benchmark> {
        let listed = self.requests.iter().filter(|request| request.error.is_none());
        let benchmark = self.benchmark().filter(|_| self.is_all_in(range))?;
        (listed.count() < benchmark.completed? as usize).then_some(benchmark)
    }

    pub(super) fn percentiles(&self, latency: Latency, range: TimeRange) -> Option<Percentiles> {
        if let Some(stated) =
            self.stated(range).filter(|stated| stated.latencies.as_flattened().iter().any(Option::is_some))
        {
            let figures =
                Some(stated.latencies[latency as usize]).filter(|figures| figures.iter().any(Option::is_some))?;
            let [mean, p50, p90, p99, max] = figures.map(|figure| figure.map_or(f64::NAN, |figure| figure as f64));
            return Some(Percentiles { count: 0, mean, p50, p90, p99, max });
        }
        let work_out = || percentiles(self.latencies(latency, range));
        if self.is_all_in(range) { *self.whole_percentiles[latency as usize].get_or_init(work_out) } else { work_out() }
    }

    pub fn summary(&self, range: TimeRange, targets: &[(Latency, i64)]) -> ServingSummary {
        let range = if self.is_all_in(range) { TimeRange::ALL } else { range };
        let requests = self.requests_in(range).map(|(_, request)| request);
        let listed_failures = requests.clone().filter(|request| request.error.is_some()).count() as u64;
        let listed = (requests.clone().count() as u64 - listed_failures, listed_failures);
        let stated =
            self.stated(range).map(|stated| (stated.completed.unwrap_or(0).into(), stated.failed.unwrap_or(0).into()));
        let (succeeded, failed) = stated.unwrap_or(listed);

        // A whole benchmark's rates are over the duration that it states, as its tool's are.
        let whole = self.benchmark().filter(|_| range == TimeRange::ALL);
        let length = whole.and_then(|whole| whole.duration).or(self.has_times.then(|| range.overlap(self.busy_time)));
        let per_second = |count: f64| length.map_or(f64::NAN, |length| count * 1e9 / length.max(1) as f64);
        let ended =
            || requests.clone().filter(|request| request.end.is_some_and(|end| range.contains(end))).count() as u64;
        let tokens = || requests.clone().map(|request| request.tokens_in(range)).fold(0.0, |sum, more| sum + more);
        let verdicts = requests.clone().filter_map(|request| meets(request, targets));
        ServingSummary {
            requests: succeeded + failed,
            failed,
            latencies: Latency::ALL.map(|latency| self.percentiles(latency, range)),
            replies_per_second: per_second(whole.map_or_else(ended, |_| succeeded) as f64),
            tokens_per_second: per_second(
                whole.and_then(|whole| whole.reply_tokens).map_or_else(tokens, |all| all as f64),
            ),
            meeting_targets: verdicts.fold((0, 0), |(met, all), verdict| (met + u64::from(verdict), all + 1)),
        }
    }
}

/// `None` when too little of it is known to say. A whole reply of one token has no pace to miss.
fn meets(request: &Request, targets: &[(Latency, i64)]) -> Option<bool> {
    let verdicts = || targets.iter().map(|&(latency, target)| Some(request.latency(latency)? <= target));
    if request.error.is_some() || verdicts().any(|verdict| verdict == Some(false)) {
        return Some(false);
    }
    (request.is_whole() && !request.tokens.is_empty() || verdicts().all(|verdict| verdict.is_some())).then_some(true)
}

pub(super) fn percentiles(mut values: Vec<i64>) -> Option<Percentiles> {
    let mean = values.iter().map(|&value| value as f64).sum::<f64>() / values.len() as f64;
    let max = *values.iter().max()? as f64;
    let [p50, p90, p99] = [0.5, 0.9, 0.99].map(|share| percentile(&mut values, share));
    Some(Percentiles { count: values.len() as u64, mean, p50: p50?, p90: p90?, p99: p99?, max })
}
