//! Binds flow points to slices and joins them into arrows, once all slices are built.

use super::RunBuilder;
use super::nesting::Frame;
use super::unsorted::{Keyed, Unsorted};
use crate::gallop::gallop_from;
use crate::{
    ArgsId, Flow, LabelId, Pace, ProblemKind, Problems, Run, SliceIx, SliceTrack, StrId, Strings, ThreadIx, TrackIx,
};

const LONE_FLOW_POINT: ProblemKind = ProblemKind {
    name: "lone_flow_point",
    message: "A flow point had no partner, which is normal at the edges of a recording. No arrow is drawn for it.",
};
const UNBOUND_FLOW_POINT: ProblemKind = ProblemKind {
    name: "unbound_flow_point",
    message: "A flow point had no slice on its thread to attach to. No arrow is drawn for it.",
};

/// An opaque id of a flow or an async operation. Small numbers need no interning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FlowId(u64);

impl FlowId {
    const TEXT: u64 = 1 << 63;

    /// `None` for a number so large that it has to be given as text.
    #[inline]
    pub fn number(number: u64) -> Option<Self> {
        (number < Self::TEXT).then_some(Self(number))
    }

    /// Any number; a large one is kept as its digits.
    #[inline]
    pub fn wide(number: u64, strings: &mut Strings) -> Self {
        Self::number(number).unwrap_or_else(|| Self::text(strings.intern(&number.to_string())))
    }

    /// The `number`th of the ids that an importer makes up, which equal no id in the file.
    pub fn made_up(number: usize) -> Self {
        Self(Self::TEXT | Self::TEXT >> 1 | number as u64)
    }

    pub fn text(text: StrId) -> Self {
        Self(Self::TEXT | text.index() as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowPhase {
    Start,
    Step,
    /// An end that binds to the slice around it.
    EndWithin,
    /// An end that binds to the next slice to start.
    EndAtNext,
}

#[derive(Clone, Copy)]
struct FlowPoint {
    id: FlowId,
    ts: i64,
    label: LabelId,
    thread: ThreadIx,
    offset: [u8; 7],
    phase: FlowPhase,
}

impl FlowPoint {
    fn offset(&self) -> u64 {
        let mut bytes = [0; 8];
        bytes[..7].copy_from_slice(&self.offset);
        u64::from_le_bytes(bytes)
    }
}

impl Keyed for FlowPoint {
    type Key = (FlowId, LabelId, i64);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.id, self.label, self.ts)
    }
}

/// What a flow does at a slice that names it. A slice that is entered gets an arrow from the latest one that was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlowLink {
    Leaves,
    /// It enters and leaves again.
    Passes,
    /// Others may be entered from the same slice.
    Enters,
    /// It enters, and its id is then free for another flow.
    Ends,
}

/// A flow point that is given on a slice itself, which is known by its arguments until it has a place.
#[derive(Clone, Copy)]
struct Anchor {
    id: FlowId,
    ts: i64,
    offset: u64,
    args: ArgsId,
    link: FlowLink,
}

impl Keyed for Anchor {
    /// At equal times what leaves comes first, so that it can be entered from.
    type Key = (FlowId, i64, FlowLink);

    fn key(&self) -> Self::Key {
        (self.id, self.ts, self.link)
    }
}

#[derive(Default)]
pub(super) struct Flows {
    points: Unsorted<FlowPoint>,
    anchors: Unsorted<Anchor>,
    anchored: Vec<ArgsId>,
    chains: u32,
}

impl RunBuilder {
    /// Points with the same label and id join in time order, and a start begins a new chain.
    #[inline]
    pub fn flow_point(&mut self, thread: ThreadIx, ts: i64, id: FlowId, label: LabelId, phase: FlowPhase, offset: u64) {
        self.cover(ts);
        let [offset @ .., _] = offset.to_le_bytes();
        self.flows.points.push(FlowPoint { id, ts, label, thread, offset, phase });
    }

    /// Marks the slice that has `args`, which must be its own.
    pub fn flow_anchor(&mut self, args: ArgsId, ts: i64, id: FlowId, link: FlowLink, offset: u64) {
        self.flows.anchored.push(args);
        self.flows.anchors.push(Anchor { id, ts, offset, args, link });
    }
}

/// The latest slice of a chain.
struct Tip {
    slice: SliceIx,
    offset: u64,
    has_arrow: bool,
}

fn end_chain(tip: Option<Tip>, problems: &mut Problems) {
    if let Some(tip) = tip.filter(|tip| !tip.has_arrow) {
        problems.add(LONE_FLOW_POINT, tip.offset);
    }
}

