//! From a capture's slices, of any generation, to its requests and steps.

use rustc_hash::FxHashMap;
use tracedrop_base::TimeRange;
use tracedrop_json::Value;
use tracedrop_model::serving::benchmark::count;
use tracedrop_model::serving::{Event, RequestIds, members, slices_by_time};
use tracedrop_model::{LabelId, Pace, ProcessIx, Run, Slice, SliceIx, StrId, TrackIx};

use super::request::Request;
use super::{Forward, Step};

/// With asynchronous scheduling, this many of a request's steps may be under way at once.
const STEPS_IN_FLIGHT: usize = 3;

pub struct Recorded {
    pub ids: RequestIds,
    pub requests: Vec<Request>,
    pub steps: Vec<Step>,
    pub forwards: Vec<Forward>,
    /// Of the last event.
    pub end: i64,
}

pub async fn read(run: &Run, pace: &Pace) -> Recorded {
    let events: Vec<_> = run.labels.iter().map(|(id, _)| Event::named(run.name_of(id))).collect();
    let mut reader = Reader {
        run,
        recorded: Recorded { ids: RequestIds::of(run), requests: vec![], steps: vec![], forwards: vec![], end: 0 },
        current: FxHashMap::default(),
        evidence: Vec::new(),
        last_forward: FxHashMap::default(),
    };
    let slices = slices_by_time(run, |slice| events[slice.label.index()].is_some());
    for (done, (place, slice)) in slices.iter().enumerate() {
        if let Some(event) = events[slice.label.index()] {
            reader.add(event, *place, slice, run.args.read(slice.args).value());
        }
        if pace.is_due(64) {
            pace.set_activity("Following the requests");
            pace.set_done(done as u64, slices.len() as u64);
            pace.pause().await;
        }
    }
    let Reader { mut recorded, evidence, .. } = reader;
    for (request, evidence) in recorded.requests.iter_mut().zip(evidence) {
        evidence.settle(request, &recorded.steps);
    }
    recorded
}

/// What says when a request's tokens came out. Which of it a capture has depends on the server and on streaming.
#[derive(Default)]
struct TokenEvidence {
    /// MindIE both decodes and sends each token, so only events of the first kind count.
    delivered_as: Option<LabelId>,
    delivered: Vec<i64>,
    /// For each of the request's steps, when it left the running state.
    step_overs: Vec<Option<i64>>,
    /// How many of its steps came before the one that gave the first token, as with chunked prefill.
    silent_steps: usize,
    has_decoded: bool,
}

impl TokenEvidence {
    fn settle(self, request: &mut Request, steps: &[Step]) {
        let own = || request.steps.iter().map(|&step| &steps[step as usize]);
        let step_ends = own().zip(self.step_overs).filter_map(|(step, over)| over.or(Some(step.running?.end)));
        let mut generated: Vec<_> = step_ends.skip(self.silent_steps).collect();
        request.tokens = match self.delivered[..] {
            // A reply that is not streamed is decoded once, at its end, which says nothing of its first token.
            [only] if generated.len() > 1 => {
                if generated.last().is_some_and(|&last| only < last) {
                    generated[0] = only;
                }
                generated
            }
            [] => generated,
            _ => self.delivered,
        };
        request.tokens.sort_unstable();
        let first_step = own().next().map(|step| step.scheduling.end);
        request.admitted = request.admitted.or(first_step.filter(|_| request.arrival.or(request.enqueued).is_some()));
        request.last_seen = own().map(|step| step.time().end).fold(request.last_seen, i64::max);
    }
}

struct Reader<'a> {
    run: &'a Run,
    recorded: Recorded,
    /// The latest request with each id.
    current: FxHashMap<StrId, usize>,
    evidence: Vec<TokenEvidence>,
    /// Each worker's latest step.
    last_forward: FxHashMap<TrackIx, u32>,
}

