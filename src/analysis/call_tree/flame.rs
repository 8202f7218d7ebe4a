//! Lays out the part of a tree that is wide enough to see.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::{Flame, FlameBox, Room, Step};
use tracedrop_protocol::ownership::CodeKind;

use super::{Node, View};

/// Frames too narrow to see share a box. When that box is this much of the view its children are shown too, so that a
/// name for each request does not hide what the requests do.
const OTHERS_OPENED_FROM: f64 = 0.05;

/// A box whose children are still to be placed.
struct Placed {
    node: Node,
    index: usize,
    left: f64,
    width: f64,
    is_among_others: bool,
}

struct Layout<'a, 'b> {
    view: &'a mut View<'b>,
    narrowest: f64,
    /// By frame; empty when there is no search.
    is_match: Vec<bool>,
    flame: Flame,
    step_of_frame: FxHashMap<u32, u32>,
    /// First in, first out, which gives the boxes their order.
    waiting: VecDeque<Placed>,
}

/// `search` is asked once about each name and detail.
pub async fn flame(
    view: &mut View<'_>,
    zoom: &[Step],
    room: Room,
    search: Option<&dyn Fn(&str) -> bool>,
    pace: &Pace,
) -> Flame {
    let calls = view.calls;
    let mut is_match = Vec::new();
    if let Some(search) = search {
        let texts = (0..calls.frame_count() as u32).map(|frame| calls.text(frame));
        is_match.extend(texts.map(|(name, detail)| search(name) || detail.is_some_and(search)));
    }
    let root = view.root();
    let matched = search.map(|_| view.matched(&root, &is_match));
    let mut ownerships = (0..calls.frames.count() as u32).filter_map(|frame| calls.frames.ownership(frame));
    let knows_user_code = ownerships.any(|it| it.kind == CodeKind::User);
    let mut layout = Layout {
        view,
        narrowest: 1.0 / f64::from(room.columns.max(1)),
        is_match,
        flame: Flame { measure: calls.measure.clone(), matched, knows_user_code, ..Flame::default() },
        step_of_frame: FxHashMap::default(),
        waiting: VecDeque::new(),
    };
    if let Err(steps_that_exist) = layout.zoom(root, zoom) {
        layout.flame.boxes.clear();
        layout.zoom(layout.view.root(), &zoom[..steps_that_exist]).expect("these steps were just taken");
    }
    while let Some(mut placed) = layout.waiting.pop_front()
        && layout.flame.boxes[placed.index].depth < room.depth
    {
        let work = placed.node.calls().len();
        let below = placed.node.weights.total * layout.narrowest / placed.width;
        let children = layout.view.children(&mut placed.node, |_, total| total >= below && total > 0.0);
        layout.place_row(&placed, children, below);
        if pace.is_due(work + 16) {
            pace.pause().await;
        }
    }
    layout.flame
}

impl Layout<'_, '_> {
    /// Stacks the nodes on `path` at full width, and fails with the number of steps that exist.
    fn zoom(&mut self, root: Node, path: &[Step]) -> Result<(), usize> {
        let (mut placed, mut path_taken) = (self.place(None, root, None, 0.0, 1.0), Vec::new());
        for (taken, step) in path.iter().enumerate() {
            let child = self.view.child(&mut placed.node, step).ok_or(taken)?;
            // A step may name a function less exactly than its box does.
            path_taken.push(child.frame.map_or_else(|| step.clone(), |frame| self.view.calls.step_to(frame)));
            self.flame.boxes[placed.index].weights = placed.node.weights;
            let below = if let Step::Others { below } = step { Some(*below) } else { None };
            if below.is_some() && taken + 1 == path.len() {
                // Zooming into narrow frames is a wish to see them, so they take their box's place.
                let below = child.weights.total * self.narrowest;
                let row = self.view.take_apart(child, |_, total| total >= below);
                self.place_all(&placed, row, below, 0.0);
                self.flame.zoom = path_taken;
                return Ok(());
            }
            placed = self.place(Some(placed.index), child, below, 0.0, 1.0);
        }
        self.waiting.push_back(placed);
        self.flame.zoom = path_taken;
        Ok(())
    }

    fn place_row(&mut self, parent: &Placed, children: (Vec<Node>, Node), below: f64) {
        self.flame.boxes[parent.index].weights = parent.node.weights;
        self.place_all(parent, children, below, parent.node.weights.total);
    }

    /// `room` is the weight that fills the parent. Children that overlap in time weigh more, and are squeezed in.
    fn place_all(&mut self, parent: &Placed, (apart, others): (Vec<Node>, Node), below: f64, room: f64) {
        let weight: f64 = apart.iter().chain([&others]).map(|node| node.weights.total).sum();
        let scale = parent.width / room.max(weight);
        let mut left = parent.left;
        for node in apart.into_iter().chain([others].into_iter().filter(|others| others.weights.total > 0.0)) {
            let (width, is_others) = (node.weights.total * scale, node.frame.is_none());
            if !is_others || width >= self.narrowest {
                let mut placed = self.place(Some(parent.index), node, is_others.then_some(below), left, width);
                placed.is_among_others = is_others || parent.is_among_others;
                if !is_others || width >= OTHERS_OPENED_FROM && !parent.is_among_others {
                    self.waiting.push_back(placed);
                }
            }
            left += width;
        }
    }

    fn place(&mut self, parent: Option<usize>, node: Node, below: Option<f64>, left: f64, width: f64) -> Placed {
        let Flame { boxes, steps, ownerships, .. } = &mut self.flame;
        let mut add_step = |step| {
            steps.push(step);
            ownerships.push(node.frame.and_then(|frame| self.view.calls.ownership(frame)));
            steps.len() as u32 - 1
        };
        let step = match node.frame {
            Some(frame) => {
                Some(*self.step_of_frame.entry(frame).or_insert_with(|| add_step(self.view.calls.step_to(frame))))
            }
            None => below.map(|below| add_step(Step::Others { below })),
        };
        let is_searched = step.is_some() && !self.is_match.is_empty();
        boxes.push(FlameBox {
            parent: parent.map(|parent| parent as u32),
            step,
            depth: parent.map_or(0, |parent| boxes[parent].depth + 1),
            left: left as f32,
            width: width as f32,
            weights: node.weights,
            change: self.view.calls.change_of(&node),
            frames: node.frames,
            is_match: is_searched && node.member_frames().any(|frame| self.is_match[frame as usize]),
        });
        Placed { node, index: boxes.len() - 1, left, width, is_among_others: false }
    }
}
