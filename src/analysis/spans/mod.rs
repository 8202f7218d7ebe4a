//! Distributed traces, put together from the spans of all open runs. A child finds its parent in any service and file.

mod tables;
mod tree;

use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::{Failure, SessionRange, SessionTime, SliceRef, TimeRange};
use tracedrop_model::spans::{SpanIds, from_hex, halves, has_spans, is_error, is_span_track, kinships};
use tracedrop_model::{Covered, Pace, Slice, SliceIx, TrackIx};
use tracedrop_protocol::spans::{GetTrace, ListTraces, SpanTree};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub use self::tables::{TraceRows, tables};
use crate::matcher::Matcher;

#[derive(Clone, Copy)]
struct Span {
    ids: SpanIds,
    /// An index into [`Traces::runs`].
    run: u32,
    slice: SliceIx,
    time: SessionRange,
    /// An index into [`Traces::spans`].
    parent: Option<u32>,
    /// The time that none of its children covers.
    own: i64,
    is_error: bool,
}

/// The spans with one trace id.
struct Tree {
    spans: Range<u32>,
    /// The earliest span that has no parent.
    root: u32,
    time: SessionRange,
    errors: u32,
    services: u32,
}

pub struct Traces {
    runs: Vec<OpenRun>,
    /// By their ids.
    spans: Vec<Span>,
    /// By id.
    trees: Vec<Tree>,
}

impl Footprint for Traces {
    fn bytes(&self) -> usize {
        size_of_val(&self.spans[..]) + size_of_val(&self.trees[..])
    }
}

impl Traces {
    pub async fn of(trace: &Trace, pace: &Pace) -> Rc<Self> {
        trace.cache.get((), Inputs::EVENTS.and(Inputs::SHIFTS), Self::new(trace, pace)).await
    }

    async fn new(trace: &Trace, pace: &Pace) -> Self {
        let runs: Vec<_> = trace.runs().iter().filter(|run| has_spans(run)).cloned().collect();
        let mut spans = Vec::with_capacity(runs.iter().map(|run| run.totals().slices as usize).sum());
        for (number, run) in (0..).zip(&runs) {
            pace.set_activity("Linking the spans");
            read(number, run, &mut spans, pace).await;
        }
        spans.sort_unstable_by_key(|span| (span.ids.trace, span.ids.span, span.time.start, span.run));
        pace.breathe().await;
        for (kinship, span) in kinships(&spans, |span| span.ids).into_iter().zip(&mut spans) {
            span.parent = kinship.parent;
        }
        let mut this = Self { runs, spans, trees: Vec::new() };
        let (mut first, mut children, mut services) = (0, Vec::new(), Vec::new());
        while let Some(own) = this.spans[first..].chunk_by(|a, b| a.ids.trace == b.ids.trace).next() {
            services.clear();
            services.extend(own.iter().map(|span| (span.run, span.slice.track)));
            services.sort_unstable();
            services.dedup();
            let numbered = (first as u32..).zip(own);
            let root = numbered.min_by_key(|(_, span)| (span.parent.is_some(), span.ids.parent != 0, span.time.start));
            let tree = Tree {
                spans: first as u32..(first + own.len()) as u32,
                root: root.map_or(0, |(number, _)| number),
                time: own.iter().map(|span| span.time).fold(own[0].time, SessionRange::union),
                errors: own.iter().filter(|span| span.is_error).count() as u32,
                services: count_services(&this.runs, &services),
            };
            children.clear();
            children.extend(own.iter().filter_map(|span| Some((span.parent?, span.time.start, span.time.end))));
            first += own.len();
            this.trees.push(tree);
            this.subtract(&mut children);
            pace.spend(16 + 16 * children.len()).await;
        }
        this
    }

    /// Takes the time of `children`, each a parent, a start and an end, from their parents' own.
    fn subtract(&mut self, children: &mut [(u32, SessionTime, SessionTime)]) {
        children.sort_unstable();
        for siblings in children.chunk_by(|a, b| a.0 == b.0) {
            let (parent, mut covered) = (&mut self.spans[siblings[0].0 as usize], Covered::default());
            for &(_, start, end) in siblings {
                let [start, end] = [start, end].map(|ts| ts.clamp(parent.time.start, parent.time.end).0);
                parent.own -= covered.add(TimeRange::new(start, end));
            }
        }
    }

    fn run_of(&self, span: &Span) -> &OpenRun {
        &self.runs[span.run as usize]
    }

    fn slice_of(&self, span: &Span) -> &Slice {
        let track = self.run_of(span).tracks[span.slice.track.index()].slices();
        &track.expect("the span was read from it").slices[span.slice.index as usize]
    }

    fn name_of(&self, span: &Span) -> &str {
        self.run_of(span).name_of(self.slice_of(span).label)
    }

