//! Each index against a plain scan.

use std::collections::BTreeMap;

use futures_lite::future::block_on;
use proptest::prelude::*;
use tracedrop_base::{Buckets, SessionRange, SessionTime, SliceRef, TrackId, TrackKind};
use tracedrop_model::build::{Edge, FlowId, FlowPhase, RunBuilder, TrackKey};
use tracedrop_model::{ArgsId, Label, OsId, Pace, Slice, StrId};
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::search::{SliceSearch, TextSearch, WhichHit};
use tracedrop_protocol::timeline::{FlowChoice, GetArrows, GetLanes, Lane, LaneData, Misses};
use tracedrop_trace::Trace;

use super::search::Hits;
use super::{flows, lanes};
use crate::testing::{Event, any_events, seeded, trace_of};

fn any_buckets(reach: i64) -> impl Strategy<Value = Buckets> {
    (-20..reach, 1..reach / 4, 1..40u32).prop_map(|(start, width, count)| Buckets {
        start: SessionTime(start),
        width,
        count,
    })
}

fn fetch(trace: &Trace, buckets: Buckets, lane: Lane, search: Option<SliceSearch>) -> LaneData {
    let search = search.map(|search| (search, Misses::Hide));
    let stacks = vec![trace.tracks().map(|open| open.id).collect()];
    let request = GetLanes { buckets, lanes: vec![lane], stacks, coloring: Coloring::Name, search };
    block_on(lanes(trace, &request, &Pace::uninterrupted())).unwrap().lanes.remove(0).1
}

fn search_for(text: &str, in_arguments: bool) -> SliceSearch {
    SliceSearch { text: TextSearch { text: text.into(), ..TextSearch::default() }, in_arguments }
}

/// The bucket that holds `ts`, with -1 for all time before them.
fn bucket(buckets: Buckets, ts: SessionTime) -> Option<i64> {
    (ts < buckets.range().end).then(|| (ts - buckets.start).div_euclid(buckets.width).max(-1))
}

fn all_slices(trace: &Trace) -> Vec<(SessionTime, SliceRef, Slice)> {
    let mut all = Vec::new();
    for open in trace.tracks() {
        for (index, slice) in (0..).zip(open.track.slices().unwrap().slices.iter()) {
            all.push((open.run.shift().to_session(slice.start), SliceRef { track: open.id, index }, *slice));
        }
    }
    all.sort_by_key(|&(start, slice, _)| (start, slice));
    all
}

