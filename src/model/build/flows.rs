//! Binds flow points to slices and joins them into arrows, once all slices are built.
//!
//! A point with no partner is no problem: recordings have them at their edges, and Kineto ends a flow at every runtime call.

use super::nesting::Frame;
use super::unsorted::{Keyed, Unsorted};
use super::{RunBuilder, flow_order};
use crate::gallop::gallop_from;
use crate::{
    ArgsId, Flow, LabelId, Pace, ProblemKind, Problems, Run, SliceIx, SliceTrack, StrId, Strings, ThreadIx, TrackIx,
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

impl FlowPhase {
    pub(super) fn is_end(self) -> bool {
        matches!(self, Self::EndWithin | Self::EndAtNext)
    }
}

#[derive(Clone, Copy)]
pub(super) struct FlowPoint {
    id: FlowId,
    pub ts: i64,
    label: LabelId,
    pub thread: ThreadIx,
    offset: [u8; 7],
    pub phase: FlowPhase,
}

impl FlowPoint {
    pub fn offset(&self) -> u64 {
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
    /// Where the slices that had the time 0 are now.
    pub zero_moved_to: i64,
}

impl RunBuilder {
    /// Points with the same label and id join in time order, and a start begins a new chain. Several ends fan out
    /// from the latest start or step, as the kernels of a CUDA graph do from its launch.
    #[inline]
    pub fn flow_point(&mut self, thread: ThreadIx, ts: i64, id: FlowId, label: LabelId, phase: FlowPhase, offset: u64) {
        if ts != 0 {
            self.cover(ts);
        }
        let [offset @ .., _] = offset.to_le_bytes();
        self.flows.points.push(FlowPoint { id, ts, label, thread, offset, phase });
    }

    /// Marks the slice that has `args`, which must be its own.
    pub fn flow_anchor(&mut self, args: ArgsId, ts: i64, id: FlowId, link: FlowLink, offset: u64) {
        self.flows.anchored.push(args);
        self.flows.anchors.push(Anchor { id, ts, offset, args, link });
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
            flow_order::arrange(&mut of_key, &run.threads);
            // The slice that the next arrow leaves from.
            let mut source = None;
            for point in if of_key.len() > 1 { &of_key[..] } else { &[] } {
                if point.phase == FlowPhase::Start {
                    source = None;
                }
                let ts = if point.ts == 0 { self.zero_moved_to } else { point.ts } + frame.offset;
                let bound = thread_tracks[point.thread.index()].and_then(|track| {
                    let (slices, latest) = (run.tracks[track.index()].slices()?, &mut latest[point.thread.index()]);
                    Some(SliceIx { track, index: bind(slices, ts, point.phase, latest)? })
                });
                let Some(to) = bound else {
                    problems.add(UNBOUND_FLOW_POINT, point.offset());
                    continue;
                };
                match source {
                    Some(from) => run.flows.push(Flow { from, to, label: point.label, chain: self.chains }),
                    None => self.chains += 1,
                }
                if !point.phase.is_end() {
                    source = Some(to);
                }
            }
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
        let (mut id, mut source) = (None, None::<SliceIx>);
        for anchor in self.anchors.into_sorted() {
            if id.replace(anchor.id) != Some(anchor.id) || anchor.link == FlowLink::Leaves {
                source = None;
                self.chains += 1;
            }
            let Some(to) = find(anchor.args).and_then(|place| places[place]) else {
                problems.add(UNBOUND_FLOW_POINT, anchor.offset);
                continue;
            };
            if let Some(from) = source.filter(|&from| from != to)
                && let Some(slice) = run.tracks[from.track.index()].slices().and_then(|track| track.get(from.index))
            {
                run.flows.push(Flow { from, to, label: slice.label, chain: self.chains });
            }
            match anchor.link {
                FlowLink::Enters => {}
                FlowLink::Ends => id = None,
                _ => source = Some(to),
            }
        }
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
