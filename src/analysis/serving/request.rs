//! One request's life, and its latencies. What the capture did not see is `None`.

use tracedrop_base::TimeRange;
use tracedrop_model::{SliceIx, StrId};
use tracedrop_protocol::serving::{Latency, Phase};

pub struct Request {
    pub id: StrId,
    pub first_slice: SliceIx,
    /// When it was first seen: its arrival, unless that was before the capture.
    pub start: i64,
    pub last_seen: i64,
    pub arrival: Option<i64>,
    pub enqueued: Option<i64>,
    pub admitted: Option<i64>,
    pub end: Option<i64>,
    pub prompt_tokens: Option<u32>,
    pub reply_tokens: Option<u32>,
    /// Indexes of the steps that it was in.
    pub steps: Vec<u32>,
    /// When its tokens came out. One step may bring several.
    pub tokens: Vec<i64>,
    /// The parts of its life in which the server had stalled.
    pub stalls: Vec<TimeRange>,
}

impl Request {
    pub fn new(id: StrId, first_slice: SliceIx, start: i64) -> Self {
        Self {
            id,
            first_slice,
            start,
            last_seen: start,
            arrival: None,
            enqueued: None,
            admitted: None,
            end: None,
            prompt_tokens: None,
            reply_tokens: None,
            steps: Vec::new(),
            tokens: Vec::new(),
            stalls: Vec::new(),
        }
    }

    pub fn time(&self) -> TimeRange {
        TimeRange::new(self.start, self.last_seen)
    }

    pub fn is_whole(&self) -> bool {
        self.arrival.is_some() && self.end.is_some()
    }

    /// The tokens that each of [`Self::tokens`] stands for: more than one with speculative decoding.
    pub fn tokens_per_step(&self) -> f64 {
        self.reply_tokens
            .filter(|_| self.is_whole())
            .map_or(1.0, |reply| f64::from(reply) / self.tokens.len().max(1) as f64)
    }

    pub fn token_gaps(&self) -> impl Iterator<Item = i64> {
        self.tokens.windows(2).map(|pair| pair[1] - pair[0])
    }

    /// For [`Latency::InterToken`], the longest.
    pub fn latency(&self, latency: Latency) -> Option<i64> {
        match latency {
            Latency::FirstToken => Some(self.tokens.first()? - self.arrival?),
            Latency::PerToken => {
                let tokens = self.reply_tokens.filter(|_| self.is_whole()).map_or(self.tokens.len() as i64, i64::from);
                let span = self.tokens.last()? - self.tokens.first()?;
                (tokens > 1 && self.tokens.len() > 1).then(|| (span + (tokens - 1) / 2) / (tokens - 1))
            }
            Latency::InterToken => self.token_gaps().max(),
            Latency::EndToEnd => Some(self.end? - self.arrival?),
        }
    }

    /// Where the phases other than [`Phase::Stalled`] start, and where the last ends. One that was not seen has no length.
    pub fn edges(&self) -> [i64; 5] {
        let is_under_way = self.arrival.is_none() && self.enqueued.is_none();
        let first_token = if is_under_way { Some(self.start) } else { self.tokens.first().copied() };
        let mut edges = [self.end.unwrap_or(self.last_seen).max(self.start); 5];
        for (index, edge) in [Some(self.start), self.enqueued, self.admitted, first_token].into_iter().enumerate().rev()
        {
            edges[index] = edge.map_or(edges[index + 1], |edge| edge.clamp(self.start, edges[index + 1]));
        }
        edges
    }

    /// The time in each of [`Phase::ALL`]. They add up to the request's length.
    pub fn phases(&self) -> [i64; Phase::ALL.len()] {
        let (edges, mut phases) = (self.edges(), [0; Phase::ALL.len()]);
        for (index, pair) in edges.windows(2).enumerate() {
            let phase = TimeRange::new(pair[0], pair[1]);
            let stalled: i64 = self.stalls.iter().map(|stall| stall.overlap(phase)).sum();
            phases[index] = phase.duration() - stalled;
            phases[Phase::Stalled as usize] += stalled;
        }
        phases
    }
}
