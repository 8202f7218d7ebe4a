//! One request's life, and its latencies. What the recording did not see is `None`.

use tracedrop_base::{RunId, TimeRange};
use tracedrop_model::{SliceIx, StrId};
use tracedrop_protocol::serving::{Latency, Phase};

#[derive(Clone)]
pub struct Request {
    pub id: StrId,
    pub first_slice: Option<SliceIx>,
    /// When it was first seen: its arrival, unless that was before the capture. It is 0 in a run that has no times.
    pub start: i64,
    pub last_seen: i64,
    pub arrival: Option<i64>,
    pub enqueued: Option<i64>,
    pub admitted: Option<i64>,
    pub end: Option<i64>,
    /// Whether its source tells queueing from prefill. A client sees only the wait for the first token.
    pub sees_scheduler: bool,
    /// Why it failed. It then has no latencies, so that it is in no average.
    pub error: Option<Box<str>>,
    pub prompt_tokens: Option<u32>,
    pub reply_tokens: Option<u32>,
    /// Indexes of the steps that it was in.
    pub steps: Vec<u32>,
    /// When its tokens came out. One step may bring several, and some sources have only the first.
    pub tokens: Vec<i64>,
    /// From the first token to the last, where the source states it.
    pub generation: Option<i64>,
    /// Its time in the queue, where the source states that but not when it was.
    pub stated_queue: Option<i64>,
    /// The parts of its life in which the server had stalled.
    pub stalls: Vec<TimeRange>,
    /// Of a client's request, the same request in the server's spans.
    pub server: Option<Box<AtServer>>,
}

#[derive(Clone)]
pub struct AtServer {
    pub run: RunId,
    /// Its place among the requests of that run.
    pub number: u32,
    /// On the client's clock.
    pub request: Request,
    /// On the server's own.
    pub time: TimeRange,
}

impl Request {
    pub fn new(id: StrId, first_slice: Option<SliceIx>, start: i64) -> Self {
        Self {
            id,
            first_slice,
            start,
            last_seen: start,
            arrival: None,
            enqueued: None,
            admitted: None,
            end: None,
            sees_scheduler: true,
            error: None,
            prompt_tokens: None,
            reply_tokens: None,
            steps: Vec::new(),
            tokens: Vec::new(),
            generation: None,
            stated_queue: None,
            stalls: Vec::new(),
            server: None,
        }
    }

    /// Forgets all that would be averaged in. It keeps its place and its length.
    pub fn fail(&mut self, error: &str) {
        let whole = Self::new(self.id, self.first_slice, self.start);
        let Self { last_seen, arrival, prompt_tokens, sees_scheduler, .. } = *self;
        *self = Self { last_seen, arrival, prompt_tokens, sees_scheduler, error: Some(error.into()), ..whole };
    }

    pub fn shift(&mut self, by: i64) {
        let known = [&mut self.arrival, &mut self.enqueued, &mut self.admitted, &mut self.end].into_iter().flatten();
        known.chain([&mut self.start, &mut self.last_seen]).chain(&mut self.tokens).for_each(|ts| *ts += by);
        self.stalls.iter_mut().for_each(|stall| *stall = stall.shifted(by));
    }

    /// The server's record of it if there is one, which knows the queue and the prefill.
    pub fn at_server(&self) -> &Self {
        self.server.as_ref().map_or(self, |server| &server.request)
    }

    pub fn time(&self) -> TimeRange {
        TimeRange::new(self.start, self.last_seen)
    }

    pub fn is_whole(&self) -> bool {
        self.arrival.is_some() && self.end.is_some()
    }

    pub fn first_token(&self) -> Option<i64> {
        self.tokens.first().copied()
    }

    /// The tokens that each of [`Self::tokens`] stands for: more than one with speculative decoding.
    pub fn tokens_per_step(&self) -> f64 {
        self.reply_tokens
            .filter(|_| self.is_whole())
            .map_or(1.0, |reply| f64::from(reply) / self.tokens.len().max(1) as f64)
    }