impl Reader<'_> {
    fn process_of(&self, slice: SliceIx) -> ProcessIx {
        self.run.tracks[slice.track.index()].process.unwrap_or(ProcessIx(0))
    }

    fn add(&mut self, event: Event, place: SliceIx, slice: &Slice, args: Value) {
        self.recorded.end = self.recorded.end.max(slice.end());
        match event {
            Event::Schedule => drop(self.add_step(place, slice.time(), args)),
            Event::Execute => self.add_execution(place, slice.time(), args),
            Event::Forward => self.add_forward(place, slice.time(), args),
            _ => {
                for (id, _) in members(args) {
                    let request = self.request(&id, place, slice.time(), event == Event::Arrival);
                    self.add_to_request(request, event, slice, args);
                }
            }
        }
    }

    /// The index of the request with this id. One that arrives again after its answer is a new request.
    fn request(&mut self, id: &str, place: SliceIx, time: TimeRange, arrives: bool) -> usize {
        let id = self.recorded.ids.intern(id);
        let is_over = |request: &Request| {
            request.end.is_some()
                && request.first_slice.map(|first| self.process_of(first)) == Some(self.process_of(place))
        };
        let known =
            self.current.get(&id).copied().filter(|&index| !(arrives && is_over(&self.recorded.requests[index])));
        let requests = &mut self.recorded.requests;
        let index = known.unwrap_or_else(|| {
            self.current.insert(id, requests.len());
            self.evidence.push(TokenEvidence::default());
            requests.push(Request::new(id, Some(place), time.start));
            requests.len() - 1
        });
        requests[index].last_seen = requests[index].last_seen.max(time.end);
        index
    }

    fn add_to_request(&mut self, index: usize, event: Event, slice: &Slice, args: Value) {
        let (request, evidence) = (&mut self.recorded.requests[index], &mut self.evidence[index]);
        let is_waiting_queue =
            || args.get("scope#QueueName").is_none_or(|name| !name.text().eq_ignore_ascii_case("running"));
        match event {
            // A prefill instance has answered it with one token. The proxy throws that away, and asks a decode instance.
            Event::Arrival if request.end.is_some() => {
                (request.end, evidence.silent_steps, evidence.has_decoded) = (None, request.steps.len(), false);
                evidence.delivered.clear();
            }
            Event::Arrival => request.arrival = request.arrival.or(Some(slice.start)),
            Event::Enqueue if request.steps.is_empty() && request.enqueued.is_none() && is_waiting_queue() => {
                request.enqueued = Some(slice.start);
            }
            Event::Dequeue if request.steps.len() <= 1 && request.admitted.is_none() && is_waiting_queue() => {
                request.admitted = Some(slice.start);
            }
            Event::Token if *evidence.delivered_as.get_or_insert(slice.label) == slice.label => {
                evidence.delivered.push(slice.end());
            }
            Event::StepOver | Event::StateChange => {
                let (Some(&step), Some(over @ None)) = (request.steps.last(), evidence.step_overs.last_mut()) else {
                    return;
                };
                let step = &mut self.recorded.steps[step as usize];
                if slice.start > step.scheduling.end {
                    *over = Some(slice.start);
                    // In the oldest captures `modelExec` only hands the batch over, and this is all that ends it.
                    if let (Event::StateChange, Some(running)) = (event, &mut step.running) {
                        running.end = running.end.max(slice.start);
                    }
                }
            }
            Event::DecodeEnd | Event::Response => request.end = request.end.max(Some(slice.start)),
            _ => {}
        }
        if matches!(event, Event::Arrival | Event::Encode | Event::DecodeEnd | Event::Response) {
            request.prompt_tokens = args.get("recvTokenSize=").and_then(count).or(request.prompt_tokens);
            request.reply_tokens = args.get("replyTokenSize=").and_then(count).or(request.reply_tokens);
        }
    }

    /// Returns the step's index. A pass of the scheduler that forms no batch is no step.
    fn add_step(&mut self, place: SliceIx, scheduling: TimeRange, args: Value) -> Option<u32> {
        let number = self.recorded.steps.len() as u32;
        let (mut size, mut prefills, mut tokens) = (0, 0, Some(0_u32));
        for (id, item) in members(args) {
            let index = self.request(&id, place, scheduling, false);
            let (request, evidence) = (&mut self.recorded.requests[index], &mut self.evidence[index]);
            let (mut kind, mut iteration, mut scheduled) = (None, None, None);
            for (key, value) in item.raw_members() {
                match key {
                    b"type" => kind = Some(value),
                    b"iter" => iteration = Some(value),
                    b"num_scheduled_tokens" | b"num_scheduled_tokens=" => scheduled = count(value),
                    b"num_prompt_tokens" if request.prompt_tokens.is_none() => request.prompt_tokens = count(value),
                    _ => {}
                }
            }
            // With chunked prefill `iter` counts the chunks too, so `type` comes first.
            let is_prefill = match kind.and_then(count).or_else(|| iteration.and_then(count)) {
                Some(number) => number == 0,
                None => match args.get("batch_type").or_else(|| args.get("batchType")).map(Value::bare) {
                    Some(b"Prefill" | b"Extend") => true,
                    Some(b"Decode") => false,
                    _ => request.steps.is_empty() && request.arrival.is_some(),
                },
            };
            if is_prefill && !evidence.has_decoded {
                evidence.silent_steps = request.steps.len();
            }
            evidence.has_decoded |= !is_prefill;
            evidence.step_overs.push(None);
            request.steps.push(number);
            let scheduled = scheduled.or(if is_prefill { request.prompt_tokens } else { Some(1) });
            tokens = tokens.zip(scheduled).map(|(sum, more)| sum.saturating_add(more));
            (size, prefills) = (size + 1, prefills + u32::from(is_prefill));
        }
        (size > 0).then(|| {
            self.recorded.steps.push(Step {
                slice: place,
                scheduler: self.process_of(place),
                scheduling,
                running: None,
                size,
                prefills,
                tokens,
                load: Default::default(),
                lacks_blocks: false,
                slowed_by: 0,
                holds_decode: 0,
            });
            number
        })
    }

    /// The steps that a slice may be part of: the latest of its first request, or of the server if it names none.
    fn recent_steps(&self, args: Value) -> Vec<u32> {
        let Some((id, _)) = members(args).next() else {
            return (self.recorded.steps.len() as u32).checked_sub(1).into_iter().collect();
        };
        let request = self.recorded.ids.find(&id).and_then(|id| self.current.get(&id));
        let steps = request.map_or(&[][..], |&request| &self.recorded.requests[request].steps);
        steps[steps.len().saturating_sub(STEPS_IN_FLIGHT)..].to_vec()
    }

    fn add_execution(&mut self, place: SliceIx, time: TimeRange, args: Value) {
        let (recent, steps) = (self.recent_steps(args), &self.recorded.steps);
        let waiting = recent.iter().rev().take_while(|&&step| steps[step as usize].running.is_none()).last();
        // A second process may record the same execution, and a capture may have no scheduling events at all.
        let repeated = || {
            recent.last().filter(|&&step| {
                steps[step as usize].slice.track != place.track && steps[step as usize].time().end > time.start
            })
        };
        let step = waiting
            .or_else(repeated)
            .copied()
            .or_else(|| self.add_step(place, TimeRange::new(time.start, time.start), args));
        if let Some(step) = step {
            self.extend_run(step, time);
        }
    }

    fn add_forward(&mut self, place: SliceIx, time: TimeRange, args: Value) {
        let (recent, done) = (self.recent_steps(args), self.last_forward.get(&place.track).copied());
        let is_open = |&&step: &&u32| Some(step) > done && self.recorded.steps[step as usize].time().end > time.start;
        let Some(&step) = recent.iter().find(is_open).or(recent.last()) else { return };
        self.last_forward.insert(place.track, step);
        self.recorded.forwards.push(Forward { step, slice: place, time });
        self.extend_run(step, time);
    }

    fn extend_run(&mut self, step: u32, time: TimeRange) {
        let running = &mut self.recorded.steps[step as usize].running;
        *running = Some(running.map_or(time, |running| running.union(time)));
    }
}
