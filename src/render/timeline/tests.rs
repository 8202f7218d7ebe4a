//! The timeline's layout and drawing, on a made-up summary.

use std::rc::Rc;

use tracedrop_base::{ProcessId, RunId, SessionRange, SessionTime, Shift, SliceKind, SliceRef, TrackId, TrackKind};
use tracedrop_protocol::paint::Paint;
use tracedrop_protocol::session::{ProcessInfo, RunInfo, Summary, TrackInfo, TrackShape};
use tracedrop_protocol::timeline::{Depth, Lane, LaneData, Lanes, Node, Piece, Step};

use super::*;
use crate::recording::Recording;
use crate::{Point, Rect, Size, Theme};

const SERVER: Node = Node::Process(RunId(0), Some(ProcessId(0)));
const CLIENT: Node = Node::Process(RunId(0), Some(ProcessId(1)));

fn summary(rows: u32) -> Summary {
    let track = |id, title: &str, shape| TrackInfo {
        is_in_statistics: true,
        id: TrackId(id),
        title: title.into(),
        explanation: None,
        kind: TrackKind::Thread,
        thread: None,
        shape,
    };
    let (slices, counter) =
        (TrackShape::Slices { count: 1, rows }, TrackShape::Counter { count: 1, min: 0.0, max: 10.0 });
    let process = |id, title: &str, tracks| ProcessInfo { id: Some(ProcessId(id)), title: title.into(), tracks };
    let processes = vec![
        process(
            0,
            "server",
            vec![track(0, "main", slices), track(1, "io", slices), track(2, "rss", counter), track(3, "heap", counter)],
        ),
        process(1, "client", vec![track(4, "Main", slices)]),
    ];
    let run = RunInfo {
        plain_name: String::new(),
        key: None,
        other_keys: Vec::new(),
        is_from_query: false,
        follows: None,
        rank: None,
        id: RunId(0),
        name: "run".into(),
        host: None,
        shift: Shift::NONE,
        clock: 0,
        range: None,
        totals: Default::default(),
        has_stacks_to_draw: false,
        counts_stacks: false,
        domains: Vec::new(),
        processes,
    };
    Summary { runs: vec![run], ..Summary::default() }
}

fn titles(arrange: impl FnOnce(&mut Arrangement)) -> String {
    let mut arrangement = Arrangement::default();
    arrange(&mut arrangement);
    Layout::new(&summary(2), &arrangement).items.iter().map(|item| item.title.as_str()).collect::<Vec<_>>().join(" | ")
}

fn node(track: u32) -> Node {
    Node::Track(TrackId(track))
}

#[test]
fn arranging() {
    assert_eq!(titles(|_| ()), "server | main | io | rss | heap | client | Main");
    assert_eq!(titles(|tracks| tracks.toggle_pinned(TrackId(4))), "Main | server | main | io | rss | heap");
    assert_eq!(titles(|tracks| tracks.toggle_collapsed(SERVER)), "server | client | Main");
    assert_eq!(titles(|tracks| tracks.move_to(CLIENT, SERVER)), "client | Main | server | main | io | rss | heap");
    assert_eq!(titles(|tracks| tracks.move_to(node(0), node(2))), "server | io | rss | main | heap | client | Main");
    assert_eq!(titles(|tracks| tracks.filter = "MAIN".into()), "server | main | client | Main");
    assert_eq!(titles(|tracks| tracks.filter = "cli".into()), "client | Main");
    assert_eq!(titles(|tracks| tracks.show_only(&summary(2), node(1))), "server | io");
    let combined = titles(|tracks| tracks.combine(vec![TrackId(2), TrackId(3)], CounterMode::Stacked));
    assert_eq!(combined, "server | main | io | rss, heap | client | Main");
}

fn stage(rows: u32) -> Stage {
    Stage::new(Rc::new(Layout::new(&summary(rows), &Arrangement::default())), 600.0, Scroll::default())
}

#[test]
fn only_the_rows_near_the_screen_are_fetched() {
    let top = stage(5000);
    let stage = Stage::new(top.layout.clone(), 600.0, top.scrolled_to(&top.layout.items[2], 2500));
    let lanes = stage.lanes();
    assert!(lanes.len() < 50 && lanes.contains(&Lane::Row(TrackId(1), 2500)));
    assert!((RULER_HEIGHT..600.0).contains(&stage.row_top(TrackId(1), 2500).unwrap().1));
}

