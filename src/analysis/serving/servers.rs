//! The requests in a server's OpenTelemetry spans.
//!
//! vLLM writes one span for each request, with its latencies in seconds (`do_tracing` in its `output_processor.py`).
//! SGLang writes a tree, whose root has most of those attributes and whose leaves are the stages (`req_time_stats.py`).

use rustc_hash::FxHashMap;
use tracedrop_json::{Object, Value};
use tracedrop_model::serving::RequestIds;
use tracedrop_model::serving::benchmark::{count, length};
use tracedrop_model::spans::{LLM_REQUEST, STATUS_MESSAGE, is_error, is_span_track, parent_of};
use tracedrop_model::{Pace, Run, Slice, SliceIx, StrId, TrackIx};

use super::request::Request;

/// SGLang's stages lie under a span for their thread, and some under another stage.
const DEEPEST_STAGE: usize = 4;
/// With prefill split from decode, a proxy sends the request on within this time.
const LONGEST_HANDOVER_NS: i64 = 10_000_000_000;

/// What one server instance did with a request.
struct Part {
    request: Request,
    error: Option<String>,
    /// What its parts on a prefill and a decode instance have in common.
    pairing: StrId,
    is_prefill_only: bool,
    is_decode_only: bool,
    /// The parent of the `decode_loop` spans that count. Each tensor-parallel rank may write its own.
    decoder: Option<SliceIx>,
}

/// By start.
pub async fn read(run: &Run, ids: &mut RequestIds, pace: &Pace) -> Vec<Request> {
    let spans = || {
        let tracks = (0..).map(TrackIx).zip(&run.tracks).filter(|(_, track)| is_span_track(run, track));
        let tracks = tracks.filter_map(|(track, data)| Some((track, data.slices()?)));
        tracks.flat_map(|(track, data)| (0..).map(move |index| SliceIx { track, index }).zip(data.slices.iter()))
    };
    let (category, mut parts, mut by_slice) = (run.strings.find(LLM_REQUEST), Vec::new(), FxHashMap::default());
    for (place, slice) in spans().filter(|(_, slice)| run.labels[slice.label].category == category) {
        let args = run.args.read(slice.args);
        if !super::is_cropped(args.value()) {
            by_slice.insert(place, parts.len());
            parts.push(part(run, place, slice, &args.value().object(), ids));
        }
        pace.spend(64).await;
    }
    for (place, slice) in spans().filter(|(place, _)| !by_slice.contains_key(place)) {
        let mut ancestors =
            std::iter::successors(parent_of(run, place), |&place| parent_of(run, place)).take(DEEPEST_STAGE);
        if let Some(&part) = ancestors.find_map(|ancestor| by_slice.get(&ancestor)) {
            add_stage(&mut parts[part], run, place, slice);
        }
        pace.spend(8).await;
    }
    parts.sort_by_key(|part| (part.pairing, part.request.start));
    let (mut requests, mut parts) = (Vec::with_capacity(parts.len()), parts.into_iter().peekable());
    while let Some(mut part) = parts.next() {
        if let Some(other) = parts.next_if(|other| is_split(&part, other) || is_split(other, &part)) {
            part = if part.is_prefill_only { joined(part, other) } else { joined(other, part) };
        }
        part.request.tokens.sort_unstable();
        part.error.inspect(|error| part.request.fail(error));
        requests.push(part.request);
    }
    requests.sort_by_key(|request| request.start);
    requests
}

