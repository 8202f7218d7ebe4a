use std::collections::BTreeMap;

use futures_lite::future::block_on;
use proptest::prelude::*;
use tracedrop_base::{Selection, SliceKind};
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::{Flame, Frame, Room, Step, TreeShape};
use tracedrop_protocol::transform::Transform;
use tracedrop_trace::Trace;

use super::*;
use crate::testing::{Event, any_events, any_selection, measured, seeded, trace_of};

fn frame(name: &str) -> Frame {
    Frame { name: name.into(), detail: None }
}

fn calls(trace: &Trace, selection: &Selection, shape: &TreeShape) -> Calls {
    calls_with(trace, selection, shape, [false; 4])
}

/// `in_place` says for each track whether to try reading it in place.
fn calls_with(trace: &Trace, selection: &Selection, shape: &TreeShape, in_place: [bool; 4]) -> Calls {
    let pace = Pace::uninterrupted();
    let calls = slices::merge_unless(trace, selection, |open, _, _, _| in_place[open.id.0 as usize], &pace);
    let calls = block_on(calls).unwrap();
    if shape.fold_recursion { block_on(calls.without_recursion(&pace)).unwrap() } else { calls }
}

fn lay_out(calls: &Calls, shape: &TreeShape, zoom: &[Step], columns: u32, search: &str) -> Flame {
    let search = |name: &str| name == search;
    block_on(flame(&mut View::new(calls, shape), zoom, Room::across(columns), Some(&search), &Pace::uninterrupted()))
}

fn path_text(flame: &Flame, index: usize) -> String {
    let texts = flame.path(index).into_iter().map(|step| match step {
        Step::Frame(frame) | Step::Thread(frame) => frame.to_string(),
        Step::Others { .. } => "*".into(),
    });
    texts.collect::<Vec<_>>().join(";")
}

fn totals(flame: &Flame) -> Vec<(String, f64)> {
    (1..flame.boxes.len()).map(|index| (path_text(flame, index), flame.boxes[index].weights.total)).collect()
}

/// Without overlaps a slice weighs its own time plus its children, so every shape can be made from self times alone.
fn any_nested_events() -> impl Strategy<Value = Vec<Event>> {
    any_events().prop_map(|events| {
        let mut kept: Vec<Event> = Vec::new();
        let end = |event: &Event| if event.kind == SliceKind::Unfinished { i64::MAX } else { event.start + event.dur };
        let straddles = |a: &Event, b: &Event| a.start < b.start && b.start < end(a) && end(a) < end(b);
        for event in events {
            let mut same_thread = kept.iter().filter(|other| (other.run, other.tid) == (event.run, event.tid));
            if !same_thread.any(|other| straddles(other, &event) || straddles(&event, other)) {
                kept.push(event);
            }
        }
        kept
    })
}

/// Every stack's self time, reshaped as text.
fn plain_stacks(trace: &Trace, selection: &Selection, shape: &TreeShape) -> BTreeMap<String, i64> {
    let mut stacks = BTreeMap::new();
    for slice in measured(trace, selection).into_iter().filter(|slice| slice.own > 0) {
        let mut stack = Vec::new();
        for name in slice.stack {
            if let Some(outer) = stack.iter().position(|other| *other == name).filter(|_| shape.fold_recursion) {
                stack.truncate(outer);
            }
            stack.push(name);
        }
        if let Some(focus) = &shape.focus {
            let Some(outermost) = stack.iter().position(|name| *name == focus.name) else { continue };
            stack = if shape.inverted { stack[..=outermost].to_vec() } else { stack[outermost..].to_vec() };
        }
        if shape.inverted {
            stack.reverse();
        }
        if shape.by_thread {
            let open = trace.track(slice.slice.track).unwrap();
            let tid = open.run.os_id_text(open.run.threads[open.track.thread.unwrap().index()].tid);
            let run = if trace.runs().len() > 1 { format!(", {}", open.run.name) } else { String::new() };
            stack.insert(0, format!("Thread {tid} (pid 1, tid {tid}{run})"));
        }
        *stacks.entry(stack.join(";")).or_default() += slice.own;
    }
    stacks
}

fn folded(calls: &Calls, shape: &TreeShape, zoom: &[Step]) -> BTreeMap<String, i64> {
    let mut text = Vec::new();
    // An empty tree is refused, and then leaves no lines.
    block_on(write_folded(&mut View::new(calls, shape), zoom, &mut text, &Pace::uninterrupted())).unwrap_or_default();
    let text = String::from_utf8(text).unwrap();
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(stack, weight)| (stack.to_owned(), weight.parse().unwrap())).collect()
}

/// For each beginning of a stack, the weight of all that begin so.
fn totals_under(stacks: &BTreeMap<String, i64>) -> BTreeMap<String, f64> {
    let mut under = BTreeMap::new();
    for (stack, &own) in stacks {
        for end in stack.match_indices(';').map(|(at, _)| at).chain([stack.len()]) {
            *under.entry(stack[..end].into()).or_default() += own as f64;
        }
    }
    under
}