    fn service_of(&self, span: &Span) -> &str {
        service(self.run_of(span), span.slice.track)
    }

    fn spans_of(&self, tree: &Tree) -> &[Span] {
        &self.spans[tree.spans.start as usize..tree.spans.end as usize]
    }

    /// The numbers of the traces that `wanted` lists.
    pub fn matching(&self, wanted: &ListTraces) -> Result<Vec<u32>, Failure> {
        let matcher = Matcher::trimmed(&wanted.search)?;
        // A search is tried once for each name and service, and not for each span.
        let hits = |matcher: &Matcher, run: &OpenRun| -> [Vec<bool>; 2] {
            let names = run.labels.iter().map(|(label, _)| matcher.is_match(run.name_of(label)));
            [names.collect(), run.open_tracks().map(|open| matcher.is_match(service(run, open.ix()))).collect()]
        };
        let hits: Vec<_> =
            matcher.iter().flat_map(|matcher| self.runs.iter().map(move |run| hits(matcher, run))).collect();
        let is_hit = |span: &Span| {
            let [names, services] = &hits[span.run as usize];
            services[span.slice.track.index()] || names[self.slice_of(span).label.index()]
        };
        let is_wanted = |tree: &Tree| {
            let spans = self.spans_of(tree);
            (tree.errors > 0 || !wanted.only_errors)
                && wanted.range.is_none_or(|range| tree.time.start < range.end && range.start <= tree.time.end)
                && matcher
                    .as_ref()
                    .is_none_or(|matcher| spans.iter().any(is_hit) || matcher.is_match(&trace_id(&spans[0])))
        };
        Ok((0..).zip(&self.trees).filter(|(_, tree)| is_wanted(tree)).map(|(number, _)| number).collect())
    }

    pub fn find(&self, trace: &Trace, wanted: &GetTrace) -> Result<Option<SpanTree>, Failure> {
        let with_id = |id: [u64; 2]| {
            let place = self.trees.binary_search_by_key(&id, |tree| self.spans_of(tree)[0].ids.trace);
            place.ok().map(|place| &self.trees[place])
        };
        let found = match wanted {
            GetTrace::WithId(id) => from_hex(id.as_bytes()).map(halves).and_then(with_id),
            GetTrace::Around(slice) => trace_of(trace, *slice).and_then(with_id),
            GetTrace::Longest(list) => {
                let listed = self.matching(list)?.into_iter().map(|number| &self.trees[number as usize]);
                listed.max_by_key(|tree| tree.time.duration())
            }
        };
        Ok(found.map(|tree| self.describe(tree)))
    }
}

/// Reads the ids in the order that the arguments are stored in, which unpacks each block once.
async fn read(number: u32, run: &OpenRun, spans: &mut Vec<Span>, pace: &Pace) {
    let mut slices = Vec::new();
    for open in run.open_tracks().filter(|open| is_span_track(run, open.track)) {
        let own = (0..).zip(open.track.slices().into_iter().flat_map(|track| track.slices.iter()));
        slices.extend(own.map(|(index, slice)| (slice.args, SliceIx { track: open.ix(), index }, slice)));
    }
    slices.sort_unstable_by_key(|&(args, ..)| args);
    let (errors, mut arguments) =
        (Vec::from_iter(run.labels.iter().map(|(label, _)| is_error(run, label))), run.args.in_order());
    for (args, place, slice) in slices {
        if let Some(ids) = SpanIds::in_arguments(arguments(args).value()) {
            let (time, is_error) = (run.shift().to_session(slice.time()), errors[slice.label.index()]);
            spans.push(Span { ids, run: number, slice: place, time, parent: None, own: slice.dur, is_error });
        }
        pace.spend(16).await;
    }
}

fn trace_of(trace: &Trace, slice: SliceRef) -> Option<[u64; 2]> {
    let (open, slice) = trace.slice(slice)?;
    Some(SpanIds::in_arguments(open.run.args.read(slice.args).value())?.trace)
}

fn service(run: &OpenRun, track: TrackIx) -> &str {
    run.tracks[track.index()]
        .process
        .and_then(|process| run.text(run.processes[process.index()].name))
        .unwrap_or_default()
}

/// A service may have a track on each of several hosts, and in each of several files.
fn count_services(runs: &[OpenRun], tracks: &[(u32, TrackIx)]) -> u32 {
    let mut names: Vec<_> = tracks.iter().map(|&(run, track)| service(&runs[run as usize], track)).collect();
    names.sort_unstable();
    names.dedup();
    names.len() as u32
}

/// With 16 digits if it has only 64 bits, as Jaeger shows it.
fn trace_id(span: &Span) -> String {
    match span.ids.trace {
        [0, low] => format!("{low:016x}"),
        [high, low] => format!("{high:016x}{low:016x}"),
    }
}
