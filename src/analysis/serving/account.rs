//! Finds one request, and says where its time went.

use std::cmp::Reverse;

use tracedrop_base::TimeRange;
use tracedrop_model::Pace;
use tracedrop_protocol::serving::{Account, Latency, Phase};
use tracedrop_trace::{OpenRun, Trace};

use super::request::Request;
use super::{Serving, Step};
use crate::gpu;

impl Serving {
    pub fn arrived_at(&self, ts: i64) -> Option<u32> {
        (0..).zip(&self.requests).min_by_key(|(_, request)| request.start.abs_diff(ts)).map(|(number, _)| number)
    }

    pub fn slowest_at(&self, ts: i64, latency: Latency) -> Option<u32> {
        let in_flight = self.requests_in(TimeRange::new(ts, ts.saturating_add(1)));
        in_flight.max_by_key(|(_, request)| request.latency(latency)).map(|(number, _)| number)
    }

    /// The request that had this id at `ts`, since a server may use an id again.
    pub fn with_id(&self, id: &str, ts: i64) -> Option<u32> {
        let id = self.ids.find(id)?;
        let named = (0..).zip(&self.requests).filter(|(_, request)| request.id == id);
        named.reduce(|earlier, later| if later.1.start <= ts { later } else { earlier }).map(|(number, _)| number)
    }

    pub async fn account(&self, trace: &Trace, run: &OpenRun, number: u32, pace: &Pace) -> Option<Account> {
        let request = self.requests.get(number as usize)?;
        let ranked = |latency| {
            let own = request.latency(latency)?;
            let all = self.requests.iter().filter_map(|other| other.latency(latency));
            let (less, count) = all.fold((0, 0), |(less, count), other| (less + u32::from(other < own), count + 1));
            Some((own, f64::from(less) / f64::from(count)))
        };
        let server = request.server.as_ref().and_then(|server| Some((trace.run(server.run)?, server)));
        // The device's clock is the server's, and a client's may differ.
        let (served_by, time) = server.map_or((run, request.time()), |(run, server)| (run, server.time));
        let devices = if self.has_times { gpu::devices(trace, pace).await } else { Vec::new() };
        Some(Account {
            run: run.id,
            bar: self.bar(run, number),
            first_slice: request.first_slice.map(|slice| run.slice_ref(slice)),
            server_span: server.and_then(|(run, server)| Some(run.slice_ref(server.request.first_slice?))),
            outside_before_first_token: request.outside(Latency::FirstToken),
            error: request.error.as_deref().map(str::to_owned),
            engine_steps: gpu::steps_during(&devices, served_by.clock, served_by.shift().to_session(time)),
            is_whole: request.is_whole(),
            latencies: Latency::ALL.map(ranked),
            prompt_tokens: request.prompt_tokens,
            reply_tokens: request.reply_tokens,
            steps: (!self.steps.is_empty()).then_some(request.steps.len() as u32),
            causes: self.causes(request),
        })
    }

    fn causes(&self, request: &Request) -> Vec<(String, i64)> {
        let [start, enqueued, admitted, first_token, end] = request.edges();
        let own = || request.steps.iter().map(|&step| &self.steps[step as usize]);
        let schedulers = [own().next(), own().next_back()].map(|step| step.map(|step| step.scheduler));
        let steps = || self.steps.iter().filter(|step| schedulers.contains(&Some(step.scheduler)));
        let during = |from, to, cost: fn(&Step) -> i64| -> i64 {
            steps()
                .map(|step| cost(step).min(step.time().overlap(TimeRange::new(from, to))))
                .fold(0, i64::saturating_add)
        };
        let causes =
            [
                ("The server had stalled", request.phases()[Phase::Stalled as usize]),
                (
                    "Queued for KV-cache blocks",
                    during(enqueued, admitted, |step| {
                        if step.lacks_blocks { step.time().duration() - step.slowed_by } else { 0 }
                    }),
                ),
                ("Steps waited for a slow worker", during(start, end, |step| step.slowed_by)),
                ("Decode waited for others' prefills", during(first_token, end, |step| step.holds_decode)),
            ];
        let mut causes: Vec<_> =
            causes.into_iter().filter(|&(_, time)| time > 0).map(|(cause, time)| (cause.to_owned(), time)).collect();
        causes.sort_by_key(|&(_, time)| Reverse(time));
        causes
    }
}
