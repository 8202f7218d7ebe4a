//! One request: where its time went, what held it up, and how it compares.

use tracedrop_base::format::{self, duration};
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::serving::PAGE as SERVING;
use tracedrop_protocol::serving::{Account, GetRequest, Latency, Phase};
use tracedrop_protocol::slice::ArgumentPlace;
use tracedrop_render::waterfall::phase_color;

use crate::app::{App, Reveal, use_app};
use crate::details::link;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::gpu_page::device_work_link;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::download::copy_text;
use crate::parts::icons::Icon;
use crate::parts::tooltip::swatch;
use crate::traces_page::{is_span, show_trace};

/// A search for a shorter id, such as 7, would find any argument of that value.
const SHORTEST_SEARCHED_ID: usize = 8;

/// Goes to the timeline, where the request's flows are drawn and the slices that do not name it are dimmed.
pub(super) fn show_path(app: App, account: &Account) {
    let Some(first_slice) = account.first_slice else { return };
    let text = if account.bar.id.len() >= SHORTEST_SEARCHED_ID { account.bar.id.clone() } else { String::new() };
    let path = Reveal::Path(first_slice, account.bar.time);
    app.search.set(TextSearch { text, match_case: true, whole_word: true, regex: false });
    app.reveal(path);
}

/// For Slice Detail: the request in a row of `res_list`.
pub fn listed_request(place: ArgumentPlace) -> Option<View> {
    let summary = use_app().summary.get_clone();
    let mut tracks = summary.runs.iter().filter(|run| run.has(SERVING)).flat_map(|run| run.tracks());
    tracks.find(|track| track.id == place.slice.track)?;
    let query = create_query(move || Some(GetRequest::Listed(place.clone())));
    let account = move || {
        Some(match &*query.reply()? {
            Some(account) => untrack(|| view(account)),
            None => p().class("muted").children("This row is no request of the capture.").into(),
        })
    };
    Some((account, query.status()).into())
}

pub(super) fn view(account: &Account) -> View {
    let (app, id, shown) = (use_app(), account.bar.id.clone(), account.clone());
    let heading = div().class("row").children((
        code().class("spacer").children(id.clone()),
        icon_button(Icon::COPY, "Copy the request's id", move || copy_text(&id)),
    ));
    let path = text_button((Icon::TIMELINE, "Show on timeline"), move || show_path(app, &shown));
    let trace = account.server_span.or(account.first_slice).filter(|&slice| is_span(app, slice));
    let trace = trace.map(|span| text_button((Icon::LIST, "Open its trace"), move || show_trace(app, span)).into());
    let actions = div().class("row account-actions").children((path.hidden(account.first_slice.is_none()), trace));
    let error = account.error.clone().map(|error| p().class("serving-failed").children(error).into());
    let breakdown = account.error.is_none().then(|| phases(account));
    let parts = (
        heading,
        p().children(verdict(account)),
        error,
        breakdown,
        causes(account),
        engine_steps(account),
        facts(account),
        actions,
    );
    div().class("account").role("region").attr("aria-label", "Request").children(parts).into()
}

fn verdict(account: &Account) -> String {
    let total = account.bar.time.duration();
    if total == 0 && !account.is_whole {
        return if account.error.is_some() {
            "It failed, and is in no latency figure."
        } else {
            "Its times are not known."
        }
        .into();
    }
    let (phase, time) =
        Phase::ALL.into_iter().zip(account.bar.phases).max_by_key(|&(_, time)| time).unwrap_or((Phase::Decode, 0));
    let place = match phase {
        Phase::BeforeEnqueue => "before the scheduler took it",
        Phase::Queue => "in the queue",
        Phase::Prefill => "in prefill",
        Phase::Decode => "decoding",
        Phase::Stalled => "in a stall",
        Phase::Outside => "outside the server",
        Phase::ToFirstToken => "before its first token",
        Phase::InFlight if account.is_whole => {
            return format!("It took {}. Its first token has no known time.", duration(total));
        }
        Phase::InFlight => "in flight",
        Phase::Failed => return format!("It failed after {}, and is in no latency figure.", duration(total)),
    };
    let opening = if account.is_whole { "It took" } else { "The recording has only a part of it:" };
    let stalled =
        Some(account.bar.phases[Phase::Stalled as usize]).filter(|&stalled| stalled > 0 && phase != Phase::Stalled);
    let stalled = stalled.map(|stalled| format!(" and {} in a stall", duration(stalled))).unwrap_or_default();
    format!("{opening} {}, with {} {place}{stalled}.", duration(total), duration(time))
}