fn any_transform() -> impl Strategy<Value = Transform> {
    let kinds = [Transform::Merge, Transform::Drop, Transform::Collapse, Transform::Focus, Transform::FocusOnCallers];
    (0..kinds.len(), prop::sample::select(&["a", "b", "c"][..])).prop_map(move |(kind, name)| kinds[kind](frame(name)))
}

/// The same step, made on the text of one stack.
fn plainly_transformed(stack: &str, step: &Transform) -> Option<String> {
    let mut names: Vec<_> = stack.split(';').collect();
    let outermost = |function: &Frame| stack.split(';').position(|name| name == function.name);
    match step {
        Transform::Merge(function) => names.retain(|&name| name != function.name),
        Transform::Drop(function) => outermost(function).is_none().then_some(())?,
        Transform::Collapse(function) => names.truncate(outermost(function).map_or(usize::MAX, |at| at + 1)),
        Transform::Focus(function) => names = names.split_off(outermost(function)?),
        Transform::FocusOnCallers(function) => names.truncate(outermost(function)? + 1),
        Transform::CollapseLibrary(_) => unreachable!("slices have no libraries"),
    }
    Some(if names.is_empty() { "[no caller]".into() } else { names.join(";") })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_shape_agrees_with_reshaped_stacks(
        events in any_nested_events(),
        selection in any_selection(),
        [inverted, by_thread, fold_recursion, is_focused] in any::<[bool; 4]>(),
        in_place in any::<[bool; 4]>(),
    ) {
        let shape = TreeShape { inverted, by_thread, fold_recursion, focus: is_focused.then(|| frame("b")) };
        let trace = trace_of(&events);
        let (calls, stacks) = (calls_with(&trace, &selection, &shape, in_place), plain_stacks(&trace, &selection, &shape));

        prop_assert_eq!(&folded(&calls, &shape, &[]), &stacks);
        let flame = lay_out(&calls, &shape, &[], 100_000, "c");
        prop_assert_eq!(totals(&flame).into_iter().collect::<BTreeMap<_, _>>(), totals_under(&stacks));

        let matching = stacks.iter().filter(|(stack, _)| stack.split(';').any(|name| name.starts_with('c')));
        prop_assert!((flame.matched.unwrap() - matching.map(|(_, &own)| own as f64).sum::<f64>()).abs() < 1e-6);
    }

    #[test]
    fn a_chain_of_transforms_agrees_with_transformed_stacks(
        events in any_nested_events(),
        steps in prop::collection::vec(any_transform(), 1..4),
        in_place in any::<[bool; 4]>(),
    ) {
        let (trace, selection, shape) = (trace_of(&events), Selection::default(), TreeShape::default());
        let (mut calls, mut stacks) = (calls_with(&trace, &selection, &shape, in_place), plain_stacks(&trace, &selection, &shape));
        for step in &steps {
            calls = block_on(calls.transformed(step, &Pace::uninterrupted())).unwrap();
            for (stack, own) in std::mem::take(&mut stacks) {
                plainly_transformed(&stack, step).into_iter().for_each(|stack| *stacks.entry(stack).or_default() += own);
            }
        }
        prop_assert_eq!(&folded(&calls, &shape, &[]), &stacks);
        let flame = lay_out(&calls, &shape, &[], 100_000, "");
        prop_assert_eq!(totals(&flame).into_iter().collect::<BTreeMap<_, _>>(), totals_under(&stacks));
    }

    #[test]
    fn overlapping_slices_keep_their_times_and_fit_their_parents(
        events in prop_oneof![any_events(), any_nested_events()],
        selection in any_selection(),
        in_place in any::<[bool; 4]>(),
    ) {
        let (trace, shape) = (trace_of(&events), TreeShape::default());
        let flame = lay_out(&calls_with(&trace, &selection, &shape, in_place), &shape, &[], u32::MAX, "");
        let slices = measured(&trace, &selection);
        for (index, found) in flame.boxes.iter().enumerate().skip(1) {
            let path = path_text(&flame, index);
            let behind: Vec<_> = slices.iter().filter(|s| s.kind != SliceKind::Instant && s.stack.join(";") == path).collect();
            prop_assert_eq!(found.weights.count, behind.len() as u64);
            prop_assert_eq!(found.weights.own, behind.iter().map(|slice| slice.own).sum::<i64>() as f64);
            if behind.iter().all(|slice| slice.kind == SliceKind::Span) {
                prop_assert_eq!(found.weights.total, behind.iter().map(|slice| slice.wall).sum::<i64>() as f64);
            }
            let parent = flame.boxes[flame.parent(index).unwrap()];
            prop_assert!(parent.left <= found.left && found.left + found.width <= parent.left + parent.width + 1e-5);
        }
    }

    #[test]
    fn functions_and_threads_are_the_same_in_place(events in any_nested_events(), selection in any_selection()) {
        let (trace, shape) = (trace_of(&events), TreeShape::default());
        let [merged, in_place] = [false, true].map(|in_place| {
            let calls = calls_with(&trace, &selection, &shape, [in_place; 4]);
            let has_weight = ["a", "b"].map(|name| calls.find(&frame(name)).map(|it| calls.has_weight_in(it)));
            (calls.functions(), calls.total(), calls.busy_threads(), has_weight)
        });
        prop_assert_eq!(merged, in_place);
    }
}