fn trace_from(builder: RunBuilder) -> Trace {
    let mut trace = Trace::default();
    trace.add_run(block_on(builder.finish(&Pace::uninterrupted())).0);
    trace.line_up();
    trace
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_row_gives_the_last_slice_of_each_bucket(events in any_events(), buckets in any_buckets(120), searches: bool) {
        let trace = trace_of(&events);
        for open in trace.tracks() {
            let (track, shift) = (open.track.slices().unwrap(), open.run.shift());
            for (number, row) in (0..).zip(&track.rows) {
                // (first start, last index, count)
                let mut expected = BTreeMap::new();
                for &index in row {
                    let slice = track.get(index).unwrap();
                    let start = shift.to_session(slice.start);
                    let is_over = start < buckets.start && start + slice.dur <= buckets.start;
                    let is_missed = searches && open.run.name_of(slice.label) != "a";
                    if let Some(bucket) = bucket(buckets, start).filter(|_| !is_over && !is_missed) {
                        let entry = expected.entry(bucket).or_insert((start, index, 0));
                        *entry = (entry.0, index, entry.2 + 1);
                    }
                }
                let data = fetch(&trace, buckets, Lane::Row(open.id, number), searches.then(|| search_for("a", false)));
                let LaneData::Row { pieces, .. } = data else { panic!() };
                let found: Vec<_> = pieces.iter().map(|piece| (piece.start - piece.lead, piece.index, piece.count)).collect();
                prop_assert_eq!(found, expected.into_values().collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn activity_counts_the_slices_in_each_bucket(mut events in any_events(), crowd in 0..3000i64, buckets in any_buckets(120)) {
        // A track that is crowded enough is searched, where the others are scanned.
        events.extend((0..crowd).map(|number| Event { tid: 9, ..Event::span("a", number / 30, i64::from(number % 330 == 329) * 3) }));
        let trace = trace_of(&events);
        let slices = all_slices(&trace);
        let expected = (0..buckets.count).map(|number| {
            let range = SessionRange::new(buckets.edge(number), buckets.edge(number + 1));
            let is_in = |start: SessionTime, dur: i64| range.contains(start) || range.overlap(SessionRange::new(start, start + dur)) > 0;
            slices.iter().filter(|(start, _, slice)| is_in(*start, slice.dur)).count() as u32
        });
        prop_assert_eq!(fetch(&trace, buckets, Lane::Activity(None), None), LaneData::Activity(expected.collect()));
    }

    #[test]
    fn a_counter_keeps_the_extremes_of_each_bucket(
        values in prop::collection::vec(prop::option::weighted(0.95, -1e6..1e6f64), 1..1500),
        buckets in any_buckets(1600),
    ) {
        let values: Vec<f64> = values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect();
        let mut builder = RunBuilder::default();
        let name = builder.run.strings.intern("memory");
        let track = builder.track(TrackKey::new(TrackKind::Counter, name, None));
        let mut expected = BTreeMap::new();
        for (ts, &value) in (0..).zip(&values) {
            builder.counter(track, 500 + ts, value);
            let ts = SessionTime(ts);
            match bucket(buckets, ts) {
                Some(-1) => _ = expected.insert(-1, (ts, value, value, value)),
                Some(bucket) => {
                    let entry = expected.entry(bucket).or_insert((ts, value, value, value));
                    *entry = (entry.0, entry.1.min(value), entry.2.max(value), value);
                }
                None => {}
            }
        }
        let LaneData::Counter { steps, .. } = fetch(&trace_from(builder), buckets, Lane::Counter(TrackId(0)), None) else { panic!() };
        let found: Vec<_> = steps.iter().map(|step| (step.ts, step.low, step.high, step.last)).collect();
        // As text, since a gap is not equal to itself.
        prop_assert_eq!(format!("{found:?}"), format!("{:?}", expected.into_values().collect::<Vec<_>>()));
    }

    #[test]
    fn a_stack_is_as_high_as_its_counters_are_at_one_moment(
        changes in prop::collection::vec(prop::array::uniform3(prop::option::of(-50..100i32)), 0..700),
        buckets in any_buckets(800),
    ) {
        let mut builder = RunBuilder::default();
        let tracks = ["a", "b", "c"].map(|name| {
            let name = builder.run.strings.intern(name);
            builder.track(TrackKey::new(TrackKind::Counter, name, None))
        });
        let (mut values, mut expected) = ([0.0; 3], BTreeMap::new());
        for (ts, change) in (0..).zip([[Some(1); 3]].into_iter().chain(changes)).filter(|(_, it)| *it != [None; 3]) {
            for (layer, value) in change.into_iter().enumerate().filter_map(|(layer, value)| Some((layer, value?))) {
                values[layer] = f64::from(value);
                builder.counter(tracks[layer], ts, values[layer]);
            }
            let sum: f64 = values.iter().sum();
            if let Some(bucket) = bucket(buckets, SessionTime(ts)) {
                let (low, high, _) = expected.get(&bucket).copied().filter(|_| bucket >= 0).unwrap_or((sum, sum, sum));
                expected.insert(bucket, (low.min(sum), high.max(sum), sum));
            }
        }
        let LaneData::Stack { levels, .. } = fetch(&trace_from(builder), buckets, Lane::Stack(TrackId(0)), None) else { panic!() };
        let found: Vec<_> = levels[2].iter().map(|step| (step.low, step.high, step.last)).collect();
        prop_assert_eq!(found, expected.into_values().collect::<Vec<_>>());
    }

    #[test]
    fn hits_are_numbered_and_stepped_through_by_start(events in any_events(), in_arguments: bool) {
        let trace = trace_of(&events);
        let search = SliceSearch { text: TextSearch { text: "^(b|2)$".into(), regex: true, ..TextSearch::default() }, in_arguments };
        let hits = block_on(Hits::of(&trace, &search, &Pace::uninterrupted())).unwrap();
        let slices = all_slices(&trace);
        let is_hit = |(_, at, slice): &&(SessionTime, SliceRef, Slice)| {
            let run = trace.track(at.track).unwrap().run;
            run.name_of(slice.label) == "b" || (in_arguments && run.args.read(slice.args).value().text() == r#"{"n":2}"#)
        };
        let expected: Vec<_> = slices.iter().filter(is_hit).map(|entry| entry.1).collect();
        let numbered = (0..).map_while(|number| hits.pick(&trace, WhichHit::Numbered(number)));
        prop_assert_eq!(&numbered.collect::<Vec<_>>(), &expected);
        for (place, &(_, slice, _)) in slices.iter().enumerate() {
            let mut onward = slices[place + 1..].iter().chain(&slices).filter(is_hit).map(|entry| entry.1);
            let mut backward = slices.iter().chain(&slices[..place]).filter(is_hit).map(|entry| entry.1);
            prop_assert_eq!(hits.pick(&trace, WhichHit::After(slice)), onward.next());
            prop_assert_eq!(hits.pick(&trace, WhichHit::Before(slice)), backward.next_back());
            prop_assert_eq!(hits.number_of(&trace, slice), expected.iter().position(|&hit| hit == slice));
        }
    }
}

#[test]
fn arguments_are_searched_as_they_read_and_not_as_they_are_written() {
    let mut builder = RunBuilder::default();
    let thread = builder.thread(OsId::Number(1), OsId::Number(1));
    let (track, label) = (builder.thread_track(thread), builder.run.labels.intern(Label::named(StrId::EMPTY)));
    let pairs = [[r#"{"a":"caf\u00e9"}"#, "{}"], [r#"{"b":"old"}"#, r#"{"b":"new","c":[1,2]}"#]];
    for (ts, pair) in (0..).step_by(10).zip(pairs) {
        let [begin, end] = pair.map(|json| builder.run.args.add(json.as_bytes()));
        builder.edge(track, Edge::begin(ts, label, begin, 0));
        builder.edge(track, Edge::end(ts + 5, label, end, 0));
    }
    let trace = trace_from(builder);
    let count = |text| block_on(Hits::of(&trace, &search_for(text, true), &Pace::uninterrupted())).unwrap().count();
    assert_eq!(["CAFÉ", "u00e9", "old", "new", "2", "1,2"].map(count), [1, 0, 0, 1, 1, 0]);
}

#[test]
fn a_crowd_of_arrows_is_sampled_evenly_and_a_selected_chain_is_whole() {
    const CHAINS: i64 = 5000;
    let mut builder = RunBuilder::default();
    let name = builder.run.strings.intern("hop");
    let label = builder.run.labels.intern(Label::named(name));
    for chain in 0..CHAINS {
        for (tid, phase) in (0..).zip([FlowPhase::Start, FlowPhase::Step, FlowPhase::EndAtNext]) {
            let thread = builder.thread(OsId::Number(1), OsId::Number(tid));
            let (track, ts) = (builder.thread_track(thread), chain * 100 + tid * 20);
            builder.span(track, ts, Some(10), label, ArgsId::NONE);
            builder.flow_point(thread, ts, FlowId::number(chain as u64).unwrap(), label, phase, 0);
        }
    }
    let request = GetArrows {
        range: SessionRange::new(SessionTime::ZERO, SessionTime(CHAINS * 100)),
        tracks: vec![TrackId(0)],
        through: Some(SliceRef { track: TrackId(2), index: 7 }),
        choice: FlowChoice { all: false, categories: ["hop".to_owned()].into() },
    };
    let arrows = block_on(flows::arrows(&trace_from(builder), &request, &Pace::uninterrupted()));
    assert_eq!(
        arrows.through.iter().chain(&arrows.own).map(|arrow| (arrow.from.ts.0, arrow.to.ts.0)).collect::<Vec<_>>(),
        [(710, 720), (730, 740)]
    );
    // Of each other chain, the arrow that leaves the track on screen.
    assert_eq!(arrows.chosen.len() as u64 + arrows.left_out, CHAINS as u64 - 1);
    assert!((300..=600).contains(&arrows.chosen.len()));
    assert!(arrows.chosen.last().unwrap().to.ts.0 > (CHAINS - 20) * 100);
}