fn part(run: &Run, place: SliceIx, slice: &Slice, args: &Object, ids: &mut RequestIds) -> Part {
    let latency = |key| length(args.value(key), 9);
    let tokens = |keys: [&str; 2]| keys.into_iter().find_map(|key| count(args.value(key)));
    let id = ["gen_ai.request.id", "rid", "span_id"].into_iter().find_map(|key| args.get(key));
    let id = ids.intern(&id.map(Value::text).unwrap_or_default());
    let first_token = latency("gen_ai.latency.time_to_first_token").filter(|&length| length > 0);
    let queue = latency("gen_ai.latency.time_in_queue");
    // What is left of TTFT is the front end's work, and the first token's way back to it. Where no prefill is stated,
    // as by vLLM's V0 engine, the queue counts from the arrival.
    let before_enqueue = || Some((first_token? - queue? - latency("gen_ai.latency.time_in_model_prefill")?).max(0));
    let enqueued = queue.map(|_| slice.start + before_enqueue().unwrap_or(0));
    let end_to_end = latency("gen_ai.latency.e2e").filter(|&length| length > 0).unwrap_or(slice.dur);
    let request = Request {
        last_seen: slice.start + end_to_end,
        arrival: Some(slice.start),
        enqueued,
        admitted: enqueued.zip(queue).map(|(enqueued, queue)| enqueued + queue),
        end: Some(slice.start + end_to_end),
        sees_scheduler: queue.is_some(),
        prompt_tokens: tokens(["gen_ai.usage.prompt_tokens", "gen_ai.usage.input_tokens"]),
        reply_tokens: tokens(["gen_ai.usage.completion_tokens", "gen_ai.usage.output_tokens"]),
        tokens: Vec::from_iter(first_token.map(|length| slice.start + length)),
        generation: latency("gen_ai.latency.time_in_model_decode").or_else(|| Some((end_to_end - first_token?).max(0))),
        ..Request::new(id, Some(place), slice.start)
    };
    let was_aborted = args.value("gen_ai.response.finish_reasons").text().contains("abort");
    let name = run.name_of(slice.label);
    Part {
        error: failure(run, slice).or(was_aborted.then(|| "Cancelled".into())),
        pairing: args.get("bootstrap_room").map_or(id, |room| ids.intern(&room.text())),
        // vLLM's proxy asks the prefill instance for one token, and then sends the same id to the decode instance.
        is_prefill_only: name.starts_with("prefill ")
            || !name.starts_with("decode ") && request.reply_tokens == Some(1),
        is_decode_only: name.starts_with("decode ") || !name.starts_with("prefill ") && request.reply_tokens > Some(1),
        decoder: None,
        request,
    }
}

fn failure(run: &Run, slice: &Slice) -> Option<String> {
    is_error(run, slice.label).then(|| {
        let args = run.args.read(slice.args);
        let stated = [STATUS_MESSAGE, "message", "reason"].into_iter().find_map(|key| args.value().get(key));
        stated.map_or("Failed, with no reason given".into(), |reason| reason.text().into())
    })
}

fn add_stage(part: &mut Part, run: &Run, place: SliceIx, slice: &Slice) {
    let request = &mut part.request;
    match run.name_of(slice.label) {
        // The root's "prefill" includes this wait.
        "prefill_waiting" if request.enqueued.is_none_or(|enqueued| slice.start < enqueued) => {
            (request.enqueued, request.admitted, request.sees_scheduler) = (Some(slice.start), Some(slice.end()), true);
        }
        "decode_loop" if request.first_token().is_some_and(|first| first < slice.end()) => {
            let parent = parent_of(run, place);
            if part.decoder.or(parent) == parent {
                part.decoder = parent;
                request.tokens.push(slice.end());
            }
        }
        _ if part.error.is_none() => part.error = failure(run, slice),
        _ => {}
    }
}

fn is_split(prefill: &Part, decode: &Part) -> bool {
    let handover = decode.request.start - prefill.request.last_seen;
    prefill.pairing == decode.pairing
        && prefill.is_prefill_only
        && decode.is_decode_only
        && handover <= LONGEST_HANDOVER_NS
        && prefill.request.start <= decode.request.last_seen
}

/// The reply comes from the decode instance. All from the admission to its first token counts as prefill.
fn joined(prefill: Part, decode: Part) -> Part {
    let Request { enqueued, admitted, sees_scheduler, first_slice, start, .. } = prefill.request;
    let start = start.min(decode.request.start);
    let request =
        Request { start, arrival: Some(start), enqueued, admitted, sees_scheduler, first_slice, ..decode.request };
    Part { request, error: prefill.error.or(decode.error), ..decode }
}