fn line(name: impl Into<View>, definition: &'static str, value: String, note: String) -> View {
    (dt().title(definition).children(name), dd().children(value), dd().class("muted").children(note)).into()
}

fn phases(account: &Account) -> View {
    let (theme, times, total) = (use_app().theme, account.bar.phases, account.bar.time.duration().max(1) as f64);
    View::from_dynamic(move || -> View {
        let theme = theme.get();
        let phases = || Phase::ALL.into_iter().zip(times).filter(|&(_, time)| time > 0);
        let parts = phases().map(|(phase, time)| {
            span()
                .prop(
                    "style",
                    format!("flex:{};background:{}", time as f64 / total * 100.0, phase_color(phase, &theme)),
                )
                .into()
        });
        let lines = phases().map(|(phase, time)| {
            line(
                (swatch(phase_color(phase, &theme)), phase.name()),
                phase.definition(),
                duration(time),
                format::share(time as f64 / total),
            )
        });
        (div().class("account-bar").children(parts.collect::<Vec<View>>()), dl().children(lines.collect::<Vec<_>>()))
            .into()
    })
}

fn causes(account: &Account) -> Option<View> {
    let total = account.bar.time.duration().max(1) as f64;
    let lines = account
        .causes
        .iter()
        .map(|(cause, time)| line(cause.clone(), "", duration(*time), format::share(*time as f64 / total)));
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| (h3().children("What held it up"), dl().children(lines)).into())
}

/// The ways into a device trace of the same time.
fn engine_steps(account: &Account) -> Option<View> {
    let (app, steps) = (use_app(), account.engine_steps?);
    let summary = match steps.count {
        0 => "The device trace marks no steps in this time.".into(),
        count => format!(
            "{} ran during it, {} of them with a prefill.",
            format::counted(count, "step"),
            format::count(steps.with_prefill)
        ),
    };
    let to_step = move |text, slice| link(text, move || app.reveal(Reveal::Slice(slice)));
    let links = (
        steps.first.map(|slice| to_step("First step".into(), slice)),
        steps.longest.map(|(slice, dur)| to_step(format!("Longest, {}", duration(dur)), slice)),
        device_work_link(app, steps.time),
    );
    Some(
        (h3().children("Engine steps"), p().children(summary), div().class("row account-actions").children(links))
            .into(),
    )
}

fn facts(account: &Account) -> View {
    let latencies = Latency::ALL.into_iter().zip(account.latencies).filter_map(|(latency, own)| {
        let name = if latency == Latency::InterToken { "Longest gap between tokens" } else { latency.name() };
        let (time, share_below) = own?;
        Some(line(name, latency.definition(), duration(time), format!("p{}", (share_below * 100.0).floor())))
    });
    let counts =
        [("Prompt tokens", account.prompt_tokens), ("Reply tokens", account.reply_tokens), ("Steps", account.steps)];
    let counts =
        counts.into_iter().filter_map(|(name, count)| Some(line(name, "", format::count(count?), String::new())));
    let arrival = line("Arrival", "From the start of the trace", duration(account.bar.time.start.0), String::new());
    let outside = account.outside_before_first_token.map(|time| {
        line("TTFT outside the server", "The client's TTFT less the server's", duration(time), String::new())
    });
    let lines: Vec<_> = latencies.chain(outside).chain(counts).chain(account.first_slice.map(|_| arrival)).collect();
    (h3().title("With its percentile among the run's requests").children("Figures"), dl().children(lines)).into()
}
