//! The requests of a benchmark's result, and their join with the server's spans.

use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_model::serving::RequestIds;
use tracedrop_model::serving::benchmark::{ClientRecord, UNTIMED_REQUESTS, is_length, is_request_track};
use tracedrop_model::{Pace, Run, Slice, SliceIx, StrId, TrackIx};

use super::Serving;
use super::request::{AtServer, Request};

/// Written before the number of a request that has no id, so that it is never taken for a server's id.
const NUMBER_SIGN: char = '#';

/// By start, or in the order of the file if they have no times.
pub async fn read(run: &Run, ids: &mut RequestIds, pace: &Pace) -> Vec<Request> {
    let mut requests = Vec::new();
    for (track, data) in (0..).map(TrackIx).zip(&run.tracks).filter(|(_, track)| is_request_track(run, track)) {
        for (index, slice) in (0..).zip(data.slices().into_iter().flat_map(|track| track.slices.iter())) {
            let args = run.args.read(slice.args);
            let record = ClientRecord::read(args.value());
            pace.spend(32 + record.gaps.len()).await;
            if !super::is_cropped(args.value()) {
                requests.push(request(record, Some((SliceIx { track, index }, slice)), ids));
            }
        }
    }
    for &(_, list) in run.metadata.iter().filter(|(key, _)| key == UNTIMED_REQUESTS) {
        for record in run.args.read(list).value().items().map(ClientRecord::read) {
            pace.spend(32 + record.gaps.len()).await;
            requests.push(request(record, None, ids));
        }
    }
    requests.sort_by_key(|request| request.start);
    requests
}

fn request(record: ClientRecord, slice: Option<(SliceIx, &Slice)>, ids: &mut RequestIds) -> Request {
    let id = ids.intern(&record.id.unwrap_or_else(|| format!("{NUMBER_SIGN}{}", record.number)));
    let start = slice.map_or(0, |(_, slice)| slice.start);
    let mut gaps = record.gaps.iter();
    let chunks = std::iter::successors(record.first_token, |chunk| Some(chunk + gaps.next()?).filter(is_length));
    let mut tokens = Vec::with_capacity(record.gaps.len() + 1);
    tokens.extend(chunks.map(|chunk| start + chunk));
    let end = record.end_to_end.map(|length| start + length);
    let mut request = Request {
        last_seen: end.or(tokens.last().copied()).unwrap_or(start),
        arrival: (!record.was_not_sent).then_some(start),
        end,
        sees_scheduler: false,
        prompt_tokens: record.prompt_tokens,
        reply_tokens: record.reply_tokens,
        tokens,
        generation: record.generation,
        stated_queue: record.server_queue,
        ..Request::new(id, slice.map(|(place, _)| place), start)
    };
    record.error.inspect(|error| request.fail(error));
    request
}

/// vLLM puts the name of the API before the id that a client sends in `X-Request-Id`.
fn without_api(id: &str) -> &str {
    ["chatcmpl-", "cmpl-"].iter().find_map(|api| id.strip_prefix(api)).unwrap_or(id)
}

/// Gives each of a client's requests the server's record of it. Of several with its id, that is the nearest in time.
pub async fn join(requests: &mut [Request], ids: &RequestIds, servers: &[(RunId, &Serving)], pace: &Pace) {
    let mut by_id = FxHashMap::<&str, Vec<(i64, RunId, u32, &Request)>>::default();
    for &(run, serving) in servers {
        for (number, request) in (0..).zip(&serving.requests) {
            by_id.entry(without_api(serving.id_of(request))).or_default().push((request.start, run, number, request));
            pace.spend(8).await;
        }
    }
    by_id
        .values_mut()
        .for_each(|namesakes| namesakes.sort_unstable_by_key(|&(start, run, number, _)| (start, run, number)));
    let find = |id: StrId, start: i64| {
        // The completions API takes several prompts, and adds the number of each to its id.
        let id = without_api(&ids.names[id]);
        let namesakes = by_id.get(id).or_else(|| by_id.get(&*format!("{id}-0")))?;
        let later = namesakes.partition_point(|namesake| namesake.0 < start);
        let around = &namesakes[later.saturating_sub(1)..namesakes.len().min(later + 1)];
        around.iter().min_by_key(|namesake| namesake.0.abs_diff(start)).copied()
    };
    for client in requests.iter_mut().filter(|_| !by_id.is_empty()) {
        if let Some((_, run, number, found)) = find(client.id, client.start) {
            let (mut request, time) = (found.clone(), found.time());
            // The two machines' clocks may differ. If they show it, the server's part is put in the middle of the client's.
            if time.start < client.start || time.end > client.last_seen {
                request.shift(client.start - time.start + (client.time().duration() - time.duration()).max(0) / 2);
            }
            if let Some(error) = &client.error {
                request.fail(error);
            }
            client.server = Some(Box::new(AtServer { run, number, request, time }));
        }
        pace.spend(16).await;
    }
}