#[test]
fn only_stacks_that_do_not_repeat_are_read_in_place() {
    let stored_calls = |names: i64| {
        let pair = |at: i64| [Event::span(&format!("{}", at % names), 10 * at, 9), Event::span("inner", 10 * at, 4)];
        let trace = trace_of(&Vec::from_iter((0..4000).flat_map(pair)));
        let calls = block_on(calls_of_slices(&trace, &Selection::default(), &Pace::uninterrupted())).unwrap();
        assert_eq!(calls.total(), 4000.0 * 9.0);
        calls.merged.len()
    };
    assert_eq!((stored_calls(3), stored_calls(4000)), (1 + 2 * 3, 0));
}

#[test]
fn narrow_frames_share_a_box_that_shows_their_callees_and_opens_when_zoomed() {
    let mut events = vec![Event::span("wide", 0, 900)];
    for request in 0..10 {
        events.push(Event::span(&format!("request {request}"), 1000 + request * 10, 10));
        events.push(Event::span("parse", 1001 + request * 10, 8));
    }
    let (trace, shape) = (trace_of(&events), TreeShape::default());
    let calls = calls(&trace, &Selection::default(), &shape);

    let whole = lay_out(&calls, &shape, &[], 20, "request 3");
    assert_eq!(totals(&whole), [("wide".into(), 900.0), ("*".into(), 100.0), ("*;parse".into(), 80.0)]);
    assert_eq!((whole.boxes[2].frames, whole.boxes[2].is_match, whole.matched), (10, true, Some(10.0)));

    let zoomed = lay_out(&calls, &shape, &whole.path(2), 20, "");
    assert_eq!(totals(&zoomed)[3], ("request 3".into(), 10.0));
    assert_eq!(zoomed.boxes[4].width, 0.1);

    let stacks = folded(&calls, &shape, &whole.path(3));
    assert_eq!(stacks, (0..10).map(|request| (format!("request {request};parse"), 8)).collect());
}

#[test]
fn boxes_below_the_room_are_left_out() {
    let events = [("a", 0, 10), ("b", 2, 6), ("c", 3, 2), ("d", 20, 30)];
    let (trace, shape) = (trace_of(&events.map(|(name, ts, dur)| Event::span(name, ts, dur))), TreeShape::default());
    let (calls, room) = (calls(&trace, &Selection::default(), &shape), Room { columns: 100, depth: 2 });
    let flame = block_on(flame(&mut View::new(&calls, &shape), &[], room, None, &Pace::uninterrupted()));
    assert_eq!(totals(&flame), [("d".into(), 30.0), ("a".into(), 10.0), ("a;b".into(), 6.0)]);
}

#[test]
fn a_zoom_keeps_the_steps_that_exist() {
    let trace = trace_of(&[Event::span("a", 0, 10), Event::span("b", 2, 4), Event::span("c", 20, 30)]);
    let shape = TreeShape::default();
    let zoom = [Step::Frame(frame("a")), Step::Frame(frame("gone"))];
    let flame = lay_out(&calls(&trace, &Selection::default(), &shape), &shape, &zoom, 100, "");
    assert_eq!(flame.zoom, zoom[..1]);
    assert_eq!(flame.boxes.iter().map(|found| found.width).collect::<Vec<_>>(), [1.0, 1.0, 0.4]);
}

#[test]
fn a_node_leads_to_its_longest_slice() {
    let events = [("a", 0, 10), ("b", 1, 2), ("b", 4, 5), ("b", 9, 1), ("b", 20, 50)];
    let trace = trace_of(&events.map(|(name, start, dur)| Event::span(name, start, dur)));
    let shape = TreeShape::default();
    for in_place in [false, true] {
        let calls = calls_with(&trace, &Selection::default(), &shape, [in_place; 4]);
        let node = View::new(&calls, &shape).find(&["a", "b"].map(|name| Step::Frame(frame(name)))).unwrap();
        assert_eq!(trace.slice(longest_slice(&trace, &calls, &node).unwrap()).unwrap().1.dur, 5);
    }
}

#[test]
fn depth_needs_no_stack() {
    let events: Vec<_> = (0..50_000).map(|depth| Event::span("deep", depth, 100_000 - 2 * depth)).collect();
    let shape = TreeShape::default();
    let flame = lay_out(&calls(&trace_of(&events), &Selection::default(), &shape), &shape, &[], u32::MAX, "");
    assert_eq!(flame.boxes.last().unwrap().depth, 50_000);
}