impl Flows {
    pub async fn bind(
        mut self,
        frame: Frame,
        thread_tracks: &[Option<TrackIx>],
        run: &mut Run,
        problems: &mut Problems,
        pace: &Pace,
    ) {
        let mut points = std::mem::take(&mut self.points).into_sorted().peekable();
        let (mut of_key, mut latest) = (Vec::new(), vec![0; thread_tracks.len()]);
        while let Some(first) = points.next() {
            of_key.clear();
            of_key.push(first);
            of_key
                .extend(std::iter::from_fn(|| points.next_if(|next| (next.id, next.label) == (first.id, first.label))));
            put_starts_first(&mut of_key);
            let mut tip: Option<Tip> = None;
            for point in &of_key {
                if point.phase == FlowPhase::Start {
                    end_chain(tip.take(), problems);
                }
                let bound = thread_tracks[point.thread.index()].and_then(|track| {
                    let (slices, latest) = (run.tracks[track.index()].slices()?, &mut latest[point.thread.index()]);
                    let index = bind(slices, point.ts + frame.offset, point.phase, latest)?;
                    Some(SliceIx { track, index })
                });
                match (bound, &mut tip) {
                    (None, _) => problems.add(UNBOUND_FLOW_POINT, point.offset()),
                    (Some(to), Some(tip)) => {
                        run.flows.push(Flow { from: tip.slice, to, label: point.label, chain: self.chains });
                        (tip.slice, tip.has_arrow) = (to, true);
                    }
                    (Some(slice), None) if matches!(point.phase, FlowPhase::Start | FlowPhase::Step) => {
                        self.chains += 1;
                        tip = Some(Tip { slice, offset: point.offset(), has_arrow: false });
                    }
                    (Some(_), None) => problems.add(LONE_FLOW_POINT, point.offset()),
                }
            }
            end_chain(tip, problems);
            if pace.is_due(4 * of_key.len()) {
                pace.pause().await;
            }
        }
        if !self.anchored.is_empty() {
            self.join_anchors(run, problems);
        }
    }

    fn join_anchors(mut self, run: &mut Run, problems: &mut Problems) {
        self.anchored.sort_unstable();
        self.anchored.dedup();
        let (anchored, mut near) = (&self.anchored, 0);
        let mut find = |args| {
            near = gallop_from(near, anchored.len(), |place| anchored[place] < args);
            (anchored.get(near) == Some(&args)).then_some(near)
        };
        let mut places = vec![None; anchored.len()];
        for (track, slices) in (0..).zip(&run.tracks).filter_map(|(ix, track)| Some((TrackIx(ix), track.slices()?))) {
            for (index, slice) in (0..).zip(slices.slices.iter()).filter(|(_, slice)| slice.args != ArgsId::NONE) {
                for part in run.args.parts(slice.args).into_iter().filter(|&part| part != ArgsId::NONE) {
                    find(part).inspect(|&place| places[place] = Some(SliceIx { track, index }));
                }
            }
        }
        let mut tip: Option<Tip> = None;
        let mut id = None;
        for anchor in self.anchors.into_sorted() {
            if id.replace(anchor.id) != Some(anchor.id) || anchor.link == FlowLink::Leaves {
                end_chain(tip.take(), problems);
                self.chains += 1;
            }
            let Some(slice) = find(anchor.args).and_then(|place| places[place]) else {
                problems.add(UNBOUND_FLOW_POINT, anchor.offset);
                continue;
            };
            if let Some(tip) = &mut tip {
                let from = run.tracks[tip.slice.track.index()].slices().and_then(|track| track.get(tip.slice.index));
                run.flows.extend(from.map(|from| Flow {
                    from: tip.slice,
                    to: slice,
                    label: from.label,
                    chain: self.chains,
                }));
                tip.has_arrow = true;
            } else if anchor.link >= FlowLink::Enters {
                problems.add(LONE_FLOW_POINT, anchor.offset);
            }
            match anchor.link {
                FlowLink::Enters => {}
                FlowLink::Ends => id = None,
                _ => tip = Some(Tip { slice, offset: anchor.offset, has_arrow: tip.is_some() }),
            }
        }
        end_chain(tip, problems);
    }
}

/// Threads flush separately, so an end may be written before a start of the same time. It belongs to that start unless
/// an earlier chain still waits for its end.
fn put_starts_first(points: &mut [FlowPoint]) {
    let mut awaits_end = false;
    for simultaneous in points.chunk_by_mut(|a, b| a.ts == b.ts) {
        if !awaits_end && let Some(start) = simultaneous.iter().position(|point| point.phase == FlowPhase::Start) {
            simultaneous[..=start].rotate_right(1);
        }
        awaits_end = simultaneous.last().is_some_and(|last| matches!(last.phase, FlowPhase::Start | FlowPhase::Step));
    }
}

/// Both edges of a slice count as inside it: Kineto puts every point exactly on a start.
fn bind(track: &SliceTrack, ts: i64, phase: FlowPhase, latest: &mut u32) -> Option<u32> {
    if phase == FlowPhase::EndAtNext {
        let next = track.first_from_near(ts, latest);
        return track.get(next).map(|_| next);
    }
    let mut index = track.first_from_near(ts + 1, latest).checked_sub(1)?;
    loop {
        let slice = track.get(index)?;
        if slice.end() >= ts {
            return Some(index);
        }
        index = slice.parent()?;
    }
}