#[test]
fn the_track_under_the_pointer_stays_there_when_one_above_it_shrinks() {
    let before = Stage::new(stage(50).layout, 600.0, Scroll { pinned: 0.0, rest: 800.0 });
    let y = before.top_of(&before.layout.items[2]);
    let depths = Depths::from([(TrackId(0), Depth { occupied: 50, shown: 20 })]);
    let layout = Rc::new(Layout::fitted(&summary(50), &Arrangement::default(), &depths));
    let scroll = Stage::new(layout.clone(), 600.0, Scroll::default()).scrolled_like(&before, Some(y + 30.0));
    assert_eq!(Stage::new(layout.clone(), 600.0, scroll).top_of(&layout.items[2]), y);
    assert_eq!((scroll.rest, layout.items[1].folded_rows), (800.0 - 30.0 * 18.0, 30));
}

/// With a nanosecond to a pixel.
fn with_scene(lane: Lane, data: LaneData, check: impl FnOnce(&Scene, Recording)) {
    let scale =
        Scale { viewport: Viewport::around(SessionRange::new(SessionTime(0), SessionTime(500)), 0.0), width: 500.0 };
    let lanes = Lanes { buckets: scale.buckets(), lanes: vec![(lane, data)], labels: vec!["parse".into()] };
    let scene = Scene { scale, stage: &stage(1), lanes: Some(&lanes) };
    let mut surface = Recording { size: Size { width: 500.0, height: 600.0 }, ..Recording::default() };
    scene.draw(&mut surface, &Theme::default(), &Marks::default());
    check(&scene, surface);
}

#[test]
fn a_slice_of_no_length_colours_its_pixel_and_can_be_hit() {
    let piece = |index, start, dur| Piece {
        index,
        start: SessionTime(start),
        dur,
        kind: SliceKind::Span,
        paint: Paint(3),
        label: Some(0),
        count: 1,
        lead: 0,
    };
    let pieces = vec![piece(0, -1_000_000, 1_000_100), piece(1, 300, 0)];
    with_scene(Lane::Row(TrackId(0), 0), LaneData::Row { pieces, dimmed: Vec::new() }, |scene, surface| {
        let top = scene.stage.row_top(TrackId(0), 0).unwrap().1;
        let fills = surface.rects.iter().filter(|(rect, _)| rect.y == top);
        assert_eq!(
            fills.map(|(rect, _)| *rect).collect::<Vec<_>>(),
            [Rect::new(0.0, top, 99.0, 17.0), Rect::new(300.0, top, 1.0, 17.0)]
        );
        assert!(surface.texts.contains(&("parse".to_owned(), Point::new(4.0, top + 8.5))));
        let hit = |x| scene.hit(Point::new(x, top + 5.0), &[]);
        assert_eq!(
            hit(302.0),
            Some(Hit::Slice { slice: SliceRef { track: TrackId(0), index: 1 }, paint: Paint(3), count: 1 })
        );
        assert_eq!(hit(200.0), None);
        assert_eq!([104.0, 110.0].map(|x| scene.snapped_time(Point::new(x, top), &[]).0), [100, 110]);
    });
}

#[test]
fn a_counter_holds_its_value_and_shows_a_spike_and_a_gap() {
    let step = |ts, low, high, last| Step { ts: SessionTime(ts), low, high, last };
    let steps = vec![
        step(-50, 2.0, 2.0, 2.0),
        step(100, 1.0, 10.0, 1.0),
        step(200, f64::NAN, f64::NAN, f64::NAN),
        step(300, 4.0, 4.0, 4.0),
    ];
    with_scene(Lane::Counter(TrackId(2)), LaneData::Counter { steps, end: SessionTime(400) }, |scene, _| {
        let spans = scene.counter_spans(TrackId(2));
        let read = [0, 100, 150, 250, 399, 450].map(|x| Some(spans[x]).filter(|span| !span.0.is_nan()));
        assert_eq!(read, [Some((2.0, 2.0)), Some((1.0, 10.0)), Some((1.0, 1.0)), None, Some((4.0, 4.0)), None]);
    });
}
