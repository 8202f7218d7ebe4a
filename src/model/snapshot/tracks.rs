//! The tracks of a snapshot, with their slices, points and flows.

use std::io;
use std::iter::Peekable;

use tracedrop_base::{SliceKind, TrackKind};

use super::read::{SnapshotReader, ensure, optional};
use super::records::{Numbered, Record};
use super::write::Writer;
use crate::{ArgsId, Column, Flow, Point, Provenance, Slice, SliceIx, SliceTrack, Track, TrackData, TrackIx};

/// The indexes of the slices of one track that were written: a few that reach into the range, and then all from `first`.
#[derive(Default)]
pub(super) struct WrittenSlices {
    reaching: Vec<u32>,
    first: u32,
    count: u32,
    latest_start: i64,
}

impl WrittenSlices {
    fn number(&self, index: u32) -> Option<u32> {
        let number = match index.checked_sub(self.first) {
            Some(later) => self.reaching.len() as u32 + later,
            None => self.reaching.binary_search(&index).ok()? as u32,
        };
        (number < self.count).then_some(number)
    }
}

/// `value` as an integer, if that gives it back bit for bit and leaves room for a difference.
fn whole(value: f64) -> Option<i64> {
    let integer = value as i64;
    ((integer as f64).to_bits() == value.to_bits() && integer.unsigned_abs() < 1 << 62).then_some(integer)
}

/// Takes some of the points after `last`, as long as their values are whole. Their differences are half as long as they
/// are, and compress several times better.
#[inline(never)]
fn steps_from(mut last: Point, points: &mut Peekable<impl Iterator<Item = Point>>) -> Vec<(i64, i64)> {
    const MOST_STEPS: usize = 256;
    let step = || {
        let next = *points.peek()?;
        let step = (next.ts - last.ts, whole(next.value)? - whole(last.value)?);
        last = points.next()?;
        Some(step)
    };
    std::iter::from_fn(step).take(MOST_STEPS).collect()
}

impl Writer<'_> {
    fn track(&mut self, index: TrackIx) -> u32 {
        if let Some(number) = self.tracks.get(index.index()) {
            return number;
        }
        let Track { kind, name, process, thread, provenance, data } = &self.run.tracks[index.index()];
        let (name, process) = (self.string(*name), process.map(|process| self.process(process)));
        let (thread, is_counter) = (thread.map(|thread| self.thread(thread)), matches!(data, TrackData::Counter(_)));
        self.put(&Record::Track {
            kind: kind.number(),
            provenance: provenance.number(),
            is_counter,
            name,
            process,
            thread,
        });
        self.tracks.add(index.index())
    }

    /// A track with nothing in the range is left out, since its title may say something.
    pub(super) async fn track_with_contents(&mut self, index: TrackIx) -> io::Result<()> {
        let run = self.run;
        match (run.stack_tracks.thread_drawn_on(index), &run.tracks[index.index()].data) {
            (Some(thread), _) if self.is_sampled[thread.index()] => {
                let track = self.track(index);
                self.put(&Record::StacksTrack(track));
                Ok(())
            }
            (Some(_), _) => Ok(()),
            (None, TrackData::Slices(slices)) => self.slices(index, slices).await,
            (None, TrackData::Counter(points)) => self.points(index, points).await,
        }
    }

    async fn slices(&mut self, track: TrackIx, slices: &SliceTrack) -> io::Result<()> {
        let mut written = WrittenSlices { first: slices.first_from(self.range.start), ..WrittenSlices::default() };
        let mut row_of = slices.rows_in_order();
        for (index, slice) in slices.touching(self.range) {
            self.slice(track, row_of(index).unwrap_or(slice.depth()), slice, &mut written);
            written.reaching.extend((index < written.first).then_some(index));
            written.count += 1;
            self.step().await?;
        }
        self.slices.insert(track, written);
        Ok(())
    }

    /// It is a function of its own because WebAssembly is optimised only between calls.
    #[inline(never)]
    fn slice(&mut self, track: TrackIx, row: u32, slice: &Slice, written: &mut WrittenSlices) {
        if written.count == 0 {
            self.track(track);
        }
        let (run, time, label) = (self.run, slice.time().clipped(self.range), self.label(slice.label));
        self.cut_slices += u64::from(time != slice.time() && run.tracks[track.index()].is_in_tables());
        let arguments = run.args.of_part(slice, time);
        self.named_stacks(arguments.value());
        let apart = self.arguments.record(arguments.value().raw()).inspect(|record| self.put(record));
        self.put(&Record::Slice {
            after: time.start - std::mem::replace(&mut written.latest_start, time.start),
            dur: time.duration(),
            kind: slice.kind().number(),
            label,
            parent: slice.parent().and_then(|parent| written.number(parent)),
            row,
            arguments: if apart.is_some() { &[] } else { arguments.value().raw() },
        });
    }

    async fn points(&mut self, track: TrackIx, points: &Column<Point>) -> io::Result<()> {
        let mut within = points.within(self.range).peekable();
        // CPU use that was worked out from samples says nothing where it stays at zero, except the thread's name.
        let is_idle = self.run.tracks[track.index()].thread.is_some()
            && !self.run.tracks[track.index()].is_in_tables()
            && within.clone().all(|point| point.value == 0.0);
        if within.peek().is_none() || is_idle && !self.is_whole() {
            return Ok(());
        }
        let number = self.track(track);
        if self.run.stack_tracks.cpu_use == Some(track) {
            self.put(&Record::CpuUseTrack(number));
        }
        while let Some(first) = within.next() {
            self.put(&Record::Point { ts: first.ts, value: first.value });
            let steps = steps_from(first, &mut within);
            if !steps.is_empty() {
                self.put(&Record::Steps(steps));
            }
            self.step().await?;
        }
        Ok(())
    }

    pub(super) fn flow(&mut self, &Flow { from, to, label, chain }: &Flow) {
        let end = |at: SliceIx| self.track_number(Some(at.track)).zip(self.slices.get(&at.track)?.number(at.index));
        if let Some((from, to)) = end(from).zip(end(to)) {
            let label = self.label(label);
            self.put(&Record::Flow { from, to, label, chain });
        }
    }
}