    /// If its tokens have no times of their own: the time over which they are taken to be spread evenly.
    pub fn spread_of_tokens(&self) -> Option<TimeRange> {
        let end = self.end.filter(|_| self.tokens.len() < 2 && self.steps.is_empty() && self.reply_tokens.is_some())?;
        Some(TimeRange::new(self.first_token().unwrap_or(end).min(end - 1), end))
    }

    pub fn tokens_in(&self, range: TimeRange) -> f64 {
        match self.spread_of_tokens() {
            Some(time) => {
                f64::from(self.reply_tokens.unwrap_or(0)) * time.overlap(range) as f64 / time.duration() as f64
            }
            None => {
                let before = |moment| self.tokens.partition_point(|&ts| ts < moment);
                before(range.end).saturating_sub(before(range.start)) as f64 * self.tokens_per_step()
            }
        }
    }

    pub fn token_gaps(&self) -> impl Iterator<Item = i64> {
        self.tokens.windows(2).map(|pair| pair[1] - pair[0])
    }

    /// For [`Latency::InterToken`], the longest.
    pub fn latency(&self, latency: Latency) -> Option<i64> {
        match latency {
            Latency::FirstToken => Some(self.first_token()? - self.arrival?),
            Latency::PerToken => {
                let (span, tokens) = match self.generation {
                    Some(stated) => (stated, i64::from(self.reply_tokens?)),
                    None => {
                        let [first, .., last] = self.tokens[..] else { return None };
                        let seen = Some(self.tokens.len() as i64).filter(|_| !self.steps.is_empty());
                        (last - first, self.reply_tokens.filter(|_| self.is_whole()).map(i64::from).or(seen)?)
                    }
                };
                (tokens > 1).then(|| (span + (tokens - 1) / 2) / (tokens - 1))
            }
            Latency::InterToken => self.token_gaps().max(),
            Latency::EndToEnd => Some(self.end? - self.arrival?),
        }
    }

    /// By how much the client's figure exceeds the server's. It needs no common clock.
    pub fn outside(&self, latency: Latency) -> Option<i64> {
        Some((self.latency(latency)? - self.server.as_ref()?.request.latency(latency)?).max(0))
    }

    /// When it arrived, was enqueued, was admitted, had its first token, and ended. A phase that was not seen has no length.
    pub fn edges(&self) -> [i64; 5] {
        let is_under_way = self.arrival.is_none() && self.enqueued.is_none();
        let first_token = if is_under_way { Some(self.start) } else { self.first_token() };
        let mut edges = [self.end.unwrap_or(self.last_seen).max(self.start); 5];
        for (index, edge) in [Some(self.start), self.enqueued, self.admitted, first_token].into_iter().enumerate().rev()
        {
            edges[index] = edge.map_or(edges[index + 1], |edge| edge.clamp(self.start, edges[index + 1]));
        }
        edges
    }

    /// Its life from start to end, in parts of which some may be empty. Stalls lie over these.
    pub fn parts(&self) -> [(Phase, TimeRange); 6] {
        let ([start, .., end], inner) = (self.edges(), self.at_server());
        let first = match (self.error.is_some() || inner.error.is_some(), inner.sees_scheduler, inner.tokens.is_empty())
        {
            (true, ..) => Phase::Failed,
            (_, true, _) => Phase::BeforeEnqueue,
            (.., true) => Phase::InFlight,
            _ => Phase::ToFirstToken,
        };
        let phases = [Phase::Outside, first, Phase::Queue, Phase::Prefill, Phase::Decode, Phase::Outside];
        let [arrival, enqueued, admitted, first_token, answered] = inner.edges().map(|edge| edge.clamp(start, end));
        let edges = [start, arrival, enqueued, admitted, first_token, answered, end];
        std::array::from_fn(|index| (phases[index], TimeRange::new(edges[index], edges[index + 1])))
    }

    /// The time in each of [`Phase::ALL`]. They add up to the request's length.
    pub fn phases(&self) -> [i64; Phase::ALL.len()] {
        let mut phases = [0; Phase::ALL.len()];
        for (phase, time) in self.parts() {
            let stalled: i64 = self.stalls.iter().map(|stall| stall.overlap(time)).sum();
            phases[phase as usize] += time.duration() - stalled;
            phases[Phase::Stalled as usize] += stalled;
        }
        phases
    }
}
