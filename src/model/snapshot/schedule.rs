//! The schedule of a snapshot. Stints and waits are cut at the edges of a crop, as the Scheduling page cuts them at those
//! of a selection, so the two give the same figures.

use std::io;

use tracedrop_base::TimeRange;

use super::read::SnapshotReader;
use super::records::{self, Numbered, Record};
use super::write::Writer;
use crate::{CpuSchedule, Losses, Occupant, Schedule, State, Stint, Switch, ThreadSchedule, Wait, Waker};

fn times(range: TimeRange) -> records::Times {
    (range.start, range.end)
}

pub(super) async fn write(writer: &mut Writer<'_>, schedule: &Schedule) -> io::Result<()> {
    let Schedule { window, cpus, threads, is_partial, numa, event_counts, losses, gaps } = schedule;
    let (range, is_whole) = (writer.range, writer.is_whole());
    if window.overlap(range) == 0 && !is_whole {
        return Ok(());
    }
    let gaps: Vec<_> = gaps.iter().filter(|gap| gap.overlap(range) > 0).map(|gap| times(gap.clipped(range))).collect();
    let Losses { gaps: places, events, broken_chains } = *losses;
    writer.put(&Record::Schedule {
        window: times(window.clipped(range)),
        is_partial: *is_partial,
        numa: numa.as_ref().map(ToString::to_string),
        // These were counted over the whole recording.
        event_counts: if is_whole { event_counts.clone() } else { Vec::new() },
        losses: if is_whole { (places, events, broken_chains) } else { (gaps.len() as u64, 0, 0) },
        gaps,
    });
    for cpu in cpus {
        if cpu.track.is_none_or(writer.has_track) {
            write_cpu(writer, cpu, *window).await?;
        }
    }
    for thread in threads {
        if writer.has_thread[thread.thread.index()] {
            write_thread(writer, thread).await?;
        }
    }
    Ok(())
}

fn occupant(writer: &mut Writer, occupant: Occupant) -> records::Occupant {
    match occupant {
        Occupant::Idle => records::Occupant::Idle,
        Occupant::Thread(thread) => records::Occupant::Thread(writer.thread(thread)),
        Occupant::Unrecorded => records::Occupant::Unrecorded,
    }
}

async fn write_cpu(writer: &mut Writer<'_>, cpu: &CpuSchedule, window: TimeRange) -> io::Result<()> {
    let (CpuSchedule { number, head, switches, track, run_queue }, range) = (cpu, writer.range);
    let [first, end] = [range.start, range.end].map(|edge| switches.partition_point(|switch| switch.ts < edge));
    // Whoever was running when the range began was switched to before it, and becomes the head.
    let head = match first.checked_sub(1) {
        Some(last) => switches[last].is_known.then(|| (cpu.slice_time(last, window), switches[last].next)),
        None => *head,
    };
    let head = head.map(|(time, who)| (time.clipped(range), who)).filter(|(time, _)| time.start <= time.end);
    let head = head.map(|(time, who)| (times(time), occupant(writer, who)));
    let (track, run_queue) = (writer.track_number(*track), writer.track_number(*run_queue));
    writer.put(&Record::Cpu { number: *number, head, track, run_queue });
    for index in first..end {
        let Switch { ts, next, priority, end_state, is_known } = switches[index];
        let end_state = end_state.filter(|_| cpu.slice_time(index, window).end <= range.end).map(State::number);
        let next = occupant(writer, next);
        writer.put(&Record::Switch { ts, next, priority, end_state, is_known });
        writer.step().await?;
    }
    Ok(())
}

async fn write_thread(writer: &mut Writer<'_>, schedule: &ThreadSchedule) -> io::Result<()> {
    let range = writer.range;
    let last_wait = schedule.last_wait.filter(|wait| wait.time().start < range.end && wait.end >= range.start);
    let is_active = schedule.stints_in(range).next().is_some() || schedule.waits_in(range).next().is_some();
    if !is_active && last_wait.is_none() && !writer.is_whole() {
        return Ok(());
    }
    let has_ended = schedule.stints.last().is_none_or(|last| last.time.end <= range.end);
    let (thread, track) = (writer.thread(schedule.thread), writer.track_number(schedule.track));
    let moves = schedule.moves.iter().copied().filter(|&(ts, _)| range.contains(ts)).collect();
    let (priority, has_exited) = (schedule.priority, schedule.has_exited && has_ended);
    writer.put(&Record::ThreadSchedule { thread, priority, has_exited, track, moves });
    for &Stint { time, cpu } in schedule.stints_in(range) {
        writer.put(&Record::Stint { time: times(time.clipped(range)), cpu });
        writer.step().await?;
    }
    for wait in schedule.waits_in(range) {
        write_wait(writer, wait, false);
        writer.step().await?;
    }
    last_wait.inspect(|wait| write_wait(writer, wait, true));
    Ok(())
}