impl SnapshotReader {
    pub(super) fn finish_track(&mut self) {
        self.row_numbers.clear();
        if let Some(Track { data: TrackData::Slices(track), .. }) = self.run.tracks.last_mut() {
            track.rows = std::mem::take(&mut self.rows).into_values().collect();
        }
    }

    pub(super) fn track_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Track { kind, provenance, is_counter, name, process, thread } => {
                self.finish_track();
                let (kind, provenance) = (TrackKind::numbered(kind)?, Provenance::numbered(provenance)?);
                ensure(is_counter == (kind == TrackKind::Counter))?;
                let (name, process) = (self.optional_string(name)?, self.process(process)?);
                let thread = optional(thread, |thread| self.thread(thread))?;
                let data = if is_counter {
                    TrackData::Counter(Default::default())
                } else {
                    TrackData::Slices(Default::default())
                };
                self.run.tracks.push(Track { kind, name, process, thread, provenance, data });
            }
            Record::Slice { after, dur, kind, label, parent, row, arguments } => {
                let earlier = &self.run.tracks.last()?.slices()?.slices;
                let start =
                    earlier.last().map_or(Some(after), |last| last.start.checked_add(after).filter(|_| after >= 0))?;
                let time = self.range((start, start.checked_add(dur)?))?;
                let holder = optional(parent, |parent| {
                    earlier
                        .get(parent as usize)
                        .filter(|it| time.end <= it.end() && self.row_numbers[parent as usize] < row)
                })?;
                let (index, depth) = (earlier.len() as u32, holder.map_or(0, |holder| holder.depth() + 1));
                let neighbours = self.rows.entry(row).or_default();
                ensure(neighbours.last().is_none_or(|&last| earlier[last as usize].end() <= start))?;
                neighbours.push(index);
                self.row_numbers.push(row);
                let own = (!arguments.is_empty()).then(|| self.run.args.add(arguments));
                let arguments = self.next_arguments.take().or(own).unwrap_or(ArgsId::NONE);
                let slice = Slice::new(
                    time,
                    SliceKind::numbered(kind)?,
                    *self.labels.get(label as usize)?,
                    arguments,
                    parent,
                    depth,
                );
                let TrackData::Slices(track) = &mut self.run.tracks.last_mut()?.data else { return None };
                track.slices.push(slice);
            }
            Record::Point { ts, value } => {
                let ts = self.time(ts)?;
                let TrackData::Counter(points) = &mut self.run.tracks.last_mut()?.data else { return None };
                ensure(!value.is_infinite() && points.last().is_none_or(|last| last.ts <= ts))?;
                points.push(Point { ts, value });
            }
            Record::Steps(steps) => {
                for (after, change) in steps {
                    let last = self.run.tracks.last()?.points()?.last()?;
                    let (ts, value) = (last.ts.checked_add(after)?, whole(last.value)?.checked_add(change)? as f64);
                    self.track_record(Record::Point { ts, value })?;
                }
            }
            Record::Arguments { slot, json } => {
                self.next_arguments = Some(self.run.args.add(self.arguments.read(slot, json)?));
            }
            Record::Flow { from, to, label, chain } => {
                let end = |(track, index)| {
                    let track =
                        self.track(track).filter(|&track| self.run.stack_tracks.thread_drawn_on(track).is_none())?;
                    self.run.tracks[track.index()].slices()?.get(index).map(|_| SliceIx { track, index })
                };
                let flow = Flow { from: end(from)?, to: end(to)?, label: *self.labels.get(label as usize)?, chain };
                self.run.flows.push(flow);
            }
            Record::StacksTrack(track) => {
                let (index, track) = (self.track(track)?, self.run.tracks.last()?);
                let is_latest = index.index() + 1 == self.run.tracks.len();
                ensure(is_latest && !track.is_in_tables() && track.slices()?.slices.is_empty())?;
                self.run.stack_tracks.tracks.push((track.thread?, index));
            }
            Record::CpuUseTrack(track) => self.run.stack_tracks.cpu_use = Some(self.track(track)?),
            _ => return None,
        }
        Some(())
    }
}
