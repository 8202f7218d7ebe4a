//! The curves of a track, as tables: a counter's values, and the durations of and gaps between slices of one name.

use std::rc::Rc;

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_base::{SessionTime, Shift, SliceKind, SliceRef, TrackId, format};
use tracedrop_model::{Pace, Run, TrackIx};
use tracedrop_protocol::curve::Mark;
use tracedrop_trace::Trace;

use super::CurveStyle;

pub struct CounterRows {
    run: Rc<Run>,
    track: TrackIx,
    shift: Shift,
    columns: [ColumnInfo; 2],
}

impl CounterRows {
    pub fn new(trace: &Trace, track: TrackId) -> Option<(Self, CurveStyle)> {
        let open = trace.track(track)?;
        let (title, shift) = (open.run.track_name(open.track).into_owned(), open.run.shift());
        let columns = [
            ColumnInfo::new("Time", Unit::Time, "From the start of the trace"),
            ColumnInfo::new(&title, Unit::Count, "It holds until the next").with_bar(),
        ];
        let end = open.run.range.map(|range| shift.to_session(range.end).x());
        let style = CurveStyle { title, mark: Some(Mark::Step), end, ..CurveStyle::default() };
        Some((Self { run: open.run.run.clone(), track: open.ix(), shift, columns }, style))
    }
}

impl Rows for CounterRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.run.tracks[self.track.index()].points().map_or(0, |points| points.len())
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let Some(point) = self.run.tracks[self.track.index()].points().map(|points| points[row]) else {
            return Cell::Null;
        };
        if column == 0 { self.shift.to_session(point.ts).into() } else { point.value.into() }
    }
}

struct Block {
    start: SessionTime,
    length: i64,
    /// The slice itself, or the one after the gap.
    slice: u32,
}

pub struct BlockRows {
    track: TrackId,
    blocks: Vec<Block>,
    mean: f64,
    columns: [ColumnInfo; 3],
}

impl BlockRows {
    /// The durations of the slices with the name and track of `like`, or else the gaps between them.
    pub async fn new(trace: &Trace, like: SliceRef, gaps: bool, pace: &Pace) -> Option<(Self, CurveStyle)> {
        let (open, example) = trace.slice(like)?;
        let (labels, shift) = (&open.run.labels, open.run.shift());
        let slices = (0..).zip(open.track.slices()?.slices.iter());
        let named = slices.filter(|(_, slice)| labels[slice.label].name == labels[example.label].name);
        let mut blocks = Vec::new();
        // A slice may hold or overlap others of its name, and while any of them runs there is no gap.
        let mut busy_until = None;
        for (index, slice) in named {
            if !gaps && slice.kind() != SliceKind::Unfinished {
                blocks.push(Block { start: shift.to_session(slice.start), length: slice.dur, slice: index });
            } else if let Some(end) = busy_until.filter(|&end| gaps && end < slice.start) {
                blocks.push(Block { start: shift.to_session(end), length: slice.start - end, slice: index });
            }
            busy_until = busy_until.max(Some(slice.end()));
            pace.spend(4).await;
        }

        let mean = blocks.iter().map(|block| block.length as f64).sum::<f64>() / blocks.len() as f64;
        let (name, track) = (open.run.name_of(example.label), open.run.track_name(open.track));
        let (what, noun, meaning) = if gaps {
            ("Bubble", "gap", "From the end of one slice to the start of the next")
        } else {
            ("Duration", "slice", "The slice's wall time")
        };
        let columns = [
            ColumnInfo::new("Start", Unit::Time, "From the start of the trace"),
            ColumnInfo::new(what, Unit::Duration, meaning).with_bar(),
            ColumnInfo::new("Average", Unit::Duration, "The mean over the whole trace"),
        ];
        let average = (!blocks.is_empty()).then(|| format!(", {} on average", format::fractional_duration(mean)));
        let style = CurveStyle {
            title: format!("{what} of {name}"),
            description: format!(
                "{} on {track}{}",
                format::counted(blocks.len() as u64, noun),
                average.unwrap_or_default()
            ),
            reference: Some(2),
            ..CurveStyle::default()
        };
        Some((Self { track: like.track, blocks, mean, columns }, style))
    }

    /// The slice of the block that starts at `start`.
    pub fn slice_at(&self, start: f64) -> Option<SliceRef> {
        let block = self.blocks.get(self.blocks.partition_point(|block| block.start.x() < start))?;
        Some(SliceRef { track: self.track, index: block.slice })
    }
}

impl Rows for BlockRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.blocks.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match column {
            0 => self.blocks[row].start.into(),
            1 => self.blocks[row].length.into(),
            _ => self.mean.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;
    use crate::testing::{Event, trace_of};

    #[test]
    fn a_gap_is_time_when_no_slice_of_the_name_runs() {
        let events = [("f", 0, 10), ("f", 2, 3), ("g", 11, 2), ("f", 14, 6), ("f", 20, 1), ("f", 29, 5)];
        let trace = trace_of(&events.map(|(name, start, dur)| Event::span(name, start, dur)));
        let rows = |gaps| {
            block_on(BlockRows::new(&trace, SliceRef { track: TrackId(0), index: 0 }, gaps, &Pace::uninterrupted()))
                .unwrap()
                .0
        };
        let blocks =
            |rows: &BlockRows| rows.blocks.iter().map(|block| (block.start.0, block.length)).collect::<Vec<_>>();
        let (durations, gaps) = (rows(false), rows(true));
        assert_eq!((blocks(&durations), durations.mean), (vec![(0, 10), (2, 3), (14, 6), (20, 1), (29, 5)], 5.0));
        assert_eq!((blocks(&gaps), gaps.mean), (vec![(10, 4), (21, 8)], 6.0));
        assert_eq!([durations.slice_at(14.0), gaps.slice_at(10.0)].map(|slice| slice.unwrap().index), [3, 3]);
    }
}