fn write_wait(writer: &mut Writer, wait: &Wait, is_unfinished: bool) {
    let range = writer.range;
    let inside = |ts: i64| ts.clamp(range.start, range.end);
    let runnable = wait.delay().map(|delay| delay.start).filter(|&ts| ts < range.end);
    let waker = match wait.waker {
        _ if runnable.is_none_or(|ts| ts < range.start) => records::Waker::None,
        Waker::None => records::Waker::None,
        Waker::Thread(thread) => records::Waker::Thread(writer.thread(thread)),
        Waker::Interrupt => records::Waker::Interrupt,
    };
    let stack = wait.stack.map(|stack| writer.stack(stack));
    writer.put(&Record::Wait {
        start: wait.off_cpu().map(|time| inside(time.start)),
        wake: wait.wake_sent().zip(runnable).map(|(sent, arrived)| (inside(sent), inside(arrived))),
        end: inside(wait.end),
        waker,
        stack,
        cpu: wait.cpu.filter(|_| runnable.is_some() || wait.end <= range.end),
        state: wait.state.number(),
        is_unfinished,
    });
}

impl SnapshotReader {
    fn occupant(&self, occupant: records::Occupant) -> Option<Occupant> {
        Some(match occupant {
            records::Occupant::Idle => Occupant::Idle,
            records::Occupant::Thread(thread) => Occupant::Thread(self.thread(thread)?),
            records::Occupant::Unrecorded => Occupant::Unrecorded,
        })
    }

    fn waker(&self, waker: records::Waker) -> Option<Waker> {
        Some(match waker {
            records::Waker::None => Waker::None,
            records::Waker::Thread(thread) => Waker::Thread(self.thread(thread)?),
            records::Waker::Interrupt => Waker::Interrupt,
        })
    }

    /// `None` for a record that is out of order, or refers to what there is not.
    pub(super) fn schedule_record(&mut self, record: Record) -> Option<()> {
        use super::read::{ensure, optional};
        match record {
            Record::Schedule { window, is_partial, numa, event_counts, losses, gaps } => {
                let (window, numa) = (self.range(window)?, optional(numa, |text| text.parse().ok())?);
                let gaps = gaps.into_iter().map(|gap| self.range(gap)).collect::<Option<_>>()?;
                let losses = Losses { gaps: losses.0, events: losses.1, broken_chains: losses.2 };
                let (cpus, threads) = Default::default();
                self.schedule = Some(Schedule { window, cpus, threads, is_partial, numa, event_counts, losses, gaps });
            }
            Record::Cpu { number, head, track, run_queue } => {
                let head = optional(head, |(time, who)| self.range(time).zip(self.occupant(who)))?;
                let (track, run_queue) =
                    (optional(track, |it| self.track(it))?, optional(run_queue, |it| self.track(it))?);
                let cpus = &mut self.schedule.as_mut()?.cpus;
                ensure(cpus.last().is_none_or(|last| last.number < number))?;
                cpus.push(CpuSchedule { number, head, switches: Default::default(), track, run_queue });
            }
            Record::Switch { ts, next, priority, end_state, is_known } => {
                let (next, end_state) = (self.occupant(next)?, optional(end_state, State::numbered)?);
                let Schedule { window, cpus, .. } = self.schedule.as_mut()?;
                let switches = &mut cpus.last_mut()?.switches;
                ensure((switches.last().map_or(window.start, |last| last.ts)..=window.end).contains(&ts))?;
                switches.push(Switch { ts, next, priority, end_state, is_known });
            }
            Record::ThreadSchedule { thread, priority, has_exited, track, moves } => {
                let mut read = ThreadSchedule::new(self.thread(thread)?);
                ensure(moves.is_sorted_by_key(|&(ts, _)| ts) && moves.iter().all(|&(ts, _)| self.time(ts).is_some()))?;
                (read.priority, read.has_exited, read.moves) = (priority, has_exited, moves);
                read.track = optional(track, |track| self.track(track))?;
                self.schedule.as_mut()?.threads.push(read);
            }
            Record::Stint { time, cpu } => {
                let time = self.range(time)?;
                let stints = &mut self.schedule.as_mut()?.threads.last_mut()?.stints;
                ensure(stints.last().is_none_or(|last| last.time.start <= time.start))?;
                stints.push(Stint { time, cpu });
            }
            Record::Wait { start, wake, end, waker, stack, cpu, state, is_unfinished } => {
                let start = optional(start, |start| Some(self.range((start, end))?.start))?;
                let mut wait = Wait::since(start, State::numbered(state)?);
                (wait.end, wait.cpu, wait.stack) = (self.time(end)?, cpu, optional(stack, |stack| self.stack(stack))?);
                if let Some((sent, arrived)) = wake {
                    wait.wake(self.waker(waker)?, self.time(sent)?, self.range((arrived, end))?.start);
                }
                let thread = self.schedule.as_mut()?.threads.last_mut()?;
                ensure(thread.waits.last().is_none_or(|last| last.end <= end))?;
                if is_unfinished { thread.last_wait = Some(wait) } else { thread.waits.push(wait) }
            }
            _ => return None,
        }
        Some(())
    }
}
